"""Threads for the kernels, which a time limit or Ctrl-C stops at once."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Self

import numpy as np

from jccopt.core.checks import Ints
from jccopt.runtime.monitor import Monitor

POLL_SECONDS = 0.05


class InlinePool:
    """Runs work in the calling thread, for a caller that is itself one of many."""

    n_threads = 1

    def __init__(self, monitor: Monitor, stop: Ints | None = None) -> None:
        self.monitor = monitor
        self.stop = np.zeros(1, np.intp) if stop is None else stop  # every kernel returns once this holds 1

    @property
    def is_stopped(self) -> bool:
        return bool(self.stop[0] or self.monitor.stop_reason)

    def map[Item](self, work: Callable[[Any], Item], pieces: Iterable[Any]) -> list[Item | None]:
        """Each piece's result, or None where a stop cut it short."""
        return [self._unless_stopped(work, piece) for piece in pieces]

    def _unless_stopped[Item](self, work: Callable[[Any], Item], piece: Any) -> Item | None:
        result = None if self.is_stopped else work(piece)
        return None if self.stop[0] else result


class ThreadPool(InlinePool):
    """Runs work on threads, while the calling thread watches the clock and reports progress."""

    def __init__(self, monitor: Monitor, n_threads: int | None) -> None:
        super().__init__(monitor)
        self.n_threads = n_threads or _usable_cores()
        self._executor = ThreadPoolExecutor(self.n_threads)
        self.submit = self._executor.submit

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop[0] = 1
        self._executor.shutdown()

    def map[Item](self, work: Callable[[Any], Item], pieces: Iterable[Any]) -> list[Item | None]:
        futures = [self.submit(self._unless_stopped, work, piece) for piece in pieces]
        self.watch(futures)
        return [future.result() for future in futures]

    def watch(self, futures: Sequence[Future[Any]]) -> bool:
        """Wait for the futures, or until the solve must stop. Returns whether they are all done."""
        while wait(futures, timeout=POLL_SECONDS).not_done:
            self.monitor.record()
            if self.monitor.stop_reason:
                self.stop[0] = 1
                return False
        return True


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

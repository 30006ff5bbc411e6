"""The clock, the trace and Ctrl-C, shared by everything that one solve calls."""

import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import Any

from jccopt.core.result import Progress

SOLVER_INFINITY = 1e20  # solvers spell infinity as this or more
SIGNAL_SECONDS = 0.05  # between looks for Ctrl-C, which does not end a wait on every system
STOPPING = "Stopping, with the best solution so far. Press Ctrl-C again to quit without it."
type ProgressCallback = Callable[[Progress], object]
log_progress = logging.getLogger("jccopt.progress").info  # for work that has no objective to report


class Monitor:
    """Tells a solve when to stop, and keeps the trace of its objective and bound."""

    def __init__(self, time_limit: float = math.inf, progress: ProgressCallback | None = None) -> None:
        self._started = time.perf_counter()
        self._time_limit = time_limit
        self._progress = progress
        self._is_copy = False
        self.interrupted = False
        self.trace: list[Progress] = []

    def __getstate__(self) -> dict[str, Any]:
        """A copy in another process keeps the clock, and reports to nobody."""
        return {**vars(self), "_is_copy": True, "_progress": None, "trace": [], "_started": time.time() - self.seconds}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Only the wall clock means the same on another machine."""
        vars(self).update(state, _started=state["_started"] - time.time() + time.perf_counter())

    def silent(self, time_limit: float = math.inf) -> "Monitor":
        """A monitor that also stops when this one does, for work whose objectives must stay out of the trace."""
        return _Silent(self, time_limit)

    def raised_by(self, constant: float) -> "Monitor":
        """A monitor for work whose objective lacks a constant of this one's."""
        return _Raised(self, constant)

    @contextmanager
    def catching_interrupts(self) -> Iterator[None]:
        """Inside, a first Ctrl-C asks the solve to stop and a second raises KeyboardInterrupt."""
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, self._on_signal)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def _on_signal(self, *_: Any) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True
        if not self._is_copy:
            with suppress(RuntimeError):  # a stream refuses a write from inside one that the signal cut into
                logging.getLogger("jccopt").warning(STOPPING)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def remaining(self) -> float:
        return max(0.0, self._time_limit - self.seconds)

    @property
    def stop_reason(self) -> str | None:
        """The status that ends the solve now, if any does."""
        if self.interrupted:
            return "interrupted"
        return None if self.remaining else "time_limit"

    def record(self, objective: float | None = None, lower_bound: float | None = None) -> None:
        """Note an objective or a bound; the trace grows when either improves."""
        last = self.trace[-1] if self.trace else Progress(0.0, None, None)
        objective = min(_finite(last.objective, objective), default=None)
        lower_bound = max(_finite(last.lower_bound, lower_bound), default=None)
        if objective is not None and lower_bound is not None:
            lower_bound = min(lower_bound, objective)
        now = Progress(self.seconds, objective, lower_bound)
        if (objective, lower_bound) != (last.objective, last.lower_bound):
            self.trace.append(now)
        if self._progress is not None:
            try:
                self._progress(now)
            except KeyboardInterrupt:
                self.interrupted = True


class _Silent(Monitor):
    def __init__(self, parent: Monitor, time_limit: float) -> None:
        super().__init__(min(time_limit, parent.remaining))
        self._parent = parent

    @property
    def stop_reason(self) -> str | None:
        return self._parent.stop_reason or super().stop_reason


class _Raised(_Silent):
    def __init__(self, parent: Monitor, constant: float) -> None:
        super().__init__(parent, math.inf)
        self._constant = constant

    def record(self, objective: float | None = None, lower_bound: float | None = None) -> None:
        self._parent.record(*(None if value is None else value + self._constant for value in (objective, lower_bound)))


def interruptibly[Answer](work: Callable[[], Answer]) -> Answer:
    """Run a long call into a solver on another thread, since Python hears Ctrl-C only on an unoccupied main one."""
    future: Future[Answer] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # an executor's thread would hold up the program's exit
    while wait([future], SIGNAL_SECONDS).not_done:
        pass
    return future.result()


def _finite(*values: float | None) -> list[float]:
    return [float(value) for value in values if value is not None and abs(value) < SOLVER_INFINITY]

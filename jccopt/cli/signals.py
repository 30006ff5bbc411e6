"""SIGTERM and SIGHUP stop a command as Ctrl-C does, so that it removes its temporary files on the way out."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

TERMINATING = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]  # Windows has no SIGHUP
GRACE_SECONDS = 2  # for a solve to hand over its best solution; a judgement, well inside a scheduler's own patience


class Termination:
    """Presses Ctrl-C for a signal, and again after each period of grace, until the command is on its way out."""

    def __init__(self) -> None:
        self.received: signal.Signals | None = None

    @contextmanager
    def as_ctrl_c(self) -> Iterator[None]:
        """Afterwards nothing is left to clean up, and these signals end the program at once."""
        for number in TERMINATING:
            if signal.getsignal(number) is signal.SIG_DFL:  # under `nohup`, SIGHUP stays ignored
                signal.signal(number, self._on_signal)
        sys.unraisablehook = _on_unraisable
        try:
            yield
        finally:
            if self.received:
                signal.alarm(0)
            for number in (signal.SIGINT, *TERMINATING):
                if callable(signal.getsignal(number)):
                    signal.signal(number, signal.SIG_DFL)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if self.received is None:  # `timeout` and a closing terminal both send theirs twice
            self.received = signal.Signals(number)
            signal.signal(signal.SIGALRM, self._press_ctrl_c)
            self._press_ctrl_c(number, frame)

    def _press_ctrl_c(self, _: int, frame: FrameType | None) -> None:
        signal.alarm(GRACE_SECONDS)
        if isinstance(sys.exception(), KeyboardInterrupt):  # it is cleaning up
            return
        handler = signal.getsignal(signal.SIGINT)
        if not callable(handler):  # a shell's background jobs ignore Ctrl-C
            raise KeyboardInterrupt
        handler(signal.SIGINT, frame)


class SignalLog:
    """Tells whether a signal has come. An exception cannot: DuckDB, for one, turns Ctrl-C into an error of its own."""

    def __init__(self) -> None:
        self._reader = None
        if os.name == "posix":  # Windows takes only a socket here
            self._reader, writer = os.pipe()
            os.set_blocking(self._reader, False)
            os.set_blocking(writer, False)
            signal.set_wakeup_fd(writer)  # Python writes the number of each signal that it handles

    def has_interrupt(self) -> bool:
        if self._reader is not None:
            with suppress(BlockingIOError):
                return bool({signal.SIGINT, *TERMINATING} & set(os.read(self._reader, 1024)))
        return False


def _on_unraisable(unraisable: Any) -> None:
    """An interrupt that lands in a destructor or in a library's callback is lost. That is no news for the user."""
    if not isinstance(unraisable.exc_value, KeyboardInterrupt):
        sys.__unraisablehook__(unraisable)

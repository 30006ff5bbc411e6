"""Progress of a long run, on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from jccopt.cli.output import CLEAR_LINE, say
from jccopt.core.text import number, printable

if TYPE_CHECKING:
    from jccopt.core.result import Progress

# Judgements of what is pleasant to read. A log's lines thin out as the run goes on, so that it stays short.
SILENT_SECONDS = 1.0
REDRAW_SECONDS = 0.2
SHORTEST_LOG_PAUSE = 1.0
LONGEST_LOG_PAUSE = 30.0
LOG_PAUSE_SHARE = 0.25  # of the time so far


class StatusLine(logging.Handler):
    """Silent for a short run. Then one line that a terminal redraws, or a line now and then in a log."""

    def __init__(self) -> None:
        super().__init__()
        self._started = time.monotonic()
        self._due = self._started + SILENT_SECONDS

    def emit(self, record: logging.LogRecord) -> None:
        self.show(f"{time.monotonic() - self._started:.0f} s: {record.getMessage()}")

    def show(self, message: str) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        if sys.stderr.isatty():
            print(CLEAR_LINE + printable(message), end="", file=sys.stderr, flush=True)
            self._due = now + REDRAW_SECONDS
        else:
            say(message)
            pause = LOG_PAUSE_SHARE * (now - self._started)
            self._due = now + min(LONGEST_LOG_PAUSE, max(SHORTEST_LOG_PAUSE, pause))

    def show_solve(self, method: str, progress: "Progress") -> None:
        from jccopt.core.gap import relative_gap

        seconds, objective, bound = progress
        message = f"{method}: {seconds:.0f} s, incumbent {number(objective)}"
        if bound is not None:
            gap = None if objective is None else relative_gap(objective, bound)
            message += f", bound {number(bound)}, gap {number(gap, '.2%')}"
        self.show(message)


@contextmanager
def status_line() -> Iterator[StatusLine]:
    """Inside, the library's progress messages are shown too."""
    status = StatusLine()
    logger = logging.getLogger("jccopt.progress")
    logger.setLevel(logging.INFO)
    logger.addHandler(status)
    try:
        yield status
    finally:
        logger.removeHandler(status)
        logger.setLevel(logging.NOTSET)
        if sys.stderr.isatty():
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)

"""Results go to standard output; everything else goes to standard error."""

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jccopt.core.monitor import Progress

_CLEAR_LINE = "\r\x1b[K"


def printable(text: object) -> str:
    """A user's text on one line, without anything that a terminal would act on."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", str(text))


def say(message: str) -> None:
    print((_CLEAR_LINE if sys.stderr.isatty() else "") + printable(message), file=sys.stderr, flush=True)


def as_json(content: Any) -> str:
    return json.dumps(content, allow_nan=False) + "\n"


def number(value: float | None, style: str = ".6g") -> str:
    return "-" if value is None else format(value, style)


def print_table(rows: Iterable[Sequence[object]], left: Sequence[int] = (0,)) -> None:
    """Aligned columns that are never wrapped or cut, whatever the terminal's width."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        aligned = (cell.ljust(widths[at]) if at in left else cell.rjust(widths[at]) for at, cell in enumerate(row))
        print("  ".join(aligned).rstrip())


class StatusLine:
    """Silent for a short run. Then one line that a terminal redraws, or a line now and then in a log."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._due = self._started + 1.0

    def show(self, message: str) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        if sys.stderr.isatty():
            print(_CLEAR_LINE + printable(message), end="", file=sys.stderr, flush=True)
            self._due = now + 0.2
        else:
            say(message)
            self._due = now + min(30.0, max(1.0, (now - self._started) / 4))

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
    try:
        yield StatusLine()
    finally:
        if sys.stderr.isatty():
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

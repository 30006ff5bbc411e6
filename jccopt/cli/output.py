"""Results go to standard output; everything else goes to standard error."""

import json
import logging
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jccopt.core.errors import InputError
from jccopt.core.text import aligned, number, printable

if TYPE_CHECKING:
    from jccopt.core.result import Progress

_CLEAR_LINE = "\r\x1b[K"


def say(message: str) -> None:
    print((_CLEAR_LINE if sys.stderr.isatty() else "") + printable(message), file=sys.stderr, flush=True)


def as_json(content: Any) -> str:
    return json.dumps(content, allow_nan=False) + "\n"


def print_table(rows: Iterable[Sequence[object]], left: Sequence[int] = (0,)) -> None:
    print(aligned(rows, left))


def check_report(path: Path | None, *others: str | Path | None) -> None:
    """Before the work starts. `others` are the command's inputs and outputs."""
    if path is not None:
        from jccopt.io.files import check_output

        if path.suffix.lower() not in (".html", ".htm") or path in others:
            raise InputError(f"{path}: A report needs a name of its own that ends in .html.")
        check_output(path, *others)


def write_report(result: Any, path: Path | None, flags: Mapping[str, Any]) -> None:
    """Files are recorded by name, without the folders that they lie in."""
    if path is not None:
        from jccopt import reports

        def shown(value: Any) -> Any:
            if isinstance(value, list):
                return ", ".join(str(shown(each)) for each in value)
            return value.name if isinstance(value, Path) else value

        if isinstance(result, dict) and len({Path(name).name for name in result}) == len(result):
            result = {Path(name).name: each for name, each in result.items()}
        unrecorded = ("report", "json", "cluster", "checkpoint", "sources", "output")
        reports.write_report(
            result,
            path,
            {name: shown(value) for name, value in flags.items() if value is not None and name not in unrecorded},
        )
        say(f"Wrote {path}.")


class StatusLine(logging.Handler):
    """Silent for a short run. Then one line that a terminal redraws, or a line now and then in a log."""

    def __init__(self) -> None:
        super().__init__()
        self._started = time.monotonic()
        self._due = self._started + 1.0

    def emit(self, record: logging.LogRecord) -> None:
        self.show(f"{time.monotonic() - self._started:.0f} s: {record.getMessage()}")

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
    """Inside, the library's progress messages are shown too."""
    status, logger = StatusLine(), logging.getLogger("jccopt.progress")
    logger.setLevel(logging.INFO)
    logger.addHandler(status)
    try:
        yield status
    finally:
        logger.removeHandler(status)
        logger.setLevel(logging.NOTSET)
        if sys.stderr.isatty():
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

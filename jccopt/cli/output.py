"""Results go to standard output; everything else goes to standard error."""

import json
import sys
from collections.abc import Iterable, Sequence

from jccopt.core.notices import collected
from jccopt.core.text import aligned, printable

CLEAR_LINE = "\r\x1b[K"  # return to the line's start, and erase it


# Exit codes.
FAILED = 1
BAD_INPUT = 2
SIGNALLED = 128  # plus the signal's number, as shells report it
INTERRUPTED = 130  # by SIGINT


def say(message: str) -> None:
    """Tell the user something that is not a result, in place of any status line."""
    start = CLEAR_LINE if sys.stderr.isatty() else ""
    print(start + printable(message), file=sys.stderr, flush=True)


def print_json(content: object) -> None:
    """An object also gets the command's warnings, and so does each object of a list."""
    print(json.dumps(_with_warnings(content), allow_nan=False))


def _with_warnings(content: object) -> object:
    if isinstance(content, list):
        return [_with_warnings(item) for item in content]
    return content | {"warnings": collected()} if isinstance(content, dict) and collected() else content


def print_table(rows: Iterable[Sequence[object]], left: Sequence[int] = (0,)) -> None:
    print(aligned(rows, left))

"""Finding the table in a sheet or a text file: its separator, its header and its end."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import TextIO

from jccopt.core.errors import InputError

SEPARATORS = (",", ";", "\t", "|")
SAMPLE_ROWS = 60
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def find_separator(text: TextIO) -> str:
    """The one that splits most rows alike. Of two that do, a comma is the likelier to be a decimal mark."""

    def merit(separator: str) -> tuple[int, bool, int]:
        text.seek(0)
        try:
            rows = list(islice(csv.reader(text, delimiter=separator, skipinitialspace=True), SAMPLE_ROWS))
        except csv.Error:
            return 0, False, 0
        widths = Counter(len(row) for row in rows if len(row) > 1).most_common(1)
        width, count = widths[0] if widths else (0, 0)
        return count, count > 0 and separator != ",", width

    separator = max(SEPARATORS, key=merit)
    text.seek(0)
    return separator


def find_start(rows: Sequence[Sequence[str]], has_header: bool) -> int:
    """The position of the table's first row, below any title or export details."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError("The file is empty.")
    widths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count)
    width = max(widths, key=lambda each: (widths[each] > 1, each > 1, widths[each], each))
    fullest = max(filled)
    for position, (row, count) in enumerate(zip(rows, filled, strict=True)):
        is_short = count < fullest and (count <= 2 or (has_header and count <= fullest / 2))
        # A row without a header may be mostly gaps, so there only a lone cell counts as a title.
        is_title = is_short and (has_header or count == 1 or len(row) != width)
        has_only_corner_empty = count == fullest - 1 and not row[0].strip() if row else False
        if count and (not is_title or has_only_corner_empty):
            return position
    return 0


def check_header(names: Sequence[str]) -> None:
    numbers = [float(name.replace(",", ".")) for name in names if _NUMBER.fullmatch(name)]
    is_numbering = all(each.is_integer() for each in numbers) and numbers == sorted(set(numbers))
    if 2 * len(numbers) > len(names) and not is_numbering:
        raise InputError("The first row holds numbers, not column names; if there is no header, pass --no-header.")


def is_total(cell: object) -> bool:
    return (
        isinstance(cell, str)
        and re.fullmatch(r"(grand )?(totals?|sum|mean|average):?", cell.strip().lower()) is not None
    )

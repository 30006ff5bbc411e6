"""Finding the table in a sheet or a text file: its separator, its header and its end."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple, TextIO

from jccopt.core.errors import InputError

SEPARATORS = (",", ";", "\t", "|")
SAMPLE_ROWS = 60  # that decide the layout; a judgement, so that the table's rows outnumber those of any title
MOST_TITLE_CELLS = 2  # a label and its value, as in "Exported, today"
NO_ROWS = "The table has a header but no rows."
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?")


class SeparatorMerit(NamedTuple):
    """Compared in this order. Of two separators that split alike, a comma is the likelier to be a decimal mark."""

    n_rows_alike: int = 0
    is_not_comma: bool = False
    width: int = 0


def first_rows(text: TextIO, separator: str) -> list[list[str]]:
    """The rows that decide the layout, whatever their widths."""
    text.seek(0)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    try:
        return list(islice(reader, SAMPLE_ROWS))
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} cannot be read: {error}. Is a quote left open?") from None


def find_separator(text: TextIO) -> str:
    """The one that splits most rows alike."""
    separator = max(SEPARATORS, key=lambda candidate: _merit(text, candidate))
    text.seek(0)
    return separator


def _merit(text: TextIO, separator: str) -> SeparatorMerit:
    try:
        rows = first_rows(text, separator)
    except InputError:
        return SeparatorMerit()
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return SeparatorMerit()
    [(width, n_rows)] = widths.most_common(1)
    return SeparatorMerit(n_rows, separator != ",", width)


def find_start(rows: Sequence[Sequence[str]], has_header: bool) -> int:
    """The position of the table's first row, below any title or export details."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError("The file is empty.")
    width = _usual_width([row for row, n_filled in zip(rows, filled, strict=True) if n_filled])
    fullest = max(filled)
    for position, (row, n_filled) in enumerate(zip(rows, filled, strict=True)):
        if not n_filled:
            continue
        is_short = n_filled < fullest and n_filled <= MOST_TITLE_CELLS
        if has_header:
            is_title = is_short or n_filled <= fullest / 2
        else:  # a row of data may be mostly gaps, so a title must also be a lone cell or of another width
            is_title = is_short and (n_filled == 1 or len(row) != width)
        has_only_corner_empty = n_filled == fullest - 1 and not row[0].strip()
        if not is_title or has_only_corner_empty:
            return position
    return 0


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The commonest; but one that repeats, and then one of several fields, goes before any other."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width] > 1, width > 1, counts[width], width))


def column_names(first_row: Sequence[str], has_header: bool) -> list[str]:
    """Those in the table's first row, or without a header 0, 1, 2 and so on."""
    if not has_header:
        return [str(position) for position in range(len(first_row))]
    names = [name.strip() for name in first_row]
    numbers = [float(name.replace(",", ".")) for name in names if _NUMBER.fullmatch(name)]
    is_numbering = all(number.is_integer() for number in numbers) and numbers == sorted(set(numbers))
    if 2 * len(numbers) > len(names) and not is_numbering:
        raise InputError("The first row holds numbers, not column names; if there is no header, pass --no-header.")
    return names


def ragged_row(number: int, n_fields: int, width: int) -> InputError:
    return InputError(
        f"The rows are ragged: row {number} of the file has {n_fields} fields, and the first has {width}."
    )


def is_total(cell: object) -> bool:
    return isinstance(cell, str) and _TOTAL.fullmatch(cell.strip().lower()) is not None

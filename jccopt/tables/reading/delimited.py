"""The cells of a CSV or TSV file. Its first rows give the layout, and Arrow reads the table."""

import codecs
import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from jccopt.core.checks import Ints
from jccopt.core.errors import InputError
from jccopt.core.files import ENCODING
from jccopt.tables.reading.layout import NO_ROWS, column_names, find_separator, find_start, first_rows, ragged_row

# Arrow parses this much at a time, and a row must fit. A judgement: most tables then come in one chunk.
BLOCK_BYTES = 1 << 25


class RowGroup(NamedTuple):
    """Rows that have the same number of fields."""

    cells: pa.Table
    numbers: Ints  # each row's place in the file, from 1

    def where(self, is_kept: NDArray[np.bool_]) -> "RowGroup":
        return self if is_kept.all() else RowGroup(self.cells.filter(is_kept), self.numbers[is_kept])

    def below(self, number: int) -> "RowGroup":
        first = np.searchsorted(self.numbers, number, side="right")
        return RowGroup(self.cells.slice(first), self.numbers[first:])

    def is_blank(self, from_field: int = 0) -> NDArray[np.bool_]:
        is_blank = np.ones(self.numbers.size, bool)
        for column in self.cells.columns[from_field:]:
            if not is_blank.any():
                break
            is_blank &= pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()
        return is_blank


def read_delimited(content: bytes, has_header: bool) -> pa.Table:
    """The table's cells as text, without any title above it or blank rows within."""
    content.decode(ENCODING)  # only to refuse another encoding; Arrow reads the bytes, which saves two copies
    head = io.TextIOWrapper(io.BytesIO(content), ENCODING, newline="")
    separator = find_separator(head)
    sample = first_rows(head, separator)
    start = find_start(sample, has_header)
    if "\0" in "".join(sample[start]):  # UTF-16 and binary files can pass for UTF-8, but not without these
        raise UnicodeError
    names = column_names(sample[start], has_header)
    n_above = start + 1 if has_header else start

    groups = _read_groups(content.removeprefix(codecs.BOM_UTF8), separator, len(names))
    groups = [group.below(n_above) for group in groups]
    groups = [group.where(~group.is_blank()) for group in groups]
    _refuse_ragged_rows(groups, names)
    cells = _in_file_order(groups, len(names))
    if not cells.num_rows:
        raise InputError(NO_ROWS)
    return cells.rename_columns(names)


def _read_groups(content: bytes, separator: str, width: int) -> list[RowGroup]:
    """Arrow reads one width at a time: first the table's, then each that it set aside."""
    has_quotes = b'"' in content
    if has_quotes and b' "' in content:  # Arrow sees a quote only at the very start of a field
        content = _quoted_field(separator).sub(rb"\g<quoted>", content)
    try:
        cells, set_aside = _parse(content, separator, width)
    except pa.ArrowInvalid as error:
        _refuse_open_quote(content, separator)
        raise InputError(f"This is not a readable table: {error}.") from None
    if has_quotes and _longest_cell(cells, set_aside) > csv.field_size_limit():
        _refuse_open_quote(content, separator)

    numbers = np.arange(1, cells.num_rows + len(set_aside) + 1)
    groups = [RowGroup(cells, np.delete(numbers, [row.number - 1 for row in set_aside]))]
    by_width = defaultdict(list)
    for row in set_aside:
        by_width[row.actual_columns].append(row)
    for other_width, rows in by_width.items():
        cells, _ = _parse("".join(f"{row.text}\n" for row in rows).encode(), separator, other_width)
        groups.append(RowGroup(cells, np.array([row.number for row in rows])))
    return groups


def _parse(content: bytes, separator: str, width: int) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
    """The rows that have `width` fields or none, and the others."""
    fields = [str(position) for position in range(width)]
    others = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        others.append(row)
        return "skip"

    cells = arrow_csv.read_csv(
        pa.py_buffer(content),
        # Arrow knows a row's number only if it reads in one thread, and counts empty lines only if it keeps them.
        arrow_csv.ReadOptions(column_names=fields, block_size=BLOCK_BYTES, use_threads=False),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=b'"' in content,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(fields, pa.string()), check_utf8=False),
    )
    return cells, others


def _quoted_field(separator: str) -> re.Pattern[bytes]:
    """At the start of a field: any spaces, then all up to the closing quote or the end of the text."""
    return re.compile(rf'(?<![^{re.escape(separator)}\r\n]) *+(?P<quoted>"(?:[^"]++|"")*+"?)'.encode())


def _longest_cell(cells: pa.Table, set_aside: Sequence[arrow_csv.InvalidRow]) -> int:
    """A quick upper bound on its number of characters."""
    lengths = [pc.max(pc.binary_length(column)).as_py() or 0 for column in cells.columns]
    return max(lengths + [len(row.text) for row in set_aside])


def _refuse_open_quote(content: bytes, separator: str) -> None:
    """Arrow would take all the rows after an open quote for one cell. The limit is the one for the first rows."""
    limit = csv.field_size_limit()
    for field in _quoted_field(separator).finditer(content):
        cell = field["quoted"].decode().strip('"')
        if len(cell) > limit:
            up_to_limit = content[: field.start()] + cell[: limit + 1].encode()
            line = len(up_to_limit.splitlines())
            raise InputError(
                f"Line {line} cannot be read: field larger than field limit ({limit}). Is a quote left open?"
            )


def _refuse_ragged_rows(groups: Sequence[RowGroup], names: Sequence[str]) -> None:
    """A row may have more fields if they are blank, and fewer if it lacks only columns without a name."""
    ragged = []
    for group in groups:
        n_fields = group.cells.num_columns
        lacks_columns = any(names[n_fields:])
        numbers = group.numbers if lacks_columns else group.numbers[~group.is_blank(from_field=len(names))]
        if numbers.size:
            ragged.append((numbers.min(), n_fields))
    if ragged:
        number, n_fields = min(ragged)
        raise ragged_row(int(number), n_fields, len(names))


def _in_file_order(groups: Sequence[RowGroup], width: int) -> pa.Table:
    tables = [_with_width(group.cells, width) for group in groups if group.numbers.size]
    if len(tables) < 2:
        return tables[0] if tables else pa.table({})
    numbers = np.concatenate([group.numbers for group in groups])
    return pa.concat_tables(tables).take(np.argsort(numbers))


def _with_width(cells: pa.Table, width: int) -> pa.Table:
    for position in range(cells.num_columns, width):
        cells = cells.append_column(str(position), pa.repeat("", cells.num_rows))
    return cells.select(range(width))

"""The cells of a table file, by format."""

from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from jccopt.core.errors import InputError
from jccopt.tables.reading.compression import read_bytes
from jccopt.tables.reading.delimited import read_delimited
from jccopt.tables.reading.layout import NO_ROWS, SAMPLE_ROWS, column_names, find_start, ragged_row


def read_cells(path: Path, has_header: bool) -> pa.Table:
    """Only Parquet's columns are typed; the others hold text."""
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        return _sheet_cells(_read_sheet(path), has_header)
    if suffix in (".xls", ".ods", ".json"):
        raise InputError("A table is read from CSV, TSV, Parquet or xlsx; save it as one of those.")
    return read_delimited(read_bytes(path), has_header)


def _read_parquet(path: Path) -> pa.Table:
    from pyarrow import parquet

    try:
        with path.open("rb") as file:
            table = parquet.read_table(file)
    except pa.ArrowException as error:
        raise InputError(f"This is not a readable Parquet file: {error}") from None
    pandas_index = [name for name in table.column_names if name.startswith("__index_level_")]
    return table.drop_columns(pandas_index)


def _read_sheet(path: Path) -> list[list[str]]:
    """The rows of the one sheet that holds a table."""
    with path.open("rb") as file:
        try:
            tables = _sheets_with_tables(file)
        except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
            raise InputError(f"This is not a readable xlsx file: {error}.") from None
    if len(tables) > 1:
        raise InputError(f"Several sheets hold tables ({', '.join(tables)}); save the one you mean as its own file.")
    return next(iter(tables.values()), [])


def _sheets_with_tables(file: BinaryIO) -> dict[str, list[list[str]]]:
    """By title, the visible sheets in which some row has several values. The others are notes."""
    import openpyxl

    tables = {}
    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
        if sheet.sheet_state != "visible":
            continue
        sheet.reset_dimensions()  # some writers state them wrongly
        rows = [["" if cell is None else str(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
        if any(sum(map(bool, row)) > 1 for row in rows):
            tables[sheet.title] = rows
    return tables


def _sheet_cells(rows: list[list[str]], has_header: bool) -> pa.Table:
    """A sheet's row ends at its last value, so short rows are filled."""
    start = find_start(rows[:SAMPLE_ROWS], has_header)
    width = max(map(len, rows[start:SAMPLE_ROWS]))
    names = column_names(_with_width(rows[start], width), has_header)
    n_above = start + 1 if has_header else start
    body = []
    for number, row in enumerate(rows[n_above:], n_above + 1):
        if "".join(row[width:]).strip():
            raise ragged_row(number, len(row), width)
        if "".join(row).strip():
            body.append(_with_width(row, width))
    if not body:
        raise InputError(NO_ROWS)
    return pa.Table.from_arrays([pa.array(column, pa.large_string()) for column in zip(*body, strict=True)], names)


def _with_width(row: list[str], width: int) -> list[str]:
    return row[:width] + [""] * (width - len(row))

"""The cells of one sheet of an xlsx workbook."""

import io
import re
import warnings
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from jccopt.core.errors import InputError, unknown
from jccopt.tables.labels import fold
from jccopt.tables.reading.layout import NO_ROWS, SAMPLE_ROWS, column_names, find_start, ragged_row
from jccopt.tables.reading.notes import ColumnNotes, noted_table
from jccopt.tables.reading.values import missing_markers

if TYPE_CHECKING:
    from openpyxl.reader.excel import ExcelReader

_UNCALCULATED = "(formula)"  # stands in for a value that the file lacks
_ERROR = re.compile(r"#(DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!|SPILL!|CALC!)")  # not #N/A, which marks a missing value
# openpyxl gives either formulas or their values, and reading both would double its time. So the XML is searched.
_FORMULA_CELL = re.compile(
    rb"""<(?:\w+:)?c \s (?P<attributes>[^>]*+) > \s*+
    <(?:\w+:)?f\b [^>]*+ (?: (?<=/)> | >[^<]*+</[^>]++> ) \s*+
    (?: <(?:\w+:)?(?:v|is)\b [^>]*+ > (?P<value>[^<]*+) )?""",
    re.VERBOSE,
)
_ADDRESS = re.compile(rb"""\br=["'](\w+)""")
_TEXT_TYPE = re.compile(rb"""\bt=["'](str|inlineStr)""")
_AWAITS_CALCULATION = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


class Sheet(NamedTuple):
    title: str
    rows: list[list[str]]  # each ends at its last value

    def address(self, row: int, column: int) -> str:
        """Both count from 0."""
        from openpyxl.utils import get_column_letter

        return f"{get_column_letter(column + 1)}{row + 1} of sheet {self.title!r}"

    def most_values(self) -> int:
        return max((sum(map(bool, row)) for row in self.rows), default=0)


def read_workbook(content: bytes, has_header: bool, title: str | None) -> pa.Table:
    """The table's cells as text. Cells that lack a true value are noted, to be refused if their column is used."""
    from openpyxl.reader.excel import ExcelReader

    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of styles and other parts not needed
            reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True)
            reader.read()
            sheet = _only_table(reader) if title is None else _read_sheet(reader, _find_title(reader, title))
    except InputError, MemoryError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"This is not a readable xlsx file: {error}.") from None
    return _sheet_cells(sheet, has_header)


def refuse_uncalculated(address: str | None) -> None:
    if address:
        raise InputError(
            f"Cell {address} holds a formula with no stored value. "
            "Open the workbook in a spreadsheet program, and save it again."
        )


def refuse_errors(name: str, notes: ColumnNotes, missing: Collection[str]) -> None:
    for error, address in notes.error_cells.items():
        if fold(error) not in missing_markers(missing):
            raise InputError(
                f"Cell {address} holds the error {error}. Correct it, drop the column {name!r}, "
                f"or pass --missing {error!r}."
            )


def _find_title(reader: "ExcelReader", wanted: str) -> str:
    titles = [sheet.title for sheet in reader.wb.worksheets]
    for title in titles:
        if fold(title) == fold(wanted):
            return title
    raise unknown("sheet", wanted, titles)


def _only_table(reader: "ExcelReader") -> Sheet:
    """Of the visible sheets. Beside one in which some row has several values, the others are notes."""
    sheets = [_read_sheet(reader, sheet.title) for sheet in reader.wb.worksheets if sheet.sheet_state == "visible"]
    filled = [sheet for sheet in sheets if sheet.most_values()]
    tables = [sheet for sheet in filled if sheet.most_values() > 1] or filled
    if not tables:
        raise InputError("The file is empty.")
    if len(tables) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in tables)
        raise InputError(f"Several sheets hold tables ({titles}); name one with --sheet.")
    return tables[0]


def _read_sheet(reader: "ExcelReader", title: str) -> Sheet:
    from openpyxl.utils import coordinate_to_tuple

    sheet = reader.wb[title]
    sheet.reset_dimensions()  # some writers state them wrongly
    rows = [["" if cell is None else str(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
    for address in _uncalculated_cells(reader, title):
        row, column = coordinate_to_tuple(address)
        rows[row - 1][column - 1] = _UNCALCULATED
    return Sheet(title, rows)


def _uncalculated_cells(reader: "ExcelReader", title: str) -> list[str]:
    """A program that writes formulas without calculating them stores no value, or 0 and a request to calculate."""
    [part] = [relation.target for sheet, relation in reader.parser.find_sheets() if sheet.name == title]
    awaits_calculation = _AWAITS_CALCULATION.search(reader.archive.read(reader.parser.workbook_part_name))
    addresses = []
    for cell in _FORMULA_CELL.finditer(reader.archive.read(part)):
        value = cell["value"]
        is_empty_text = value == b"" and _TEXT_TYPE.search(cell["attributes"])  # the true result of a formula
        if (not value and not is_empty_text) or (value == b"0" and awaits_calculation):
            addresses += [address.decode() for address in _ADDRESS.findall(cell["attributes"])]
    return addresses


def _sheet_cells(sheet: Sheet, has_header: bool) -> pa.Table:
    rows = sheet.rows
    start = find_start(rows[:SAMPLE_ROWS], has_header)
    width = max(map(len, rows[start:SAMPLE_ROWS]))
    if has_header and _UNCALCULATED in rows[start]:
        refuse_uncalculated(sheet.address(start, rows[start].index(_UNCALCULATED)))
    names = column_names(_with_width(rows[start], width), has_header)
    n_above = start + 1 if has_header else start
    body = {}
    for position, row in enumerate(rows[n_above:], n_above):
        if "".join(row[width:]).strip():
            raise ragged_row(position + 1, len(row), width)
        if "".join(row).strip():
            body[position] = _with_width(row, width)
    if not body:
        raise InputError(NO_ROWS)
    columns = list(zip(*body.values(), strict=True))
    row_positions = list(body)
    notes = [_notes(sheet, position, column, row_positions) for position, column in enumerate(columns)]
    return noted_table(names, [pa.array(column, pa.large_string()) for column in columns], notes)


def _notes(sheet: Sheet, column: int, texts: Sequence[str], row_positions: Sequence[int]) -> ColumnNotes:
    faults = [text for text in dict.fromkeys(texts) if text == _UNCALCULATED or _ERROR.fullmatch(text)]
    addresses = {text: sheet.address(row_positions[texts.index(text)], column) for text in faults}
    uncalculated_cell = addresses.pop(_UNCALCULATED, None)
    return ColumnNotes(error_cells=addresses, uncalculated_cell=uncalculated_cell)


def _with_width(row: list[str], width: int) -> list[str]:
    return row[:width] + [""] * (width - len(row))

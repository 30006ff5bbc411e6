"""The cells of a table file, by format."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from jccopt.core.errors import InputError
from jccopt.core.files import ENCODING
from jccopt.tables.reading.layout import SAMPLE_ROWS, check_header, find_separator, find_start

_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.decompress, ".bz2": bz2.decompress, ".xz": lzma.decompress}
CHUNK_CELLS = 2_000_000


def read_cells(path: Path, has_header: bool) -> pa.Table:
    """Only Parquet's columns are typed; the others hold text."""
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        return _from_rows(_read_sheet(path), has_header, pads=True)
    if suffix in (".xls", ".ods", ".json"):
        raise InputError("A table is read from CSV, TSV, Parquet or xlsx; save it as one of those.")
    content = _read_bytes(path)
    text = io.TextIOWrapper(io.BytesIO(content), encoding=ENCODING, newline="")
    reader = csv.reader(text, delimiter=(separator := find_separator(text)), skipinitialspace=True)
    try:
        return _from_rows(reader, has_header, pads=False, read_regular=partial(_read_regular, content, separator))
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} cannot be read: {error}. Is a quote left open?") from None


def _read_regular(content: bytes, separator: str, n_skipped: int, names: list[str]) -> pa.Table | None:
    """Arrow's much quicker reading, of a table whose rows all have every field and no quotes."""
    body = re.compile(rb"(?:\xef\xbb\xbf)?(?:[^\r\n]*(?:\r\n|\r|\n)){%d}" % n_skipped).match(content)
    if body is None or content.find(b'"', body.end()) >= 0:
        return None
    fields = [str(position) for position in range(len(names))]
    try:
        cells = arrow_csv.read_csv(
            pa.py_buffer(content)[body.end() :],
            arrow_csv.ReadOptions(column_names=fields, block_size=1 << 25),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(fields, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    is_blank = np.ones(cells.num_rows, bool)
    for column in cells.columns:
        is_blank &= pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()
        if not is_blank.any():
            return cells.rename_columns(names)
    return cells.filter(~is_blank).rename_columns(names)


def _read_bytes(path: Path) -> bytes:
    """A zip archive's member is named as if the archive were a folder."""
    archive = next((each for each in (path, *path.parents) if each.suffix.lower() == ".zip" and each.is_file()), None)
    try:
        if archive is not None:
            return _read_member(archive, path.relative_to(archive).as_posix())
        return _DECOMPRESSORS.get(path.suffix.lower(), bytes)(path.read_bytes())
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(f"The compressed file cannot be opened: {error}.") from None


def _read_member(archive: Path, member: str) -> bytes:
    with zipfile.ZipFile(archive) as opened:
        members = [
            name for name in opened.namelist() if not name.endswith(("/", ".DS_Store")) and "__MACOSX" not in name
        ]
        named = [name for name in members if member in (".", name, Path(name).name)]
        if len(named) != 1:
            raise InputError(f"Name one file of the archive, as {archive}/NAME. It holds: {', '.join(members[:20])}.")
        return opened.read(named[0])


def _read_parquet(path: Path) -> pa.Table:
    from pyarrow import parquet

    try:
        with path.open("rb") as file:
            table = parquet.read_table(file)
    except pa.ArrowException as error:
        raise InputError(f"This is not a readable Parquet file: {error}") from None
    return table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")])


def _read_sheet(path: Path) -> list[list[str]]:
    import openpyxl

    with path.open("rb") as file:
        try:
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            filled = {}
            for sheet in (each for each in sheets if each.sheet_state == "visible"):
                sheet.reset_dimensions()  # some writers state them wrongly
                rows = [
                    ["" if cell is None else str(cell) for cell in row] for row in sheet.iter_rows(values_only=True)
                ]
                if any(sum(map(bool, row)) > 1 for row in rows):
                    filled[sheet.title] = rows
        except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
            raise InputError(f"This is not a readable xlsx file: {error}.") from None
    if len(filled) > 1:
        raise InputError(f"Several sheets hold tables ({', '.join(filled)}); save the one you mean as its own file.")
    return next(iter(filled.values()), [])


def _from_rows(
    rows: Iterable[Sequence[str]],
    has_header: bool,
    pads: bool,
    read_regular: Callable[..., pa.Table | None] | None = None,
) -> pa.Table:
    """`pads` fills short rows, as a sheet's are; in a text file they mean that something was lost."""
    remaining = iter(rows)
    sample = list(islice(remaining, SAMPLE_ROWS))
    start = find_start(sample, has_header)
    width = max(map(len, sample[start:])) if pads else len(sample[start])
    names = [str(position) for position in range(width)]
    if has_header:
        names = [*(name.strip() for name in sample[start]), *[""] * width][:width]
        check_header(names)
        start += 1
    if read_regular and (cells := read_regular(start, names)) is not None:
        return cells
    numbered = enumerate(chain(sample[start:], remaining), start + 1)
    fitted = (
        row if len(row) == width else _fit(row, names, line, pads) for line, row in numbered if "".join(row).strip()
    )
    chunks = []
    while chunk := list(islice(fitted, 1 + CHUNK_CELLS // width)):
        cells = pa.array(list(chain.from_iterable(chunk)), pa.large_string())
        columns = [cells.take(np.arange(position, len(cells), width)) for position in range(width)]
        chunks.append(pa.Table.from_arrays(columns, names))
    if not chunks:
        raise InputError("The table has a header but no rows.")
    return pa.concat_tables(chunks)


def _fit(row: Sequence[str], names: list[str], line: int, pads: bool) -> list[str]:
    if "".join(row[len(names) :]).strip() or (not pads and any(names[len(row) :])):
        raise InputError(
            f"The rows are ragged: row {line} of the file has {len(row)} fields, and the first has {len(names)}."
        )
    return [*row, *[""] * len(names)][: len(names)]

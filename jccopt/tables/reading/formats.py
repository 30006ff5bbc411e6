"""The cells of a table file, by format."""

import codecs
from pathlib import Path

import pyarrow as pa

from jccopt.core.errors import InputError
from jccopt.tables.reading.compression import unpack
from jccopt.tables.reading.delimited import read_delimited
from jccopt.tables.reading.statistical import FORMATS, read_statistical
from jccopt.tables.reading.workbook import read_workbook

PARQUET = (".parquet", ".pq")
WORKBOOK = (".xlsx", ".xlsm")
STATISTICAL = tuple(FORMATS)
UNREAD = (".xls", ".xlsb", ".ods", ".json", ".rds", ".rda", ".rdata", ".por")


def read_cells(path: Path, has_header: bool, sheet: str | None, encoding: str | None) -> pa.Table:
    """The columns of text files and workbooks hold text; the others are typed."""
    suffix, content = unpack(path)
    if suffix in UNREAD:
        raise InputError("A table is read from CSV, TSV, Parquet, xlsx, SPSS, Stata or SAS; save it as one of those.")
    if sheet is not None and suffix not in WORKBOOK:
        raise InputError("Only an xlsx workbook has sheets; leave out --sheet.")
    if encoding is not None and suffix in PARQUET + WORKBOOK:
        raise InputError(f"A {suffix} file has no encoding to choose; leave out --encoding.")
    if suffix in PARQUET:
        return _read_parquet(content)
    if suffix in WORKBOOK:
        return read_workbook(content, has_header, sheet)
    codec = None if encoding is None else _codec_name(encoding)
    try:
        if suffix in STATISTICAL:
            return read_statistical(content, suffix, codec)
        return read_delimited(content.decode(codec).encode() if codec else content, has_header)
    except UnicodeError:
        raise InputError(
            f"The file is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, such as windows-1252 "
            "or utf-16, or save it as UTF-8. If it is not text, give it the suffix of its format."
        ) from None


def _codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)  # unlike the lookup, refuses codecs that are not for text
    except LookupError, ValueError:
        raise InputError(f"Unknown encoding {encoding!r}. Common ones are utf-8, windows-1252 and utf-16.") from None
    return codecs.lookup(encoding).name


def _read_parquet(content: bytes) -> pa.Table:
    from pyarrow import parquet

    try:
        table = parquet.read_table(pa.BufferReader(content))
        table.validate(full=True)  # damaged text would fail only when it is used
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = str(error).removeprefix("Could not open Parquet input source '<Buffer>': ")
        raise InputError(f"This is not a readable Parquet file: {cause}") from None
    pandas_index = [name for name in table.column_names if name.startswith("__index_level_")]
    return table.drop_columns(pandas_index)

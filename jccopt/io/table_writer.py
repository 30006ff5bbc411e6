"""Writing a table, in the format that its name asks for."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from jccopt.core.errors import InputError
from jccopt.io.files import replacing

SUFFIXES = (".csv", ".csv.gz", ".tsv", ".parquet")


def check_table_name(path: Path) -> None:
    if path.suffix and not path.name.lower().endswith(SUFFIXES):
        raise InputError(f"{path}: A table's name must end in {', '.join(SUFFIXES)}.")


def write_table(table: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
    """A table, or its pieces one below the other."""
    check_table_name(path)
    pieces, suffix = iter([table] if isinstance(table, pd.DataFrame) else table), path.suffix.lower()
    with replacing(path) as scratch:
        if suffix == ".parquet":
            first = pa.Table.from_pandas(next(pieces), preserve_index=False)
            with parquet.ParquetWriter(scratch, first.schema) as writer:
                writer.write_table(first)
                for piece in pieces:
                    writer.write_table(pa.Table.from_pandas(piece, first.schema, preserve_index=False))
            return
        for at, piece in enumerate(pieces):
            separator = "\t" if suffix == ".tsv" else ","
            inert_table(piece).to_csv(scratch, index=False, sep=separator, header=not at, mode="a" if at else "w")


def inert_table(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    texts = [name for name, kind in table.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]
    return table.assign(**{name: table[name].map(_inert) for name in texts}).rename(columns=_inert)


def _inert(cell: object) -> object:
    if (
        isinstance(cell, str)
        and cell.lstrip().startswith(("=", "+", "-", "@"))
        and not re.fullmatch(r"[+-]?[\d.]+", cell)
    ):
        return "'" + cell
    return cell

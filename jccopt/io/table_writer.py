"""Writing a table, in the format that its name asks for."""

import re
from pathlib import Path

import pandas as pd

from jccopt.core.errors import InputError
from jccopt.io.files import replacing

SUFFIXES = (".csv", ".csv.gz", ".tsv", ".parquet")


def check_table_name(path: Path) -> None:
    if path.suffix and not path.name.lower().endswith(SUFFIXES):
        raise InputError(f"{path}: A table's name must end in {', '.join(SUFFIXES)}.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    check_table_name(path)
    with replacing(path) as scratch:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(scratch, index=False)
        else:
            inert_table(table).to_csv(scratch, index=False, sep="\t" if path.suffix.lower() == ".tsv" else ",")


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

"""The one table reader."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jccopt.core.errors import InputError
from jccopt.core.files import reading
from jccopt.tables.labels import find_columns
from jccopt.tables.reading.formats import read_cells
from jccopt.tables.reading.layout import is_total
from jccopt.tables.reading.values import parse_column


def read_table(
    path: str | Path,
    *,
    header: bool = True,
    missing: Collection[str] = (),
    drop: Collection[str] = (),
    categorical: Collection[str] = (),
) -> pd.DataFrame:
    """Read CSV, TSV (also compressed), Parquet or xlsx into columns of floats and of text.

    `missing` adds markers of a missing value, `categorical` names columns of codes to read as categories, and `drop`
    leaves columns unread. Without a `header`, columns are named 0, 1, 2 and so on.
    """
    with reading(path):
        cells = read_named_cells(Path(path), header)
        names = cells.column_names
        dropped, as_text = set(find_columns(drop, names)), set(find_columns(categorical, names))
        return typed_columns(cells, [name for name in names if name not in dropped], missing, as_text)


def read_named_cells(path: Path, header: bool) -> pa.Table:
    cells = _named(read_cells(path, header))
    if not cells.num_rows:
        raise InputError("The table has no rows.")
    _refuse_total_row(cells)
    return cells


def typed_columns(
    cells: pa.Table, names: Sequence[str], missing: Collection[str], categorical: Collection[str]
) -> pd.DataFrame:
    return pd.DataFrame({name: _column(name, cells[name], missing, name in categorical) for name in names}, copy=False)


def verbatim_columns(cells: pa.Table, names: Sequence[str]) -> pd.DataFrame:
    """Columns as they are written, so that an identifier keeps its leading zeros."""
    found = find_columns(names, cells.column_names)
    trimmed = (
        pc.utf8_trim_whitespace(each) if each.type in (pa.string(), pa.large_string()) else each
        for each in cells.select(found).columns
    )
    return pd.DataFrame(
        {name: each.to_pandas(types_mapper=pd.ArrowDtype) for name, each in zip(found, trimmed, strict=True)}
    )


def _named(cells: pa.Table) -> pa.Table:
    """Name the columns that have values but no name, and drop those with neither."""
    kept, names = [], {}
    for position, name in enumerate(cells.column_names):
        if name or any(str(each).strip() for each in cells.column(position).unique().drop_null().to_pylist()):
            name = name or f"unnamed {position}"
            if name in names:
                raise InputError(f"Two columns are named {name!r}; rename one.")
            kept.append(position)
            names[name] = position
    return cells.select(kept).rename_columns(list(names))


def _refuse_total_row(cells: pa.Table) -> None:
    for column in cells.columns:
        last = column[-1].as_py()
        if is_total(last) and column.to_pylist().count(last) == 1:
            raise InputError(f"The last row is marked {last!r} and looks like a summary, not a patient; delete it.")


def _column(name: str, cells: pa.ChunkedArray, missing: Collection[str], as_text: bool) -> pd.Series:
    is_numeric = pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)
    if is_numeric and not (missing or as_text):
        return pd.Series(cells.to_numpy().astype(float))
    try:
        text = cells if pa.types.is_string(cells.type) else cells.cast(pa.large_string())
    except pa.ArrowException:
        raise InputError(f"Column {name!r} holds {cells.type}, not single values; drop it.") from None
    as_text = as_text or pa.types.is_dictionary(cells.type)
    column = parse_column(name, text, missing, as_text)
    return column.astype("category") if as_text else column

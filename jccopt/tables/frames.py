"""Whatever holds a table, as one kind of data frame."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jccopt.core import checks
from jccopt.core.errors import InputError
from jccopt.tables.labels import find_columns


def as_frame(X: Any) -> pd.DataFrame:
    """A frame whose column names are distinct texts. An array's columns are named 0, 1, 2 and so on."""
    if checks.is_sparse(X):
        raise InputError("A pipeline takes a table; give sparse matrices to the estimator itself.")
    if isinstance(X, str | Path):
        raise InputError("The table must be a data frame; read a file with read_table.")
    if hasattr(X, "to_pandas"):  # Polars and Arrow
        X = X.to_pandas()
    if _is_one_patient(X):
        X = [dict(X)]
    is_records = isinstance(X, list) and X and isinstance(X[0], Mapping)
    if not (is_records or isinstance(X, dict) or np.ndim(X) == 2):
        raise InputError("The table must have rows and columns; for one patient, pass a dict or a table of one row.")
    table = pd.DataFrame(X).infer_objects().rename(columns=str)
    if table.columns.has_duplicates:
        raise InputError(f"Two columns are named {table.columns[table.columns.duplicated()][0]!r}; rename one.")
    if not len(table):
        raise InputError("The table has no rows.")
    return table


def _is_one_patient(X: Any) -> bool:
    if isinstance(X, pd.Series):  # one whose labels are not names is a column
        return all(isinstance(label, str) for label in X.index)
    return isinstance(X, Mapping) and bool(X) and all(np.ndim(value) == 0 for value in X.values())


def column_or_values(table: pd.DataFrame, given: Any, setting: str) -> pd.Series | None:
    """The values of a setting that is either a column's name or one value for each row."""
    if given is None:
        return None
    if isinstance(given, str | int):
        [name] = find_columns([str(given)], list(table.columns))
        return table[name]
    if np.shape(given) != (len(table),):
        raise InputError(f"{setting} must be a column's name, or hold one value for each row.")
    return pd.Series(np.asarray(given), name=getattr(given, "name", None) or setting)

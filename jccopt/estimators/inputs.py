"""Checking what estimators are given: rows, labels, column names and seeds."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from jccopt.algorithms.levels import Cells, is_numeric
from jccopt.core import checks
from jccopt.core.checks import Ints, Matrix
from jccopt.core.errors import InputError, unknown
from jccopt.core.labels import category_key, default_positive, find_columns
from jccopt.estimators.preprocessing import SOURCES, Sources


def checked_target(y: Any, n_rows: int) -> np.ndarray:
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    y = column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)
    if y.size != n_rows:
        raise InputError(f"There are {n_rows:,} rows but {y.size:,} labels, an inconsistent number of samples.")
    if (is_missing := pd.isna(y)).any():
        raise InputError(
            f"The label is missing (NaN) in {is_missing.sum():,} rows, first in row {is_missing.argmax()}."
        )
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise InputError("Input y contains infinity, which is no label.")
    return y


def encode_classes(y: Any, n_rows: int, is_binary: bool) -> tuple[np.ndarray, Ints]:
    """The classes in order, and each row's position among them."""
    y = checked_target(y, n_rows)
    if y.dtype == object and not isinstance(y[0], str):
        y = pd.Series(y).infer_objects().to_numpy()
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if classes.size < 2:
        raise InputError(f"The labels hold only one class, {classes.tolist()[0]!r}; two are needed.")
    if is_binary and classes.size > 2:
        raise InputError(f"Only binary classification is supported. The labels hold {classes.size} classes.")
    return classes, codes


def positive_position(classes: np.ndarray, codes: Ints, pos_label: Any) -> int:
    if pos_label is None:
        return default_positive(classes.tolist(), np.bincount(codes).tolist())
    keys = [category_key(each) for each in classes]
    if category_key(pos_label) not in keys:
        raise unknown("pos_label", pos_label, classes)
    return keys.index(category_key(pos_label))


def numeric_rows(estimator: BaseEstimator, X: Any, *, reset: bool, sparse: bool = False) -> Matrix:
    """Finite floats. Text or a gap is refused by its column's name."""
    if not reset:
        check_is_fitted(estimator)
    if isinstance(X, pd.DataFrame):
        for name, kind in X.dtypes.items():
            if not pd.api.types.is_numeric_dtype(kind) and X[name].map(lambda cell: isinstance(cell, str)).any():
                raise InputError(f"Column {name!r} holds text. Encode it, or use a pipeline from make_model.")
    accepted = "csr" if sparse else False
    rows = validate_data(estimator, X, reset=reset, dtype=np.float64, accept_sparse=accepted, ensure_all_finite=False)
    rows = csr_array(rows) if checks.is_sparse(rows) else rows
    return checks.finite("rows", rows, getattr(estimator, "feature_names_in_", None))


def mixed_columns(estimator: BaseEstimator, X: Any, *, reset: bool, allow_missing: bool) -> list[Cells]:
    """Each column as numbers, or as categories if it holds text."""
    if not reset:
        check_is_fitted(estimator)
    if has_text(X):
        table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X, object))
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        columns: Any = [_cells(column) for _, column in table.infer_objects().items()]
    else:
        columns = _by_column(validate_data(estimator, X, reset=reset, ensure_all_finite=False))
        if columns.dtype.kind != "f":
            return columns
    for name, cells in zip(feature_names(estimator), columns, strict=True):
        if is_numeric(cells) and np.isinf(cells).any():
            raise InputError(f"Column {name!r} holds inf; numbers must be finite.")
        if not allow_missing and pd.isna(cells).any():
            raise InputError(f"Column {name!r} has a missing value (NaN). Fill it, or use a pipeline from make_model.")
    return columns


def has_text(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return bool(len(X)) and not all(map(pd.api.types.is_numeric_dtype, set(X.dtypes)))
    cells = np.asarray(X)
    is_text = cells.dtype.kind == "U" or (cells.dtype == object and any(isinstance(each, str) for each in cells.flat))
    return cells.ndim == 2 and is_text


def _by_column(rows: np.ndarray) -> np.ndarray:
    """The transpose; in bytes, which are far quicker to count, if the table holds small codes."""
    columns = np.empty(rows.shape[::-1], np.int8)
    for first in range(0, len(rows), step := max(64, 200_000 // rows.shape[1])):
        piece = rows[first : first + step]
        if not (piece.min() >= 0 and piece.max() <= 127 and ((small := piece.astype(np.int8)) == piece).all()):
            return rows.T
        columns[:, first : first + step] = small.T
    return columns


def _cells(column: pd.Series) -> Cells:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    return pd.Categorical(column)


def feature_names(estimator: Any) -> list[str]:
    named = getattr(estimator, "feature_names_in_", None)
    return [f"x{position}" for position in range(estimator.n_features_in_)] if named is None else list(named)


def source_columns(X: Any, names: list[str]) -> Sources:
    """The table column behind each feature: its own name, unless preprocessing made it."""
    made: Any = getattr(X, "attrs", {}).get(SOURCES)
    is_whole = made is not None and list(made.of_features) == names
    return made if is_whole else Sources(dict(zip(names, names, strict=True)), names)


def feature_mask(setting: str, wanted: Any, sources: Sources) -> np.ndarray:
    """The features given by name, or by the name or position of their table column."""
    names, columns = list(sources.of_features), list(sources.of_features.values())
    mask = np.zeros(len(names), bool)
    if wanted is None:
        return mask
    for each in [wanted] if isinstance(wanted, str) or not np.iterable(wanted) else wanted:
        if not isinstance(each, str):
            each = sources.table_columns[
                checks.integer(f"A position in {setting}", each, 0, len(sources.table_columns) - 1)
            ]
        [found] = find_columns(
            [each], [*dict.fromkeys(columns + names)], f"{setting} names the unknown or unused column"
        )
        mask |= (np.array(names) == found) | (np.array(columns) == found)
    return mask


def seeded(random_state: Any) -> np.random.Generator:
    """A generator of our own, so that NumPy's global one is left alone."""
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**31))
    return np.random.default_rng(checks.seed(random_state))

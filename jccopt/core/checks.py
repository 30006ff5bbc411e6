"""Checks on numbers and arrays that come from the user."""

import inspect
import math
from collections.abc import Callable, Collection, Sequence
from functools import wraps
from importlib import import_module
from numbers import Integral, Real
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from jccopt.core.errors import InputError, unknown

type Floats = NDArray[np.float64]
type Ints = NDArray[np.intp]
type Mask = NDArray[np.bool_]
type Matrix = Any  # a two-dimensional NumPy array, or a SciPy CSR array

LARGEST_VALUE = 1e12  # beyond it, a margin of 1 is lost in rounding


def number(name: str, value: Any, *, positive: bool = False, infinite: bool = False) -> float:
    """`value` as a float that is at least 0, or above 0 if `positive`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and (value > 0 if positive else value >= 0)):
        raise InputError(f"{name} must be a number {'above' if positive else 'of at least'} 0, not {value!r}.")
    if value > LARGEST_VALUE:
        if not infinite:
            raise InputError(f"{name} must be at most {LARGEST_VALUE:g}.")
        return math.inf
    return float(value)


def share(name: str, value: Any, *, positive: bool = False) -> float:
    if number(name, value, positive=positive) >= 1:
        raise InputError(f"{name} is a share or a probability, and must be below 1, not {value!r}.")
    return float(value)


def integer(name: str, value: Any, lowest: int, highest: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        allowed = f"of at least {lowest}" if highest == math.inf else f"from {lowest} to {highest:,}"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")
    return int(value)


def row_weights(name: str, weights: Any, n_rows: int, row: str = "row") -> Floats:
    """A copy of `weights`, which hold a finite number of at least 0 for each row."""
    try:
        values = np.asarray(weights).astype(float)
    except TypeError, ValueError, OverflowError:
        raise InputError(f"{name} must hold numbers.") from None
    if values.shape != (n_rows,):
        raise InputError(f"{name} must hold one number for each of the {n_rows:,} {row}s.")
    is_valid = (values >= 0) & (values <= LARGEST_VALUE)
    if not is_valid.all():
        raise InputError(
            f"{name} must be a number from 0 to {LARGEST_VALUE:g}, "
            f"and is not in {row} {is_valid.argmin()} (counting from 0)."
        )
    return values


def seed(value: Any) -> int | None:
    return None if value is None else integer("random_state", value, 0, 2**32 - 1)


def jobs(n_jobs: Any) -> int | None:
    if n_jobs is not None and integer("n_jobs", n_jobs, -1024, 1024) == 0:
        raise InputError("n_jobs cannot be 0; -1 uses every core.")
    return n_jobs


def switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is true or false, without quotes, and not {value!r}.")
    return bool(value)


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise unknown(name, value, allowed)
    return value


def checked_keywords[Function: Callable[..., Any]](**remarks: str) -> Callable[[Function], Function]:
    """Make a function name the nearest keyword for a misspelt one. `remarks` explain keywords that it lacks."""

    def decorate(function: Function) -> Function:
        known = list(inspect.signature(function).parameters)

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name in keywords:
                if name in remarks:
                    raise InputError(f"{name} {remarks[name]}.")
                choice("setting", name, known)
            return function(*arguments, **keywords)

        return cast(Function, checked)

    return decorate


def is_sparse(rows: Matrix) -> bool:
    return hasattr(rows, "tocsr")


def dense(rows: Matrix) -> Floats:
    return rows.toarray() if is_sparse(rows) else rows


def matrix(name: str, rows: Any, column_names: Sequence[str] | None = None) -> Matrix:
    """`rows` as a finite float matrix, without a copy where it is one already. Sparse stays sparse."""
    rows = _sparse_matrix(rows) if is_sparse(rows) else _dense_matrix(name, rows)
    if rows.shape[0] == 0:
        raise InputError(f"There are no {name}: at least one row is needed.")
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise InputError(f"The {name} must be a table of rows with at least one feature each.")
    return finite(name, rows, column_names)


def finite(name: str, rows: Matrix, column_names: Sequence[str] | None = None) -> Matrix:
    """`rows`, or an error that names the first value that is missing or too large."""
    values = rows.data if is_sparse(rows) else rows
    flat = values.ravel(order="K")
    if np.vdot(flat, flat) <= LARGEST_VALUE**2:  # one quick pass settles nearly every table
        return rows
    if not -LARGEST_VALUE <= values.min() <= values.max() <= LARGEST_VALUE:
        first = int(np.argmin(np.abs(values) <= LARGEST_VALUE))
        if is_sparse(rows):
            row = np.searchsorted(rows.indptr, first, side="right") - 1
            column = rows.indices[first]
        else:
            row, column = divmod(first, rows.shape[1])
        feature = repr(column_names[column]) if column_names is not None and column < len(column_names) else column
        raise InputError(
            f"The {name} hold {str(values.flat[first]).replace('nan', 'NaN')} in row {row}, feature {feature} "
            f"(counting from 0); every value must be a finite number within ±{LARGEST_VALUE:g}."
        )
    return rows


def _sparse_matrix(rows: Any) -> Matrix:
    rows = rows.tocsr().astype(np.float64, copy=False)
    # SciPy's older matrix classes give `*` and reductions another meaning.
    return import_module("scipy.sparse").csr_array(rows)


def _dense_matrix(name: str, rows: Any) -> Floats:
    if isinstance(rows, list | tuple) and all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        for index, row in enumerate(rows):
            if len(row) != len(rows[0]):
                raise InputError(
                    f"The {name} are ragged: row {index} has {len(row)} values and row 0 has {len(rows[0])}."
                )
    try:
        return np.ascontiguousarray(rows, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"The {name} must be rows of numbers: {error}.") from None


def stack(top: Matrix, bottom: Matrix) -> Matrix:
    """One matrix of both, sparse if either is."""
    if is_sparse(top) or is_sparse(bottom):
        sparse = import_module("scipy.sparse")  # loaded already, by whoever made the input
        return sparse.vstack([sparse.csr_array(top), sparse.csr_array(bottom)], format="csr")
    return np.vstack([top, bottom])

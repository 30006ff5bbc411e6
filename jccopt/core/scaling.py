"""Standardising columns. scikit-learn's scaler would add a second of loading to every solve of a table."""

from typing import Any

import numpy as np

from jccopt.core.checks import Floats, Matrix, dense, is_sparse

CELLS_AT_ONCE = 500_000  # so that a large table is not held twice


def centre_and_scale(rows: Matrix) -> tuple[Floats, Floats, np.ndarray]:
    """Each column's mean and standard deviation, and whether it varies. A constant one gets its value and 1."""
    mean = np.ravel(rows.mean(axis=0))
    lowest = dense(rows.min(axis=0)).ravel()
    varies = lowest != dense(rows.max(axis=0)).ravel()
    if is_sparse(rows):
        n_zeros = rows.shape[0] - np.bincount(rows.indices, minlength=mean.size)
        squares: Any = np.bincount(rows.indices, (rows.data - mean[rows.indices]) ** 2, mean.size)
        squares = squares + n_zeros * mean**2
    else:
        slices = np.array_split(rows, 1 + rows.size // CELLS_AT_ONCE)
        squares = sum(np.square(some - mean).sum(axis=0) for some in slices)
    deviation = np.sqrt(squares / rows.shape[0])
    varies &= deviation > 0
    return np.where(varies, mean, lowest), np.where(varies, deviation, 1.0), varies


def standardised(rows: Floats) -> Floats:
    centre, scale, _ = centre_and_scale(rows)
    result = rows - centre
    result /= scale
    return result

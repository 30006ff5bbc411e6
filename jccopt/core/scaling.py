"""Standardising columns. scikit-learn's scaler would add a second of loading to every solve of a table."""

from typing import Any

import numpy as np

from jccopt.core.checks import Floats, Matrix, dense, is_sparse


def centre_and_scale(rows: Matrix) -> tuple[Floats, Floats, np.ndarray]:
    """Each column's mean and standard deviation, and whether it varies. A constant one gets its value and 1."""
    lowest, mean = dense(rows.min(axis=0)).ravel(), np.ravel(rows.mean(axis=0))
    varies = lowest != dense(rows.max(axis=0)).ravel()
    if is_sparse(rows):
        squares: Any = np.bincount(rows.indices, (rows.data - mean[rows.indices]) ** 2, mean.size)
        squares = squares + (rows.shape[0] - np.bincount(rows.indices, minlength=mean.size)) * mean**2
    else:
        pieces = np.array_split(rows, 1 + rows.size // 500_000)  # no second copy of a large table
        squares = sum(np.square(piece - mean).sum(axis=0) for piece in pieces)
    deviation = np.sqrt(squares / rows.shape[0])
    varies &= deviation > 0
    return np.where(varies, mean, lowest), np.where(varies, deviation, 1.0), varies


def standardised(rows: Floats) -> Floats:
    centre, scale, _ = centre_and_scale(rows)
    result = rows - centre
    result /= scale
    return result

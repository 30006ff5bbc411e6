"""Standardising columns."""

import numpy as np

from jccopt.core.checks import Floats


def centre_and_scale(rows: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation; a constant column gets its value and 1."""
    is_constant = rows.min(axis=0) == rows.max(axis=0)
    return np.where(is_constant, rows[0], rows.mean(axis=0)), np.where(is_constant, 1.0, rows.std(axis=0))


def standardised(rows: Floats) -> Floats:
    centre, scale = centre_and_scale(rows)
    result = rows - centre
    result /= scale
    return result

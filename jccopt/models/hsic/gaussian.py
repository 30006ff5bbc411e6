"""The Gaussian kernel of one feature as K = ΦΦᵀ, where Φ holds bumps centred on an even grid.

Within a cell of the grid every bump is a polynomial, so sums over rows need only each cell's power sums.
"""

import math
from typing import Any

import numpy as np
from numpy.polynomial import hermite

from jccopt.core.checks import Floats
from jccopt.runtime.compiled import entry_point, inlined

SPACING = 0.5  # of the grid, in standard deviations
REACH = 8  # bumps on either side of a cell that are not yet zero there
TERMS = 6  # of the polynomials
WIDTH = 2 * REACH + 1
_DISTANCES = SPACING * np.arange(-REACH, REACH + 1)
# TAYLOR[j, k] is the coefficient of t^k in bump j, for a row at t from its cell's centre.
TAYLOR = (
    hermite.hermvander(_DISTANCES, TERMS - 1) * np.exp(-(_DISTANCES**2))[:, None] / [*map(math.factorial, range(TERMS))]
)


def factor(values: Floats) -> Floats:
    """Φ itself, up to a constant."""
    standard = (values - values.mean()) / (values.std() or 1.0)
    grid = np.unique(np.unique(np.rint(standard / SPACING))[:, None] * SPACING + _DISTANCES)
    return np.exp(-np.minimum(np.square(standard[:, None] - grid), 100.0))


def sizes(columns: Floats) -> Floats:
    """The Frobenius norm of the centred ΦΦᵀ for each feature, which is a row of `columns`."""
    n_cells, result = _most_cells(columns), np.zeros(len(columns))
    _sizes(
        columns,
        TAYLOR,
        np.empty((n_cells, 2 * TERMS - 1)),
        np.empty((n_cells + WIDTH, WIDTH + 1)),
        np.empty(TERMS),
        result,
    )
    return result


def energies(columns: Floats, weights: Floats) -> Floats:
    """‖Φᵀw‖² for each feature and each column w of `weights`."""
    n_cells, result = _most_cells(columns), np.zeros((len(columns), weights.shape[1]))
    sums, totals = np.empty((n_cells, weights.shape[1], TERMS)), np.empty((n_cells + WIDTH, weights.shape[1]))
    _energies(columns, np.ascontiguousarray(weights), TAYLOR, sums, totals, result)
    return result


def _most_cells(columns: Floats) -> int:
    """Standardised values span at most √(2n)."""
    return int(math.sqrt(2 * columns.shape[1]) / SPACING) + 4


@inlined
def _grid(values: Floats) -> tuple[float, float, int, int]:
    """The mean, cells per unit, the mean's cell and the number of cells; a constant has no cells."""
    total, squares, lowest, highest = 0.0, 0.0, values[0], values[0]
    for value in values:
        total, lowest, highest = total + value, min(lowest, value), max(highest, value)
    mean = min(max(total / values.size, lowest), highest)
    for value in values:
        squares += (value - mean) ** 2
    if squares < 1e-300:
        return mean, 0.0, 0, 0
    density = math.sqrt(values.size / squares) / SPACING
    middle = int((mean - lowest) * density) + 1
    return mean, density, middle, middle + int((highest - mean) * density) + 2


@entry_point
def _sizes(columns: Floats, taylor: Floats, sums: Floats, band: Floats, weighted: Floats, result: Floats) -> None:
    """band[m, j] is (ΦᵀΦ)[m, m + j], and band[m, WIDTH] the sum of bump m."""
    for feature in range(len(columns)):
        values = columns[feature]
        mean, density, middle, n_cells = _grid(values)
        if not n_cells:
            continue
        sums[:n_cells], band[: n_cells + WIDTH] = 0.0, 0.0
        for value in values:
            position = (value - mean) * density + middle
            cell: Any = np.uintp(position + 0.5)
            offset, power = (position - cell) * SPACING, 1.0
            for degree in range(2 * TERMS - 1):
                sums[cell, degree] += power
                power *= offset
        for cell in range(n_cells):
            for bump in range(WIDTH if sums[cell, 0] else 0):
                for degree in range(TERMS):
                    weighted[degree] = 0.0
                    for other in range(TERMS):
                        weighted[degree] += taylor[bump, other] * sums[cell, degree + other]
                band[cell + bump, WIDTH] += weighted[0]
                for other in range(bump, WIDTH):
                    for degree in range(TERMS):
                        band[cell + bump, other - bump] += weighted[degree] * taylor[other, degree]
        squares = 0.0
        for bump in range(n_cells + WIDTH):
            for other in range(bump, n_cells + WIDTH if band[bump, WIDTH] else 0):
                product = band[bump, other - bump] if other - bump < WIDTH else 0.0
                centred = product - band[bump, WIDTH] * band[other, WIDTH] / values.size
                squares += centred**2 * (1 + (other > bump))
        result[feature] = math.sqrt(squares)


@entry_point
def _energies(columns: Floats, weights: Floats, taylor: Floats, sums: Floats, totals: Floats, result: Floats) -> None:
    for feature in range(len(columns)):
        values = columns[feature]
        mean, density, middle, n_cells = _grid(values)
        if not n_cells:
            continue
        sums[:n_cells], totals[: n_cells + WIDTH] = 0.0, 0.0
        for row in range(values.size):
            position = (values[row] - mean) * density + middle
            cell: Any = np.uintp(position + 0.5)
            offset = (position - cell) * SPACING
            for each in range(weights.shape[1]):
                weight, power = weights[row, each], 1.0
                for degree in range(TERMS):
                    sums[cell, each, degree] += weight * power
                    power *= offset
        for cell in range(n_cells):
            for each in range(weights.shape[1]):
                for bump in range(WIDTH):
                    for degree in range(TERMS):
                        totals[cell + bump, each] += taylor[bump, degree] * sums[cell, each, degree]
        for bump in range(n_cells + WIDTH):
            for each in range(weights.shape[1]):
                result[feature, each] += totals[bump, each] ** 2

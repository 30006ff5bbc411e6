"""The Gaussian kernel of one feature as K = ΦΦᵀ, where Φ holds bumps centred on an even grid.

Within a cell of the grid every bump is a polynomial, so sums over rows need only each cell's power sums.
formulations/hsic_lasso.md derives the errors that are quoted here.
"""

import math
from typing import Any

import numpy as np
from numpy.polynomial import hermite

from jccopt.core.checks import Floats
from jccopt.runtime.compiled import entry_point, inlined

SPACING = 0.5  # of the grid, in standard deviations; the kernel is then off by 2·exp(−2π²) ≈ 5e-9
REACH = 8  # bumps on either side of a cell that count there; the next is at most exp(−4.25²) < 2e-8
TERMS = 6  # of the polynomials, which are then off by at most 120·(¼)⁶/6! ≈ 4e-5
PRODUCT_TERMS = 2 * TERMS - 1  # of the product of two polynomials
WIDTH = 2 * REACH + 1  # the bumps that a row touches
BUMP_SUM = WIDTH  # the column after the band of ΦᵀΦ, which holds the sum of each bump over the rows
MOST_EXPONENT = 100.0  # exp(−100) is as good as 0, and products of it do not underflow
LEAST_SQUARES = 1e-300  # near the smallest double; a feature with a smaller sum of squares is constant

_DISTANCES = SPACING * np.arange(-REACH, REACH + 1)
# TAYLOR[j, k] is the coefficient of t^k in bump j, for a row at t from its cell's centre. It comes from the
# generating function of the Hermite polynomials: exp(−(d − t)²) = exp(−d²)·Σ H_k(d)·t^k / k!.
_FACTORIALS = [math.factorial(degree) for degree in range(TERMS)]
TAYLOR = hermite.hermvander(_DISTANCES, TERMS - 1) * np.exp(-(_DISTANCES**2))[:, None] / _FACTORIALS


def factor(values: Floats) -> Floats:
    """Φ itself, up to a constant. Only bumps within reach of some row get a column."""
    standard = (values - values.mean()) / (values.std() or 1.0)
    occupied_cells = np.unique(np.rint(standard / SPACING))
    centres = np.unique(occupied_cells[:, None] * SPACING + _DISTANCES)
    return np.exp(-np.minimum(np.square(standard[:, None] - centres), MOST_EXPONENT))


def norms(columns: Floats) -> Floats:
    """The Frobenius norm of the centred ΦΦᵀ for each feature, which is a row of `columns`."""
    n_cells = _most_cells(columns)
    power_sums = np.empty((n_cells, PRODUCT_TERMS))
    band = np.empty((n_cells + WIDTH, WIDTH + 1))
    result = np.zeros(len(columns))
    _norms(columns, TAYLOR, power_sums, band, np.empty(TERMS), result)
    return result


def squared_projections(columns: Floats, vectors: Floats) -> Floats:
    """‖Φᵀv‖² for each feature, which is a row of `columns`, and each column v of `vectors`."""
    n_cells = _most_cells(columns)
    n_vectors = vectors.shape[1]
    power_sums = np.empty((n_cells, n_vectors, TERMS))
    projections = np.empty((n_cells + WIDTH, n_vectors))
    result = np.zeros((len(columns), n_vectors))
    _squared_projections(columns, np.ascontiguousarray(vectors), TAYLOR, power_sums, projections, result)
    return result


def _most_cells(columns: Floats) -> int:
    """n standardised values span at most √(2n). `_grid` adds 3 cells, and 1 more allows for rounding."""
    return int(math.sqrt(2 * columns.shape[1]) / SPACING) + 4


@inlined
def _grid(values: Floats) -> tuple[float, float, int, int]:
    """The mean, cells per unit, the mean's cell and the number of cells; a constant has no cells."""
    total = 0.0
    lowest = highest = values[0]
    for value in values:
        total += value
        lowest = min(lowest, value)
        highest = max(highest, value)
    mean = min(max(total / values.size, lowest), highest)  # rounding must not move a constant's mean off it
    squares = 0.0
    for value in values:
        squares += (value - mean) ** 2
    if squares < LEAST_SQUARES:
        return mean, 0.0, 0, 0
    density = math.sqrt(values.size / squares) / SPACING
    cells_below = int((mean - lowest) * density) + 1
    cells_above = int((highest - mean) * density) + 1
    return mean, density, cells_below, cells_below + 1 + cells_above


@inlined
def _locate(value: float, mean: float, density: float, middle: int) -> tuple[Any, float]:
    """A value's cell, and its distance from the cell's centre in standard deviations."""
    position = (value - mean) * density + middle
    cell: Any = np.uintp(position + 0.5)  # unsigned indices need no test for wrapping
    return cell, (position - cell) * SPACING


@inlined
def _add_cell_to_band(cell: int, taylor: Floats, power_sums: Floats, weighted: Floats, band: Floats) -> None:
    """band[m, j] is (ΦᵀΦ)[m, m + j]. `weighted[k]` is the sum of t^k times one bump over the cell's rows."""
    for bump in range(WIDTH):
        for degree in range(TERMS):
            weighted[degree] = 0.0
            for own_degree in range(TERMS):
                weighted[degree] += taylor[bump, own_degree] * power_sums[cell, degree + own_degree]
        band[cell + bump, BUMP_SUM] += weighted[0]
        for other in range(bump, WIDTH):
            for degree in range(TERMS):
                band[cell + bump, other - bump] += weighted[degree] * taylor[other, degree]


@inlined
def _centred_norm(band: Floats, n_bumps: int, n_rows: int) -> float:
    """‖ΦᵀΦ − ssᵀ/n‖ for the bumps' sums s, which equals the norm of the centred ΦΦᵀ."""
    squares = 0.0
    for bump in range(n_bumps):
        if not band[bump, BUMP_SUM]:
            continue
        for other in range(bump, n_bumps):
            product = band[bump, other - bump] if other - bump < WIDTH else 0.0
            centred = product - band[bump, BUMP_SUM] * band[other, BUMP_SUM] / n_rows
            copies = 2 if other > bump else 1  # the matrix is symmetric
            squares += centred**2 * copies
    return math.sqrt(squares)


@entry_point
def _norms(columns: Floats, taylor: Floats, power_sums: Floats, band: Floats, weighted: Floats, result: Floats) -> None:
    for feature in range(len(columns)):
        values = columns[feature]
        mean, density, middle, n_cells = _grid(values)
        if not n_cells:
            continue
        power_sums[:n_cells] = 0.0
        for value in values:
            cell, offset = _locate(value, mean, density, middle)
            power = 1.0
            for degree in range(PRODUCT_TERMS):
                power_sums[cell, degree] += power
                power *= offset
        band[: n_cells + WIDTH] = 0.0
        for cell in range(n_cells):
            if power_sums[cell, 0]:  # the number of its rows
                _add_cell_to_band(cell, taylor, power_sums, weighted, band)
        result[feature] = _centred_norm(band, n_cells + WIDTH, values.size)


@inlined
def _project(n_cells: int, taylor: Floats, power_sums: Floats, projections: Floats) -> None:
    """Write Φᵀv for each vector v, from each cell's sums of v·t^k."""
    projections[: n_cells + WIDTH] = 0.0
    for cell in range(n_cells):
        for vector in range(projections.shape[1]):
            for bump in range(WIDTH):
                for degree in range(TERMS):
                    projections[cell + bump, vector] += taylor[bump, degree] * power_sums[cell, vector, degree]


@entry_point
def _squared_projections(
    columns: Floats, vectors: Floats, taylor: Floats, power_sums: Floats, projections: Floats, result: Floats
) -> None:
    n_vectors = vectors.shape[1]
    for feature in range(len(columns)):
        values = columns[feature]
        mean, density, middle, n_cells = _grid(values)
        if not n_cells:
            continue
        power_sums[:n_cells] = 0.0
        for row in range(values.size):
            cell, offset = _locate(values[row], mean, density, middle)
            for vector in range(n_vectors):
                weight = vectors[row, vector]
                power = 1.0
                for degree in range(TERMS):
                    power_sums[cell, vector, degree] += weight * power
                    power *= offset
        _project(n_cells, taylor, power_sums, projections)
        for bump in range(n_cells + WIDTH):
            for vector in range(n_vectors):
                result[feature, vector] += projections[bump, vector] ** 2

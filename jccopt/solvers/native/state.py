"""The memory of the active-set method: the data, a pool of solver states, and working vectors.

Every vector is padded with zeros to a multiple of LANES. The intercept is coordinate 0, before the features.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.runtime.compiled import kernel
from jccopt.solvers.native.lanes import LANES, aligned_zeros, padded
from jccopt.solvers.native.vectors import fill, set_multiple

INTERCEPT = 0
# The budget constraint is kept as the last, padded row: its multiplier is the budget's price θ, and has no limit.
BUDGET: Any = np.intp(-1)  # typed, since for a plain constant Numba compiles each callee a second time
# Rows of State.bounds.
LOWEST, HIGHEST = range(2)
# Entries of State.scalars.
DUAL_VALUE, L1_PENALTY, L1_BUDGET, N_TIGHT = range(4)


class Data(NamedTuple):
    """Row i is sign_i·(1, x_i − centre), so that its product with the weights is its margin."""

    by_row: Floats
    by_column: Floats
    column_size: Floats  # the largest absolute value
    target: Floats  # the margin that a row wants: 1, or 0 in the padding
    centre: Floats
    n_features: int


class State(NamedTuple):
    """One dual feasible point with its classifier. A pool is a State with one more leading axis."""

    multipliers: Floats  # α, and last θ
    cost: Floats  # the upper limit of each multiplier
    margins: Floats
    weights: Floats  # the intercept, then β
    pull: Floats  # v, kept current for the features that are out
    signs: Floats  # of the features that are in, 0 for those that are out, 1 for the intercept
    bounds: Floats  # on each weight: −∞ or 0, and 0 or ∞
    scalars: Floats
    tight: Ints  # the constraints held at equality
    basis: Floats  # of their normals; see basis.py


class Work(NamedTuple):
    """The direction of a step, and space to work it out."""

    direction: Floats  # the change per unit of length: of the weights, then of the tight constraints' multipliers
    pull_rate: Floats
    proved_coef: Floats  # the sizes of β that the last dual value was worked out from
    scratch: Floats
    indices: Ints
    stop: Ints  # set to 1 from outside to end any kernel at once


def prepare(rows: Floats, signs: Floats) -> Data:
    n_rows, n_features = rows.shape
    by_row = aligned_zeros(padded(n_rows + 1), padded(n_features + 1))
    by_row[:n_rows, INTERCEPT] = signs
    # Centring moves only the intercept, and keeps a large offset from making all rows look parallel.
    centre = rows.mean(axis=0)
    np.multiply(rows - centre, signs[:, None], out=by_row[:n_rows, 1 : n_features + 1])
    by_column = aligned_zeros(*by_row.shape[::-1])
    by_column[:] = by_row.T
    column_size = np.abs(by_column).max(axis=1)
    return Data(by_row, by_column, column_size, np.abs(by_column[INTERCEPT]), centre, n_features)


def padded_bounds(data: Data, coef_bounds: Floats | None) -> Floats:
    """Those of an SVMProblem, as a state holds them."""
    bounds = aligned_zeros(2, data.by_row.shape[1])
    bounds[:, 1 : data.n_features + 1] = [[-math.inf], [math.inf]] if coef_bounds is None else coef_bounds
    return bounds


def _capacity(data: Data) -> int:
    """Independent tight constraints at the most, and one free row."""
    return padded(min(data.by_row.shape[0], data.n_features + 1) + 1)


def state_bytes(data: Data) -> int:
    n_rows, width = data.by_row.shape
    return 8 * (4 * n_rows + _capacity(data) * (width + _capacity(data)))


def new_state(data: Data, *pool: int) -> State:
    n_rows, width = data.by_row.shape
    capacity = _capacity(data)
    multipliers, cost, margins = aligned_zeros(3, *pool, n_rows)
    weights, pull, signs = aligned_zeros(3, *pool, width)
    return State(
        multipliers,
        cost,
        margins,
        weights,
        pull,
        signs,
        bounds=aligned_zeros(*pool, 2, width),
        scalars=aligned_zeros(*pool, LANES),
        tight=np.zeros((*pool, capacity), np.intp),
        basis=aligned_zeros(*pool, capacity, width + capacity),
    )


def new_work(data: Data, stop: Ints) -> Work:
    width = data.by_row.shape[1]
    return Work(
        direction=aligned_zeros(width + _capacity(data)),
        pull_rate=aligned_zeros(width),
        proved_coef=aligned_zeros(width),
        scratch=aligned_zeros(max(data.by_row.shape) + LANES),
        indices=np.zeros(width, np.intp),
        stop=stop,
    )


@kernel
def state_at(pool: State, slot: int) -> State:
    return State(
        pool.multipliers[slot],
        pool.cost[slot],
        pool.margins[slot],
        pool.weights[slot],
        pool.pull[slot],
        pool.signs[slot],
        pool.bounds[slot],
        pool.scalars[slot],
        pool.tight[slot],
        pool.basis[slot],
    )


@kernel
def copy_state(pool: State, target: int, source: int) -> None:
    """All but the margins, which every solve works out anew."""
    for part in (pool.multipliers, pool.cost, pool.weights, pool.pull, pool.signs, pool.scalars):
        set_multiple(part[target], 1.0, part[source])
    for side in range(2):
        set_multiple(pool.bounds[target, side], 1.0, pool.bounds[source, side])
    for k in range(int(pool.scalars[source, N_TIGHT])):
        pool.tight[target, k] = pool.tight[source, k]
        set_multiple(pool.basis[target, k], 1.0, pool.basis[source, k])


@kernel
def begin(state: State, l1_penalty: float, l1_budget: float) -> None:
    """Make the next solve start from the multipliers, costs and bounds alone."""
    for part in (state.weights, state.scalars):
        fill(part, 0.0)
    state.weights[INTERCEPT] = -1.0
    state.cost[BUDGET] = math.inf
    state.scalars[L1_PENALTY] = l1_penalty
    state.scalars[L1_BUDGET] = l1_budget

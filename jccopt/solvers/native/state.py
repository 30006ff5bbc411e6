"""The memory of the active-set method: the data, a pool of solver states, and working vectors."""

from typing import Any, NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.solvers.native.compiled import kernel
from jccopt.solvers.native.factor import copy, fill

# A typed constant: for a plain one Numba compiles each callee a second time.
BUDGET: Any = np.intp(-1)  # in State.tight, the budget constraint; any other entry is a row
# Entries of State.totals.
VALUE, PRICE, PENALTY, LIMIT = range(4)


class Data(NamedTuple):
    """Row i is sign_i·(x_i − centre, 1), so that its product with the weights is its margin."""

    by_row: Floats
    by_column: Floats
    column_size: Floats


class State(NamedTuple):
    """One dual feasible point with its classifier. A pool is a State with one more leading axis."""

    multipliers: Floats  # α
    cost: Floats
    margins: Floats
    weights: Floats  # β, then the intercept
    pull: Floats  # v, kept current for the features that are out
    signs: Floats  # of the features that are in, 0 for those that are out, 1 for the intercept
    totals: Floats  # the dual value, the budget's price θ, the L1 penalty and the budget
    tight: Ints  # the constraints held at equality; the last entry is their number
    q: Floats
    r: Floats


class Work(NamedTuple):
    """What changes per unit of a step, and space to work it out."""

    weights: Floats
    multipliers: Floats  # of the tight constraints
    pull: Floats
    stop: Ints  # set to 1 from outside to end any kernel at once


def prepare(rows: Floats, signs: Floats) -> Data:
    # Centring moves only the intercept, and keeps a large offset from making all rows look parallel.
    by_row = np.ones((rows.shape[0], rows.shape[1] + 1))
    np.subtract(rows, rows.mean(axis=0), out=by_row[:, :-1])
    by_row *= signs[:, None]
    return Data(by_row, np.ascontiguousarray(by_row.T), np.abs(by_row).max(axis=0))


def _capacity(data: Data) -> int:
    """Independent tight constraints at the most, and one free row."""
    return min(data.by_row.shape) + 2


def new_state(data: Data, *pool: int) -> State:
    (n_rows, width), capacity = data.by_row.shape, _capacity(data)
    return State(
        *np.zeros((3, *pool, n_rows)),
        *np.zeros((3, *pool, width)),  # type: ignore[call-arg]
        np.zeros((*pool, 4)),
        np.zeros((*pool, capacity), dtype=np.intp),
        np.zeros((*pool, capacity, width)),
        np.zeros((*pool, capacity, capacity)),
    )


def new_work(data: Data, stop: Ints) -> Work:
    width = data.by_row.shape[1]
    return Work(np.zeros(width), np.zeros(_capacity(data)), np.zeros(width), stop)


@kernel
def state_at(pool: State, slot: int) -> State:
    return State(
        pool.multipliers[slot],
        pool.cost[slot],
        pool.margins[slot],
        pool.weights[slot],
        pool.pull[slot],
        pool.signs[slot],
        pool.totals[slot],
        pool.tight[slot],
        pool.q[slot],
        pool.r[slot],
    )


@kernel
def copy_state(pool: State, target: int, source: int) -> None:
    for part in (pool.multipliers, pool.cost, pool.margins, pool.weights, pool.pull, pool.signs, pool.totals):
        copy(part[target], part[source])
    size = pool.tight[target, -1] = pool.tight[source, -1]
    for k in range(size):
        pool.tight[target, k] = pool.tight[source, k]
        copy(pool.q[target, k], pool.q[source, k])
        copy(pool.r[target, k], pool.r[source, k, :size])


@kernel
def clear(state: State, budget: float) -> None:
    """Go back to α = 0 and β = 0, without a penalty."""
    for part in (state.multipliers, state.weights, state.pull, state.totals):
        fill(part, 0.0)
    fill(state.signs, 1.0)
    state.weights[-1] = -1.0
    state.totals[LIMIT] = budget
    state.tight[-1] = 0

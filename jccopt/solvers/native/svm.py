"""The native sparse SVM: the active-set method on all of a small problem, or on working sets of a large one."""

import math

import numpy as np
from numpy.typing import NDArray

from jccopt.core.checks import Floats, dense
from jccopt.core.svm import SVMFit, SVMProblem, budget_price, shrink, weighted_sum
from jccopt.solvers.native.active_set import ascend
from jccopt.solvers.native.state import Data, new_state, new_work, prepare

DIRECT_ROWS = 800
DIRECT_COLUMNS = 250
TARGET_GAP = 1e-8


class NativeSVM:
    """Solves SVMs that share their rows and signs."""

    def __init__(self) -> None:
        self._data: Data | None = None

    def solve(self, problem: SVMProblem, start: SVMFit | None = None, seconds: float = math.inf) -> SVMFit:
        """Runs to the end whatever `seconds` says: one solve is too short to be worth stopping."""
        n_rows, n_columns = problem.rows.shape
        multipliers = np.zeros(n_rows) if start is None else problem.feasible_multipliers(start.multipliers)
        if n_rows <= DIRECT_ROWS and n_columns <= DIRECT_COLUMNS:
            self._data = self._data or prepare(dense(problem.rows), problem.signs)
            fit = problem.certify(*_ascend_from(multipliers, self._data, problem))
            if start is None or fit.is_within(TARGET_GAP):
                return fit
            return self.solve(problem)  # on huge features, rounding can spoil the pull of a start
        if n_rows > DIRECT_ROWS:
            # SciPy takes long to load, and small problems do without it.
            from jccopt.solvers.native.smoothing import approach

            return _solve_by_working_sets(problem, problem.certify(*approach(problem, start)))
        coef = np.zeros(n_columns) if start is None else start.coef
        return _solve_by_working_sets(problem, problem.certify(coef, problem.cost if start is None else multipliers))


def _ascend_from(multipliers: Floats, data: Data, problem: SVMProblem) -> tuple[Floats, Floats]:
    """The optimal coefficients and multipliers, from any feasible multipliers."""
    state = new_state(data)
    state.cost[:], state.multipliers[:] = problem.cost, multipliers
    state.pull[:] = multipliers @ data.by_row
    price = budget_price(shrink(state.pull[:-1], problem.l1_penalty), problem.l1_budget)
    threshold = problem.l1_penalty + price
    state.weights[:-1], state.weights[-1] = shrink(state.pull[:-1], threshold), 0.0
    state.signs[:] = np.sign(state.weights) if threshold else 1.0
    if price and not state.signs.any():  # a budget of 0 still needs one feature to hold it
        hardest = np.abs(state.pull[:-1]).argmax()
        state.signs[hardest] = np.sign(state.pull[hardest])
    state.signs[-1] = 1.0
    state.totals[:] = 0.0, price, problem.l1_penalty, problem.l1_budget
    state.tight[-1] = 0
    ascend(data, state, new_work(data, np.zeros(1, np.intp)), math.inf)
    coef = state.weights[:-1]
    is_rounding = np.abs(coef) * data.column_size[:-1] < 1e-12
    return np.where(is_rounding, 0.0, coef), state.multipliers


def _solve_by_working_sets(problem: SVMProblem, fit: SVMFit) -> SVMFit:
    """Solve on the rows near the margin and the columns in use, and add what the answer shows is missing."""
    rows = np.zeros(problem.rows.shape[0], bool)
    columns = np.zeros(problem.rows.shape[1], bool)
    pull = problem.pull(fit.multipliers)
    while True:
        size = rows.sum() + columns.sum()
        _add_rows(rows, problem, fit)
        _add_columns(columns, fit.coef, pull)
        if rows.sum() + columns.sum() == size:
            return fit
        fit = _solve_restricted(problem, rows, columns, fit.multipliers)
        if fit.is_within(TARGET_GAP):
            return fit
        pull = problem.pull(fit.multipliers)


def _add_rows(rows: NDArray[np.bool_], problem: SVMProblem, fit: SVMFit) -> None:
    """Add the rows nearest the margin, and those that add most to the gap."""
    shortfall = 1.0 - problem.signs * fit.scores
    gap = problem.cost * np.maximum(shortfall, 0.0) - fit.multipliers * shortfall
    outside = np.flatnonzero(~rows & (problem.cost > 0))
    count = max(6 * (int(np.count_nonzero(fit.coef)) + 20), int(rows.sum()) // 4)
    if count >= outside.size:
        rows[outside] = True
        return
    if rows.any():  # at first, balancing has left a small gap on a whole class
        worst = outside[np.argpartition(-gap[outside], count)[:count]]
        rows[worst[gap[worst] > 0]] = True
    rows[outside[np.argpartition(np.abs(shortfall[outside]), count)[:count]]] = True


def _add_columns(columns: NDArray[np.bool_], coef: Floats, pull: Floats) -> None:
    columns |= coef != 0
    outside = np.flatnonzero(~columns)
    columns[outside[np.argsort(-np.abs(pull[outside]))[: max(40, np.count_nonzero(coef) // 2)]]] = True


def _solve_restricted(
    problem: SVMProblem, rows: NDArray[np.bool_], columns: NDArray[np.bool_], multipliers: Floats
) -> SVMFit:
    """Each class's rows outside the working set act as one row, their mean, and their multipliers as one."""
    signs = np.array([1.0, -1.0])
    outside = multipliers * (~rows & (problem.signs == signs[:, None]))
    # Balancing shrinks a whole class's multipliers, so the merged one needs room to grow back.
    fullest = (outside / np.where(problem.cost > 0, problem.cost, 1.0)).max(axis=1)
    totals = outside.sum(axis=1)
    shares = outside / np.where(totals > 0, totals, 1.0)[:, None]
    block = dense(problem.rows[np.flatnonzero(rows)][:, columns])
    means = np.where(totals[:, None] > 0, [weighted_sum(problem.rows, each)[columns] for each in shares], block[0])
    restricted = SVMProblem(
        np.vstack([block, means]),
        np.append(problem.signs[rows], signs),
        np.append(problem.cost[rows], totals / np.where(fullest > 0, fullest, 1.0)),
        problem.l1_penalty,
        problem.l1_budget,
    )
    data = prepare(restricted.rows, restricted.signs)
    coef = np.zeros(columns.size)
    coef[columns], solved = _ascend_from(np.append(multipliers[rows], totals), data, restricted)
    multipliers = solved[-2:] @ shares
    multipliers[rows] = solved[:-2]
    return problem.certify(coef, multipliers)


def load() -> None:
    """Compile the kernel or read it from the cache, so that no time limit pays for it."""
    if not getattr(ascend, "signatures", None):
        NativeSVM().solve(SVMProblem(np.eye(2), np.array([1.0, -1.0]), np.ones(2)))

"""The native sparse SVM: the active-set method on all of a small problem, or on working sets of a large one."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from jccopt.core.checks import Floats, dense
from jccopt.core.svm import SVMFit, SVMProblem
from jccopt.runtime.compiled import entry_point
from jccopt.runtime.linking import link
from jccopt.solvers.native.active_set import MARGIN_TOLERANCE, ascend
from jccopt.solvers.native.restriction import Restriction
from jccopt.solvers.native.state import Data, State, Work, begin, new_state, new_work, padded_bounds, prepare

if TYPE_CHECKING:
    from jccopt.solvers.native.smoothing import Estimate

# Up to these sizes the active-set method takes the whole problem; its steps grow with both.
DIRECT_ROWS = 800
DIRECT_COLUMNS = 250
TARGET_GAP = 1e-8  # the least that floating point proves reliably
# A working set starts with this many rows for each weight, counting as if there were some more weights.
ROWS_PER_WEIGHT, SPARE_WEIGHTS = 6, 20
FRESH_COLUMNS = 40  # at the least, each time that it grows
SCREENED_CELLS = 1_000_000  # on a smaller table, a pass over all rows costs less than copying some
REACH = 8.0  # in widths of the smoothing; with half of it, rows that were set aside often cross the margin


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
            from jccopt.solvers.native.smoothing import first_estimate

            return _solve_tall(problem, first_estimate(problem, start))
        coef = np.zeros(n_columns) if start is None else start.coef
        return _solve_by_working_sets(problem, problem.certify(coef, problem.cost if start is None else multipliers))


def _ascend_from(multipliers: Floats, data: Data, problem: SVMProblem) -> tuple[Floats, Floats]:
    """The optimal coefficients and multipliers, from any feasible multipliers."""
    n_rows, n_features = problem.rows.shape
    state = new_state(data)
    state.cost[:n_rows] = problem.cost
    state.multipliers[:n_rows] = multipliers
    state.bounds[:] = padded_bounds(data, problem.coef_bounds)
    work = new_work(data, np.zeros(1, np.intp))
    link(ascend, data, state, work)
    _ascend_to_optimum(data, state, work, float(problem.l1_penalty), float(problem.l1_budget))
    features = slice(1, n_features + 1)
    coef = state.weights[features]
    is_rounding = np.abs(coef) * data.column_size[features] < 1e-12
    return np.where(is_rounding, 0.0, coef), state.multipliers[:n_rows]


@entry_point
def _ascend_to_optimum(data: Data, state: State, work: Work, l1_penalty: float, l1_budget: float) -> None:
    begin(state, l1_penalty, l1_budget)
    ascend(data, state, work, math.inf, MARGIN_TOLERANCE)


def _solve_tall(problem: SVMProblem, estimate: "Estimate") -> SVMFit:
    """Narrow the smoothing, and set aside the rows far from the margin once they are most."""
    from jccopt.solvers.native.smoothing import NARROWING, proved_flat, refine

    while True:
        is_near = (np.abs(estimate.shortfall) <= REACH * estimate.width) & (problem.cost > 0)
        if math.prod(problem.rows.shape) > SCREENED_CELLS and 0 < is_near.sum() < is_near.size / 3:
            near = Restriction(problem, is_near, estimate.multipliers(problem))
            solved = _solve_tall(near.problem, estimate._replace(shortfall=near.shortfalls(estimate.shortfall)))
            fit = problem.certify(solved.coef, near.whole_multipliers(solved.multipliers))
            return fit if fit.is_within(TARGET_GAP) else _solve_by_working_sets(problem, fit)
        estimate, is_last = refine(problem, estimate)
        flat = proved_flat(problem, estimate, TARGET_GAP)
        if flat is not None:
            return flat
        if is_last:
            return _solve_by_working_sets(problem, problem.certify(estimate.coef, estimate.multipliers(problem)))
        estimate = estimate._replace(width=estimate.width / NARROWING)


def _solve_by_working_sets(problem: SVMProblem, fit: SVMFit) -> SVMFit:
    """Solve on the rows near the margin and the columns in use, and add what the answer shows is missing."""
    rows = np.zeros(problem.rows.shape[0], bool)
    columns = np.zeros(problem.rows.shape[1], bool)
    while True:
        size = rows.sum() + columns.sum()
        _add_rows(rows, problem, fit)
        _add_columns(columns, fit.coef, problem.within_bounds(problem.pull(fit.multipliers)))
        if rows.sum() + columns.sum() == size:
            return fit
        fit = _solve_restricted(problem, rows, columns, fit.multipliers)
        if fit.is_within(TARGET_GAP):
            return fit


def _add_rows(rows: NDArray[np.bool_], problem: SVMProblem, fit: SVMFit) -> None:
    """Add the rows nearest the margin, and those that add most to the gap."""
    shortfall = 1.0 - problem.signs * fit.scores
    gap = problem.cost * np.maximum(shortfall, 0.0) - fit.multipliers * shortfall
    outside = np.flatnonzero(~rows & (problem.cost > 0))
    count = max(ROWS_PER_WEIGHT * (int(np.count_nonzero(fit.coef)) + SPARE_WEIGHTS), int(rows.sum()) // 4)
    if count >= outside.size:
        rows[outside] = True
        return
    if rows.any():  # at first, balancing has left a small gap on a whole class
        worst = outside[np.argpartition(-gap[outside], count)[:count]]
        rows[worst[gap[worst] > 0]] = True
    rows[outside[np.argpartition(np.abs(shortfall[outside]), count)[:count]]] = True


def _add_columns(columns: NDArray[np.bool_], coef: Floats, pull: Floats) -> None:
    """Add the columns in use, and the others that are pulled hardest."""
    columns |= coef != 0
    outside = np.flatnonzero(~columns)
    count = max(FRESH_COLUMNS, int(np.count_nonzero(coef)) // 2)
    hardest_pulled = np.argsort(-np.abs(pull[outside]))[:count]
    columns[outside[hardest_pulled]] = True


def _solve_restricted(
    problem: SVMProblem, rows: NDArray[np.bool_], columns: NDArray[np.bool_], multipliers: Floats
) -> SVMFit:
    restriction = Restriction(problem, rows, multipliers)
    restricted = restriction.problem.on_features(np.flatnonzero(columns))
    data = prepare(dense(restricted.rows), restricted.signs)
    coef = np.zeros(columns.size)
    coef[columns], solved = _ascend_from(restriction.multipliers, data, restricted)
    return problem.certify(coef, restriction.whole_multipliers(solved))


def load() -> None:
    """Compile the kernel or read it from the cache, so that no time limit pays for it."""
    if not getattr(_ascend_to_optimum, "overloads", None):
        NativeSVM().solve(SVMProblem(np.eye(2), np.array([1.0, -1.0]), np.ones(2)))

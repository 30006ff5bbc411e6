"""Newton's method on a smoothed hinge: a quick way to near the optimum of an SVM with many rows.

The kink of the hinge is rounded off over a band of margins. Only rows in the band have curvature, and
the band narrows until few are left. Nothing is proved here; the active-set method finishes.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from jccopt.core.checks import Floats, Ints, Matrix, dense
from jccopt.core.svm import CACHED_CELLS, SVMFit, SVMProblem, onto_budget, weighted_sum

# These affect only the time, since the active-set method finishes from wherever this ends.
NARROWING = 4.0  # of the band from one minimisation to the next
WIDEST = 2.0  # the distance between the two classes' margins
NARROWEST = 1e-4
NARROWEST_FIRST = 0.03  # even a good start is not trusted more than this
FINAL_BAND = 3  # rows per weight that the active-set method takes over; 2 and 4 cost the same on the count cohort
SPARE_WEIGHTS = 20  # added to the weights in use, so that a sparse classifier still gets some rows
MOST_STEPS = 25  # for one width
SETTLED, FINALLY_SETTLED = 0.25, 0.02  # a step that moves the margins by less than this share of the width ends it
STALLED_STEPS = 3  # so many that do not halve the gap of β = 0 end the attempt to prove it
BAND_SAMPLE = 20  # rows per column that are enough to estimate the curvature
FRESH_COLUMNS = 30


class Estimate(NamedTuple):
    """A classifier near the optimum of the hinge that is smoothed over `width`."""

    coef: Floats
    shortfall: Floats  # 1 − each row's margin
    width: float

    def multipliers(self, problem: SVMProblem) -> Floats:
        return _multipliers(problem, self.shortfall, self.width)


def first_estimate(problem: SVMProblem, start: SVMFit | None) -> Estimate:
    if start is None or not start.coef.any() or np.abs(start.coef).sum() > problem.l1_budget * (1 + 1e-9):
        shortfall = 1.0 - problem.signs * problem.best_intercept(np.zeros_like(problem.signs))
        return Estimate(np.zeros(problem.rows.shape[1]), shortfall, WIDEST)
    shortfall = 1.0 - problem.signs * start.scores
    return Estimate(start.coef, shortfall, _first_width(problem, start, shortfall))


def refine(problem: SVMProblem, estimate: Estimate) -> tuple[Estimate, bool]:
    """Minimise at the estimate's width. Also returns whether the active-set method should now take over."""
    for _ in range(MOST_STEPS):
        band = _band(problem, estimate)
        # Repeated rows can never leave the band one by one, so they count once.
        n_distinct = np.unique(estimate.shortfall[band]).size
        is_narrow = n_distinct <= FINAL_BAND * (int(np.count_nonzero(estimate.coef)) + SPARE_WEIGHTS)
        is_last = is_narrow or estimate.width < NARROWEST
        estimate, movement = _newton_step(problem, estimate, band)
        if movement < (FINALLY_SETTLED if is_last else SETTLED) * estimate.width:
            break
    return estimate, is_last


def proved_flat(problem: SVMProblem, estimate: Estimate, gap: float) -> SVMFit | None:
    """The classifier β = 0, if the smoothed multipliers prove it optimal.

    There a whole class lies on its margin, and the active-set method would need a step for each row. But the smoothed
    optimum's multipliers fall short of a proof by only ½‖β‖², which shrinks with the square of the width.
    """
    is_positive = problem.signs > 0
    objective = 2.0 * float(min(problem.cost @ is_positive, problem.cost @ ~is_positive))
    if estimate.coef @ estimate.coef > gap * objective:
        return None
    gaps = [math.inf] * STALLED_STEPS
    for _ in range(MOST_STEPS):
        multipliers = problem.feasible_multipliers(estimate.multipliers(problem))
        gaps.append(objective - problem.dual_bound(multipliers))
        if gaps[-1] <= gap * objective:
            return problem.certify(np.zeros_like(estimate.coef), multipliers)
        if gaps[-1] > gaps[-1 - STALLED_STEPS] / 2:
            break  # Newton's method has converged, short of a proof
        estimate, _ = _newton_step(problem, estimate, _band(problem, estimate), is_thorough=True)
    return None


def _band(problem: SVMProblem, estimate: Estimate) -> Ints:
    """The rows on the rounded part of the hinge."""
    return np.flatnonzero((np.abs(estimate.shortfall) <= estimate.width / 2) & (problem.cost > 0))


def _newton_step(
    problem: SVMProblem, estimate: Estimate, band: Ints, is_thorough: bool = False
) -> tuple[Estimate, float]:
    """Also returns how far a full step would move the band's margins, or 0 if no step lowers the objective."""
    coef, shortfall, width = estimate
    direction, change = _newton_direction(problem, coef, shortfall, band, width, is_thorough)
    length = _step_length(problem, coef, shortfall, width, direction, change)
    movement = float(np.sqrt(np.mean(np.square(change[band] if band.size else change))))
    return Estimate(coef + length * direction, shortfall - length * change, width), movement if length else 0.0


def _first_width(problem: SVMProblem, start: SVMFit, shortfall: Floats) -> float:
    """About as far as the margins will move, judged by how many of the start's multipliers no longer fit."""
    misfit = np.abs(start.multipliers - problem.cost * (shortfall > 0)) @ (np.abs(shortfall) > 1e-6)
    return float(np.clip(2 * misfit / start.multipliers.sum(), NARROWEST_FIRST, WIDEST / 2))


def _multipliers(problem: SVMProblem, shortfall: Floats, width: float) -> Floats:
    """The slopes of the smoothed losses."""
    return problem.cost * np.clip(shortfall / width + 0.5, 0.0, 1.0)


def _newton_direction(
    problem: SVMProblem, coef: Floats, shortfall: Floats, band: Ints, width: float, is_thorough: bool
) -> tuple[Floats, Floats]:
    """The change of the coefficients in a full step, and of every margin."""
    multipliers = _multipliers(problem, shortfall, width)
    imbalance = multipliers @ problem.signs
    intercept_curvature = (problem.cost[band].sum() or problem.cost.max()) / width
    weights = np.zeros_like(shortfall)
    weights[band] = problem.cost[band] / (width * intercept_curvature)
    # Measured from the band's centre, the intercept's step separates from the coefficients'.
    centre = weighted_sum(problem.rows, weights)
    pull = problem.pull(multipliers) - imbalance * centre

    columns = _working_columns(coef, problem.within_bounds(pull))
    sample = band[:: max(1, band.size // (BAND_SAMPLE * (columns.size + SPARE_WEIGHTS)))]
    block = dense(problem.rows[sample][:, columns]) - centre[columns]
    block *= np.sqrt(intercept_curvature * weights[sample] / max(weights[sample].sum(), 1e-300))[:, None]
    hessian = block.T @ block
    diagonal = hessian.diagonal()
    if is_thorough and sample.size < band.size:
        # A sample can miss a rare feature's few rows, and the step along that feature would be far too long.
        diagonal = np.maximum(diagonal, intercept_curvature * _variances(problem.rows, band, weights, centre)[columns])
    hessian[np.diag_indices_from(hessian)] = diagonal * (1 + 1e-10) + 1.0

    direction = -coef
    direction[columns] += _minimise_model(problem, columns, hessian, coef[columns], pull[columns])
    return direction, problem.signs * (problem.rows @ direction + imbalance / intercept_curvature - centre @ direction)


def _variances(rows: Matrix, band: Ints, weights: Floats, centre: Floats) -> Floats:
    """Of each column over the band, whose weights add up to 1."""
    squares = np.zeros(rows.shape[1])
    for some in np.array_split(band, 1 + band.size * rows.shape[1] // CACHED_CELLS):
        block = rows[some]
        squares += weights[some] @ (block * block)
    return squares - centre**2


def _step_length(
    problem: SVMProblem, coef: Floats, shortfall: Floats, width: float, direction: Floats, change: Floats
) -> float:
    """Where the smoothed objective stops falling, up to a full step."""
    penalty_slope = problem.l1_penalty * (np.abs(coef + direction).sum() - np.abs(coef).sum())

    def slope(length: float) -> float:
        losses = _multipliers(problem, shortfall - length * change, width) @ change
        return (coef + length * direction) @ direction + penalty_slope - losses

    if slope(1.0) <= 0:
        return 1.0
    return optimize.brentq(slope, 0.0, 1.0, xtol=1e-12, rtol=0.05, disp=False) if slope(0.0) < 0 else 0.0


def _working_columns(coef: Floats, pull: Floats) -> Ints:
    """The columns in use, and the others that are pulled hardest."""
    used = int(np.count_nonzero(coef))
    priority = np.where(coef != 0, np.inf, np.abs(pull))
    return np.sort(np.argsort(-priority)[: used + max(FRESH_COLUMNS, used // 2)])


def _minimise_model(problem: SVMProblem, columns: Ints, hessian: Floats, coef: Floats, pull: Floats) -> Floats:
    """Minimise the quadratic model within the budget, each coefficient keeping to its side of zero."""
    signs = np.where(np.where(coef != 0, coef, pull) < 0, -1.0, 1.0)
    bounds = (-math.inf, math.inf) if problem.coef_bounds is None else problem.coef_bounds[:, columns]
    signs = np.clip(np.where(np.clip(signs, *bounds), signs, -signs), *bounds)  # 0 where neither sign is allowed
    upper = linalg.cholesky(hessian)
    linear = hessian @ coef - coef + pull - problem.l1_penalty * signs
    target = linalg.solve_triangular(upper, linear, trans="T")
    if not problem.l1_penalty:
        free = linalg.solve_triangular(upper, target)
        if np.abs(free).sum() <= problem.l1_budget and (np.clip(free, *bounds) == free).all():
            return free
    # Non-negative least squares in the sizes |β|; a heavy last row adds them and a slack up to the budget.
    design = np.zeros((coef.size + 1, coef.size + 1))
    design[:-1, :-1] = upper * signs
    total = 0.0
    if np.isfinite(problem.l1_budget):
        heavy = 1e3 * upper.diagonal().max()
        design[-1] = heavy
        total = heavy * problem.l1_budget
    sizes = optimize.nnls(design, np.append(target, total), maxiter=50 * design.shape[0])[0]
    return onto_budget(signs * sizes[:-1], problem.l1_budget)

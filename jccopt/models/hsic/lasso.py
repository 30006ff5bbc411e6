"""The non-negative lasso's exact path, which asks only for the kernel products that it needs.

In the symbols of formulations/hsic_lasso.md, the weights α are optimal when every pull c − Qα is at most the
penalty λ, and equal to it where α > 0.
"""

from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats
from jccopt.core.errors import SolverError
from jccopt.core.settings import Settings
from jccopt.models.hsic.kernels import Kernels
from jccopt.models.hsic.working_set import NEGLIGIBLE, WorkingSet
from jccopt.runtime.monitor import log_progress

# All of these are judgements.
ALLOWED_VIOLATION = 1e-4  # of the optimality conditions; a little above the error of the kernels
LEAST_APPROACH = 1e-9  # a pull that nears the penalty more slowly runs parallel to it, but for rounding
LEAST_LIKENESS = 0.3  # the product from which one feature stands for another
STEPS_PER_FEATURE = 20  # with SPARE_STEPS, ends a path that cycles; a feature seldom enters more than once
SPARE_STEPS = 100


class Selection(NamedTuple):
    weights: Floats
    penalty: float
    path_penalties: Floats  # the path's corners, from the largest
    path_weights: Floats  # [corner, feature]
    redundant: dict[int, list[int]]


class _Segment(NamedTuple):
    """A stretch of the path on which the active set holds, and its weights are intercept − λ·slope."""

    intercept: Floats
    slope: Floats
    enters_at: Floats  # for each feature of the working set, the λ at which its pull reaches λ, or 0
    leaves_at: Floats  # for each active feature, the λ at which its weight falls to zero, or 0


class _Path(NamedTuple):
    penalties: list[float]
    corner_weights: list[Floats]
    weights: Floats  # at the last of the penalties


def select(kernels: Kernels, n_features: int | None, least_penalty: float, settings: Settings) -> Selection:
    """Lower the penalty to `least_penalty`, or until one more than `n_features` would enter."""
    working = WorkingSet(kernels)
    path = _follow_path(working, n_features, least_penalty)
    penalty = min(path.penalties)
    weights = path.weights
    if settings.solver != "native" and weights.any():
        weights = _solved_by(settings, working, weights, penalty)
    _check_optimality(working, weights, penalty, settings.solver)
    redundant = _redundant(working, weights, penalty)
    return Selection(weights, penalty, np.array(path.penalties), np.array(path.corner_weights), redundant)


def _follow_path(working: WorkingSet, n_features: int | None, least_penalty: float) -> _Path:
    """Go from corner to corner. At each, one feature enters or leaves."""
    relevance = working.kernels.relevance
    last_penalty = max(least_penalty, NEGLIGIBLE)
    penalty = max(float(relevance.max()), least_penalty)
    weights = np.zeros(relevance.size)
    active: list[int] = []
    penalties = [penalty]
    corner_weights = [weights]
    for _ in range(STEPS_PER_FEATURE * relevance.size + SPARE_STEPS):
        if penalty <= last_penalty:
            break
        segment = _segment(working, active)
        next_event = max(segment.enters_at.max(initial=0.0), segment.leaves_at.max(initial=0.0), least_penalty)
        corner = min(penalty, next_event)
        if working.grow(corner):
            continue  # one of the new features may enter sooner

        weights = np.zeros_like(weights)
        weights[working.features[active]] = np.maximum(segment.intercept - corner * segment.slope, 0.0)
        is_leaving = bool(active) and segment.leaves_at.max() >= corner > least_penalty
        if is_leaving:
            leaving = active.pop(segment.leaves_at.argmax())
            weights[working.features[leaving]] = 0.0
        if corner < penalty:
            penalty = corner
            penalties.append(corner)
            corner_weights.append(weights)
        if not is_leaving and corner > last_penalty:
            if n_features is not None and np.count_nonzero(weights) >= n_features:
                break
            log_progress(f"Selected {len(active):,} features")
            active.append(_entering(working, segment.enters_at))
    return _Path(penalties, corner_weights, weights)


def _segment(working: WorkingSet, active: list[int]) -> _Segment:
    """The active features' pulls equal λ, so their weights solve Qα = c − λ·1."""
    products = working.products(active)
    right_sides = np.column_stack([working.relevance[active], np.ones(len(active))])
    intercept, slope = np.linalg.solve(products[active], right_sides).T

    # Any feature's pull, less λ, is then pull_at_zero − λ·approach.
    pull_at_zero = working.relevance - products @ intercept
    approach = 1 - products @ slope
    can_enter = (approach > LEAST_APPROACH) & ~working.is_copy(products.max(axis=1, initial=0.0))
    can_enter[active] = False
    enters_at = np.divide(pull_at_zero, approach, out=np.zeros_like(approach), where=can_enter)
    leaves_at = np.divide(intercept, slope, out=np.zeros_like(slope), where=slope < 0)
    return _Segment(intercept, slope, enters_at, leaves_at)


def _entering(working: WorkingSet, enters_at: Floats) -> int:
    """The position of the next feature. Of copies it is the first in the table, whichever rounding favours."""
    soonest = int(enters_at.argmax())
    products = working.products([soonest], likely_next=np.argsort(-enters_at)).ravel()
    copies = np.union1d(np.flatnonzero(working.is_copy(products)), [soonest])
    return int(copies[working.features[copies].argmin()])


def _solved_by(settings: Settings, working: WorkingSet, weights: Floats, penalty: float) -> Floats:
    """The declared program, on the features in use; the check of optimality covers the others.

    At a corner the next feature is about to enter, and an interior-point method would leave some weight on it.
    """
    from jccopt.solvers.convex import solve_hsic_lasso  # the native route does without loading CVXPY

    used = working.positions_in_use(weights)
    gram = working.products(used)[used]
    solved = np.zeros_like(weights)
    solved[working.features[used]] = solve_hsic_lasso(gram, working.relevance[used], penalty, settings)
    return solved


def _check_optimality(working: WorkingSet, weights: Floats, penalty: float, solver: str) -> None:
    used = working.positions_in_use(weights)
    excess = working.pulls(weights, used) - penalty
    violation = max(excess.max(initial=0.0), -excess[used].min(initial=0.0))
    if violation > ALLOWED_VIOLATION:
        raise SolverError(f"{solver} misses the optimality conditions of HSIC Lasso by {violation:.1e}.")


def _redundant(working: WorkingSet, weights: Floats, penalty: float) -> dict[int, list[int]]:
    """Features that are relevant enough to be chosen, but were not; each under the chosen one most like it."""
    used = working.positions_in_use(weights)
    if not used:
        return {}
    chosen = working.features[used].tolist()
    products = working.products(used)
    is_passed_over = (weights[working.features] == 0) & (working.relevance > penalty)
    has_stand_in = products.max(axis=1) >= LEAST_LIKENESS
    redundant: dict[int, list[int]] = {feature: [] for feature in chosen}
    for position in np.flatnonzero(is_passed_over & has_stand_in):
        stand_in = chosen[products[position].argmax()]
        redundant[stand_in].append(int(working.features[position]))
    return redundant

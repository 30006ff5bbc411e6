"""The sparse SVM: its objective, and the dual bound that checks any solver's answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from jccopt.core import checks, stated
from jccopt.core.checks import Floats, Ints, Matrix
from jccopt.core.errors import InputError
from jccopt.core.gap import checked_bound, is_closed

# Weights that move no score by this much are a solver's rounding. Left in, they would pass for a classifier.
FLAT_SCORES = 1e-8
SCORE_ROUNDING = 1e-15  # as a share of the terms that a score is summed from
CACHED_CELLS = 30_000  # 240 kB, which stay in a core's own cache


@dataclass(frozen=True, eq=False)
class SVMFit:
    """A feasible classifier, with multipliers that prove how far from the optimum it can be."""

    coef: Floats
    intercept: float
    objective: float
    lower_bound: float
    multipliers: Floats
    scores: Floats

    def is_within(self, gap: float) -> bool:
        return is_closed(self.objective, self.lower_bound, gap)


@dataclass(frozen=True, eq=False)
class SVMProblem:
    """Minimise ½‖β‖² + l1_penalty·‖β‖₁ + Σ cost_i·max(0, 1 − sign_i(β·x_i + b)) with ‖β‖₁ ≤ l1_budget.

    A row of cost 0 takes no part, so one matrix serves every cluster. The two rows of `coef_bounds` hold
    each weight's lowest value, −∞ or 0, and its highest, 0 or ∞.
    """

    rows: Matrix
    signs: Floats
    cost: Floats
    l1_penalty: float = 0.0
    l1_budget: float = math.inf
    coef_bounds: Floats | None = None

    def within_bounds(self, values: Floats) -> Floats:
        """One value for each feature, with 0 in place of those whose sign a weight may not have."""
        return values if self.coef_bounds is None else np.clip(values, *self.coef_bounds) + 0.0  # never −0.0

    def on_features(self, features: Ints) -> "SVMProblem":
        bounds = None if self.coef_bounds is None else self.coef_bounds[:, features]
        return replace(self, rows=self.rows[:, features], coef_bounds=bounds)

    def certify(self, coef: Floats, multipliers: Floats) -> SVMFit:
        """Make a solver's answer feasible, give it its intercept, rescore it and bound the optimum."""
        coef = onto_budget(self.within_bounds(coef), self.l1_budget)
        projections = self.rows @ coef
        if np.ptp(projections) < FLAT_SCORES:
            coef = np.zeros_like(coef)
            projections = np.zeros_like(projections)
        intercept = self.best_intercept(projections)
        scores = projections + intercept
        hinge = np.maximum(0.0, 1.0 - self.signs * scores)
        objective = float(0.5 * coef @ coef + self.l1_penalty * np.abs(coef).sum() + self.cost @ hinge)
        multipliers = self.feasible_multipliers(multipliers)
        # Far from the origin, the intercept cancels most of each score, and the pull loses as many digits.
        rounding = SCORE_ROUNDING * abs(intercept) * multipliers.sum()
        bound = checked_bound("An SVM's dual", max(0.0, self.dual_bound(multipliers) - rounding), objective)
        return SVMFit(coef, intercept, objective, bound, multipliers, scores)

    def flat_fit(self) -> SVMFit:
        """The best classifier with β = 0."""
        return self.certify(np.zeros(self.rows.shape[1]), np.zeros(self.rows.shape[0]))

    def best_intercept(self, projections: Floats) -> float:
        """The middle of the interval of optimal intercepts, or its finite end when a class is absent.

        As the intercept rises past a row's kink, a negative starts to pay and a positive stops. The optimum is
        where the cost of the negatives that pay overtakes that of the positives.
        """
        used = self.cost > 0
        kinks = (self.signs - projections)[used]
        cost = self.cost[used]
        if not kinks.size:
            return -1.0
        order = kinks.argsort()
        cost = cost[order]
        positive_cost = cost * (self.signs[used][order] > 0)
        # Each class has its own sum, since one sum would lose a light class beside a heavy one.
        negatives_paying = (cost - positive_cost).cumsum()
        positives_paying = positive_cost[:0:-1].cumsum()[::-1]
        slopes = negatives_paying[:-1] - positives_paying  # between each kink and the next
        rounding = 1e-12 * positives_paying
        ends = [np.count_nonzero(slopes < -rounding), np.count_nonzero(slopes <= rounding)]
        return float(kinks[order[ends]].sum() / 2)

    def feasible_multipliers(self, multipliers: Floats) -> Floats:
        """Clip to [0, cost], then shrink the heavier class until both classes weigh the same."""
        clipped = np.minimum(np.maximum(multipliers, 0.0), self.cost)
        is_positive = self.signs > 0
        positive = clipped @ is_positive
        negative = clipped @ ~is_positive
        if positive != negative:
            heavier = is_positive if positive > negative else ~is_positive
            clipped[heavier] *= min(positive, negative) / max(positive, negative)
        return clipped

    def pull(self, multipliers: Floats) -> Floats:
        """v = Σ α_i·sign_i·x_i."""
        return weighted_sum(self.rows, multipliers * self.signs)

    def dual_bound(self, multipliers: Floats) -> float:
        """The Lagrangian's minimum: no classifier scores lower, whatever feasible multipliers are given."""
        shrunk = shrink(self.within_bounds(self.pull(multipliers)), self.l1_penalty)
        # Any price gives a bound, so its rounding does no harm, even where the pull dwarfs the budget.
        price = budget_price(shrunk, self.l1_budget)
        coef = shrink(shrunk, price)
        charge = price * self.l1_budget if price else 0.0
        return max(0.0, float(multipliers.sum() - charge - 0.5 * coef @ coef))


def checked_svm(
    X: Matrix,
    y: ArrayLike,
    cost: ArrayLike,
    l1_penalty: float,
    l1_budget: float | None,
    increasing: Sequence[int | str] | None = None,
    decreasing: Sequence[int | str] | None = None,
) -> SVMProblem:
    """An SVMProblem from a user's arguments."""
    rows = checks.matrix("rows", X)
    labels = np.asarray(y)
    if labels.shape != rows.shape[:1] or not np.isin(labels, (-1, 0, 1)).all():
        raise InputError(f"y must hold, for each of the {rows.shape[0]} rows, 1 if it is positive, else 0 or -1.")
    costs = np.asarray(cost, dtype=float)
    if costs.shape not in ((), labels.shape) or not (np.isfinite(costs) & (costs >= 0)).all():
        raise InputError("cost must be one number of at least 0, or one for each row.")
    budget = math.inf if l1_budget is None else checks.number("l1_budget", l1_budget, infinite=True)
    signs = np.where(labels > 0, 1.0, -1.0)
    penalty = checks.number("l1_penalty", l1_penalty)
    n_features = rows.shape[1]
    names = [str(name) for name in getattr(X, "columns", ())]
    bounds = stated.coef_bounds(
        stated.features("increasing", increasing, n_features, names),
        stated.features("decreasing", decreasing, n_features, names),
        n_features,
    )
    return SVMProblem(rows, signs, np.full(signs.shape, costs), penalty, budget, bounds)


def weighted_sum(rows: Matrix, weights: Floats) -> Floats:
    """weights @ rows. Where most weights are zero, it reads only the other rows, a cacheful at a time."""
    rows_at_once = CACHED_CELLS // rows.shape[1]
    is_tall = 0 < rows_at_once < weights.size / 8
    if checks.is_sparse(rows) or not is_tall or np.count_nonzero(weights) > weights.size / 3:
        return weights @ rows
    used = np.flatnonzero(weights)
    total = np.zeros(rows.shape[1])
    for first in range(0, used.size, rows_at_once):
        some = used[first : first + rows_at_once]
        total += weights[some] @ rows.take(some, axis=0)
    return total


def shrink(values: Floats, amount: float) -> Floats:
    """Move every value toward zero by `amount`, stopping there."""
    return values - np.minimum(np.maximum(values, -amount), amount) if amount else values


def budget_price(values: Floats, budget: float) -> float:
    """The least amount by which `values` must shrink for their L1 norm to fit `budget`."""
    sizes = np.abs(values)
    if sizes.sum() <= budget:
        return 0.0
    sizes[::-1].sort()
    # Summed in this order, rounding can bring them within the budget; a negative amount would spoil the zeros.
    return float(((sizes.cumsum() - budget) / np.arange(1, sizes.size + 1)).max(initial=0.0))


def onto_budget(values: Floats, budget: float) -> Floats:
    """The nearest point whose L1 norm is at most `budget`."""
    return shrink(values, budget_price(values, budget))

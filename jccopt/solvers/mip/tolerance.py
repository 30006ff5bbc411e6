"""How much of a general solver's bound is true, given that its tolerances are absolute."""

import math

from jccopt.core import gap
from jccopt.core.problem import JCCProblem
from jccopt.runtime.monitor import SOLVER_INFINITY

TOLERANCE = 1e-6  # the largest that any of them applies to a variable, a constraint or the objective
TOLERATED_SHARE = 0.02  # of the gap


def objective_scale(objective: float, relative_gap: float) -> float:
    """The factor on an objective of this size that makes the tolerance a small share of the gap."""
    absolute_gap = max(relative_gap, gap.SMALLEST) * max(abs(objective), gap.FLOOR)
    return max(1.0, TOLERANCE / (TOLERATED_SHARE * absolute_gap))


def unscaled_bound(claimed: float, scale: float) -> float:
    """What a solver's bound on the scaled objective says about the true one."""
    return math.copysign(math.inf, claimed) if abs(claimed) >= SOLVER_INFINITY else (claimed - TOLERANCE) / scale


def can_resolve(problem: JCCProblem) -> bool:
    """Whether the tolerance is too small to hide a whole term of the objective. If not, no allowance saves a bound.

    A weight that is off by the tolerance moves a score by that times the largest value, at up to the highest cost.
    The cheapest term is a unit of loss at the lowest cost. The margin's own term has a cost of 1.
    """
    cost = problem.costs
    largest_value = max(1.0, abs(problem.rows).max())
    return bool(TOLERANCE * largest_value * cost.max(initial=1.0) < cost.min(initial=1.0, where=cost > 0))

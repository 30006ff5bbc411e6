"""The one definition of an optimality gap."""

from jccopt.core.errors import SolverError

FLOOR = 0.01  # below this objective the gap is absolute: a gap of 1e-4 then means 1e-6
SMALLEST = 1e-8  # no solver in floating point proves less
ROUNDING = 1e-6  # a bound that passes a solution by a larger gap is wrong, not rounded


def relative_gap(objective: float, lower_bound: float) -> float:
    return max(0.0, objective - lower_bound) / max(abs(objective), FLOOR)


def is_closed(objective: float, lower_bound: float, gap: float) -> bool:
    return relative_gap(objective, lower_bound) <= max(gap, SMALLEST)


def checked_bound(claimant: str, bound: float, objective: float, advice: str = "") -> float:
    """The bound, at most the objective of a known solution. Cutting off more than rounding would hide a failure."""
    if bound - objective > ROUNDING * max(abs(objective), FLOOR):
        claim = f"{claimant} claims a bound of {bound:.9g}, above a solution worth {objective:.9g}."
        raise SolverError(f"{claim} {advice}".strip())
    return float(min(bound, objective))

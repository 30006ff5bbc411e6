"""The one definition of an optimality gap."""

FLOOR = 0.01  # below this objective the gap is absolute: a gap of 1e-4 then means 1e-6
SMALLEST = 1e-8  # no solver in floating point proves less


def relative_gap(objective: float, lower_bound: float) -> float:
    return max(0.0, objective - lower_bound) / max(objective, FLOOR)


def is_closed(objective: float, lower_bound: float, gap: float) -> bool:
    return relative_gap(objective, lower_bound) <= max(gap, SMALLEST)

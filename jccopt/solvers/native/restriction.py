"""An SVM on some of its rows. Each class's other rows act as one row, their mean, and their multipliers as one.

That restricts the dual, so the smaller problem's multipliers are feasible for the whole one.
"""

import numpy as np
from numpy.typing import NDArray

from jccopt.core.checks import Floats, dense, stack
from jccopt.core.svm import SVMProblem, weighted_sum

CLASSES = np.array([1.0, -1.0])


class Restriction:
    """`problem` has the kept rows, then the two merged ones; `multipliers` are the given ones in its terms."""

    def __init__(self, whole: SVMProblem, is_kept: NDArray[np.bool_], multipliers: Floats) -> None:
        self._kept = np.flatnonzero(is_kept)
        merged = multipliers * (~is_kept & (whole.signs == CLASSES[:, None]))
        totals = merged.sum(axis=1)
        self._shares = merged / np.where(totals > 0, totals, 1.0)[:, None]
        # Balancing shrinks a whole class's multipliers, so the merged one needs room to grow back.
        fullest = (merged / np.where(whole.cost > 0, whole.cost, 1.0)).max(axis=1)
        merged_cost = totals / np.where(fullest > 0, fullest, 1.0)

        rows = whole.rows[self._kept]
        means = np.array([weighted_sum(whole.rows, shares) for shares in self._shares])
        means[totals == 0] = dense(rows[:1])  # it has no cost, but must not move the centre
        self.problem = SVMProblem(
            stack(rows, means),
            np.append(whole.signs[self._kept], CLASSES),
            np.append(whole.cost[self._kept], merged_cost),
            whole.l1_penalty,
            whole.l1_budget,
            whole.coef_bounds,
        )
        self.multipliers = np.append(multipliers[self._kept], totals)

    def shortfalls(self, whole: Floats) -> Floats:
        """Those of the whole problem's rows, in this one's terms."""
        return np.append(whole[self._kept], self._shares @ whole)

    def whole_multipliers(self, multipliers: Floats) -> Floats:
        whole = multipliers[-2:] @ self._shares
        whole[self._kept] = multipliers[:-2]
        return whole

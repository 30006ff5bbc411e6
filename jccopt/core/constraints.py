"""The limits that a solution must keep."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.core.feature_limits import FeatureLimits
from jccopt.core.membership import Membership

# The settings of a problem that constrain it, beside the budget that every solver takes.
SIGNS = ("increasing", "decreasing")
FEATURE_LIMITS = ("max_features", "max_total_features")
MEMBERSHIP = ("min_cluster_size", "together", "apart")
CONSTRAINTS = (*FEATURE_LIMITS, *SIGNS, *MEMBERSHIP)

# Projecting onto a budget leaves a rounding error of about 1e-16 for each feature.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-9, 1e-12


@dataclass(frozen=True, eq=False)
class Constraints:
    """The limits of a problem, and what follows from them for every solver. A part that limits nothing is None."""

    budgets: Floats  # on each cluster's L1 norm
    coef_bounds: Floats | None = None  # as in SVMProblem, for every cluster
    features: FeatureLimits | None = None
    membership: Membership | None = None

    def violations(self, labels: Ints, coef: Floats, names: Sequence[str] | None = None) -> list[str]:
        """A sentence on each limit that a solution breaks."""
        return [
            *self._budget_violations(coef),
            *self._sign_violations(coef, names),
            *(self.features.violations(coef) if self.features else []),
            *(self.membership.violations(labels) if self.membership else []),
        ]

    def _budget_violations(self, coef: Floats) -> list[str]:
        norms = np.abs(coef).sum(axis=1)
        is_kept = norms <= self.budgets * (1 + RELATIVE_TOLERANCE) + ABSOLUTE_TOLERANCE
        return [
            f"Cluster {cluster} has an L1 norm of {norms[cluster]:.6g}, over its budget of {self.budgets[cluster]:g}."
            for cluster in np.flatnonzero(~is_kept)
        ]

    def _sign_violations(self, coef: Floats, names: Sequence[str] | None) -> list[str]:
        if self.coef_bounds is None:
            return []
        lowest, highest = self.coef_bounds
        shown = names or [f"feature {feature}" for feature in range(lowest.size)]
        return [
            f"Cluster {cluster} has a weight of {coef[cluster, feature]:.6g} for {shown[feature]}, which is {name}."
            for name, is_broken in zip(SIGNS, (coef < lowest, coef > highest), strict=True)
            for cluster, feature in np.argwhere(is_broken)
        ]

    @cached_property
    def kinds(self) -> Ints:
        """A number for each cluster. Two clusters with the same number can swap their members and classifiers.

        Only budgets tell clusters apart: every other limit is the same for all of them.
        """
        return np.unique(self.budgets, return_inverse=True)[1]

    @property
    def interchangeable(self) -> list[list[int]]:
        """The clusters, grouped by their kind."""
        return [np.flatnonzero(self.kinds == kind).tolist() for kind in range(self.kinds.max() + 1)]


def check_honoured(stated: Iterable[str], honoured: Collection[str], subject: str, advice: str) -> None:
    """Refuse the constraints that a solver or a search would otherwise ignore."""
    if refused := [name for name in stated if name not in honoured]:
        raise InputError(f"{subject} cannot honour {', '.join(refused)}. {advice}")

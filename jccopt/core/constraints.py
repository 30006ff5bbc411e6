"""The limits that a solution must keep."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from jccopt.core.checks import Floats, Ints

# Projecting onto a budget leaves a rounding error of about 1e-16 for each feature.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-9, 1e-12


@dataclass(frozen=True, eq=False)
class Constraints:
    """The limits of a problem, and what follows from them for every solver."""

    budgets: Floats  # on each cluster's L1 norm

    def violations(self, coef: ArrayLike) -> list[str]:
        """A sentence on each limit that the classifiers break."""
        norms = np.abs(coef).sum(axis=1)
        is_kept = norms <= self.budgets * (1 + RELATIVE_TOLERANCE) + ABSOLUTE_TOLERANCE
        return [
            f"Cluster {cluster} has an L1 norm of {norms[cluster]:.6g}, over its budget of {self.budgets[cluster]:g}."
            for cluster in np.flatnonzero(~is_kept)
        ]

    @cached_property
    def kinds(self) -> Ints:
        """A number for each cluster. Two clusters with the same number can swap their members and classifiers."""
        return np.unique(self.budgets, return_inverse=True)[1]

    @property
    def interchangeable(self) -> list[list[int]]:
        """The clusters, grouped by their kind."""
        return [np.flatnonzero(self.kinds == kind).tolist() for kind in range(self.kinds.max() + 1)]

"""Limits on how many features the classifiers may use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from jccopt.core.checks import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class FeatureLimits:
    """Both limits count groups, and a feature that has no company is a group of its own."""

    groups: Ints  # of each feature, numbered from 0
    per_cluster: int | None
    in_total: int | None

    @cached_property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    def sums(self, values: ArrayLike) -> Floats:
        """For each row of values by feature, the sum over each group."""
        return np.array([np.bincount(self.groups, row, self.n_groups) for row in np.asarray(values, float)])

    def used(self, coef: ArrayLike) -> Mask:
        """For each cluster, the groups in which it has a weight."""
        return self.sums(np.asarray(coef) != 0) > 0

    def allow(self, supports: Mask) -> bool:
        """Whether each cluster may use the groups that are marked in its row."""
        return not self._excesses(supports)

    def violations(self, coef: Floats) -> list[str]:
        return self._excesses(self.used(coef))

    def _excesses(self, supports: Mask) -> list[str]:
        unit = "features" if self.n_groups == self.groups.size else "groups of features"
        excesses = [
            f"Cluster {cluster} uses {count} {unit}, and max_features is {self.per_cluster}."
            for cluster, count in enumerate(supports.sum(axis=1).tolist())
            if self.per_cluster is not None and count > self.per_cluster
        ]
        total = np.count_nonzero(supports.any(axis=0))
        if self.in_total is not None and total > self.in_total:
            excesses.append(f"The clusters use {total} {unit}, and max_total_features is {self.in_total}.")
        return excesses


def binding_limits(
    groups: Ints, n_clusters: int, per_cluster: int | None, in_total: int | None
) -> FeatureLimits | None:
    """The limits without one that every solution keeps anyway; None if neither is left."""
    n_groups = int(groups.max()) + 1
    if per_cluster is not None and per_cluster >= min(n_groups, n_groups if in_total is None else in_total):
        per_cluster = None
    if in_total is not None and in_total >= min(
        n_groups, n_groups if per_cluster is None else n_clusters * per_cluster
    ):
        in_total = None
    return None if per_cluster is None and in_total is None else FeatureLimits(groups, per_cluster, in_total)

"""Rules on which positives may share a cluster, and on how few."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jccopt.core.checks import Ints
from jccopt.core.text import counted


@dataclass(frozen=True, eq=False)
class Membership:
    """Positives that `together` links, directly or through others, move as one *unit*."""

    n_positives: int
    n_clusters: int
    least_size: int
    together: Ints  # a row for each pair
    apart: Ints

    @cached_property
    def units(self) -> Ints:
        """Each positive's unit, numbered from 0 in the order of their first members."""
        return np.unique(first_linked(self.n_positives, self.together), return_inverse=True)[1]

    @cached_property
    def unit_sizes(self) -> Ints:
        return np.bincount(self.units)

    @cached_property
    def units_apart(self) -> Ints:
        """The pairs of units that may not share a cluster, each once."""
        return np.unique(np.sort(self.units[self.apart], axis=1), axis=0)

    def allows(self, labels: Ints) -> bool:
        return bool(
            np.bincount(labels, minlength=self.n_clusters).min() >= self.least_size
            and _shares_cluster(labels, self.together).all()
            and not _shares_cluster(labels, self.apart).any()
        )

    def violations(self, labels: Ints) -> list[str]:
        small = [
            f"Cluster {cluster} has {counted(size, 'positive')}, and min_cluster_size is {self.least_size}."
            for cluster, size in enumerate(np.bincount(labels, minlength=self.n_clusters))
            if size < self.least_size
        ]
        parted = [
            f"Positives {first} and {second} must be together, and are not."
            for first, second in self.together[~_shares_cluster(labels, self.together)]
        ]
        joined = [
            f"Positives {first} and {second} must be apart, and are not."
            for first, second in self.apart[_shares_cluster(labels, self.apart)]
        ]
        return small + parted + joined

    @cached_property
    def contradiction(self) -> str | None:
        """Why no labels keep the rules, where counting shows it."""
        for first, second in self.apart[_shares_cluster(self.units, self.apart)]:
            return f"Positives {first} and {second} must be both together and apart."
        if self.apart.size and self.n_clusters == 1:
            return f"Positives {self.apart[0, 0]} and {self.apart[0, 1]} must be apart, but there is one cluster."
        needed = self.n_clusters * self.least_size
        need = (
            f"min_cluster_size {self.least_size:,} in {counted(self.n_clusters, 'cluster')} needs {needed:,} positives"
        )
        if self.n_positives < needed:
            return f"{need}, and there are {self.n_positives:,}."
        # A unit fills one cluster at the most.
        usable = int(np.minimum(self.unit_sizes, self.least_size).sum())
        if usable < needed:
            return f"{need}, but those that must be together leave only {usable:,} to share out."
        return None


def _shares_cluster(labels: Ints, pairs: Ints) -> np.ndarray:
    return labels[pairs[:, 0]] == labels[pairs[:, 1]]


def first_linked(n_items: int, pairs: Ints) -> Ints:
    """For each item, the first one that a chain of pairs leads to: its connected component."""
    first = np.arange(n_items)
    while (is_open := ~_shares_cluster(first, pairs)).any():
        pairs = pairs[is_open]
        ends = first[pairs]
        np.minimum.at(first, ends.max(axis=1), ends.min(axis=1))
        while not np.array_equal(further := first[first], first):
            first = further
    return first

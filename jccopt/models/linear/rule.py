"""From a row to its cluster and its score, in the user's units."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import softmax

from jccopt.core.checks import Floats, Ints, Matrix
from jccopt.core.errors import require
from jccopt.core.routing import own_scores, route
from jccopt.models.linear.curves import Curve, feature_values
from jccopt.tables.stored import Grid, Vector

SHARPNESS = 2.0  # a margin of 1 stands for log odds of about 2
QUADRATURE_NODES = 64


@dataclass(frozen=True)
class Planes:
    """One linear function for each cluster."""

    coef: Grid
    intercept: Vector

    def __post_init__(self) -> None:
        require(self.coef.ndim == 2 and self.coef.shape[:1] == self.intercept.shape, "weights and intercepts")

    def scores(self, rows: Matrix) -> Floats:
        return rows @ self.coef.T + self.intercept

    def take(self, clusters: Ints) -> "Planes":
        return Planes(self.coef[clusters], self.intercept[clusters])


@dataclass(frozen=True)
class ClusterRule:
    classifiers: Planes
    rule: Literal["softmax", "paper"] = "softmax"
    routing: Planes | None = None  # the highest of these picks the cluster; without them, the highest score
    curves: tuple[Curve, ...] = ()

    def __post_init__(self) -> None:
        require(self.routing is None or self.routing.coef.shape == self.classifiers.coef.shape, "routing and weights")
        bent = [curve.feature for curve in self.curves]
        require(len(set(bent) & set(range(self.classifiers.coef.shape[1]))) == len(bent), "curves and weights")

    @property
    def n_clusters(self) -> int:
        return len(self.classifiers.coef)

    @property
    def is_weighed(self) -> np.ndarray:
        """For each feature, whether it can change a score."""
        is_weighed = np.count_nonzero(self.classifiers.coef, axis=0) > 0
        is_weighed[[curve.feature for curve in self.curves]] = True
        return is_weighed

    @property
    def is_used(self) -> np.ndarray:
        """For each feature, whether it can change a score or a cluster."""
        return self.is_weighed if self.routing is None else self.is_weighed | self.routing.coef.any(axis=0)

    def take(self, clusters: Ints) -> "ClusterRule":
        """These clusters alone, in this order."""
        routing = None if self.routing is None or clusters.size == 1 else self.routing.take(clusters)
        return replace(self, classifiers=self.classifiers.take(clusters), routing=routing)

    def cluster_scores(self, rows: Matrix) -> Floats:
        """A column for each cluster."""
        coef = self.classifiers.coef
        straight = coef.copy()
        straight[:, [curve.feature for curve in self.curves]] = 0.0
        scores = rows @ straight.T + self.classifiers.intercept
        for curve in self.curves:
            values = feature_values(rows, curve.feature)
            scores += np.outer(curve.held(values), coef[:, curve.feature]) + curve.bend(values)[:, None]
        return scores

    def clusters(self, rows: Matrix) -> Ints:
        if self.routing is None:
            return self.cluster_scores(rows).argmax(axis=1)
        return route(rows, self.routing.coef, self.routing.intercept)

    def scores(self, rows: Matrix) -> Floats:
        scores = self.cluster_scores(rows)
        if scores.shape[1] == 1:
            return scores[:, 0]
        if self.rule == "paper":
            return own_scores(scores, self.clusters(rows))
        return _soft_maximum(np.ascontiguousarray(scores.T))

    def parts(self, rows: Floats, shares: Floats) -> Floats:
        """What each feature adds to each row's score, if the classifiers have these `shares` in it."""
        weights = shares @ self.classifiers.coef
        parts = weights * rows
        for curve in self.curves:
            values = rows[:, curve.feature]
            parts[:, curve.feature] = weights[:, curve.feature] * curve.held(values) + curve.bend(values)
        return parts

    def shares(self, rows: Matrix) -> Floats:
        """The part that each cluster's classifier has in each row's score."""
        if self.rule == "paper":
            return np.eye(self.n_clusters)[self.clusters(rows)]
        return softmax(SHARPNESS * self.cluster_scores(rows), axis=1)

    def shares_from(self, reference: Floats, rows: Matrix) -> Floats:
        """Their mean on the way from a reference row's scores to each row's.

        Weighed by these, the changes of the clusters' scores add up to the change of their soft maximum.
        """
        if self.rule == "paper" or self.n_clusters == 1:
            return self.shares(rows)
        start = self.cluster_scores(reference[None])
        changes = self.cluster_scores(rows) - start
        shares = np.zeros_like(changes)
        for node, weight in zip(*np.polynomial.legendre.leggauss(QUADRATURE_NODES), strict=True):
            shares += weight / 2 * softmax(SHARPNESS * (start + (node + 1) / 2 * changes), axis=1)
        return shares


def _soft_maximum(by_cluster: Floats) -> Floats:
    """ln Σ exp(SHARPNESS·score) / SHARPNESS of each column, without overflow."""
    highest = by_cluster.max(axis=0)
    return highest + np.log(np.exp(SHARPNESS * (by_cluster - highest)).sum(axis=0)) / SHARPNESS

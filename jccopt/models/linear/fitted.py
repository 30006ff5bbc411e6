"""A fitted risk model made of one linear classifier per cluster, in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from jccopt import bounds
from jccopt.core.checks import Floats, Ints, Matrix, dense
from jccopt.core.errors import require
from jccopt.core.routing import own_scores, route
from jccopt.models.fitted import CalibratedModel, Names
from jccopt.models.linear.explanation import (
    Bound,
    Candidate,
    ClusterDescription,
    LinearDescription,
    LinearExplanation,
    Proof,
    Weight,
    contributions,
)
from jccopt.tables.stored import Grid, Vector
from jccopt.validation.calibration import Calibration

SHARPNESS = 2.0  # a margin of 1 stands for log odds of about 2
# The bounds are quoted at conventional values: an error within EPSILON, with probability 1 - DELTA.
EPSILON = 0.1
DELTA = 0.05


@dataclass(frozen=True)
class Planes:
    """One linear function for each cluster."""

    coef: Grid
    intercept: Vector

    def __post_init__(self) -> None:
        require(self.coef.ndim == 2 and self.coef.shape[:1] == self.intercept.shape, "weights and intercepts")

    def scores(self, rows: Matrix) -> Floats:
        return rows @ self.coef.T + self.intercept

    def without(self, cluster: int) -> "Planes":
        return Planes(np.delete(self.coef, cluster, axis=0), np.delete(self.intercept, cluster))


@dataclass(frozen=True)
class ClusterRule:
    """From a row to its cluster and its score."""

    classifiers: Planes
    rule: Literal["softmax", "paper"] = "softmax"
    routing: Planes | None = None  # the highest of these picks the cluster; without them, the highest score

    def __post_init__(self) -> None:
        require(self.routing is None or self.routing.coef.shape == self.classifiers.coef.shape, "routing and weights")

    @property
    def n_clusters(self) -> int:
        return len(self.classifiers.coef)

    def without(self, cluster: int) -> "ClusterRule":
        routing = None if self.routing is None or self.n_clusters == 2 else self.routing.without(cluster)
        return ClusterRule(self.classifiers.without(cluster), self.rule, routing)

    def clusters(self, rows: Matrix) -> Ints:
        router = self.routing or self.classifiers
        return route(rows, router.coef, router.intercept)

    def scores(self, rows: Matrix) -> Floats:
        scores = self.classifiers.scores(rows)
        if scores.shape[1] == 1:
            return scores[:, 0]
        if self.rule == "paper":
            return own_scores(scores, self.clusters(rows))
        return soft_maximum(np.ascontiguousarray(scores.T), SHARPNESS)


def soft_maximum(by_cluster: Floats, sharpness: float) -> Floats:
    """ln Σ exp(sharpness·score) / sharpness of each column, without overflow."""
    highest = by_cluster.max(axis=0)
    return highest + np.log(np.exp(sharpness * (by_cluster - highest)).sum(axis=0)) / sharpness


@dataclass(frozen=True)
class Profiles:
    """The training cohort in summary."""

    sizes: list[int]
    means: list[Vector | None]  # a file of format 1 has None for a cluster of under five rows
    n_negatives: int
    negative_mean: Vector
    deviation: Vector


@dataclass(frozen=True)
class LinearRisk(CalibratedModel):
    """The fitted record of JCC and of the linear baselines."""

    scoring: ClusterRule
    calibration: Calibration
    cohort: Profiles
    held_out_auc: float
    candidates: list[Candidate]
    proof: Proof | None = None  # of an exact fit
    kind: Literal["linear"] = "linear"

    def __post_init__(self) -> None:
        n_clusters, n_features = self.scoring.classifiers.coef.shape
        cohort = self.cohort
        vectors = [cohort.negative_mean, cohort.deviation, *(mean for mean in cohort.means if mean is not None)]
        require(len(cohort.sizes) == len(cohort.means) == n_clusters, "clusters and their profiles")
        require(all(vector.size == n_features for vector in vectors) and (cohort.deviation > 0).all(), "profiles")
        require(min(cohort.sizes) >= 0 and cohort.n_negatives > 0, "cluster sizes")

    @property
    def is_used(self) -> np.ndarray:
        router = self.scoring.routing or self.scoring.classifiers
        return np.count_nonzero(np.vstack([self.scoring.classifiers.coef, router.coef]), axis=0) > 0

    def scores(self, rows: Matrix) -> Floats:
        return self.scoring.scores(rows)

    def clusters(self, rows: Matrix) -> Ints:
        return self.scoring.clusters(rows)

    def sizes(self, rows: Matrix, names: Names) -> dict[str, float]:
        return {"n_clusters": self.scoring.n_clusters}

    def explain(self, rows: Matrix, names: Names) -> list[LinearExplanation]:
        planes = self.scoring.classifiers
        reference = self.cohort.negative_mean
        baselines = planes.scores(reference)
        cluster_scores = planes.scores(rows)
        clusters = self.clusters(rows).tolist()
        scores = self.scores(rows)
        risks = self.risks(scores)
        return [
            LinearExplanation(
                risk=float(risks[patient]),
                cluster=cluster,
                baseline=float(baselines[cluster]),
                contributions=contributions(names.features, planes.coef[cluster], row, reference),
                linear_score=float(cluster_scores[patient, cluster]),
                cluster_scores=cluster_scores[patient].tolist(),
                rule=self.scoring.rule,
                score=float(scores[patient]),
                calibration=self.calibration,
            )
            for patient, (row, cluster) in enumerate(zip(dense(rows), clusters, strict=True))
        ]

    def describe(self, names: Names) -> LinearDescription:
        return LinearDescription(
            [self._describe_cluster(cluster, names.features) for cluster in range(len(self.cohort.sizes))],
            self.cohort.n_negatives,
            self.scoring.rule,
            self.calibration,
            self.held_out_auc,
            self.candidates,
            self._bounds(),
            self.proof,
        )

    def _describe_cluster(self, cluster: int, names: Sequence[str]) -> ClusterDescription:
        planes = self.scoring.classifiers
        used = np.flatnonzero(planes.coef[cluster]).tolist()
        weights = [self._describe_weight(cluster, feature, names[feature]) for feature in used]
        weights.sort(key=lambda weight: -abs(weight.standardised))
        return ClusterDescription(self.cohort.sizes[cluster], float(planes.intercept[cluster]), weights)

    def _describe_weight(self, cluster: int, feature: int, name: str) -> Weight:
        weight = float(self.scoring.classifiers.coef[cluster, feature])
        negative_mean = float(self.cohort.negative_mean[feature])
        deviation = float(self.cohort.deviation[feature])
        means = self.cohort.means[cluster]
        cluster_mean = None if means is None else float(means[feature])
        difference = None if cluster_mean is None else (cluster_mean - negative_mean) / deviation
        return Weight(name, weight, weight * deviation, cluster_mean, negative_mean, difference)

    def _bounds(self) -> list[Bound]:
        found = [self._sample_size_bound(cluster) for cluster in range(self.scoring.n_clusters)]
        if self.scoring.rule == "paper":  # the theorem is about Algorithm 3, not about a soft maximum
            found.append(self._generalization_bound())
        return found

    def _sample_size_bound(self, cluster: int) -> Bound:
        coef = self.scoring.classifiers.coef[cluster]
        n_rows = self.cohort.sizes[cluster] + self.cohort.n_negatives
        needed = bounds.sample_size(int(np.count_nonzero(coef)), coef.size, EPSILON, DELTA)
        name = f"Theorem 4.2, cluster {cluster} alone" if self.scoring.n_clusters > 1 else "Theorem 4.2"
        statement = f"test error within {EPSILON} of training error needs {needed:,} rows; it had {n_rows:,}."
        return Bound(name, statement, is_vacuous=n_rows < needed)

    def _generalization_bound(self) -> Bound:
        dimension = bounds.vc_dimension(*self.scoring.classifiers.coef.shape)
        n_rows = sum(self.cohort.sizes) + self.cohort.n_negatives
        gap = bounds.generalization_gap(n_rows, dimension, DELTA)
        excess = f"exceeds training error by at most {gap:.3g}" if np.isfinite(gap) else "is not bounded"
        statement = f"the VC dimension is at most {dimension:,.0f}, and test error {excess}."
        return Bound("Theorem 4.4 and Corollary 4.5", statement, is_vacuous=gap >= 1)

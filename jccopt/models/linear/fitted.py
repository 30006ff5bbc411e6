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
    Weight,
    contributions,
)
from jccopt.tables.stored import Grid, Vector
from jccopt.validation.calibration import Calibration

SMALLEST_PROFILE = 5  # the mean of fewer patients is not kept
SHARPNESS = 2.0  # a margin of 1 stands for log odds of about 2
EPSILON, DELTA = 0.1, 0.05


@dataclass(frozen=True)
class Planes:
    coef: Grid
    intercept: Vector

    def __post_init__(self) -> None:
        require(self.coef.ndim == 2 and self.coef.shape[:1] == self.intercept.shape, "weights and intercepts")

    def scores(self, rows: Matrix) -> Floats:
        return rows @ self.coef.T + self.intercept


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
    highest = by_cluster.max(axis=0)
    return highest + np.log(np.exp(sharpness * (by_cluster - highest)).sum(axis=0)) / sharpness


@dataclass(frozen=True)
class Profiles:
    """The training cohort in summary."""

    sizes: list[int]
    means: list[Vector | None]
    n_negatives: int
    negative_mean: Vector
    deviation: Vector


def profiles(rows: Matrix, is_positive: np.ndarray, labels: Ints, n_clusters: int, deviation: Floats) -> Profiles:
    group = np.full(is_positive.size, n_clusters)
    group[is_positive] = labels
    members = (group == np.arange(n_clusters + 1)[:, None]).astype(float)
    sizes = members.sum(axis=1).astype(int).tolist()
    sums = members @ rows
    means = [total / size if size >= SMALLEST_PROFILE else None for total, size in zip(sums, sizes, strict=True)]
    negative_mean = means.pop()
    if negative_mean is None:
        negative_mean = sums.sum(axis=0) / is_positive.size
    return Profiles(sizes[:-1], means, sizes[-1], negative_mean, deviation)


@dataclass(frozen=True)
class LinearRisk(CalibratedModel):
    scoring: ClusterRule
    calibration: Calibration
    cohort: Profiles
    held_out_auc: float
    candidates: list[Candidate]
    kind: Literal["linear"] = "linear"

    def __post_init__(self) -> None:
        (n_clusters, n_features), cohort = self.scoring.classifiers.coef.shape, self.cohort
        vectors = [cohort.negative_mean, cohort.deviation, *(each for each in cohort.means if each is not None)]
        require(len(cohort.sizes) == len(cohort.means) == n_clusters, "clusters and their profiles")
        require(all(each.size == n_features for each in vectors) and (cohort.deviation > 0).all(), "profiles")
        require(min(cohort.sizes) >= 0 and cohort.n_negatives > 0, "cluster sizes")

    @property
    def is_used(self) -> np.ndarray:
        return np.count_nonzero(self.scoring.classifiers.coef, axis=0) > 0

    def scores(self, rows: Matrix) -> Floats:
        return self.scoring.scores(rows)

    def clusters(self, rows: Matrix) -> Ints:
        return self.scoring.clusters(rows)

    def sizes(self, rows: Matrix, names: Names) -> dict[str, float]:
        return {"n_clusters": self.scoring.n_clusters}

    def explain(self, rows: Matrix, names: Names) -> list[LinearExplanation]:
        planes, reference = self.scoring.classifiers, self.cohort.negative_mean
        baselines, cluster_scores, scores = planes.scores(reference), planes.scores(rows), self.scores(rows)
        risks, explanations = self.risks(scores), []
        for at, (row, cluster) in enumerate(zip(dense(rows), self.scoring.clusters(rows).tolist(), strict=True)):
            explanations.append(
                LinearExplanation(
                    float(risks[at]),
                    cluster,
                    float(baselines[cluster]),
                    contributions(names.features, planes.coef[cluster], row, reference),
                    float(cluster_scores[at, cluster]),
                    cluster_scores[at].tolist(),
                    self.scoring.rule,
                    float(scores[at]),
                    self.calibration,
                )
            )
        return explanations

    def describe(self, names: Names) -> LinearDescription:
        return LinearDescription(
            [self._describe_cluster(cluster, names.features) for cluster in range(len(self.cohort.sizes))],
            self.cohort.n_negatives,
            self.scoring.rule,
            self.calibration,
            self.held_out_auc,
            self.candidates,
            self._bounds(),
        )

    def _describe_cluster(self, cluster: int, names: Sequence[str]) -> ClusterDescription:
        coef, cohort = self.scoring.classifiers.coef[cluster], self.cohort
        means, weights = cohort.means[cluster], []
        for at in np.flatnonzero(coef).tolist():
            weight, usual, deviation = float(coef[at]), float(cohort.negative_mean[at]), float(cohort.deviation[at])
            mean = None if means is None else float(means[at])
            difference = None if mean is None else (mean - usual) / deviation
            weights.append(Weight(names[at], weight, weight * deviation, mean, usual, difference))
        weights.sort(key=lambda each: -abs(each.standardised))
        return ClusterDescription(cohort.sizes[cluster], float(self.scoring.classifiers.intercept[cluster]), weights)

    def _bounds(self) -> list[Bound]:
        coef, cohort, found = self.scoring.classifiers.coef, self.cohort, []
        for cluster, size in enumerate(cohort.sizes):
            n_rows = size + cohort.n_negatives
            needed = bounds.sample_size(int(np.count_nonzero(coef[cluster])), coef.shape[1], EPSILON, DELTA)
            name = "Theorem 4.2" + f", cluster {cluster} alone" * (len(coef) > 1)
            statement = f"test error within {EPSILON} of training error needs {needed:,} rows; it had {n_rows:,}."
            found.append(Bound(name, statement, n_rows < needed))
        if self.scoring.rule == "paper":
            dimension = bounds.vc_dimension(*coef.shape)
            gap = bounds.generalization_gap(sum(cohort.sizes) + cohort.n_negatives, dimension, DELTA)
            excess = f"exceeds training error by at most {gap:.3g}" if np.isfinite(gap) else "is not bounded"
            statement = f"the VC dimension is at most {dimension:,.0f}, and test error {excess}."
            found.append(Bound("Theorem 4.4 and Corollary 4.5", statement, gap >= 1))
        return found

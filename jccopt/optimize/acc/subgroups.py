"""Subgroups of the positives by geometry alone: a start for ACC, and a router for new patients."""

import numpy as np
from numpy.random import Generator

from jccopt.core.checks import Floats, Ints, Matrix, dense
from jccopt.core.routing import route
from jccopt.optimize.acc.seeding import MOST_ROUNDS, group_by_direction

# A covariance is estimated from at most these, which leaves about 15 rows for each feature.
MOST_FEATURES = 256
MOST_ROWS = 4000
ATTEMPTS = 10  # of k-means, as in scikit-learn's classic default
SHRINKAGE = 0.5  # toward equal, independent variances; a judgement that keeps rare features from deciding


def first_labels(positives: Matrix, negatives: Matrix, n_clusters: int, generator: Generator) -> Ints:
    """Group by the direction of leaving the negatives, then sharpen the groups by their own discriminant.

    Directions are measured against the negatives' covariance. Otherwise a factor that everyone shares,
    such as how often a patient is seen, decides them all.
    """
    if n_clusters == 1:
        return np.zeros(positives.shape[0], np.intp)
    negatives = _thinned(negatives)
    features = _telling_features(_thinned(positives), negatives)
    usual = dense(negatives[:, features])
    points = dense(positives[:, features]) - usual.mean(axis=0)
    whitened = points @ np.linalg.cholesky(_precision(usual - usual.mean(axis=0), 1.0))

    def alignment(labels: Ints) -> float:
        return np.linalg.norm((labels == np.arange(n_clusters)[:, None]) @ whitened, axis=1).sum()

    origin = np.zeros(features.size)
    labels = max((group_by_direction(whitened, origin, n_clusters, generator) for _ in range(ATTEMPTS)), key=alignment)
    for _ in range(MOST_ROUNDS):
        before = labels
        labels = route(points, *discriminant(points, labels, n_clusters))
        if np.array_equal(labels, before):
            break
    return labels


def discriminant(points: Floats, labels: Ints, n_clusters: int) -> tuple[Floats, Floats]:
    """The weights and intercepts of each cluster's log likelihood, if all are Gaussian with one covariance."""
    members = labels == np.arange(n_clusters)[:, None]
    means = members @ points / np.maximum(members.sum(axis=1, keepdims=True), 1)
    coef = means @ _precision(_thinned(points - means[labels]), SHRINKAGE)
    return coef, -0.5 * (coef * means).sum(axis=1)


def _thinned(rows: Matrix) -> Matrix:
    return rows[:: 1 + rows.shape[0] // MOST_ROWS]


def _precision(deviations: Floats, shrinkage: float) -> Floats:
    covariance = deviations.T @ deviations / len(deviations)
    covariance[np.diag_indices_from(covariance)] += shrinkage * covariance.diagonal().mean() + 1e-6
    return np.linalg.inv(covariance / (1 + shrinkage)).astype(float, copy=False)


def _telling_features(positives: Matrix, negatives: Matrix) -> Ints:
    """Those on which the positives lie farthest from the negatives' mean, for the negatives' own spread."""
    centre = negatives.mean(axis=0)

    def mean_square_distance(rows: Matrix) -> Floats:
        return (rows * rows).mean(axis=0) - 2 * centre * rows.mean(axis=0) + centre**2

    # Half a standardised variance on both sides keeps a nearly constant feature from looking telling.
    ratios = (mean_square_distance(positives) + 0.5) / (mean_square_distance(negatives) + 0.5)
    return np.sort(np.argsort(-ratios, kind="stable")[:MOST_FEATURES])

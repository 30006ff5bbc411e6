"""Which cluster's classifier judges a new sample."""

import numpy as np

from jccopt.core.checks import Floats, Ints, Matrix

NO_CLUSTER = -1


def is_flat(coef: Floats) -> np.ndarray:
    """Which clusters have β = 0, and so give every sample the same score."""
    return np.count_nonzero(coef, axis=1) == 0


def routable(coef: Floats, intercept: Floats) -> np.ndarray:
    """Which clusters take new samples: not those that are empty or only collect given-up positives."""
    return ~(is_flat(coef) & (intercept < 0))


def projection_weights(coef: Floats, routing_features: Ints) -> Floats:
    """Algorithm 3 routes by x_C·β_C: the weights of the routing features C alone, and no intercept."""
    weights = np.zeros_like(coef)
    weights[:, routing_features] = coef[:, routing_features]
    return weights


def route(rows: Matrix, weights: Floats, offsets: Floats | float = 0.0) -> Ints:
    """For each row, the cluster whose routing weights and offset score it highest."""
    return (rows @ weights.T + offsets).argmax(axis=1)


def own_scores(scores: np.ndarray, clusters: Ints) -> np.ndarray:
    """Of each row's scores in all clusters, the one in its own."""
    return scores[np.arange(clusters.size), clusters]

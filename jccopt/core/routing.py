"""Algorithm 3: which cluster's classifier judges a new sample."""

import numpy as np

from jccopt.core.checks import Floats, Ints, Matrix

NO_CLUSTER = -1


def is_flat(coef: Floats) -> np.ndarray:
    """Which clusters have β = 0, and so give every sample the same score."""
    return np.count_nonzero(coef, axis=1) == 0


def routable(coef: Floats, intercept: Floats) -> np.ndarray:
    """Which clusters take new samples: not those that are empty or only collect given-up positives."""
    return ~(is_flat(coef) & (intercept < 0))


def projections(rows: Matrix, coef: Floats, routing_features: Ints) -> Floats:
    """x_C·β_C of each row for each cluster: the routing features C alone, and no intercept."""
    routing_coef = np.zeros_like(coef)
    routing_coef[:, routing_features] = coef[:, routing_features]
    return rows @ routing_coef.T


def route(rows: Matrix, coef: Floats, intercept: Floats, routing_features: Ints) -> Ints:
    """The cluster with the largest projection for each row, or NO_CLUSTER if none takes samples."""
    candidates = np.flatnonzero(routable(coef, intercept))
    if not candidates.size:
        return np.full(rows.shape[0], NO_CLUSTER)
    return candidates[projections(rows, coef[candidates], routing_features).argmax(axis=1)]

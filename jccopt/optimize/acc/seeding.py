"""First labels for a search."""

import numpy as np
from numpy.random import Generator

from jccopt.core.checks import Floats, Ints, Matrix, dense

MOST_ROUNDS = 20  # of k-means; labels that still change by then are as good a start


def group_by_direction(points: Matrix, origin: Floats, n_groups: int, generator: Generator) -> Ints:
    """Spherical k-means about `origin`: one classifier can serve the points that leave it the same way."""
    n_points = points.shape[0]
    centres = dense(points[generator.choice(n_points, n_groups, replace=n_points < n_groups)])
    labels = np.full(n_points, -1)
    for _ in range(MOST_ROUNDS):
        directions = centres - origin
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-300
        before = labels
        labels = (points @ directions.T - directions @ origin).argmax(axis=1)
        if np.array_equal(labels, before):
            break
        members = (labels == np.arange(n_groups)[:, None]).astype(float)
        sizes = members.sum(axis=1, keepdims=True)
        centres = np.where(sizes > 0, members @ points / np.maximum(sizes, 1), centres)
    return labels

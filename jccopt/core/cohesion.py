"""A lower bound on the cohesion of every clustering; formulations/blocks.md proves it."""

import numpy as np

from jccopt.core.checks import Floats, dense
from jccopt.core.problem import JCCProblem

MOST_COLUMNS = 500  # squared distances add up over columns, so a wide table is bounded a slice at a time


def least_cohesion(problem: JCCProblem) -> float:
    if not problem.cohesion:
        return 0.0
    slices = (
        problem.positives[:, first : first + MOST_COLUMNS] for first in range(0, problem.n_features, MOST_COLUMNS)
    )
    return problem.cohesion * sum(_least_pair_sum(dense(points), problem.n_clusters) for points in slices)


def _least_pair_sum(points: Floats, n_clusters: int) -> float:
    """(1ᵀD1 + n (L − 1) λ_min(D)) / L, for the matrix D of squared distances, which is never formed."""
    n_points = len(points)
    centred = points - points.mean(axis=0)
    lengths = np.square(centred).sum(axis=1)
    # D = q1ᵀ + 1qᵀ − 2XXᵀ. With [1, q, X] = QR, its eigenvalues other than 0 are those of the same form in R.
    factor = np.asarray(np.linalg.qr(np.column_stack([np.ones(n_points), lengths, centred]), mode="r"))
    mixed = np.outer(factor[:, 0], factor[:, 1])
    eigenvalues = np.linalg.eigvalsh(mixed + mixed.T - 2 * factor[:, 2:] @ factor[:, 2:].T)
    least = min(eigenvalues[0], 0.0) - 1e-12 * eigenvalues[-1]  # less its rounding error
    all_pairs = 2 * n_points * lengths.sum()
    return max(0.0, float(all_pairs + n_points * (n_clusters - 1) * least) / n_clusters)

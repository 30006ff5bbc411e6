"""How alike two clusterings are."""

import numpy as np

from jccopt.core.checks import Ints


def adjusted_rand_index(first: Ints, second: Ints) -> float:
    """Tuning compares hundreds of pairs, and `adjusted_rand_score` takes 40 times as long for each."""
    size = max(first.max(), second.max()) + 1
    shared = np.bincount(first * size + second, minlength=size * size).reshape(size, size).astype(float)
    both, left, right = ((each * (each - 1)).sum() for each in (shared, shared.sum(axis=1), shared.sum(axis=0)))
    chance = left * right / max(first.size * (first.size - 1), 1)
    most = (left + right) / 2
    return 1.0 if most == chance else float((both - chance) / (most - chance))

"""The two criteria: how each scores a set of rows, and what it estimates from them.

Equations are numbered as in *Patient-Specific Modeling with Personalized Decision Paths*.
"""

from typing import Literal

import numpy as np
from scipy.special import gammaln, xlogy

from jccopt.core.checks import Floats, Ints

type Criterion = Literal["bayes", "entropy"]


def entropy_terms(n_rows: int) -> Floats:
    """N·log₂N for every N up to `n_rows`."""
    sizes = np.arange(n_rows + 1.0)
    return xlogy(sizes, sizes) / np.log(2)


def evidence_terms(criterion: Criterion, n_rows: int, n_classes: int) -> tuple[Floats, Floats]:
    """Tables f and g such that N rows, N_k of them in class k, score (Σ f[N_k] − g[N]) / N. Equations 6 and 9."""
    if criterion == "entropy":
        terms = entropy_terms(n_rows)
        return terms, terms
    sizes = np.arange(n_rows + 1.0)
    return gammaln(sizes + 1), gammaln(sizes + n_classes) - gammaln(n_classes)


def estimate(criterion: Criterion, counts: Ints) -> Floats:
    """Each class's probability, from class counts along the last axis. Equations 1 and 10."""
    smoothed = counts + 1 if criterion == "bayes" else counts
    return smoothed / smoothed.sum(axis=-1, keepdims=True)

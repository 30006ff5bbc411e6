"""The out-of-sample guarantees of Brisimi et al. (2018); docs/bounds.md says what each covers."""

import math
from bisect import bisect_left

from jccopt.core import checks
from jccopt.core.errors import InputError

__all__ = ["generalization_gap", "sample_size", "vc_dimension"]
_LARGEST = 10**15  # a float holds every whole number up to here


def vc_dimension(n_clusters: int, n_features: int) -> float:
    """Theorem 4.4: the VC dimension of Algorithm 3's rule is at most (L+1)·L·(D+1)·log₂(e·(L+1)·L/2).

    Parameters
    ----------
    n_clusters : int
        L.
    n_features : int
        D.

    Returns
    -------
    float
        The bound, for `generalization_gap`.

    Examples
    --------
    >>> from jccopt.bounds import vc_dimension
    >>> round(vc_dimension(n_clusters=2, n_features=10))
    200
    """
    pairs = checks.integer("n_clusters", n_clusters, 1, _LARGEST) * (n_clusters + 1)
    return pairs * (checks.integer("n_features", n_features, 1, _LARGEST) + 1) * math.log2(math.e * pairs / 2)


__all__ = ["generalization_gap", "sample_size", "vc_dimension"]


def sample_size(n_nonzero: int, n_features: int, epsilon: float, delta: float) -> int:
    """Theorem 4.2: the rows that keep a sparse SVM's test error within `epsilon` of its training error.

    Parameters
    ----------
    n_nonzero : int
        Q, the weights that are not zero.
    n_features : int
        D.
    epsilon : float
        ε, an error rate from 1e-6 to 1.
    delta : float
        δ, the chance that the guarantee fails.

    Returns
    -------
    int
        The smallest N from which on N ≥ (8/ε²)·[ln(2/δ) + (Q+1)·ln(2eN/(Q+1)) + Q·ln(eD/Q)].

    Examples
    --------
    >>> from jccopt.bounds import sample_size
    >>> sample_size(n_nonzero=5, n_features=200, epsilon=0.1, delta=0.05)
    75123
    """
    checks.integer("n_features", n_features, 1, _LARGEST)
    checks.integer("n_nonzero", n_nonzero, 0, n_features)
    if not 1e-6 <= checks.number("epsilon", epsilon, positive=True) <= 1:
        raise InputError(f"epsilon is an error rate and must lie between 1e-6 and 1, not {epsilon!r}.")
    subspaces = n_nonzero * math.log(math.e * n_features / n_nonzero) if n_nonzero else 0.0
    constant = _confidence(delta) + subspaces
    dimension = n_nonzero + 1
    scale = 8 / epsilon**2

    def holds(n: int) -> bool:
        return n >= scale * (constant + dimension * math.log(2 * math.e * n / dimension))

    # The surplus of the left side is convex in N, lowest at N = scale·dimension and negative there.
    low = math.ceil(scale * dimension)
    while not holds(2 * low):
        low *= 2
    if low > 2**62:
        raise InputError("That sample size exceeds 10^18; choose a larger epsilon.")
    return low + bisect_left(range(low, 2 * low), True, key=holds)


def generalization_gap(n_samples: int, vc_dimension: float, delta: float) -> float:
    """Corollary 4.5: with probability 1 − `delta`, test error exceeds training error by at most this.

    Parameters
    ----------
    n_samples : int
        The training rows.
    vc_dimension : float
        Of the rule, as the function of that name bounds it.
    delta : float
        The chance that the guarantee fails.

    Returns
    -------
    float
        A value of 1 or more is vacuous. Below `vc_dimension` samples the corollary says nothing, and it is infinity.

    Examples
    --------
    >>> from jccopt.bounds import generalization_gap
    >>> round(generalization_gap(n_samples=100_000, vc_dimension=200, delta=0.05), 2)
    0.36
    """
    confidence = _confidence(delta)
    checks.number("vc_dimension", vc_dimension, positive=True, infinite=True)
    if checks.integer("n_samples", n_samples, 1, _LARGEST) < vc_dimension:
        return math.inf
    growth = vc_dimension * math.log(2 * math.e * n_samples / vc_dimension)
    return 2 * math.sqrt(2 * (growth + confidence) / n_samples)


def _confidence(delta: float) -> float:
    return math.log(2) - math.log(checks.share("delta", delta, positive=True))

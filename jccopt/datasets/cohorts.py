"""Cohorts whose positives hide clusters, each marked by features of its own."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jccopt.core import checks
from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.core.problem import MOST_CLUSTERS, JCCProblem
from jccopt.core.scaling import standardised

MOST_CELLS = 500_000_000  # 4 GB of floats; a judgement, so that a slip in a size is refused before it fills the memory

PLANTED_MARKERS = 2  # features that mark each cluster

# The counts are made up to be sparse and skewed, as those of health records are. Nothing was fitted to real data.
COUNT_MARKERS = 6  # features that mark each cluster
FRAILTY_GAMMA = (2.0, 0.5)  # shape and scale of a patient's factor on all rates, for a mean of 1
RATE_LOGNORMAL = (-2.0, 1.0)  # mean and deviation of a feature's log rate, for a median rate of 0.14
MARKER_RISE = (0.2, 0.8)  # the range of what a cluster adds to a marker's rate
# At the default sizes the two classes then weigh about the same: 1.3 * 1,890 against 0.1 * 25,110.
COUNT_WEIGHTS = {"positive_weight": 1.3, "negative_weight": 0.1}


class Cohort(NamedTuple):
    """Generated patients whose true clusters are known, to test whether a method finds them.

    Attributes
    ----------
    positives : ndarray of shape (n_positives, n_features)
        The rows of the positive class.
    negatives : ndarray of shape (n_negatives, n_features)
        The rows of the negative class.
    labels : ndarray of shape (n_positives,)
        The planted cluster of each positive.
    settings : dict
        Settings of a `JCCProblem` that suit this cohort.

    Examples
    --------
    >>> from jccopt.datasets import make_planted
    >>> cohort = make_planted(n_positives=2, n_negatives=3)
    >>> cohort.rows.shape, cohort.outcome.tolist()
    ((5, 10), [1, 1, 0, 0, 0])
    >>> cohort.problem().n_clusters
    2
    """

    positives: Floats
    negatives: Floats
    labels: Ints
    settings: dict[str, Any]

    @property
    def rows(self) -> Floats:
        """The positives, then the negatives."""
        return np.vstack([self.positives, self.negatives])

    @property
    def outcome(self) -> Ints:
        """For each of `rows`, 1 if it is positive and 0 if not."""
        return np.repeat([1, 0], [len(self.positives), len(self.negatives)])

    def problem(self, **settings: Any) -> JCCProblem:
        """The cohort as a problem. `settings` are those of `JCCProblem`, and override the cohort's own."""
        return JCCProblem(self.positives, self.negatives, **self.settings | settings)


def make_planted(
    n_positives: int = 40,
    n_negatives: int = 60,
    n_features: int = 10,
    n_clusters: int = 2,
    shift: float = 3.0,
    random_state: int | None = 0,
) -> Cohort:
    """Draw a Gaussian cohort whose positives form clusters of equal size.

    Every feature is standard Gaussian noise, and cluster l is moved along features 2l and 2l + 1.

    Parameters
    ----------
    n_positives : int, default 40
        Rows of the positive class.
    n_negatives : int, default 60
        Rows of the negative class.
    n_features : int, default 10
        At least two for each cluster. The others are noise.
    n_clusters : int, default 2
        Clusters of positives.
    shift : float, default 3.0
        The distance of each cluster's centre from the negatives'.
    random_state : int or None, default 0
        The seed.

    Returns
    -------
    Cohort
        The rows, and each positive's cluster.

    Examples
    --------
    >>> from jccopt.datasets import make_planted
    >>> cohort = make_planted(n_positives=2000, n_features=4)
    >>> cohort.positives[cohort.labels == 1].mean(axis=0).round().astype(int).tolist()
    [0, 0, 2, 2]
    """
    _check_sizes(n_positives, n_negatives, n_features, n_clusters, PLANTED_MARKERS)
    generator = np.random.default_rng(checks.seed(random_state))
    labels = generator.permutation(n_positives) % n_clusters
    rows = generator.standard_normal((n_positives + n_negatives, n_features))
    shift_per_marker = checks.number("shift", shift) / np.sqrt(PLANTED_MARKERS)
    rows[:n_positives] += np.where(_is_marker(labels, n_features, PLANTED_MARKERS), shift_per_marker, 0.0)
    settings = {"n_clusters": n_clusters, "negative_weight": 1 / n_clusters}  # every cluster pays for the negatives
    return Cohort(rows[:n_positives], rows[n_positives:], labels, settings)


def make_counts(
    n_positives: int = 1890,
    n_negatives: int = 25110,
    n_features: int = 212,
    n_clusters: int = 3,
    standardise: bool = True,
    random_state: int | None = 0,
) -> Cohort:
    """Draw a cohort of Poisson counts like those of health records, by default a large one.

    Frail patients have more of everything, and cluster l has higher rates of features 6l to 6l + 5.

    Parameters
    ----------
    n_positives : int, default 1890
        Rows of the positive class.
    n_negatives : int, default 25110
        Rows of the negative class.
    n_features : int, default 212
        At least six for each cluster. The others are noise.
    n_clusters : int, default 3
        Clusters of positives, of equal size.
    standardise : bool, default True
        Give each feature a mean of 0 and a standard deviation of 1. False keeps the counts.
    random_state : int or None, default 0
        The seed.

    Returns
    -------
    Cohort
        The rows, and each positive's cluster.

    Examples
    --------
    >>> from jccopt.datasets import make_counts
    >>> cohort = make_counts(n_positives=30, n_negatives=70, n_features=18, standardise=False)
    >>> cohort.rows.shape, float(cohort.rows.min())
    ((100, 18), 0.0)
    """
    _check_sizes(n_positives, n_negatives, n_features, n_clusters, COUNT_MARKERS)
    generator = np.random.default_rng(checks.seed(random_state))
    labels = generator.permutation(n_positives) % n_clusters
    frailty = generator.gamma(*FRAILTY_GAMMA, n_positives + n_negatives)
    rates = np.outer(frailty, generator.lognormal(*RATE_LOGNORMAL, n_features))
    rises = generator.uniform(*MARKER_RISE, n_features)
    rates[:n_positives] += np.where(_is_marker(labels, n_features, COUNT_MARKERS), rises, 0.0)
    rows = generator.poisson(rates).astype(float)
    if standardise:
        rows = standardised(rows)
    settings = {"n_clusters": n_clusters, **COUNT_WEIGHTS}
    return Cohort(rows[:n_positives], rows[n_positives:], labels, settings)


def _is_marker(labels: Ints, n_features: int, n_markers: int) -> NDArray[np.bool_]:
    """For each positive and feature, whether the feature is one of the `n_markers` of the positive's cluster."""
    return np.arange(n_features) // n_markers == labels[:, None]


def _check_sizes(n_positives: int, n_negatives: int, n_features: int, n_clusters: int, n_markers: int) -> None:
    n_rows = checks.integer("n_positives", n_positives, 1) + checks.integer("n_negatives", n_negatives, 1)
    checks.integer("n_clusters", n_clusters, 1, MOST_CLUSTERS)
    checks.integer(f"With {n_clusters} clusters, n_features", n_features, n_markers * n_clusters)
    check_size(n_rows, n_features)


def check_size(n_rows: int, n_features: int) -> None:
    if n_rows * n_features > MOST_CELLS:
        raise InputError(f"A generated cohort holds at most {MOST_CELLS:,} values; ask for fewer rows or features.")

"""Cohorts whose positives hide clusters, each marked by features of its own."""

from typing import Any, NamedTuple

import numpy as np

from jccopt.core import checks
from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.core.problem import MOST_CLUSTERS, JCCProblem
from jccopt.core.scaling import standardised

MOST_CELLS = 500_000_000


class Cohort(NamedTuple):
    positives: Floats
    negatives: Floats
    labels: Ints  # the planted cluster of each positive
    settings: dict[str, Any]  # a JCCProblem's, suited to this cohort

    @property
    def rows(self) -> Floats:
        return np.vstack([self.positives, self.negatives])

    @property
    def outcome(self) -> Ints:
        return np.repeat([1, 0], [len(self.positives), len(self.negatives)])

    def problem(self, **settings: Any) -> JCCProblem:
        return JCCProblem(self.positives, self.negatives, **self.settings | settings)


def make_planted(
    n_positives: int = 40,
    n_negatives: int = 60,
    n_features: int = 10,
    n_clusters: int = 2,
    shift: float = 3.0,
    random_state: int | None = 0,
) -> Cohort:
    """Standard Gaussian noise; cluster l is moved a distance of `shift` along features 2l and 2l + 1."""
    generator, labels = _begin(n_positives, n_negatives, n_features, n_clusters, 2, random_state)
    rows = generator.standard_normal((n_positives + n_negatives, n_features))
    is_marked = np.arange(n_features) // 2 == labels[:, None]
    rows[:n_positives] += is_marked * checks.number("shift", shift) / np.sqrt(2)
    settings = {"n_clusters": n_clusters, "negative_weight": 1 / n_clusters}
    return Cohort(rows[:n_positives], rows[n_positives:], labels, settings)


def make_counts(
    n_positives: int = 1890,
    n_negatives: int = 25110,
    n_features: int = 212,
    n_clusters: int = 3,
    standardise: bool = True,
    random_state: int | None = 0,
) -> Cohort:
    """Poisson counts like those of health records; cluster l has higher rates of features 6l to 6l + 5."""
    generator, labels = _begin(n_positives, n_negatives, n_features, n_clusters, 6, random_state)
    frailty = generator.gamma(2.0, 0.5, n_positives + n_negatives)
    rates = np.outer(frailty, generator.lognormal(-2.0, 1.0, n_features))
    is_marked = np.arange(n_features) // 6 == labels[:, None]
    rates[:n_positives] += is_marked * generator.uniform(0.2, 0.8, n_features)
    rows = generator.poisson(rates).astype(float)
    if standardise:
        rows = standardised(rows)
    settings = {"n_clusters": n_clusters, "positive_weight": 1.3, "negative_weight": 0.1}
    return Cohort(rows[:n_positives], rows[n_positives:], labels, settings)


def _begin(
    n_positives: int, n_negatives: int, n_features: int, n_clusters: int, marks: int, random_state: int | None
) -> tuple[np.random.Generator, Ints]:
    n_rows = checks.integer("n_positives", n_positives, 1) + checks.integer("n_negatives", n_negatives, 1)
    checks.integer("n_clusters", n_clusters, 1, MOST_CLUSTERS)
    checks.integer(f"With {n_clusters} clusters, n_features", n_features, marks * n_clusters)
    check_size(n_rows, n_features)
    generator = np.random.default_rng(checks.seed(random_state))
    return generator, generator.permutation(n_positives) % n_clusters


def check_size(n_rows: int, n_features: int) -> None:
    if n_rows * n_features > MOST_CELLS:
        raise InputError(f"A generated cohort holds at most {MOST_CELLS:,} values; ask for fewer rows or features.")

"""What the JCC paper's theorems say of a fitted model that they cover."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jccopt import bounds

if TYPE_CHECKING:
    from jccopt.models.linear.fitted import LinearRisk

# The bounds are quoted at conventional values: an error within EPSILON, with probability 1 - DELTA.
EPSILON = 0.1
DELTA = 0.05


@dataclass(frozen=True)
class Bound:
    name: str
    statement: str
    is_vacuous: bool

    def sentence(self) -> str:
        title = f"{self.name} (vacuous)" if self.is_vacuous else self.name
        return f"{title}: {self.statement}"


def theorems(model: "LinearRisk") -> list[Bound]:
    """Of a model whose classifiers are sparse SVMs. They cover one alone, or several under Algorithm 3."""
    rule = model.scoring
    if rule.rule != "paper":
        return [_sample_size_bound(model, 0)] if rule.n_clusters == 1 else []
    return [*(_sample_size_bound(model, cluster) for cluster in range(rule.n_clusters)), _generalization_bound(model)]


def _sample_size_bound(model: "LinearRisk", cluster: int) -> Bound:
    coef = model.scoring.classifiers.coef[cluster]
    n_rows = model.cohort.sizes[cluster] + model.cohort.n_negatives
    needed = bounds.sample_size(int(np.count_nonzero(coef)), coef.size, EPSILON, DELTA)
    name = f"Theorem 4.2, cluster {cluster} alone" if model.scoring.n_clusters > 1 else "Theorem 4.2"
    statement = f"test error within {EPSILON} of training error needs {needed:,} rows; it had {n_rows:,}."
    return Bound(name, statement, is_vacuous=n_rows < needed)


def _generalization_bound(model: "LinearRisk") -> Bound:
    dimension = bounds.vc_dimension(*model.scoring.classifiers.coef.shape)
    n_rows = sum(model.cohort.sizes) + model.cohort.n_negatives
    gap = bounds.generalization_gap(n_rows, dimension, DELTA)
    excess = f"exceeds training error by at most {gap:.3g}" if np.isfinite(gap) else "is not bounded"
    statement = f"the VC dimension is at most {dimension:,.0f}, and test error {excess}."
    return Bound("Theorem 4.4 and Corollary 4.5", statement, is_vacuous=gap >= 1)

"""What a model learns from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jccopt.core.checks import Floats, Ints
from jccopt.tables.sources import FeatureSources


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """Checked rows, with all that is known about each of them and about each feature."""

    rows: Any  # a matrix; for a model that takes text, its Columns
    outcome: Ints  # each row's position among the classes
    positive_class: int  # a position too
    weights: Floats
    patients: Ints  # numbered from 0; splits keep a patient's rows together
    sources: FeatureSources

    @cached_property
    def is_positive(self) -> NDArray[np.bool_]:
        return self.outcome == self.positive_class

    @property
    def n_rows(self) -> int:
        return self.outcome.size

    @property
    def n_positives(self) -> int:
        return int(self.is_positive.sum())

    @property
    def n_negatives(self) -> int:
        return self.n_rows - self.n_positives

    def take(self, positions: Ints) -> Self:
        """The sample of some rows of a matrix."""
        _, renumbered = np.unique(self.patients[positions], return_inverse=True)
        return replace(
            self,
            rows=self.rows[positions],
            outcome=self.outcome[positions],
            weights=self.weights[positions],
            patients=renumbered,
        )

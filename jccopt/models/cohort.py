"""A raw table with what is known of each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from jccopt.core.checks import Floats, Ints
from jccopt.models.inputs import encode_classes
from jccopt.models.samples import checked_weights, refuse_dominant_weight
from jccopt.tables.frames import as_frame, column_or_values
from jccopt.tables.patients.finding import find_patients
from jccopt.tables.patients.record import Patients
from jccopt.tables.patients.repeats import row_ranks, stand_for_patterns


@dataclass(frozen=True, eq=False)
class Cohort:
    """What a pipeline is fitted on, and what an evaluation splits."""

    table: pd.DataFrame
    classes: np.ndarray
    outcome: Ints  # each row's position among the classes
    weights: Floats | None  # all above 0
    patients: Patients

    @classmethod
    def of(
        cls, X: Any, y: Any, sample_weight: Any, groups: Any, keep: Sequence[str], is_binary: bool, may_ask: bool = True
    ) -> Self:
        """`sample_weight` and `groups` may name columns, which are then no features. A row of weight 0 is left out."""
        table = as_frame(X)
        classes, outcome = encode_classes(y, len(table), is_binary)
        given_weights = column_or_values(table, sample_weight, "sample_weight")
        if given_weights is not None and np.ndim(sample_weight) == 0:
            table = table.drop(columns=given_weights.name)
        weights = None if given_weights is None else checked_weights(given_weights, outcome)
        patients = find_patients(table, outcome, groups, keep, may_ask=may_ask)
        cohort = cls(table, classes, outcome, weights, patients)
        if weights is None:
            return cohort
        if patients.are_unknown and _has_row_for_each_pattern(table, outcome, weights):
            cohort = cohort.repeated()
            return replace(cohort, patients=replace(cohort.patients, codes=np.arange(cohort.outcome.size)))
        refuse_dominant_weight(weights, patients)
        return cohort if weights.all() else cohort.take(np.flatnonzero(weights))

    def repeated(self) -> Self:
        """Each row as often as its whole weight says."""
        return replace(self.take(np.repeat(np.arange(self.outcome.size), self.row_weights.astype(int))), weights=None)

    @property
    def labels(self) -> np.ndarray:
        return self.classes[self.outcome]

    @property
    def row_weights(self) -> Floats:
        return np.ones(self.outcome.size) if self.weights is None else self.weights

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            table=self.table.iloc[rows],
            outcome=self.outcome[rows],
            weights=None if self.weights is None else self.weights[rows],
            patients=self.patients.take(rows),
        )


def _has_row_for_each_pattern(table: pd.DataFrame, outcome: Ints, weights: Floats) -> bool:
    def read(position: int) -> Floats:
        values = table.iloc[:, position - 1] if position else outcome
        return pd.factorize(values)[0].astype(float)

    n_columns = table.shape[1] + 1
    return stand_for_patterns(weights, row_ranks(read, len(table), n_columns), read, n_columns)

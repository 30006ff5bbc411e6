"""What a model learns from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jccopt.core.checks import Floats, Ints, Matrix
from jccopt.core.privacy import FEWEST_PATIENTS, blurred, round_step
from jccopt.tables.patients.record import Patients
from jccopt.tables.sources import FeatureSources

FEW_GAPS = 0.02  # of the patients


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """Checked rows, with all that is known about each of them and about each feature."""

    rows: Any  # a matrix; for a model that takes text, its Columns
    outcome: Ints  # each row's position among the classes
    positive_class: int  # a position too
    weights: Floats  # how many rows each stands for
    patients: Patients  # splits keep a patient's rows together
    sources: FeatureSources

    @cached_property
    def is_positive(self) -> NDArray[np.bool_]:
        return self.outcome == self.positive_class

    @property
    def n_rows(self) -> int:
        return self.outcome.size

    @property
    def positive_total(self) -> float:
        """The number of positive rows, each counted by its weight."""
        return float(self.weights[self.is_positive].sum())

    @property
    def negative_total(self) -> float:
        return float(self.weights[~self.is_positive].sum())

    @cached_property
    def hides_gaps(self) -> NDArray[np.bool_]:
        """The features of columns with many gaps and no indicator. Anything but a line would find the filled value."""
        hides_gaps = np.zeros(len(self.sources.features), bool)
        for column, features in self.sources.by_column():
            if column is not None and column.has_gaps and column.gap_feature is None:
                hides_gaps[features] = (
                    column.kind == "category" or column.n_missing > FEW_GAPS * self.patients.n_patients
                )
        return hides_gaps

    def take(self, positions: Ints) -> Self:
        """The sample of some rows."""
        return replace(
            self,
            rows=self.rows[positions],
            outcome=self.outcome[positions],
            weights=self.weights[positions],
            patients=self.patients.take(positions),
        )

    def blurred_mean(self, values: Matrix, is_member: np.ndarray, usual_step: Floats) -> Floats:
        """The members' mean of each column, in steps as large as five patients' part in it.

        So no sum or difference of such means gives the values of fewer. `usual_step` is how far one patient's
        value lies from another's.
        """
        weights = np.where(is_member, self.weights, 0.0)
        least_step = self._share_of_heaviest(weights) * np.where(usual_step > 0, usual_step, 1.0)
        return blurred(weights @ values / weights.sum(), least_step)

    def blurred_share(self, is_met: np.ndarray, is_member: np.ndarray) -> float:
        """The same for the share of the members who meet some condition."""
        return float(self.blurred_mean(is_met[:, None], is_member, np.ones(1))[0])

    def share_step(self, is_member: np.ndarray) -> float:
        """That in which `blurred_share` goes."""
        return round_step(self._share_of_heaviest(np.where(is_member, self.weights, 0.0)))

    def size(self, is_member: np.ndarray) -> int:
        """The members' rows. Survey weights are scaled, so they never make that fewer than the patients."""
        return max(round(self.weights @ is_member), self.patients.count(is_member))

    def blurred_deviation(self, deviation: Floats, usual_step: Floats) -> Floats:
        """The same for standard deviations, since that of an indicator tells its count."""
        least_step = self._share_of_heaviest(np.ones(self.n_rows)) * usual_step**2
        return np.sqrt(np.maximum(blurred(deviation**2, least_step), blurred(least_step, least_step / 2)))

    def _share_of_heaviest(self, weights: Floats) -> float:
        """That of the five patients whose rows weigh most."""
        return float(np.sort(np.bincount(self.patients.codes, weights))[-FEWEST_PATIENTS:].sum() / weights.sum())

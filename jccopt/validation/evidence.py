"""Whether one model predicts held-out patients better than another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats
from jccopt.optimize.likelihood import log_losses
from jccopt.validation.calibration import calibrate
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import Split


class PatientLosses(NamedTuple):
    """Each patient's held-out log loss, summed over their rows and over the repeats of the folds."""

    losses: Floats
    weights: Floats

    @classmethod
    def of(cls, held_out: HeldOut, sample: TrainingSample, splits: Sequence[Split]) -> "PatientLosses":
        """After calibration, so that scores on any scale compare fairly."""
        is_positive, scores, weights = held_out.pooled()
        log_odds = calibrate(held_out, sample.positive_total, sample.negative_total).log_odds(scores)
        patients = sample.patients.codes[np.concatenate([split.test for split in splits])]
        return cls(np.bincount(patients, weights * log_losses(log_odds, is_positive)), np.bincount(patients, weights))

    @property
    def mean(self) -> float:
        return float(self.losses.sum() / self.weights.sum())

    def lead_over(self, other: "PatientLosses") -> float:
        """The paired z: by how many standard errors the mean loss is below the other's. Patients are independent."""
        gains = other.losses - self.losses
        spread = np.linalg.norm(gains - self.weights * (other.mean - self.mean))
        return float(gains.sum() / spread) if spread > 0 else 0.0

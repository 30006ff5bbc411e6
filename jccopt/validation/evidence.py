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


class Lead(NamedTuple):
    """Of one model's held-out log loss below another's."""

    z: float  # in standard errors of the paired difference
    gain: float  # summed over the patients, which is the logarithm of their likelihood ratio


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

    def lead_over(self, other: "PatientLosses") -> Lead:
        """Patients are independent, and their rows are not."""
        gains = other.losses - self.losses
        mean_gain = other.mean - self.mean
        spread = np.linalg.norm(gains - self.weights * mean_gain)
        return Lead(float(gains.sum() / spread) if spread > 0 else 0.0, mean_gain * int(np.count_nonzero(self.weights)))

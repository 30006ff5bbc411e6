"""Scores of rows that a model did not see."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jccopt.core.checks import Floats
from jccopt.validation.auc import auc


class Scored(NamedTuple):
    """Some rows that one model scored."""

    is_positive: NDArray[np.bool_]
    scores: Floats
    weights: Floats

    @property
    def class_totals(self) -> tuple[float, float]:
        """The weight of the positives, and of the negatives."""
        return float(self.weights @ self.is_positive), float(self.weights @ ~self.is_positive)

    def weights_as_in(self, n_positives: float, n_negatives: float) -> Floats:
        """Weights that undo any sampling of the classes from a cohort of these sizes."""
        own_totals = np.where(self.is_positive, *self.class_totals)
        return self.weights * np.where(self.is_positive, n_positives, n_negatives) / own_totals


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The test rows of each fold."""

    folds: list[Scored]

    @cached_property
    def auc(self) -> float:
        """The mean over the folds, whose models need not score on one scale."""
        return float(np.mean([auc(*fold) for fold in self.folds]))

    def pooled(self) -> Scored:
        """All folds, end to end."""
        return Scored(*map(np.concatenate, zip(*self.folds, strict=True)))

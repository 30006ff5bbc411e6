"""Scores of rows that a model did not see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jccopt.core.checks import Floats
from jccopt.validation.auc import auc


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The classes and scores of each fold's test rows."""

    is_positive: list[NDArray[np.bool_]]
    scores: list[Floats]

    @cached_property
    def auc(self) -> float:
        """The mean over the folds, whose models need not score on one scale."""
        return float(np.mean([auc(*fold) for fold in zip(self.is_positive, self.scores, strict=True)]))

    def pooled(self) -> tuple[NDArray[np.bool_], Floats]:
        """The classes and the scores of all folds, end to end."""
        return np.concatenate(self.is_positive), np.concatenate(self.scores)

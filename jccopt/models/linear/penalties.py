"""The penalties that held-out patients choose among."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from jccopt.validation.sample import TrainingSample

# Of the ridge. On clinical tables the AUC is flat from 0.05 to 0.12, and lower for either penalty alone.
LASSO_SHARE = 0.09


class Strength(NamedTuple):
    """Of lasso·|w| + ½ ridge·w², on each weight of a standardised feature."""

    ridge: float
    prior_lasso: float = 0.0
    threshold: float = 0.0  # in standard errors of a useless feature's slope, so that it keeps out as many on any rows

    def lasso(self, sample: TrainingSample) -> float:
        information = 1 / (1 / sample.positive_total + 1 / sample.negative_total)
        return self.prior_lasso + self.threshold * math.sqrt(information)


# Each path runs from few or small weights to next to no penalty.
RIDGE = tuple(Strength(2.0**power) for power in range(7, -2, -1))
DENSE = tuple(Strength(ridge, LASSO_SHARE * ridge) for ridge, *_ in RIDGE)
SPARSE = tuple(Strength(1.0, threshold=2.0**power) for power in range(1, -3, -1))  # if a few columns say it all
ELASTIC = DENSE + SPARSE[::-1]  # in an order in which each fit is near the last


def around(strength: Strength) -> Sequence[Strength]:
    """It and its neighbours on its path."""
    path = DENSE if strength in DENSE else SPARSE
    position = path.index(strength)
    return path[max(0, position - 1) : position + 2]

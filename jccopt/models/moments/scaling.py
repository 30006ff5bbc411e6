"""From raw rows to shares of their features, and from shares to moments."""

from dataclasses import dataclass

import numpy as np

from jccopt.core.checks import Floats
from jccopt.core.errors import require
from jccopt.tables.patients.record import Patients
from jccopt.tables.ranges import PatientValues
from jccopt.tables.stored import Vector

LEAST_SUM = 1e-300  # near the smallest double: it only keeps a row of zeros from being divided by 0


@dataclass(frozen=True)
class UnitScale:
    """Features scaled to [0, 1] by the training rows; with `as_shares`, each row then divided by its sum."""

    lowest: Vector
    span: Vector
    as_shares: bool

    def __post_init__(self) -> None:
        require(self.lowest.shape == self.span.shape and (self.span >= 0).all(), "ranges")

    def apply(self, rows: Floats) -> Floats:
        """Values past the training range are clipped. A row that sums to zero stays zero."""
        scaled = rows - self.lowest
        scaled /= np.where(self.span > 0, self.span, np.inf)
        np.clip(scaled, 0.0, 1.0, out=scaled)
        if self.as_shares:
            scaled /= np.maximum(scaled.sum(axis=1, keepdims=True), LEAST_SUM)
        return scaled


def unit_scale(rows: Floats, patients: Patients, as_shares: bool) -> UnitScale:
    """The ends of each range are rounded, so that they are no single patient's values."""
    lowest, highest = np.transpose([PatientValues.of(values, patients).outer() for values in rows.T])
    return UnitScale(lowest, highest - lowest, as_shares)


def powers(weights: Floats, order: int) -> Floats:
    """[feature, k − 1] is α^k, with the largest α scaled to 1 so that high powers do not vanish."""
    return (weights / (weights.max() or 1.0))[:, None] ** np.arange(1, order + 1)

"""The moment kernel: each row as a distribution over its features, and that distribution's moments."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from jccopt.core.checks import Floats
from jccopt.core.errors import require
from jccopt.models.fitted import CalibratedModel, Names
from jccopt.models.linear.explanation import LinearExplanation, contributions
from jccopt.models.moments.explanation import MomentDescription
from jccopt.tables.stored import Vector
from jccopt.validation.calibration import Calibration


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
            scaled /= np.maximum(scaled.sum(axis=1, keepdims=True), 1e-300)
        return scaled


def unit_scale(rows: Floats, as_shares: bool) -> UnitScale:
    return UnitScale(rows.min(axis=0), np.ptp(rows, axis=0), as_shares)


def powers(weights: Floats, order: int) -> Floats:
    """[feature, k − 1] is α^k, with the largest α scaled to 1 so that high powers do not vanish."""
    return (weights / (weights.max() or 1.0))[:, None] ** np.arange(1, order + 1)


@dataclass(frozen=True)
class MomentRisk(CalibratedModel):
    """A linear head. Moments are linear in the shares, so it has one weight for each feature's share."""

    scale: UnitScale
    order: int | None
    coef: Vector
    intercept: float
    negative_mean: Vector  # of the scaled features
    calibration: Calibration
    held_out_auc: float
    kind: Literal["moments"] = "moments"

    def __post_init__(self) -> None:
        require(self.coef.shape == self.negative_mean.shape == self.scale.span.shape, "weights and ranges")

    @property
    def is_used(self) -> np.ndarray:
        return self.scale.span > 0 if self.scale.as_shares else self.coef != 0  # every feature is in a row's sum

    def scores(self, rows: Floats) -> Floats:
        return self.scale.apply(rows) @ self.coef + self.intercept

    def _names(self, names: Names) -> list[str]:
        return [f"share of {name}" if self.scale.as_shares else f"{name}, scaled" for name in names.features]

    def explain(self, rows: Floats, names: Names) -> list[LinearExplanation]:
        baseline = float(self.intercept + self.coef @ self.negative_mean)
        scores = self.scores(rows)
        features = self._names(names)
        risks = self.risks(scores)
        return [
            LinearExplanation(
                risk,
                0,
                baseline,
                contributions(features, self.coef, row, self.negative_mean),
                score,
                [score],
                "softmax",
                score,
                self.calibration,
            )
            for row, score, risk in zip(self.scale.apply(rows), scores.tolist(), risks.tolist(), strict=True)
        ]

    def describe(self, names: Names) -> MomentDescription:
        used = sorted(np.flatnonzero(self.coef), key=lambda at: -abs(self.coef[at]))
        features = self._names(names)
        weights = {features[at]: float(self.coef[at]) for at in used}
        return MomentDescription(self.order, weights, self.intercept, self.calibration, self.held_out_auc)

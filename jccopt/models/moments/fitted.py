"""A fitted logistic head."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from jccopt.core.checks import Floats
from jccopt.core.errors import require
from jccopt.models.fitted import CalibratedModel
from jccopt.models.linear.explanation import LinearExplanation, contributions
from jccopt.models.moments.explanation import MomentDescription
from jccopt.models.moments.scaling import UnitScale
from jccopt.models.names import Names
from jccopt.tables.sources import FeatureSources
from jccopt.tables.stored import Vector
from jccopt.validation.calibration import Calibration


@dataclass(frozen=True)
class MomentRisk(CalibratedModel):
    """A linear head. Moments are linear in the shares, so it has one weight for each feature's share."""

    scale: UnitScale
    order: int | None  # None if the head saw features, not moments
    coef: Vector
    intercept: float
    negative_mean: Vector  # of the scaled features, over the negative training rows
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

    def _input_names(self, names: Names) -> list[str]:
        return [f"share of {name}" if self.scale.as_shares else f"{name}, scaled" for name in names.features]

    def explain(self, rows: Floats, names: Names) -> list[LinearExplanation]:
        scaled = self.scale.apply(rows)
        amounts = self.calibration.slope * self.coef * (scaled - self.negative_mean)
        sources = FeatureSources.of_plain(self._input_names(names))
        terms = contributions(sources, self.coef != 0, scaled, self.negative_mean, amounts)
        baseline = float(self.calibration.log_odds(self.intercept + self.coef @ self.negative_mean))
        scores = self.scores(rows)
        patients = zip(self.risks(scores).tolist(), self.calibration.log_odds(scores).tolist(), terms, strict=True)
        return [
            LinearExplanation(risk, log_odds, baseline, own_terms, 0, [1.0], names.outcome)
            for risk, log_odds, own_terms in patients
        ]

    def describe(self, names: Names) -> MomentDescription:
        used = sorted(np.flatnonzero(self.coef), key=lambda feature: -abs(self.coef[feature]))
        features = self._input_names(names)
        weights = {features[feature]: float(self.coef[feature]) for feature in used}
        return MomentDescription(self.order, weights, self.intercept, self.calibration, self.held_out_auc)

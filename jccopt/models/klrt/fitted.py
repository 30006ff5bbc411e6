"""A fitted K-LRT model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from jccopt.core.checks import Floats
from jccopt.core.errors import require
from jccopt.models.fitted import CalibratedModel, Names
from jccopt.models.klrt.explanation import Finding, FindingsExplanation, KLRTDescription
from jccopt.models.klrt.ratios import patient_ratios, top_sums
from jccopt.models.levels import UNSEEN, Columns, Levels, encode_all
from jccopt.tables.stored import Vector
from jccopt.validation.calibration import Calibration


@dataclass(frozen=True)
class KLRTRisk(CalibratedModel):
    """Scores a patient by the sum of their `k` largest log likelihood ratios."""

    k: int
    levels: list[Levels]
    log_ratios: list[Vector]  # of each level of each feature
    calibration: Calibration
    held_out_auc: float
    kind: Literal["klrt"] = "klrt"

    def __post_init__(self) -> None:
        require([*map(len, self.levels)] == [*map(len, self.log_ratios)], "levels and ratios")
        require(1 <= self.k <= len(self.levels), "k and features")

    @property
    def is_used(self) -> np.ndarray:
        return np.array([by_level.any() for by_level in self.log_ratios])

    def scores(self, columns: Columns) -> Floats:
        [scores] = top_sums(self.log_ratios, encode_all(self.levels, columns), [self.k])
        return scores

    def explain(self, columns: Columns, names: Names) -> list[FindingsExplanation]:
        codes = encode_all(self.levels, columns)
        explanations = []
        for ratios, levels in zip(patient_ratios(self.log_ratios, codes), codes.T, strict=True):
            largest = np.argsort(-ratios, kind="stable")[: self.k]
            findings = [self._finding(names.features, feature, levels[feature]) for feature in largest]
            score = float(ratios[largest].sum())
            risk = float(self.risks(np.array(score)))
            explanations.append(FindingsExplanation(risk, score, findings, self.calibration))
        return explanations

    def describe(self, names: Names) -> KLRTDescription:
        findings = [
            self._finding(names.features, feature, level)
            for feature, by_level in enumerate(self.log_ratios)
            for level in np.flatnonzero(by_level > 0).tolist()
        ]
        findings.sort(key=lambda finding: -finding.log_ratio)
        return KLRTDescription(self.k, findings, self.calibration, self.held_out_auc)

    def _finding(self, names: Sequence[str], feature: int, level: int) -> Finding:
        if level == UNSEEN:
            return Finding(names[feature], f"{names[feature]} has a value not seen in training", 0.0)
        words = self.levels[feature].words(names[feature], level)
        return Finding(names[feature], words, float(self.log_ratios[feature][level]))

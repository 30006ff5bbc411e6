"""K-LRT: the sum of a patient's K largest log likelihood ratios."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from jccopt.algorithms.explanations import Finding, FindingsExplanation, KLRTDescription
from jccopt.algorithms.held_out import Calibration, HeldOut, calibrate, inner_splits
from jccopt.algorithms.levels import Cells, Intervals, Levels, encode_all
from jccopt.algorithms.stored import Vector
from jccopt.core.checks import Floats
from jccopt.core.errors import require

PAPER_SHARES = np.array([0.0001, 0.05, 0.1, 0.2, 0.4, 0.7])
TOLERANCE = 0.002  # of AUC, given up for fewer findings
CHUNK_CELLS = 1_000_000


@dataclass(frozen=True)
class KLRTRisk:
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
        return np.array([each.any() for each in self.log_ratios])

    def _codes(self, columns: Sequence[Cells]) -> np.ndarray:
        return encode_all(self.levels, columns, [f"number {at + 1}" for at in range(len(columns))])

    def scores(self, columns: Sequence[Cells]) -> Floats:
        return _top_sums(self.log_ratios, self._codes(columns), [self.k])[0]

    def explain(self, columns: Sequence[Cells], names: Sequence[str]) -> list[FindingsExplanation]:
        codes, explanations = self._codes(columns), []
        for ratios, levels in zip(_ratios(self.log_ratios, codes), codes.T, strict=True):
            largest = np.argsort(-ratios, kind="stable")[: self.k]
            findings = [self._finding(names, at, levels[at]) for at in largest]
            score = float(ratios[largest].sum())
            risk = float(expit(self.calibration.log_odds(np.array(score))))
            explanations.append(FindingsExplanation(risk, score, findings, self.calibration))
        return explanations

    def describe(self, names: Sequence[str]) -> KLRTDescription:
        risky = [(at, int(level)) for at, each in enumerate(self.log_ratios) for level in np.flatnonzero(each > 0)]
        findings = sorted((self._finding(names, *each) for each in risky), key=lambda each: -each.log_ratio)
        return KLRTDescription(self.k, findings, self.calibration, self.held_out_auc)

    def _finding(self, names: Sequence[str], feature: int, level: int) -> Finding:
        if level < 0:
            return Finding(names[feature], f"{names[feature]} has a value not seen in training", 0.0)
        words = self.levels[feature].words(names[feature], level)
        return Finding(names[feature], words, float(self.log_ratios[feature][level]))


def paper_levels(values: Floats) -> Intervals:
    """Seven levels, cut at fixed shares of the largest value."""
    return Intervals(np.unique(PAPER_SHARES * np.nanmax(values)).tolist())


def fit_klrt(
    levels: list[Levels], codes: np.ndarray, is_positive: np.ndarray, k: int | None, generator: Generator
) -> tuple[KLRTRisk, HeldOut]:
    """Without `k`, take the smallest that predicts held-out rows about as well as the best."""
    n_varying = max(1, int((codes.min(axis=1) != codes.max(axis=1)).sum()))
    spaced = {round(1.3**power) for power in range(50)}
    choices = [min(k, n_varying)] if k else sorted({min(each, n_varying) for each in spaced})
    splits = inner_splits(is_positive, generator)
    sums = [
        _top_sums(_log_ratios(levels, codes[:, train], is_positive[train]), codes[:, test], choices)
        for train, test in splits
    ]
    classes = [is_positive[test] for _, test in splits]
    trials = [HeldOut(classes, [fold[at].round(9) for fold in sums]) for at in range(len(choices))]
    aucs = np.array([trial.auc for trial in trials])
    chosen = int(np.argmax(aucs >= aucs.max() - TOLERANCE))
    calibration = calibrate(trials[chosen], is_positive.sum(), (~is_positive).sum())
    ratios = _log_ratios(levels, codes, is_positive)
    return KLRTRisk(choices[chosen], levels, ratios, calibration, float(aucs[chosen])), trials[chosen]


def _log_ratios(levels: Sequence[Levels], codes: np.ndarray, is_positive: np.ndarray) -> list[Floats]:
    """Frequencies are smoothed toward the whole cohort's, so a level that nobody has is no evidence."""
    ratios, share = [], is_positive.mean()
    for each, column in zip(levels, codes, strict=True):
        counts = np.bincount(2 * column.astype(np.intp) + is_positive, minlength=2 * len(each)).reshape(-1, 2)
        # One imagined patient of the rarer class at each level, and the other class in proportion.
        frequencies = (counts + np.array([1 - share, share]) / min(share, 1 - share)) / counts.sum(axis=0)
        ratios.append(np.log(frequencies[:, 1] / frequencies[:, 0]).round(12) + 0.0)
    return ratios


def _ratios(log_ratios: Sequence[Floats], codes: np.ndarray) -> Floats:
    """Of each patient (row) and feature. A feature that tells nothing is never among the largest."""
    is_telling = [each.any() for each in log_ratios]
    nothing = -np.inf if any(is_telling) else 0.0
    ratios = np.empty(codes.shape[::-1])
    for at, (each, column) in enumerate(zip(log_ratios, codes, strict=True)):
        ratios[:, at] = np.append(each, 0.0)[column] if is_telling[at] else nothing
    return ratios


def _top_sums(log_ratios: Sequence[Floats], codes: np.ndarray, counts: Sequence[int]) -> Floats:
    """For each of `counts`, every patient's sum of that many largest ratios."""
    step, sums = max(500, CHUNK_CELLS // len(log_ratios)), []
    for first in range(0, codes.shape[1], step):
        descending = np.sort(_ratios(log_ratios, codes[:, first : first + step]))[:, : -max(counts) - 1 : -1]
        sums.append(np.where(np.isinf(descending), 0.0, descending).cumsum(axis=1)[:, np.subtract(counts, 1)])
    return np.concatenate(sums).T

"""K-LRT: the sum of a patient's K largest log likelihood ratios."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from jccopt.core.checks import Floats
from jccopt.core.errors import require
from jccopt.models.fitted import CalibratedModel, Names
from jccopt.models.klrt.explanation import Finding, FindingsExplanation, KLRTDescription
from jccopt.models.levels import Columns, Intervals, Levels, encode_all
from jccopt.tables.stored import Vector
from jccopt.validation.calibration import Calibration, calibrate
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import tuning_splits
from jccopt.validation.tuning import Trial, held_out_scores, never, try_in_order

PAPER_SHARES = np.array([0.0001, 0.05, 0.1, 0.2, 0.4, 0.7])
TOLERANCE = 0.002  # of AUC, given up for fewer findings
CHUNK_CELLS = 1_000_000


@dataclass(frozen=True)
class KLRTRisk(CalibratedModel):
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

    def scores(self, columns: Columns) -> Floats:
        return _top_sums(self.log_ratios, encode_all(self.levels, columns), [self.k])[0]

    def explain(self, columns: Columns, names: Names) -> list[FindingsExplanation]:
        codes, explanations = encode_all(self.levels, columns), []
        for ratios, levels in zip(_ratios(self.log_ratios, codes), codes.T, strict=True):
            largest = np.argsort(-ratios, kind="stable")[: self.k]
            findings = [self._finding(names.features, at, levels[at]) for at in largest]
            score = float(ratios[largest].sum())
            risk = float(self.risks(np.array(score)))
            explanations.append(FindingsExplanation(risk, score, findings, self.calibration))
        return explanations

    def describe(self, names: Names) -> KLRTDescription:
        risky = [(at, int(level)) for at, each in enumerate(self.log_ratios) for level in np.flatnonzero(each > 0)]
        findings = sorted((self._finding(names.features, *each) for each in risky), key=lambda each: -each.log_ratio)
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
    sample: TrainingSample, levels: list[Levels], k: int | None, generator: Generator
) -> tuple[KLRTRisk, HeldOut]:
    """Without `k`, take the smallest that predicts held-out rows about as well as the best."""
    codes = encode_all(levels, sample.rows)
    is_positive = sample.is_positive
    n_varying = max(1, int((codes.min(axis=1) != codes.max(axis=1)).sum()))
    spaced = {round(1.3**power) for power in range(50)}
    choices = [min(k, n_varying)] if k else sorted({min(count, n_varying) for count in spaced})
    splits = tuning_splits(is_positive, sample.patients, generator)
    # One sort of a fold's ratios gives its scores for every k.
    sums = [
        _top_sums(_log_ratios(levels, codes[:, train], is_positive[train]), codes[:, test], choices)
        for train, test in splits
    ]

    def run_trial(position: int) -> Trial:
        scores = [fold[position] for fold in sums]
        return Trial(choices[position], held_out_scores(is_positive, splits, scores, digits=9))  # sums are exact

    trials = try_in_order(range(len(choices)), run_trial, never)
    best_auc = max(trial.auc for trial in trials)
    chosen = next(trial for trial in trials if trial.auc >= best_auc - TOLERANCE)
    calibration = calibrate(chosen.held_out, sample.n_positives, sample.n_negatives)
    ratios = _log_ratios(levels, codes, is_positive)
    return KLRTRisk(chosen.setting, levels, ratios, calibration, chosen.auc), chosen.held_out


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

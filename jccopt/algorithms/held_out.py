"""Judging scores on rows that a model did not see: folds, AUC and calibration."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from jccopt.algorithms.workers import Workers
from jccopt.core.checks import Floats, Ints

progress = logging.getLogger("jccopt.progress").info
FEW_ROWS, MANY_ROWS = 600, 2000
TUNED_POSITIVES, TUNED_NEGATIVES = 6000, 10_000


class Split(NamedTuple):
    train: Ints
    test: Ints


def inner_splits(is_positive: np.ndarray, generator: Generator, repeats: int = 2) -> list[Split]:
    """Stratified folds: five, repeated on few rows, three on many. A class of one row is its own test set."""
    n_rows, rarer = is_positive.size, min(is_positive.sum(), (~is_positive).sum())
    if rarer < 2:
        return [Split(np.arange(n_rows), np.arange(n_rows))]
    n_folds, splits = min(3 if n_rows > MANY_ROWS else 5, rarer), []
    for _ in range(repeats if n_rows < FEW_ROWS else 1):
        fold = np.empty(n_rows, int)
        fold[np.lexsort((generator.random(n_rows), is_positive))] = np.arange(n_rows) % n_folds
        splits += [Split(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in range(n_folds)]
    return splits


def tuning_sample(is_positive: np.ndarray, generator: Generator) -> Ints:
    """As many rows of each class as it takes to compare settings."""
    limits = ((is_positive, TUNED_POSITIVES), (~is_positive, TUNED_NEGATIVES))
    return np.sort(np.concatenate([generator.permutation(np.flatnonzero(rows))[:most] for rows, most in limits]))


def placements(scores: Floats, rivals: Floats) -> Floats:
    """The share of `rivals` that each score beats; a tie counts half."""
    ordered = np.sort(rivals)
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / (2 * ordered.size)


def auc(is_positive: np.ndarray, scores: Floats) -> float:
    return float(placements(np.sort(scores[is_positive]), scores[~is_positive]).mean())


class HeldOut(NamedTuple):
    """The classes and scores of each fold's test rows."""

    is_positive: list[np.ndarray]
    scores: list[Floats]

    @property
    def auc(self) -> float:
        return float(np.mean([auc(*fold) for fold in zip(self.is_positive, self.scores, strict=True)]))

    def pooled(self) -> tuple[np.ndarray, Floats]:
        return np.concatenate(self.is_positive), np.concatenate(self.scores)


def best_setting(
    test_scores: Callable[..., Floats],
    data: Any,
    settings: Sequence[Any],
    splits: list[Split],
    is_positive: np.ndarray,
    n_jobs: int | None,
    patience: int,
) -> tuple[Any, HeldOut]:
    """Try the settings in order, until `patience` of them in a row have not raised the AUC.

    `test_scores(data, setting, fold)` fits on that fold's training rows and scores its test rows.
    """
    classes, trials = [is_positive[test] for _, test in splits], list[HeldOut]()
    with Workers(data, n_jobs) as workers:
        for setting in settings:
            progress(f"Trying setting {len(trials) + 1} of at most {len(settings)}")
            scores = workers.map(test_scores, [(setting, fold) for fold in range(len(splits))])
            trials.append(HeldOut(classes, [each.round(6) for each in scores]))  # rounding must not break ties
            best = int(np.argmax([round(each.auc, 4) for each in trials]))
            if len(trials) > best + patience and any(np.ptp(each) for each in trials[best].scores):
                break
    return settings[best], trials[best]


@dataclass(frozen=True)
class Calibration:
    """risk = 1 / (1 + exp(−(slope·score + offset)))"""

    slope: float = 1.0
    offset: float = 0.0

    def log_odds(self, scores: Floats) -> Floats:
        return self.slope * scores + self.offset


def logistic_line(scores: Floats, targets: Floats, weights: Floats, slope: float | None = None) -> Calibration:
    """The maximum-likelihood calibration, by damped Newton steps; only its offset if `slope` is given."""
    centre, scale = scores.mean(), scores.std() or 1.0
    design = np.column_stack([(scores - centre) / scale, np.ones(scores.size)])
    mean = np.average(targets, weights=weights)
    line, free = np.array([(slope or 0.0) * scale, np.log(mean / (1 - mean))]), slice(slope is not None, 2)

    def loss(line: Floats) -> float:
        log_odds = design @ line
        return float(weights @ (np.logaddexp(0.0, log_odds) - targets * log_odds))

    for _ in range(100):
        risk, step = expit(design @ line), np.zeros(2)
        hessian = design.T * (weights * risk * (1 - risk)) @ design + 1e-9 * np.eye(2)
        step[free] = np.linalg.solve(hessian[free, free], (weights * (targets - risk) @ design)[free])
        before = loss(line) * (1 + 1e-12)
        while loss(line + step) > before:
            step /= 2
        line += step
        if np.abs(step).max() < 1e-9:
            break
    return Calibration(float(line[0] / scale), float(line[1] - line[0] * centre / scale))


def calibrate(held_out: HeldOut, n_positives: int, n_negatives: int) -> Calibration:
    """Platt's method, for a cohort of the given class sizes. The slope is positive, so risks keep their order."""
    is_positive, scores = held_out.pooled()
    targets = np.where(is_positive, (n_positives + 1) / (n_positives + 2), 1 / (n_negatives + 2))
    weights = np.where(is_positive, n_positives / is_positive.sum(), n_negatives / (~is_positive).sum())
    line, least_slope = logistic_line(scores, targets, weights), 1e-3 / max(scores.std(), 1.0)
    return line if line.slope > least_slope else logistic_line(scores, targets, weights, least_slope)

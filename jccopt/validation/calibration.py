"""From scores to risks."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from jccopt.core.checks import Floats
from jccopt.validation.held_out import HeldOut, Scored

LEAST_SLOPE = 1e-3  # in log odds per standard deviation: too little to matter, but risks keep the scores' order
ROUNDING = 1e-12  # scores whose spread is a smaller share of their mean are all the same
MOST_STEPS = 100  # scores that separate the classes have no finite slope
SLIGHT_GAIN = 1e-12  # in mean log likelihood
CERTAIN_LOG_ODDS = 800  # exp(-745) is the smallest float, so past this every risk is exactly 0 or 1


@dataclass(frozen=True)
class Calibration:
    """risk = 1 / (1 + exp(−(slope·score + offset)))"""

    slope: float = 1.0
    offset: float = 0.0

    def log_odds(self, scores: Floats) -> Floats:
        """Of the positive class, at each score."""
        return self.slope * scores + self.offset


def calibrate(held_out: HeldOut, n_positives: float, n_negatives: float) -> Calibration:
    """Platt's method, for a cohort of the given class sizes. The slope is positive."""
    pooled = held_out.pooled()
    scores = pooled.scores
    weights = pooled.weights_as_in(n_positives, n_negatives)
    # Targets short of 0 and 1 keep the slope finite.
    targets = np.where(pooled.is_positive, (n_positives + 1) / (n_positives + 2), 1 / (n_negatives + 2))
    line = logistic_line(scores, targets, weights)
    least_slope = float(LEAST_SLOPE / max(scores.std(), 1.0))
    if line.slope > least_slope:
        return line
    return Calibration(least_slope, _offset(least_slope * scores, targets, weights))


def calibrate_on_training(scored: Scored, optimism: float) -> Calibration:
    """From a model's own training rows, on which its slope is too steep by the factor `optimism`."""
    slope = calibrate(HeldOut([scored]), *scored.class_totals).slope / optimism
    return Calibration(slope, _offset(slope * scored.scores, scored.is_positive.astype(float), scored.weights))


def logistic_line(scores: Floats, targets: Floats, weights: Floats) -> Calibration:
    """The maximum-likelihood calibration. A target is the share of its row's weight that counts as positive."""
    centre = scores.mean()
    scale = scores.std()
    if scale <= ROUNDING * abs(centre) or not 0 < np.average(targets, weights=weights) < 1:
        return Calibration(0.0, _offset(np.zeros_like(scores), targets, weights))
    intercept, slope = _newton_line((scores - centre) / scale, targets, weights / weights.sum())
    return Calibration(float(slope / scale), float(intercept - slope / scale * centre))


def _newton_line(scores: Floats, targets: Floats, shares: Floats) -> Floats:
    """Its intercept and slope. Tuning asks for many, and `LogisticRegression` took a fifth of a default fit."""
    terms = np.array([np.ones_like(scores), scores])

    def loss(line: Floats) -> float:
        log_odds = line @ terms
        return float(shares @ (np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds))) - targets * log_odds))

    line = np.array([logit(shares @ targets), 0.0])
    reached = loss(line)
    for _ in range(MOST_STEPS):
        risks = expit(line @ terms)
        gradient = terms @ (shares * (risks - targets))
        step = np.linalg.lstsq(terms * (shares * risks * (1 - risks)) @ terms.T, gradient)[0]
        if gradient @ step < SLIGHT_GAIN:
            return line - step
        while (lowered := loss(line - step)) > reached:
            step /= 2
        line = line - step
        reached = lowered
    return line


def _offset(log_odds: Floats, targets: Floats, weights: Floats) -> float:
    """What to add to the log odds for the mean risk to be the mean target."""
    reach = np.abs(log_odds).max() + CERTAIN_LOG_ODDS
    return float(brentq(lambda offset: weights @ (expit(log_odds + offset) - targets), -reach, reach))

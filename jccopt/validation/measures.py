"""How well risks rank and how honest they are. The curves are coarse, so that no point is one patient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.metrics import average_precision_score, roc_curve

from jccopt.core.checks import Floats, Ints
from jccopt.validation.calibration import logistic_line

ROC_GRID = np.linspace(0, 1, 101)  # false-alarm rates, in steps of 1%
THRESHOLDS = np.arange(1, 100) / 100  # risks at which to act, in steps of 1%
BINS = 10  # of risk, as is usual for calibration
SMALLEST_BIN = 10  # patients for each point of a calibration curve, on average
LEAST_RISK = 1e-6  # keeps the log odds of a certain prediction finite
RATE_ROUNDING = 1e-12  # a false-alarm rate that exceeds its limit only by rounding is within it


def measures(is_positive: np.ndarray, risk: Floats, false_alarm_rates: Sequence[float]) -> dict[str, Any]:
    """All but the AUC, of one pass over the patients."""
    log_odds = logit(np.clip(risk, LEAST_RISK, 1 - LEAST_RISK))
    false_alarms, detections, _ = roc_curve(is_positive, risk, drop_intermediate=False)
    last_within_rate = false_alarms.searchsorted(np.add(false_alarm_rates, RATE_ROUNDING)) - 1
    return {
        "average_precision": average_precision_score(is_positive, risk),
        "brier": np.mean(np.square(risk - is_positive)),
        "ece": expected_calibration_error(is_positive, risk),
        "calibration_slope": logistic_line(log_odds, is_positive.astype(float), np.ones(risk.size)).slope,
        "mean_risk": risk.mean(),
        "detection_rates": detections[last_within_rate],
        "roc": np.interp(ROC_GRID, false_alarms, detections),
        "net_benefit": net_benefit(is_positive, risk),
    }


def expected_calibration_error(is_positive: np.ndarray, risk: Floats) -> float:
    """The mean gap between risk and outcome, over ten bins of equal width."""
    bins = np.minimum((risk * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, risk - is_positive)).sum() / risk.size)


def net_benefit(is_positive: np.ndarray, risk: Floats) -> Floats:
    """At each of THRESHOLDS: detections less false alarms weighted by the threshold's odds, per patient."""
    detections = _n_flagged(risk[is_positive])
    false_alarms = _n_flagged(risk[~is_positive])
    return (detections - false_alarms * THRESHOLDS / (1 - THRESHOLDS)) / risk.size


def _n_flagged(risk: Floats) -> Ints:
    return risk.size - np.sort(risk).searchsorted(THRESHOLDS)


def calibration_curve(is_positive: np.ndarray, risk: Floats, n_patients: int) -> dict[str, list[float]]:
    """Mean risk and observed share, in groups of about equal size. Equal risks stay together."""
    n_bins = int(np.clip(n_patients // SMALLEST_BIN, 1, BINS))
    bins = np.sort(risk).searchsorted(risk) * n_bins // risk.size
    sizes = np.bincount(bins)
    # Ties can leave a group small. One of under half the usual size is not shown.
    is_shown = sizes >= min(sizes.max(), risk.size / n_bins / 2)
    mean_risk = np.bincount(bins, risk)[is_shown] / sizes[is_shown]
    observed = np.bincount(bins, is_positive)[is_shown] / sizes[is_shown]
    return {"risk": mean_risk.tolist(), "observed": observed.tolist()}

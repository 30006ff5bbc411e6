"""How well risks rank and how honest they are. The curves are coarse, so that no point is one patient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.metrics import average_precision_score, roc_curve

from jccopt.core.checks import Floats
from jccopt.core.privacy import FEWEST_PATIENTS
from jccopt.tables.patients.record import Patients
from jccopt.validation.calibration import logistic_line

ROC_GRID = np.linspace(0, 1, 101)  # false-alarm rates, in steps of 1%
THRESHOLDS = np.arange(1, 100) / 100  # risks at which to act, in steps of 1%
BINS = 10  # of risk, as is usual for calibration
SMALLEST_BIN = 10  # patients for each point of a calibration curve, on average
LEAST_RISK = 1e-6  # keeps the log odds of a certain prediction finite
RATE_ROUNDING = 1e-12  # a false-alarm rate that exceeds its limit only by rounding is within it


def measures(
    is_positive: np.ndarray, risk: Floats, weights: Floats, false_alarm_rates: Sequence[float]
) -> dict[str, Any]:
    """All but the AUC, of one pass over the patients."""
    log_odds = logit(np.clip(risk, LEAST_RISK, 1 - LEAST_RISK))
    false_alarms, detections, _ = roc_curve(is_positive, risk, sample_weight=weights, drop_intermediate=False)
    last_within_rate = false_alarms.searchsorted(np.add(false_alarm_rates, RATE_ROUNDING)) - 1
    return {
        "average_precision": average_precision_score(is_positive, risk, sample_weight=weights),
        "brier": np.average(np.square(risk - is_positive), weights=weights),
        "ece": expected_calibration_error(is_positive, risk, weights),
        "calibration_slope": logistic_line(log_odds, is_positive.astype(float), weights).slope,
        "mean_risk": np.average(risk, weights=weights),
        "detection_rates": detections[last_within_rate],
        "roc": np.interp(ROC_GRID, false_alarms, detections),
        "net_benefit": net_benefit(is_positive, risk, weights),
    }


def expected_calibration_error(is_positive: np.ndarray, risk: Floats, weights: Floats) -> float:
    """The mean gap between risk and outcome, over ten bins of equal width."""
    bins = np.minimum((risk * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, weights * (risk - is_positive))).sum() / weights.sum())


def net_benefit(is_positive: np.ndarray, risk: Floats, weights: Floats) -> Floats:
    """At each of THRESHOLDS: detections less false alarms weighted by the threshold's odds, per patient."""
    detections = _flagged(risk, weights * is_positive)
    false_alarms = _flagged(risk, weights * ~is_positive)
    return (detections - false_alarms * THRESHOLDS / (1 - THRESHOLDS)) / weights.sum()


def _flagged(risk: Floats, weights: Floats) -> Floats:
    """The weight of the rows whose risk reaches each of THRESHOLDS."""
    by_last_reached = np.bincount(THRESHOLDS.searchsorted(risk, "right"), weights, THRESHOLDS.size + 1)[1:]
    return by_last_reached[::-1].cumsum()[::-1]


def calibration_curve(
    is_positive: np.ndarray, risk: Floats, weights: Floats, patients: Patients
) -> dict[str, list[float]]:
    """Mean risk and observed share, in groups of about equal size. Equal risks stay together."""
    n_bins = int(np.clip(patients.n_patients // SMALLEST_BIN, 1, BINS))
    _, bins = np.unique(np.sort(risk).searchsorted(risk) * n_bins // risk.size, return_inverse=True)
    # Ties can leave a group small. Left out, it could be had by subtraction, so it joins a neighbour.
    while bins.any():
        sizes = patients.count_by(bins, int(bins.max()) + 1)
        if sizes.min() >= max(FEWEST_PATIENTS, patients.n_patients / n_bins / 2):
            break
        bins -= bins >= max(1, int(sizes.argmin()))
    totals = np.bincount(bins, weights)
    mean_risk = np.bincount(bins, weights * risk) / totals
    observed = np.bincount(bins, weights * is_positive) / totals
    return {"risk": mean_risk.tolist(), "observed": observed.tolist()}

"""How well risks rank and how honest they are. The curves are coarse, so that no point is one patient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.metrics import average_precision_score, roc_curve

from jccopt.core.checks import Floats
from jccopt.validation.calibration import logistic_line

ROC_GRID = np.linspace(0, 1, 101)
THRESHOLDS = np.arange(1, 100) / 100
BINS, SMALLEST_BIN = 10, 10


def measures(is_positive: np.ndarray, risk: Floats, false_alarm_rates: Sequence[float]) -> dict[str, Any]:
    """Of one pass over the patients."""
    log_odds = logit(np.clip(risk, 1e-6, 1 - 1e-6))
    false_alarms, detections, _ = roc_curve(is_positive, risk, drop_intermediate=False)
    return {
        "average_precision": average_precision_score(is_positive, risk),
        "brier": np.mean(np.square(risk - is_positive)),
        "ece": expected_calibration_error(is_positive, risk),
        "calibration_slope": logistic_line(log_odds, is_positive * 1.0, np.ones(risk.size)).slope,
        "mean_risk": risk.mean(),
        "detection_rates": detections[false_alarms.searchsorted(np.add(false_alarm_rates, 1e-12)) - 1],
        "roc": np.interp(ROC_GRID, false_alarms, detections),
        "net_benefit": net_benefit(is_positive, risk),
    }


def expected_calibration_error(is_positive: np.ndarray, risk: Floats) -> float:
    """Over ten bins of equal width."""
    bins = np.minimum((risk * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, risk - is_positive)).sum() / risk.size)


def net_benefit(is_positive: np.ndarray, risk: Floats) -> Floats:
    """At each of THRESHOLDS: detections less false alarms weighted by the threshold's odds, per patient."""
    detected, alarmed = (
        side.size - np.sort(side).searchsorted(THRESHOLDS) for side in (risk[is_positive], risk[~is_positive])
    )
    return (detected - alarmed * THRESHOLDS / (1 - THRESHOLDS)) / risk.size


def calibration_curve(is_positive: np.ndarray, risk: Floats, n_patients: int) -> dict[str, list[float]]:
    """Mean risk and observed share, in groups of about equal size. Equal risks stay together."""
    n_bins = int(np.clip(n_patients // SMALLEST_BIN, 1, BINS))
    bins = np.sort(risk).searchsorted(risk) * n_bins // risk.size
    sizes = np.bincount(bins)
    is_shown = sizes >= min(sizes.max(), risk.size / n_bins / 2)
    means = (np.bincount(bins, each)[is_shown] / sizes[is_shown] for each in (risk, is_positive))
    return {name: each.tolist() for name, each in zip(("risk", "observed"), means, strict=True)}

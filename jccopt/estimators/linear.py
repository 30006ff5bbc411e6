"""The base of the estimators that end in one linear classifier per cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jccopt.algorithms.held_out import Calibration, HeldOut, calibrate
from jccopt.algorithms.linear_risk import ClusterRule, LinearRisk, profiles
from jccopt.core.checks import Floats, Ints, Matrix
from jccopt.core.scaling import centre_and_scale
from jccopt.estimators.base import RiskClassifier


class LinearRiskClassifier(RiskClassifier):
    """`coef_` and `intercept_` have one entry per cluster, score the positive class, and are in the user's units."""

    model_: LinearRisk

    @property
    def coef_(self) -> Floats:
        return self.model_.scoring.classifiers.coef

    @property
    def intercept_(self) -> Floats:
        return self.model_.scoring.classifiers.intercept

    @property
    def n_clusters_(self) -> int:
        return self.model_.scoring.n_clusters

    def predict_cluster(self, X: Any) -> Ints:
        """The subgroup of positives that each row is most like; 0 is the largest."""
        rows = self._rows(X)
        return self.model_.scoring.clusters(rows)


def linear_risk(
    rows: Matrix, is_positive: np.ndarray, rule: ClusterRule, held_out: HeldOut, candidates: Sequence[Any] = ()
) -> LinearRisk:
    labels = rule.clusters(rows)[is_positive]
    cohort = profiles(rows, is_positive, labels, rule.n_clusters, centre_and_scale(rows)[1])
    calibration = calibrate(held_out, is_positive.sum(), (~is_positive).sum())
    if not rule.classifiers.coef.any():
        calibration = Calibration(0.0, float(np.log(is_positive.sum() / (~is_positive).sum())))
    return LinearRisk(rule, calibration, cohort, held_out.auc, list(candidates))

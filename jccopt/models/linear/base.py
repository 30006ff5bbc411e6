"""The base of the estimators that end in one linear classifier per cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.models.base import RiskClassifier
from jccopt.models.linear.explanation import Candidate
from jccopt.models.linear.fitted import ClusterRule, LinearRisk, profiles
from jccopt.validation.calibration import Calibration, calibrate
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample


class LinearRiskClassifier(RiskClassifier):
    """`coef_` and `intercept_` have one entry per cluster, score the positive class, and are in the user's units."""

    n_clusters: Any
    model_: LinearRisk

    @property
    def looks_for_subgroups(self) -> bool:
        return self.n_clusters != 1

    @property
    def coef_(self) -> Floats:
        """The weights, with a row for each cluster."""
        return self.model_.scoring.classifiers.coef

    @property
    def intercept_(self) -> Floats:
        """The intercept of each cluster."""
        return self.model_.scoring.classifiers.intercept

    @property
    def n_clusters_(self) -> int:
        """The number of clusters that take patients."""
        return self.model_.scoring.n_clusters

    def predict_cluster(self, X: Any) -> Ints:
        """The subgroup of positives that each row is most like; 0 is the largest."""
        rows = self._rows(X)
        return self.model_.clusters(rows)


def linear_risk(
    sample: TrainingSample,
    rule: ClusterRule,
    labels: Ints,
    deviation: Floats,
    held_out: HeldOut,
    candidates: Sequence[Candidate] = (),
) -> LinearRisk:
    """The rule with its calibration, and with the profile of each cluster.

    `labels` are the clusters that the rule gives the positives, and `deviation` each feature's standard deviation.
    """
    cohort = profiles(sample.rows, sample.is_positive, labels, rule.n_clusters, deviation)
    if rule.classifiers.coef.any():
        calibration = calibrate(held_out, sample.n_positives, sample.n_negatives)
    else:  # without weights, everyone's risk is the prevalence
        calibration = Calibration(0.0, float(np.log(sample.n_positives / sample.n_negatives)))
    return LinearRisk(rule, calibration, cohort, held_out.auc, list(candidates))

"""The base of the estimators that end in one linear classifier per cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.core.privacy import FEWEST_PATIENTS
from jccopt.models.base import RiskClassifier
from jccopt.models.linear.basis import Basis
from jccopt.models.linear.explanation import Candidate
from jccopt.models.linear.fitted import ClusterRule, LinearRisk, Profiles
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
    sample: TrainingSample, rule: ClusterRule, basis: Basis, held_out: HeldOut, candidates: Sequence[Candidate] = ()
) -> LinearRisk:
    """The rule with its calibration, and with the profile of each cluster."""
    rule = _without_small_clusters(rule, sample.take(np.flatnonzero(sample.is_positive)))
    if rule.classifiers.coef.any():
        calibration = calibrate(held_out, sample.positive_total, sample.negative_total)
    else:  # without weights, everyone's risk is the prevalence
        calibration = Calibration(0.0, float(np.log(sample.positive_total / sample.negative_total)))
    return LinearRisk(rule, calibration, _profiles(sample, rule, basis), held_out.auc, list(candidates))


def _without_small_clusters(rule: ClusterRule, positives: TrainingSample) -> ClusterRule:
    """The weights and the profile of a cluster that takes under five patients would describe them."""
    while rule.n_clusters > 1:
        sizes = positives.patients.count_by(rule.clusters(positives.rows), rule.n_clusters)
        if sizes.min() >= FEWEST_PATIENTS:
            break
        rule = rule.without(int(sizes.argmin()))
    return rule


def _profiles(sample: TrainingSample, rule: ClusterRule, basis: Basis) -> Profiles:
    labels = rule.clusters(sample.rows)
    clusters = [sample.is_positive & (labels == cluster) for cluster in range(rule.n_clusters)]
    step = np.maximum(basis.deviation, basis.usual_step)

    def size(is_member: np.ndarray) -> int:
        return max(round(sample.weights @ is_member), sample.patients.count(is_member))

    return Profiles(
        sizes=[size(is_member) for is_member in clusters],
        means=[sample.blurred_mean(sample.rows, is_member, step) for is_member in clusters],
        n_negatives=size(~sample.is_positive),
        negative_mean=sample.blurred_mean(sample.rows, ~sample.is_positive, step),
        deviation=sample.blurred_deviation(basis.deviation, step),
    )

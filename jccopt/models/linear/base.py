"""The base of the estimators that end in one linear classifier per cluster."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jccopt.core.checks import Floats, Ints
from jccopt.core.privacy import FEWEST_PATIENTS
from jccopt.models.base import RiskClassifier
from jccopt.models.linear.basis import Basis
from jccopt.models.linear.description import LinearDescription
from jccopt.models.linear.fitted import LinearRisk, Profiles
from jccopt.models.linear.limits import ColumnLimits
from jccopt.models.linear.rule import ClusterRule
from jccopt.models.linear.subgroups import find_subgroups
from jccopt.models.linear.theorems import theorems
from jccopt.validation.calibration import Calibration, calibrate, calibrate_on_training
from jccopt.validation.held_out import HeldOut, Scored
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
        """The weights, with a row for each cluster. That of a feature which bends is its mean slope."""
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

    def coefficients(self) -> pd.DataFrame:
        """The weights as log odds and odds ratios, with the calibration folded in.

        Returns
        -------
        DataFrame
            A row for each weight, and one for each cluster's intercept. `log_odds` and `odds_ratio` are for the
            `change` in the table's `column`. For a number that is one `unit`, between `start` and `end` if the
            column bends. For a category it is one level against the commonest.

        Examples
        --------
        >>> import pandas as pd
        >>> from jccopt import make_model
        >>> table = pd.DataFrame({"age": range(20, 80), "smoker": ["yes", "no", "no"] * 20})
        >>> died = table["age"] + 20 * (table["smoker"] == "yes") > 65
        >>> make_model("logistic").fit(table, died).coefficients()[["column", "change"]]
                column          change
        0          age          per 10
        1       smoker  yes against no
        2  (intercept)...
        """
        return self.explain().coefficients()

    @property
    def _is_made_of_svms(self) -> bool:
        """Whether the weights are those of the paper's programs, of which its theorems speak."""
        raise NotImplementedError

    def _describe(self) -> LinearDescription:
        description = self.model_.describe(self._names)
        return replace(description, bounds=theorems(self.model_)) if self._is_made_of_svms else description


def linear_risk(
    sample: TrainingSample,
    rule: ClusterRule,
    basis: Basis,
    held_out: HeldOut,
    limits: ColumnLimits,
    optimism: float | None = None,
) -> LinearRisk:
    """The rule with its calibration, and with the profile of each cluster."""
    rule = _without_small_clusters(rule, sample.take(np.flatnonzero(sample.is_positive)))
    if not rule.is_weighed.any():  # everyone's risk is the prevalence
        calibration = Calibration(0.0, float(np.log(sample.positive_total / sample.negative_total)))
    elif optimism is None:
        calibration = calibrate(held_out, sample.positive_total, sample.negative_total)
    else:
        calibration = calibrate_on_training(
            Scored(sample.is_positive, rule.scores(sample.rows), sample.weights), optimism
        )
    clusters = rule.clusters(sample.rows)
    return LinearRisk(
        scoring=rule,
        calibration=calibration,
        cohort=_profiles(sample, clusters, rule.n_clusters, basis),
        held_out_auc=held_out.auc,
        candidates=[],
        subgroups=find_subgroups(sample, clusters, rule.is_used) if rule.n_clusters > 1 else [],
        required=np.flatnonzero(limits.is_required).tolist(),
    )


def _without_small_clusters(rule: ClusterRule, positives: TrainingSample) -> ClusterRule:
    """The weights and the profile of a cluster that takes under five patients would describe them."""
    while rule.n_clusters > 1:
        sizes = positives.patients.count_by(rule.clusters(positives.rows), rule.n_clusters)
        largest_first = np.argsort(-sizes, kind="stable")
        if sizes.min() >= FEWEST_PATIENTS:
            return rule.take(largest_first)
        rule = rule.take(largest_first[:-1])
    return rule


def _profiles(sample: TrainingSample, labels: Ints, n_clusters: int, basis: Basis) -> Profiles:
    clusters = [sample.is_positive & (labels == cluster) for cluster in range(n_clusters)]
    step = np.maximum(basis.deviation, basis.usual_step)

    return Profiles(
        sizes=[sample.size(is_member) for is_member in clusters],
        means=[sample.blurred_mean(sample.rows, is_member, step) for is_member in clusters],
        n_negatives=sample.size(~sample.is_positive),
        negative_mean=sample.blurred_mean(sample.rows, ~sample.is_positive, step),
        deviation=sample.blurred_deviation(basis.deviation, step),
        units=10.0 ** np.round(np.log10(np.where(step > 0, step, 1.0))),
    )

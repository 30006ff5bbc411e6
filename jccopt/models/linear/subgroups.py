"""What a clinician can recognise a subgroup by: a short rule, how well it matches, and the subgroup's event rate."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from jccopt.core.checks import Floats, Ints, Mask
from jccopt.core.privacy import FEWEST_PATIENTS, blurred
from jccopt.models.linear.curves import recorded_values
from jccopt.tables.columns import CategoryColumn
from jccopt.tables.ranges import PatientValues
from jccopt.tables.sources import FeatureSources
from jccopt.validation.sample import TrainingSample

# Judgements of what can be remembered at the bedside.
MOST_CONDITIONS = 3
LEAST_GAIN = 0.03  # in Youden's index, for which a further condition is worth reading
MOST_FEATURES = 12  # that are tried
QUANTILES = np.arange(0.05, 1, 0.1)  # of a subgroup's own values, at which it may be cut


@dataclass(frozen=True)
class Condition:
    """A value that was not recorded meets none."""

    feature: int
    relation: Literal["at least", "at most", "="]
    value: float

    def holds(self, values: Floats) -> Mask:
        if self.relation == "=":
            return values == self.value
        return values >= self.value if self.relation == "at least" else values <= self.value

    def words(self, sources: FeatureSources) -> str:
        column, features = next(pair for pair in sources.by_column() if self.feature in pair[1])
        if not isinstance(column, CategoryColumn):
            return f"{sources.features[self.feature]} {self.relation} {self.value:g}"
        if features.size == 1:
            return column.feature_of(column.categories[int(self.value)])
        level = column.categories[self.feature - features[0]]
        return column.feature_of(level) if self.value else f"{column.name} is not {level}"


@dataclass(frozen=True)
class Subgroup:
    """Its figures are rounded so that none tells of under five patients."""

    conditions: list[Condition]
    own_match: float  # the share of its positives that meet all the conditions
    other_match: float  # that of the other subgroups' positives
    n_routed: int  # rows of either class
    event_rate: float  # among those
    rate_step: float  # to which it is rounded


def find_subgroups(sample: TrainingSample, clusters: Ints, is_used: Mask) -> list[Subgroup]:
    """`clusters` has each row's. The rules tell the positives apart, since it is they who were clustered."""
    positions = np.flatnonzero(sample.is_positive)
    cases = sample.take(positions)
    features = np.flatnonzero(is_used & ~sample.sources.is_gap).tolist()
    columns = {feature: recorded_values(cases, feature) for feature in features}
    subgroups = []
    for cluster in range(clusters.max() + 1):
        is_routed = clusters == cluster
        is_own = is_routed[positions]
        conditions, is_met = _best_rule(cases, columns, is_own)
        n_routed = int(blurred(np.array(sample.size(is_routed)), FEWEST_PATIENTS))
        matches = cases.blurred_share(is_met, is_own), cases.blurred_share(is_met, ~is_own)
        event_rate = sample.blurred_share(sample.is_positive, is_routed)
        subgroups.append(Subgroup(conditions, *matches, n_routed, event_rate, sample.share_step(is_routed)))
    return subgroups


def _best_rule(cases: TrainingSample, columns: dict[int, Floats], is_own: Mask) -> tuple[list[Condition], Mask]:
    """Add conditions greedily. Youden's index is the share of the own cases that are met, less that of the others."""
    youden = cases.weights * np.where(is_own, 1 / (cases.weights @ is_own), -1 / (cases.weights @ ~is_own))
    telling = sorted(columns, key=lambda feature: -_separation(columns[feature], youden))[:MOST_FEATURES]
    offered = {
        condition: condition.holds(columns[feature])
        for feature in telling
        for condition in _conditions(cases, feature, columns[feature], is_own)
    }
    conditions: list[Condition] = []
    is_met = np.ones(is_own.size, bool)
    while offered and len(conditions) < MOST_CONDITIONS:
        remaining = youden * is_met
        best = max(offered, key=lambda condition: round(float(remaining @ offered[condition]), 9))
        if remaining @ offered[best] < remaining.sum() + LEAST_GAIN:
            break
        conditions.append(best)
        is_met &= offered[best]
    return conditions, is_met


def _separation(values: Floats, youden: Floats) -> float:
    """How far the own cases' mean lies from the others', in standard deviations."""
    recorded = values[~np.isnan(values)]
    if not recorded.size or not recorded.std():
        return 0.0
    return float(abs(youden @ np.nan_to_num(values - recorded.mean())) / recorded.std())


def _conditions(cases: TrainingSample, feature: int, values: Floats, is_own: Mask) -> Iterator[Condition]:
    if cases.sources.is_indicator[feature] or np.isin(values[~np.isnan(values)], (0, 1)).all():
        yield Condition(feature, "=", 1.0)
        yield Condition(feature, "=", 0.0)
        return
    own = PatientValues.of(np.where(is_own, values, np.nan), cases.patients)
    if own.n_patients >= FEWEST_PATIENTS:
        for cut in sorted({own.round_quantile(share) for share in QUANTILES}):
            yield Condition(feature, "at least", cut)
            yield Condition(feature, "at most", cut)

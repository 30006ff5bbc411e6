"""A missing category as the average of the known ones, so that no cluster's weights can tell it from them.

With a feature for each level, equal weights on all known levels would do what the gap's own weight may not.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.models.linear.limits import ColumnLimits
from jccopt.models.linear.rule import ClusterRule, Planes
from jccopt.tables.cells import MISSING
from jccopt.tables.columns import CategoryColumn
from jccopt.validation.sample import TrainingSample


class AveragedGap(NamedTuple):
    gap: int
    levels: Ints
    shares: Floats


def averaged_gaps(sample: TrainingSample, limits: ColumnLimits) -> list[AveragedGap]:
    """One that has a sign is left as it is, so that the sign holds against every level."""
    found = []
    for column, features in sample.sources.by_column():
        if isinstance(column, CategoryColumn) and MISSING in column.categories and len(column.categories) > 2:
            is_gap = np.array(column.categories) == MISSING
            shares = np.array(column.shares)[~is_gap]
            found.append(AveragedGap(int(features[is_gap][0]), features[~is_gap], shares / shares.sum()))
    return [averaged for averaged in found if np.isinf(limits.bounds[:, averaged.gap]).all()]


def with_averages(sample: TrainingSample, gaps: list[AveragedGap]) -> TrainingSample:
    if not gaps:
        return sample
    rows = sample.rows.copy()
    for gap, levels, shares in gaps:
        rows[:, levels] += np.outer(rows[:, gap], shares)
    return replace(sample, rows=rows)


def on_plain_rows(rule: ClusterRule, gaps: list[AveragedGap]) -> ClusterRule:
    """A rule that was fitted `with_averages`, for rows without them."""

    def plain(planes: Planes) -> Planes:
        coef = planes.coef.copy()
        for gap, levels, shares in gaps:
            coef[:, gap] += coef[:, levels] @ shares
        return Planes(coef, planes.intercept)

    return replace(rule, classifiers=plain(rule.classifiers), routing=rule.routing and plain(rule.routing))

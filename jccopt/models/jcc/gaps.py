"""What keeps a gap from defining a subgroup.

A missing category is taken as the average of the known ones. With a feature for each level, equal weights on all known
levels would otherwise do what the gap's own weight may not. Several clusters together can still surround the value
that fills a gap, so their members are checked too.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints, Mask
from jccopt.models.linear.limits import ColumnLimits
from jccopt.models.linear.rule import ClusterRule, Planes
from jccopt.tables.cells import MISSING
from jccopt.tables.columns import CategoryColumn, NumberColumn
from jccopt.validation.sample import TrainingSample

DEFINING_SHARE = 0.2  # a judgement; gaps that fall at random reach a few per cent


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


def gapped_columns(sample: TrainingSample) -> list[tuple[Ints, Mask]]:
    """The features of each column that has gaps, and the rows in which they were filled."""
    found = []
    for column, features in sample.sources.by_column():
        if column is None or not column.has_gaps:
            continue
        if column.gap_feature is not None:
            is_filled = sample.rows[:, features[column.gap_feature]] == 1
        elif isinstance(column, NumberColumn):
            is_filled = sample.rows[:, features[0]] == column.median
        else:
            is_filled = sample.rows[:, features[0]] % 1 != 0
        found.append((features, is_filled))
    return found


def defines_a_cluster(is_filled: Mask, labels: Ints) -> bool:
    """By how much of the gaps' variance the clusters explain."""
    shares = np.bincount(labels, is_filled) / np.maximum(np.bincount(labels), 1)
    return bool(shares[labels].var() > DEFINING_SHARE * is_filled.var())

"""Logistic regression with few columns, required ones, and signs."""

import numpy as np

from jccopt.core.checks import Floats
from jccopt.models.linear.design import Standardised
from jccopt.models.linear.limits import ColumnLimits
from jccopt.models.linear.penalties import RIDGE
from jccopt.models.linear.polish import Polish, Start, held_out_loss
from jccopt.models.linear.rule import ClusterRule
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import Split
from jccopt.validation.tuning import Folds, held_out_scores

type _Task = tuple[TrainingSample, list[Split], ColumnLimits]


def logistic_within(
    limits: ColumnLimits, sample: TrainingSample, splits: list[Split], n_jobs: int | None
) -> tuple[ClusterRule, HeldOut]:
    """With a ridge penalty. Every fold chooses its own columns, so that the calibration is honest."""
    with Folds((sample, splits, limits), splits, sample, n_jobs) as folds:
        paths = folds.map(_test_scores, [()] * len(folds))
    held_out = [held_out_scores(sample, splits, scores) for scores in zip(*paths, strict=True)]
    best = int(np.argmin([held_out_loss(own) for own in held_out]))
    return _polish(sample, limits).final(RIDGE[best]), held_out[best]


def _test_scores(task: _Task, fold: int) -> list[Floats]:
    sample, splits, limits = task
    train, test = splits[fold]
    tested = sample.rows[test]
    return [rule.scores(tested) for rule in _polish(sample.take(train), limits).path(RIDGE)]


def _polish(sample: TrainingSample, limits: ColumnLimits) -> Polish:
    data = Standardised.of(sample)
    start = Start(np.zeros((1, data.basis.features.size)), np.zeros(1), keeps_zeros=False)
    return Polish(data, start, limits, knots={})

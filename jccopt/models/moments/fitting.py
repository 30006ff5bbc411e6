"""Fitting a head: preparing its inputs, choosing the order of moments, and calibrating the risk."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from jccopt.core.checks import Floats, Ints
from jccopt.core.scaling import centre_and_scale
from jccopt.models.black_box import BlackBox, classifier_scores
from jccopt.models.linear.basis import usual_step
from jccopt.models.moments.fitted import MomentRisk
from jccopt.models.moments.heads import fit_head
from jccopt.models.moments.kernel import hsic_weights
from jccopt.models.moments.scaling import UnitScale, powers, unit_scale
from jccopt.runtime.monitor import log_progress
from jccopt.runtime.threads import single_threaded_blas
from jccopt.validation.calibration import Calibration, calibrate
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import Split, tuning_splits
from jccopt.validation.tuning import Folds, Trial, without_gain

PATIENCE = 2  # orders in a row without a gain that end the search; a judgement, since each costs a fit in every fold


class MomentSettings(NamedTuple):
    """Those of `MomentClassifier`, checked."""

    head: str
    selects: bool  # whether HSIC Lasso chooses the features
    orders: Sequence[int]  # to try, rising; empty if the head sees features and not moments
    n_features: int
    block_size: int | None
    n_jobs: int | None


class _HeadInputs(NamedTuple):
    """From raw rows to what a head sees: scaled features, or their moments, standardised."""

    scale: UnitScale
    kept: Ints | slice
    powers: Floats | None
    centre: Floats | float = 0.0
    deviation: Floats | float = 1.0

    def apply(self, rows: Floats) -> Floats:
        values = self.scale.apply(rows)[:, self.kept]
        if self.powers is not None:
            values = values @ self.powers
        return (values - self.centre) / self.deviation


class _FoldData(NamedTuple):
    head: str
    values: list[Floats]  # for each fold, every row's inputs as learnt from the fold's training rows
    is_positive: np.ndarray
    splits: list[Split]
    seed: int


def fit_moments(
    sample: TrainingSample, settings: MomentSettings, generator: Generator
) -> tuple[BlackBox | MomentRisk, Trial]:
    """The model, and the best trial, whose setting is the order or None."""
    rows = sample.rows
    splits = tuning_splits(sample.is_positive, sample.patients.codes, generator, repeats=1)
    seed = int(generator.integers(2**31))
    with single_threaded_blas(rows), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        best = _best_order(sample, settings, splits, seed)
        inputs = _learn_inputs(sample, settings, best.setting)
        head = fit_head(settings.head, inputs.apply(rows), sample.is_positive, seed)
    calibration = calibrate(best.held_out, sample.positive_total, sample.negative_total)
    if settings.head == "logistic":
        return _linear_model(sample, inputs, head, calibration, best), best
    return BlackBox(inputs, head, calibration, rows.shape[1]), best


def _best_order(sample: TrainingSample, settings: MomentSettings, splits: list[Split], seed: int) -> Trial:
    """Each fold selects its own features, once: the moments of a lower order are the first columns of the highest."""
    rows = sample.rows
    is_positive = sample.is_positive
    highest = max(settings.orders, default=None)
    values = [_learn_inputs(sample.take(split.train), settings, highest).apply(rows) for split in splits]
    data = _FoldData(settings.head, values, is_positive, splits, seed)
    with Folds(data, splits, sample, settings.n_jobs) as folds:
        return folds.best_setting(_test_scores, settings.orders or [None], without_gain(PATIENCE))


def _test_scores(data: _FoldData, fold: int, order: int | None) -> Floats:
    values = data.values[fold][:, :order]
    split = data.splits[fold]
    head = fit_head(data.head, values[split.train], data.is_positive[split.train], data.seed)
    return classifier_scores(head, values[split.test])


def _learn_inputs(sample: TrainingSample, settings: MomentSettings, order: int | None) -> _HeadInputs:
    rows = sample.rows
    scale = unit_scale(rows, sample.patients, as_shares=order is not None)
    inputs = _HeadInputs(scale, kept=slice(None), powers=None)
    if settings.selects:
        log_progress("Selecting features")
        weights = hsic_weights(inputs.apply(rows), sample.is_positive, settings.n_features, settings.block_size)
        kept = np.flatnonzero(weights) if weights.any() else np.zeros(1, int)  # a head needs at least one input
        inputs = _HeadInputs(scale, kept, None if order is None else powers(weights[kept], order))
    values = inputs.apply(rows)
    centre, deviation, _ = centre_and_scale(values)
    # A rare indicator's deviation is tiny. The floor is that of an indicator which half of the rows have.
    return inputs._replace(centre=centre, deviation=np.maximum(deviation, usual_step(values) / 2))


def _linear_model(
    sample: TrainingSample, inputs: _HeadInputs, head: LogisticRegression, calibration: Calibration, best: Trial
) -> MomentRisk:
    """Fold the standardisation and the powers into one weight for each scaled feature."""
    input_coef = head.coef_.ravel() / inputs.deviation
    coef = np.zeros(sample.rows.shape[1])
    coef[inputs.kept] = input_coef if inputs.powers is None else inputs.powers @ input_coef
    scaled = inputs.scale.apply(sample.rows)
    return MomentRisk(
        scale=inputs.scale,
        order=best.setting,
        coef=coef,
        intercept=float(head.intercept_.item() - input_coef @ inputs.centre),
        negative_mean=sample.blurred_mean(scaled, ~sample.is_positive, usual_step(scaled)),
        calibration=calibration,
        held_out_auc=best.auc,
    )

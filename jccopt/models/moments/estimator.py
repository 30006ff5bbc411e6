"""The moment kernel as a transformer, and the paper's three classifiers on its three feature sets."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from jccopt.core import checks
from jccopt.core.checks import Floats
from jccopt.core.errors import InputError
from jccopt.core.scaling import centre_and_scale
from jccopt.models.base import RiskClassifier
from jccopt.models.black_box import BlackBox, classifier_scores
from jccopt.models.hsic.estimator import HSICLasso
from jccopt.models.inputs import numeric_rows, seeded
from jccopt.models.linear.basis import usual_step
from jccopt.models.moments.fitted import MomentRisk, UnitScale, powers, unit_scale
from jccopt.runtime.monitor import log_progress
from jccopt.runtime.threads import single_threaded_blas
from jccopt.validation.calibration import calibrate
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import tuning_splits
from jccopt.validation.tuning import Folds, without_gain

ORDERS = (1, 2, 3, 5, 8, 13, 20)
MOST_ORDER = 1000
SELECTED = 20


def _hsic_weights(rows: Floats, y: Any, n_features: int, block_size: int | None) -> Floats:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Only .* requested features")  # here the number is a limit
        return HSICLasso(n_features, block_size=block_size).fit(rows, y).weights_


class MomentKernel(TransformerMixin, BaseEstimator):
    """m_k = Σ_j α_j^k·p_j for k = 1 to `order`, where p is a row scaled to [0, 1] and divided by its sum.

    α are `weights`, or else HSIC Lasso's on p for at most `n_features`, scaled so that the largest is 1. m_0
    is constant and left out. With `standardise`, each moment gets mean 0 and deviation 1 on the training rows.
    Features of weight zero count only in a row's sum, and those of equal weight only through their total.
    A row at every training minimum has p = 0, and so moments of 0.
    """

    def __init__(
        self,
        order: int = 3,
        *,
        n_features: int = SELECTED,
        block_size: int | None = None,
        weights: Sequence[float] | None = None,
        standardise: bool = True,
    ) -> None:
        self.order = order
        self.n_features = n_features
        self.block_size = block_size
        self.weights = weights
        self.standardise = standardise

    def fit(self, X: Any, y: Any = None) -> Self:
        rows, order = numeric_rows(self, X, reset=True), checks.integer("order", self.order, 1, MOST_ORDER)
        self.scale_ = unit_scale(rows, as_shares=True)
        shares = self.scale_.apply(rows)
        if self.weights is None:
            weights = _hsic_weights(shares, y, self.n_features, self.block_size)
        elif (weights := np.array([checks.number("A weight", each) for each in self.weights])).size != rows.shape[1]:
            raise InputError(f"weights has {weights.size} values for {rows.shape[1]} features.")
        self.powers_ = powers(weights, order)
        self.weights_ = self.powers_[:, 0]
        self.centre_, self.deviation_, _ = centre_and_scale(shares @ self.powers_)
        return self

    def transform(self, X: Any) -> Floats:
        rows = numeric_rows(self, X, reset=False)
        moments = self.scale_.apply(rows) @ self.powers_
        return (moments - self.centre_) / self.deviation_ if self.standardise else moments

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"moment {order + 1}" for order in range(self.powers_.shape[1])], object)


class _Inputs(NamedTuple):
    """From raw rows to what a head sees: scaled features, or their moments, standardised."""

    scale: UnitScale
    kept: np.ndarray | slice
    powers: Floats | None
    centre: Floats | float = 0.0
    deviation: Floats | float = 1.0

    def apply(self, rows: Floats) -> Floats:
        values = self.scale.apply(rows)[:, self.kept]
        return ((values if self.powers is None else values @ self.powers) - self.centre) / self.deviation


def _fit_head(name: str, values: Floats, is_positive: np.ndarray, seed: int) -> Any:
    """Each meets the imbalance as in the paper: by class weights, by error weights, by undersampling."""
    if name == "logistic":
        head = LogisticRegression(C=min(1.0, 3 / values.shape[1]))
    elif name == "mlp":
        is_small = len(values) < 1000
        head = MLPClassifier(
            (32,),
            alpha=10.0 if is_small else 0.1,
            solver="lbfgs" if is_small else "adam",
            max_iter=60,
            learning_rate_init=0.005,
            early_stopping=not is_small,
            n_iter_no_change=4,
            random_state=seed,
        )
    else:
        from imblearn.ensemble import RUSBoostClassifier

        head = RUSBoostClassifier(
            DecisionTreeClassifier(max_depth=2), n_estimators=40, learning_rate=0.2, random_state=seed
        )
    try:
        weights = None if name == "rusboost" else compute_sample_weight("balanced", is_positive)
        return head.fit(values, is_positive, sample_weight=weights)
    except ValueError as error:
        if "worse than random" not in str(error):
            raise
        return DummyClassifier().fit(values, is_positive)  # boosting refuses to start where nothing predicts


class MomentClassifier(RiskClassifier):
    """A `head` ("logistic", "mlp" or "rusboost") on `features`: "all", those "selected" by HSIC Lasso, or "moments".

    Selection is repeated inside the folds that choose `order="auto"` and calibrate the risk.
    """

    def __init__(
        self,
        head: str = "logistic",
        features: str = "moments",
        *,
        order: int | str = "auto",
        n_features: int = SELECTED,
        block_size: int | None = None,
        pos_label: Any = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.head = head
        self.features = features
        self.order = order
        self.n_features = n_features
        self.block_size = block_size
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, sample: TrainingSample) -> tuple[BlackBox | MomentRisk, HeldOut]:
        rows = sample.rows
        is_positive = sample.is_positive
        checks.choice("head", self.head, ("logistic", "mlp", "rusboost"))
        has_moments = checks.choice("feature set", self.features, ("moments", "selected", "all")) == "moments"
        given = ORDERS if self.order == "auto" else [checks.integer('order, unless "auto",', self.order, 1, MOST_ORDER)]
        orders = given if has_moments else [0]
        generator = seeded(self.random_state)
        splits, seed = tuning_splits(is_positive, sample.patients, generator, repeats=1), int(generator.integers(2**31))
        with single_threaded_blas(rows), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            prepared = [self._inputs(rows[train], is_positive[train], max(orders)) for train, _ in splits]
            data = self.head, [each.apply(rows) for each in prepared], is_positive, splits, seed
            with Folds(data, splits, is_positive, self.n_jobs) as folds:
                best = folds.best_setting(_test_scores, orders, without_gain(patience=2))
            order = best.setting
            held_out = best.held_out
            inputs = self._inputs(rows, is_positive, order)
            head = _fit_head(self.head, inputs.apply(rows), is_positive, seed)
        self.order_ = order or None
        calibration = calibrate(held_out, sample.n_positives, sample.n_negatives)
        if self.head != "logistic":
            return BlackBox(inputs, head, calibration, rows.shape[1]), held_out
        coef, own = np.zeros(rows.shape[1]), head.coef_[0] / inputs.deviation
        coef[inputs.kept] = own if inputs.powers is None else inputs.powers @ own
        intercept, usual = (
            float(head.intercept_[0] - own @ inputs.centre),
            inputs.scale.apply(rows[~is_positive]).mean(axis=0),
        )
        return MomentRisk(inputs.scale, self.order_, coef, intercept, usual, calibration, held_out.auc), held_out

    def _inputs(self, rows: Floats, is_positive: np.ndarray, order: int) -> _Inputs:
        inputs = _Inputs(unit_scale(rows, as_shares=order > 0), slice(None), None)
        if self.features != "all":
            log_progress("Selecting features")
            weights = _hsic_weights(inputs.apply(rows), is_positive, self.n_features, self.block_size)
            kept = np.flatnonzero(weights) if weights.any() else np.zeros(1, int)
            inputs = _Inputs(inputs.scale, kept, powers(weights[kept], order) if order else None)
        centre, deviation, _ = centre_and_scale(values := inputs.apply(rows))
        return inputs._replace(centre=centre, deviation=np.maximum(deviation, usual_step(values) / 2))


def _test_scores(data: tuple[Any, ...], fold: int, order: int) -> Floats:
    head, by_fold, is_positive, splits, seed = data
    values, (train, test) = by_fold[fold][:, : order or None], splits[fold]
    return classifier_scores(_fit_head(head, values[train], is_positive[train], seed), values[test])

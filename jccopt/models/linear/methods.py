"""The linear baselines, each as one fit at a given `strength` of the data against the penalty.

One grid of strengths serves them all. The factors and powers that turn a strength into each method's own penalty
are judgements, meant to make that grid run from almost no weights to almost no penalty.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from jccopt.core.checks import Floats
from jccopt.models.linear.rule import Planes
from jccopt.optimize.svm import solve_svm

STRENGTHS = [3.0**power for power in range(11)]
MOST_CHOLESKY_FEATURES = 500  # factorising the Hessian takes time in the cube of the features
# liblinear penalises the intercept like a weight. As the weight of a large constant feature, it costs little.
LASSO_INTERCEPT_SCALING = 30
SVM_INTERCEPT_SCALING = 10


def class_shares(is_positive: np.ndarray, weights: Floats) -> Floats:
    """Each row's share of its class's weight, so that the classes weigh the same."""
    return weights / np.where(is_positive, weights @ is_positive, weights @ ~is_positive)


def _fitted_plane(estimator: Any, rows: Floats, is_positive: np.ndarray, weights: Floats) -> Planes:
    estimator.fit(rows, is_positive, sample_weight=weights)
    return Planes(estimator.coef_, estimator.intercept_)


def _logistic(rows: Floats, is_positive: np.ndarray, weights: Floats, strength: float, seed: int) -> Planes:
    n_rows, n_features = rows.shape
    solver = "newton-cholesky" if n_features <= min(n_rows, MOST_CHOLESKY_FEATURES) else "newton-cg"
    ridge = LogisticRegression(C=strength / weights.sum(), solver=solver, tol=1e-6)
    return _fitted_plane(ridge, rows, is_positive, weights)


def _sparse_logistic(rows: Floats, is_positive: np.ndarray, weights: Floats, strength: float, seed: int) -> Planes:
    lasso = LogisticRegression(
        C=4 * strength**0.7 / weights.sum(),
        l1_ratio=1.0,
        solver="liblinear",
        intercept_scaling=LASSO_INTERCEPT_SCALING,
        random_state=seed,
        max_iter=1000,
    )
    return _fitted_plane(lasso, rows, is_positive, weights)


def _linear_svm(rows: Floats, is_positive: np.ndarray, weights: Floats, strength: float, seed: int) -> Planes:
    svm = LinearSVC(C=strength / 16, dual=False, intercept_scaling=SVM_INTERCEPT_SCALING, random_state=seed)
    return _fitted_plane(svm, rows, is_positive, class_shares(is_positive, weights))


def _slsvm(
    rows: Floats, is_positive: np.ndarray, weights: Floats, strength: float, seed: int, **solving: Any
) -> Planes:
    cost = 5 * class_shares(is_positive, weights)
    fit = solve_svm(rows, is_positive.astype(int), cost, l1_penalty=2 / strength**0.6, **solving)
    return Planes(fit.coef[None], np.array([fit.intercept]))


METHODS: dict[str, Callable[..., Planes]] = {
    "logistic": _logistic,
    "sparse-logistic": _sparse_logistic,
    "linear-svm": _linear_svm,
    "slsvm": _slsvm,
}

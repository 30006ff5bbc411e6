"""The linear baselines, tuned and calibrated."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from jccopt.core import checks
from jccopt.core.checks import Floats, Ints
from jccopt.models.inputs import seeded
from jccopt.models.linear.base import LinearRiskClassifier, linear_risk
from jccopt.models.linear.basis import Basis
from jccopt.models.linear.fitted import SHARPNESS, ClusterRule, LinearRisk, Planes
from jccopt.optimize.svm import solve_svm
from jccopt.runtime.threads import single_threaded_blas
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import Split, tuning_splits
from jccopt.validation.tuning import Folds, without_gain


def _weights(estimator: Any, rows: Floats, is_positive: np.ndarray) -> tuple[Floats, Floats]:
    estimator.fit(rows, is_positive)
    return estimator.coef_, estimator.intercept_


def _logistic(rows: Floats, is_positive: np.ndarray, strength: float, seed: int) -> tuple[Floats, Floats]:
    solver = "newton-cholesky" if rows.shape[1] <= min(len(rows), 500) else "newton-cg"
    return _weights(LogisticRegression(C=strength / len(rows), solver=solver, tol=1e-6), rows, is_positive)


def _sparse_logistic(rows: Floats, is_positive: np.ndarray, strength: float, seed: int) -> tuple[Floats, Floats]:
    lasso = LogisticRegression(
        C=4 * strength**0.7 / len(rows),
        l1_ratio=1.0,
        solver="liblinear",
        intercept_scaling=30,
        random_state=seed,
        max_iter=1000,
    )
    return _weights(lasso, rows, is_positive)


def _linear_svm(rows: Floats, is_positive: np.ndarray, strength: float, seed: int) -> tuple[Floats, Floats]:
    svm = LinearSVC(
        C=strength / 8 / len(rows), class_weight="balanced", dual=False, intercept_scaling=10, random_state=seed
    )
    return _weights(svm, rows, is_positive)


def _slsvm(rows: Floats, is_positive: np.ndarray, strength: float, seed: int) -> tuple[Floats, Floats]:
    cost = 5 / np.where(is_positive, is_positive.sum(), (~is_positive).sum())
    fit = solve_svm(rows, is_positive.astype(int), cost, l1_penalty=2 / strength**0.6)
    return fit.coef[None], np.array([fit.intercept])


METHODS: dict[str, Callable[[Floats, np.ndarray, float, int], tuple[Floats, Floats]]] = {
    "logistic": _logistic,
    "sparse-logistic": _sparse_logistic,
    "linear-svm": _linear_svm,
    "slsvm": _slsvm,
}
STRENGTHS = [3.0**power for power in range(11)]  # of the data against the penalty
PATIENCE = 3


class TunedLinearClassifier(LinearRiskClassifier):
    """A linear `method` on standardised features, with its penalty chosen and its risks calibrated on held-out folds.

    With `n_clusters` above 1, k-means splits the positives first, and each group gets its own classifier.
    """

    def __init__(
        self,
        method: str = "logistic",
        n_clusters: int = 1,
        pos_label: Any = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.n_clusters = n_clusters
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, sample: TrainingSample) -> tuple[LinearRisk, HeldOut]:
        rows = sample.rows
        is_positive = sample.is_positive
        checks.choice("method", self.method, METHODS)
        checks.integer("n_clusters", self.n_clusters, 1, 100)
        generator, basis = seeded(self.random_state), Basis(rows, is_positive, np.zeros(rows.shape[1], bool))
        splits = tuning_splits(is_positive, sample.patients, generator)
        task = _Task(
            self.method, self.n_clusters, basis.apply(rows), is_positive, splits, int(generator.integers(2**31))
        )
        n_jobs = None if self.method == "sparse-logistic" else self.n_jobs  # liblinear's threads share one generator
        with single_threaded_blas(rows), Folds(task, splits, is_positive, n_jobs) as folds:
            best = folds.best_setting(_test_scores, STRENGTHS, without_gain(PATIENCE))
            weights = _fit_groups(task, np.arange(len(rows)), best.setting)
        return linear_risk(sample, ClusterRule(basis.in_user_units(*weights)), best.held_out), best.held_out


class _Task(NamedTuple):
    method: str
    n_groups: int
    rows: Floats
    is_positive: np.ndarray
    splits: list[Split]
    seed: int


def _test_scores(task: _Task, fold: int, strength: float) -> Floats:
    train, test = task.splits[fold]
    return ClusterRule(Planes(*_fit_groups(task, train, strength))).scores(task.rows[test])


def _fit_groups(task: _Task, train: Ints, strength: float) -> tuple[Floats, Floats]:
    method, n_groups, rows, is_positive, _, seed = task
    positives, negatives = train[is_positive[train]], train[~is_positive[train]]
    labels = np.zeros(positives.size, int)
    if n_groups > 1:
        n_groups = min(n_groups, len(np.unique(rows[positives], axis=0)))
        labels = KMeans(n_groups, n_init=3, random_state=seed).fit_predict(rows[positives])
    sizes = np.bincount(labels)
    groups = (np.concatenate([positives[labels == each], negatives]) for each in np.argsort(-sizes, kind="stable"))
    fits = [METHODS[method](rows[members], is_positive[members], strength, seed) for members in groups]
    # Each classifier weighed its group like all the negatives, so a small group's would speak too loudly.
    shares = np.sort(sizes)[::-1] / sizes.sum()
    return np.vstack([coef for coef, _ in fits]), np.concatenate([b for _, b in fits]) + np.log(shares) / SHARPNESS

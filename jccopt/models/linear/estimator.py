"""The linear baselines, tuned and calibrated."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from jccopt.core import checks
from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.core.privacy import FEWEST_PATIENTS
from jccopt.models.inputs import seeded
from jccopt.models.linear.base import LinearRiskClassifier, linear_risk
from jccopt.models.linear.basis import Basis
from jccopt.models.linear.bedside import logistic_within
from jccopt.models.linear.fitted import LinearRisk
from jccopt.models.linear.limits import ColumnLimits
from jccopt.models.linear.methods import METHODS, STRENGTHS
from jccopt.models.linear.rule import SHARPNESS, ClusterRule, Planes
from jccopt.runtime.threads import single_threaded_blas
from jccopt.solvers import registry
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import Split, tuning_splits
from jccopt.validation.tuning import Folds, without_gain

PATIENCE = 3  # strengths tried past the best; a judgement between noisy folds and time
MOST_GROUPS = 100  # only a guard against a mistyped setting


class TunedLinearClassifier(LinearRiskClassifier):
    """A linear `method` on standardised features, with its penalty chosen and its risks calibrated on held-out folds.

    With `n_clusters` above 1, k-means splits the positives first, and each group gets its own classifier.
    Logistic regression takes `max_columns`, `required`, `increasing` and `decreasing`, as `JCCClassifier` does.
    The sparse SVM takes the `solver`, `time_limit` and `options` of its last fit.
    """

    def __init__(
        self,
        method: str = "logistic",
        n_clusters: int = 1,
        pos_label: Any = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
        *,
        max_columns: int | None = None,
        required: Sequence[int | str] | None = None,
        increasing: Sequence[int | str] | None = None,
        decreasing: Sequence[int | str] | None = None,
        solver: str = "auto",
        time_limit: float | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.method = method
        self.n_clusters = n_clusters
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.max_columns = max_columns
        self.required = required
        self.increasing = increasing
        self.decreasing = decreasing
        self.solver = solver
        self.time_limit = time_limit
        self.options = options

    @property
    def _is_made_of_svms(self) -> bool:
        return self.method == "slsvm"

    def _solver_keywords(self) -> dict[str, Any]:
        if self.method == "slsvm":
            registry.resolve(self.solver, registry.CONVEX)  # refuse it before the tuning
            return {"solver": self.solver, "time_limit": self.time_limit, "options": self.options}
        if self.solver != "auto" or self.time_limit is not None or self.options:
            raise InputError(f"{self.method} is no declared program, so it takes no solver. jcc and slsvm do.")
        return {}

    def _fit(self, sample: TrainingSample) -> tuple[LinearRisk, HeldOut]:
        rows = sample.rows
        is_positive = sample.is_positive
        checks.choice("method", self.method, METHODS)
        checks.integer("n_clusters", self.n_clusters, 1, MOST_GROUPS)
        limits = ColumnLimits.of(self, sample.sources)
        if limits.stated and (self.method != "logistic" or self.n_clusters > 1):
            raise InputError(f"Only jcc, and logistic with one cluster, can honour {limits.stated[0]}.")
        solving = self._solver_keywords()
        generator = seeded(self.random_state)
        basis = Basis(rows, is_positive)
        splits = tuning_splits(is_positive, sample.patients.codes, generator)
        if limits.stated:
            with single_threaded_blas(rows):
                rule, held_out = logistic_within(limits, sample, splits, self.n_jobs)
            return linear_risk(sample, rule, basis, held_out, limits), held_out
        seed = int(generator.integers(2**31))
        task = _TuningTask(self.method, self.n_clusters, replace(sample, rows=basis.apply(rows)), splits, seed)
        n_jobs = None if self.method == "sparse-logistic" else self.n_jobs  # liblinear's threads share one generator
        with single_threaded_blas(rows), Folds(task, splits, sample, n_jobs) as folds:
            best = folds.best_setting(_test_scores, STRENGTHS, without_gain(PATIENCE))
            planes = _fit_groups(task, np.arange(len(rows)), best.setting, **solving)
        rule = ClusterRule(basis.in_user_units(planes.coef, planes.intercept))
        return linear_risk(sample, rule, basis, best.held_out, limits), best.held_out


class _TuningTask(NamedTuple):
    """What every fold needs, and a worker is sent once."""

    method: str
    n_groups: int
    sample: TrainingSample  # standardised
    splits: list[Split]
    seed: int


def _test_scores(task: _TuningTask, fold: int, strength: float) -> Floats:
    train, test = task.splits[fold]
    return ClusterRule(_fit_groups(task, train, strength)).scores(task.sample.rows[test])


def _fit_groups(task: _TuningTask, train: Ints, strength: float, **solving: Any) -> Planes:
    """One classifier for each group of the positives against all the negatives, the largest group first."""
    sample = task.sample
    positives = train[sample.is_positive[train]]
    negatives = train[~sample.is_positive[train]]
    labels = _group_labels(task, positives)
    sizes = np.bincount(labels, sample.weights[positives])
    largest_first = np.argsort(-sizes, kind="stable")
    fit_plane = METHODS[task.method]
    fits = []
    for group in largest_first:
        own = np.concatenate([positives[labels == group], negatives])
        data = sample.rows[own], sample.is_positive[own], sample.weights[own]
        fits.append(fit_plane(*data, strength, task.seed, **solving))
    coef = np.vstack([fit.coef for fit in fits])
    intercept = np.concatenate([fit.intercept for fit in fits])
    # Each classifier weighed its group like all the negatives, so a small group's would speak too loudly.
    shares = sizes[largest_first] / sizes.sum()
    return Planes(coef, intercept + np.log(shares) / SHARPNESS)


def _group_labels(task: _TuningTask, positives: Ints) -> Ints:
    """As many groups as were asked for, or the most that have five patients each."""
    if task.n_groups > 1:
        own = task.sample.take(positives)
        most = min(task.n_groups, len(np.unique(own.rows, axis=0)), own.patients.n_patients // FEWEST_PATIENTS)
        for n_groups in range(most, 1, -1):
            labels = KMeans(n_groups, n_init=3, random_state=task.seed).fit_predict(own.rows, sample_weight=own.weights)
            if own.patients.count_by(labels, n_groups).min() >= FEWEST_PATIENTS:
                return labels
    return np.zeros(positives.size, int)

"""One JCC risk model for one setting, on one set of training rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints, dense
from jccopt.core.privacy import FEWEST_PATIENTS
from jccopt.core.problem import JCCProblem, Solution
from jccopt.core.routing import projection_weights, routable
from jccopt.models.jcc.polish import polish
from jccopt.models.linear.basis import Basis
from jccopt.models.linear.fitted import ClusterRule
from jccopt.optimize.acc.improved import descend
from jccopt.optimize.acc.paper import alternate
from jccopt.optimize.acc.run import Run
from jccopt.optimize.acc.subgroups import discriminant, first_labels
from jccopt.runtime.monitor import Monitor
from jccopt.solvers.clusters import ClusterFitter
from jccopt.solvers.svm import SVMSolver
from jccopt.validation.sample import TrainingSample

TUNING_ROUNDS = 3  # of ACC; from a good start, later rounds move a few patients and no AUC
FINAL_ROUNDS = 30  # the last fit is made once, so it can afford to settle

# The terms of `class_weight`. They are judgements, not derived.
BASE_WEIGHT = 1.5
WEIGHT_PER_EXTRA_CLUSTER = 3
ROWS_PER_UNIT_WEIGHT = 100  # of the rarer class; below this many, a looser budget adds next to no weight


@dataclass(frozen=True)
class FixedSettings:
    """What the user has fixed. The arrays have one entry per feature."""

    column: Ints  # the number of the table column behind it
    is_covariate: np.ndarray
    is_routing: np.ndarray  # all false if none was named
    risk_score: str
    positive_weight: float | None
    negative_weight: float | None
    cohesion: float
    table_width: int  # with the columns that preprocessing left out

    @property
    def routes_by_projection(self) -> bool:
        return self.risk_score == "paper" or bool(self.is_routing.any())


class TunedSettings(NamedTuple):
    """What one trial of the tuning varies."""

    n_clusters: int
    l1_budget: float
    n_columns: int | None = None  # the most table columns that the classifiers may use together
    max_rounds: int = TUNING_ROUNDS


class ClusterFit(NamedTuple):
    features: Ints  # those of the basis that the solution covers
    solution: Solution


def class_weight(setting: TunedSettings, n_rarer: float) -> float:
    """The total weight of one class's hinge losses. It grows with the clusters, and with the budget if rows allow.

    A smaller total would merge clusters, to save on the ridge term. A much larger one
    would switch that term off, and a hinge without it fits discrete features badly.
    """
    for_clusters = WEIGHT_PER_EXTRA_CLUSTER * (setting.n_clusters - 1)
    for_budget = setting.l1_budget**2 / 4  # the ridge term ½‖β‖² of a budget spent equally on two features
    rows_allow = (n_rarer / ROWS_PER_UNIT_WEIGHT) ** 3
    return BASE_WEIGHT + max(for_clusters, min(for_budget, rows_allow))


class TrainingSet:
    """The standardised rows of one fold, or of the whole sample, and the fits that can be made on them."""

    def __init__(self, sample: TrainingSample, fixed: FixedSettings, seed: int) -> None:
        rows = sample.rows
        is_positive = sample.is_positive
        self.fixed = fixed
        self._seed = seed
        self.basis = Basis(rows, is_positive, fixed.is_covariate)
        self._positives = self.basis.apply(rows, np.flatnonzero(is_positive))
        self._negatives = self.basis.apply(rows, np.flatnonzero(~is_positive))
        self._positive_weights = sample.weights[is_positive]
        self._negative_weights = sample.weights[~is_positive]
        self._positive_patients = sample.patients.take(np.flatnonzero(is_positive))
        self._column = fixed.column[self.basis.features]

    def first_labels(self, n_clusters: int) -> Ints:
        return first_labels(self._positives, self._negatives, n_clusters, np.random.default_rng(self._seed))

    def problem(self, setting: TunedSettings, features: Ints) -> JCCProblem:
        """The program on these features. The classes weigh the same, unless the user has set their weights."""
        n_positives = self._positive_weights.sum()
        n_negatives = self._negative_weights.sum()
        total = class_weight(setting, min(n_positives, n_negatives))
        kept = slice(None) if features.size == self._column.size else features  # a slice makes no copy
        return JCCProblem(
            self._positives[:, kept],
            self._negatives[:, kept],
            setting.n_clusters,
            setting.l1_budget,
            (self.fixed.positive_weight or total / n_positives) * self._positive_weights,
            (self.fixed.negative_weight or total / n_negatives) * self._negative_weights,
            self.fixed.cohesion,
        )

    def fit(
        self, setting: TunedSettings, labels: Ints, features: Ints | None = None, solver: str = "auto"
    ) -> ClusterFit:
        """ACC from `labels`. Past the limit on columns, the weakest go and the rest are fitted again."""
        features = np.arange(self._column.size) if features is None else features
        problem = self.problem(setting, features)
        run = Run(ClusterFitter(problem, SVMSolver(solver)), Monitor(), setting.max_rounds)
        if self.fixed.routes_by_projection:
            alternate(run, labels, self._routing_features(features), "objective")
        else:
            descend(run, run.fitter.fit(labels))
        assert run.answer is not None
        return self.narrowed(ClusterFit(features, run.answer.solution), setting, solver)

    def narrowed(self, fit: ClusterFit, setting: TunedSettings, solver: str = "auto") -> ClusterFit:
        """The fit within the limit on columns. At most half go at a time, since the rest then change weight."""
        used = self.columns_by_weight(fit)
        if setting.n_columns is None or used.size <= setting.n_columns:
            return fit
        kept = used[: max(setting.n_columns, used.size // 2)]
        return self.fit(setting, fit.solution.labels, self.features_of(kept), solver)

    def features_of(self, columns: Ints) -> Ints:
        """The features of these table columns. Of no columns the first feature, since a problem needs one."""
        return np.flatnonzero(np.isin(self._column, columns)) if columns.size else np.zeros(1, np.intp)

    def columns_by_weight(self, fit: ClusterFit) -> Ints:
        """The table columns in use, the weightiest first."""
        squares = np.square(fit.solution.coef).sum(axis=0) * self.basis.variance[fit.features]
        weights = np.bincount(self._column[fit.features], squares)
        order = np.argsort(-weights.round(10), kind="stable")  # rounding errors must not break ties
        return order[: np.count_nonzero(weights)]

    def rule(self, fit: ClusterFit) -> ClusterRule:
        """The fit in the user's units, without the clusters that take under five patients."""
        labels, narrow_coef, intercept = fit.solution
        kept = self._clusters_in_use(fit.solution)
        coef = np.zeros((len(narrow_coef), self._column.size))
        coef[np.ix_(kept, fit.features)] = narrow_coef[kept]
        if not kept.size:  # one classifier without weights stands for all
            kept = np.zeros(1, int)
        if self.fixed.risk_score == "likelihood" and coef.any():
            weights = np.append(self._positive_weights, self._negative_weights)
            polished = polish(self._positives, self._negatives, weights, coef[kept], intercept[kept])
            classifiers = self.basis.in_user_units(*polished)
        else:
            classifiers = self.basis.in_user_units(coef[kept], intercept[kept])
        routing = None
        if kept.size > 1:
            routing_coef, routing_intercept = self._routing(labels, coef)
            routing = self.basis.in_user_units(routing_coef[kept], routing_intercept[kept])
        return ClusterRule(classifiers, "paper" if self.fixed.risk_score == "paper" else "softmax", routing)

    def _clusters_in_use(self, solution: Solution) -> Ints:
        """The largest first."""
        labels, coef, intercept = solution
        if not coef.any():
            return np.zeros(0, int)
        sizes = self._positive_patients.count_by(labels, len(coef))
        least = min(FEWEST_PATIENTS, self._positive_patients.n_patients)
        kept = np.flatnonzero(routable(coef, intercept) & (sizes >= least))
        return kept[np.argsort(-sizes[kept], kind="stable")]

    def _routing(self, labels: Ints, coef: Floats) -> tuple[Floats, Floats]:
        """Classifiers tell a cluster from the negatives; the discriminant tells it from the other clusters."""
        if self.fixed.routes_by_projection:
            return projection_weights(coef, self._routing_features(np.arange(coef.shape[1]))), np.zeros(len(coef))
        used = np.flatnonzero(coef.any(axis=0))
        routing_coef = np.zeros_like(coef)
        routing_coef[:, used], offsets = discriminant(dense(self._positives[:, used]), labels, len(coef))
        return routing_coef, offsets

    def _routing_features(self, features: Ints) -> Ints:
        """Their positions among `features`."""
        named = self.fixed.is_routing
        return np.flatnonzero(named[self.basis.features[features]]) if named.any() else np.arange(features.size)

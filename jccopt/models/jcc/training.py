"""One JCC risk model for one setting, on one set of training rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints, dense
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


@dataclass(frozen=True)
class Design:
    """What the user has fixed. The arrays have one entry per feature."""

    column: Ints  # the number of the table column behind it
    is_covariate: np.ndarray
    is_routing: np.ndarray  # all false if none was named
    rule: str
    positive_weight: float | None
    negative_weight: float | None
    cohesion: float
    table_width: int  # with the columns that preprocessing left out

    @property
    def routes_by_projection(self) -> bool:
        return self.rule == "paper" or bool(self.is_routing.any())


class Setting(NamedTuple):
    n_clusters: int
    l1_budget: float
    n_columns: int | None = None  # the most table columns that the classifiers may use together
    max_rounds: int = 3  # of ACC; from a good start, later rounds move a few patients and no AUC


class ClusterFit(NamedTuple):
    features: Ints  # those of the basis that the solution covers
    solution: Solution


class TrainingSet:
    def __init__(self, sample: TrainingSample, design: Design, seed: int) -> None:
        rows = sample.rows
        is_positive = sample.is_positive
        self.design, self._seed = design, seed
        self.basis = Basis(rows, is_positive, design.is_covariate)
        self._positives = self.basis.apply(rows, np.flatnonzero(is_positive))
        self._negatives = self.basis.apply(rows, np.flatnonzero(~is_positive))
        self._column = design.column[self.basis.features]

    def first_labels(self, n_clusters: int) -> Ints:
        return first_labels(self._positives, self._negatives, n_clusters, np.random.default_rng(self._seed))

    def problem(self, setting: Setting, features: Ints) -> JCCProblem:
        """The classes weigh the same. Their total grows with the clusters, and with the budget if rows allow.

        A smaller total would merge clusters, to save on the ridge term. A much larger one
        would switch that term off, and a hinge without it fits discrete features badly.
        """
        rarer = min(self._positives.shape[0], self._negatives.shape[0])
        each_class = 1.5 + max(3 * (setting.n_clusters - 1), min(setting.l1_budget**2 / 4, (rarer / 100) ** 3))
        kept = slice(None) if features.size == self._column.size else features
        return JCCProblem(
            self._positives[:, kept],
            self._negatives[:, kept],
            setting.n_clusters,
            setting.l1_budget,
            self.design.positive_weight or each_class / self._positives.shape[0],
            self.design.negative_weight or each_class / self._negatives.shape[0],
            self.design.cohesion,
        )

    def fit(self, setting: Setting, labels: Ints, features: Ints | None = None, solver: str = "auto") -> ClusterFit:
        """ACC from `labels`. Past the limit on columns, the weakest go and the rest are fitted again."""
        features = np.arange(self._column.size) if features is None else features
        problem = self.problem(setting, features)
        run = Run(ClusterFitter(problem, SVMSolver(solver)), Monitor(), setting.max_rounds)
        if self.design.routes_by_projection:
            alternate(run, labels, self._routing_features(features), "objective")
        else:
            descend(run, run.fitter.fit(labels))
        assert run.answer is not None
        return self.narrowed(ClusterFit(features, run.answer.solution), setting, solver)

    def narrowed(self, fit: ClusterFit, setting: Setting, solver: str = "auto") -> ClusterFit:
        used = self.columns_by_weight(fit)
        if setting.n_columns is None or used.size <= setting.n_columns:
            return fit
        kept = used[: max(setting.n_columns, used.size // 2)]
        return self.fit(setting, fit.solution.labels, self.features_of(kept), solver)

    def features_of(self, columns: Ints) -> Ints:
        return np.flatnonzero(np.isin(self._column, columns)) if columns.size else np.zeros(1, np.intp)

    def columns_by_weight(self, fit: ClusterFit) -> Ints:
        """The table columns in use, the weightiest first."""
        squares = np.square(fit.solution.coef).sum(axis=0) * self.basis.variance[fit.features]
        weights = np.bincount(self._column[fit.features], squares)
        return np.argsort(-weights.round(10), kind="stable")[: np.count_nonzero(weights)]

    def rule(self, fit: ClusterFit) -> ClusterRule:
        """The fit in the user's units, without the clusters that take no patients."""
        labels, narrow, intercept = fit.solution
        coef = np.zeros((len(narrow), self._column.size))
        coef[:, fit.features] = narrow
        sizes = np.bincount(labels, minlength=len(coef))
        kept = np.flatnonzero(routable(coef, intercept) & (sizes > 0)) if coef.any() else np.zeros(1, int)
        kept = kept[np.argsort(-sizes[kept], kind="stable")]
        weights = coef[kept], intercept[kept]
        if self.design.rule == "likelihood" and coef.any():
            weights = polish(self._positives, self._negatives, *weights)
        classifiers = self.basis.in_user_units(*weights)
        routing = None
        if kept.size > 1:
            routing_coef, routing_intercept = self._routing(labels, coef)
            routing = self.basis.in_user_units(routing_coef[kept], routing_intercept[kept])
        return ClusterRule(classifiers, "paper" if self.design.rule == "paper" else "softmax", routing)

    def _routing(self, labels: Ints, coef: Floats) -> tuple[Floats, Floats]:
        """Classifiers tell a cluster from the negatives; the discriminant tells it from the other clusters."""
        if self.design.routes_by_projection:
            return projection_weights(coef, self._routing_features(np.arange(coef.shape[1]))), np.zeros(len(coef))
        used, routing_coef = np.flatnonzero(coef.any(axis=0)), np.zeros_like(coef)
        routing_coef[:, used], offsets = discriminant(dense(self._positives[:, used]), labels, len(coef))
        return routing_coef, offsets

    def _routing_features(self, features: Ints) -> Ints:
        """Their positions among `features`."""
        named = self.design.is_routing
        return np.flatnonzero(named[self.basis.features[features]]) if named.any() else np.arange(features.size)

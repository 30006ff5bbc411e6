"""One JCC risk model for one setting, on one set of training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints, Mask, dense
from jccopt.core.privacy import FEWEST_PATIENTS
from jccopt.core.problem import JCCProblem, Solution
from jccopt.core.routing import projection_weights, routable
from jccopt.models.jcc.gaps import defines_a_cluster, gapped_columns
from jccopt.models.linear.bends import MOST_CURVES, likeliest_bends
from jccopt.models.linear.curves import Knots
from jccopt.models.linear.design import Standardised
from jccopt.models.linear.limits import ColumnLimits
from jccopt.models.linear.penalties import Strength
from jccopt.models.linear.polish import Polish, Start
from jccopt.models.linear.rule import ClusterRule, Planes
from jccopt.optimize.acc.improved import descend
from jccopt.optimize.acc.paper import alternate
from jccopt.optimize.acc.run import Run
from jccopt.optimize.acc.subgroups import discriminant, first_labels
from jccopt.runtime.monitor import Monitor
from jccopt.solvers.clusters import ClusterFitter
from jccopt.solvers.svm import SVMSolver
from jccopt.validation.sample import TrainingSample

ROUNDS = 1  # of ACC, before a polish; from a good start, later rounds move a few patients and no AUC
FINAL_ROUNDS = 30  # of a last fit whose weights are used as they are
# The total weight of one class's hinge losses, for each cluster. With less, clusters merge to save on the ridge term.
# Much more would switch that term off, and a hinge without it fits discrete features badly.
CLASS_WEIGHT = 3.0


@dataclass(frozen=True)
class FixedSettings:
    """What the user has fixed. The arrays have one entry per feature."""

    limits: ColumnLimits
    is_covariate: Mask
    is_routing: Mask  # all false if none was named
    risk_score: str
    positive_weight: float | None
    negative_weight: float | None
    cohesion: float
    has_curves: bool
    has_budget: bool  # if so, the program alone says which features have weights

    @property
    def routes_by_projection(self) -> bool:
        return self.risk_score == "paper" or bool(self.is_routing.any())


class ClusterFit(NamedTuple):
    features: Ints  # those of the basis that the solution covers
    solution: Solution


class TrainingSet:
    """The standardised rows of one fold, or of the whole sample, and the fits that can be made on them."""

    def __init__(self, sample: TrainingSample, fixed: FixedSettings, seed: int) -> None:
        self.fixed = fixed
        self._seed = seed
        self._data = Standardised.of(sample, fixed.is_covariate)
        self.basis = self._data.basis
        self._gapped = gapped_columns(sample)
        self._positives = np.flatnonzero(sample.is_positive)
        self._negatives = np.flatnonzero(~sample.is_positive)

    def features(self, n_clusters: int) -> Ints:
        """Those of the basis that a program may weigh. Whether a value was recorded must not define a subgroup."""
        sample = self._data.sample
        is_gap = (sample.sources.is_gap | sample.hides_gaps)[self.basis.features]
        return np.flatnonzero(~is_gap) if n_clusters > 1 and not is_gap.all() else np.arange(is_gap.size)

    def problem(self, n_clusters: int, l1_budget: float, features: Ints) -> JCCProblem:
        """The program on these features. The classes weigh the same, unless the user has set their weights."""
        fixed = self.fixed
        sample = self._data.sample
        rows = self._data.rows if features.size == self.basis.features.size else self._data.rows[:, features]
        total = CLASS_WEIGHT * n_clusters
        own = self.basis.features[features]
        lowest, highest = fixed.limits.bounds[:, own]
        is_required = np.isin(fixed.limits.column[own], fixed.limits.required_columns)
        n_places = fixed.limits.n_places
        return JCCProblem(
            rows[self._positives],
            rows[self._negatives],
            n_clusters,
            l1_budget,
            (fixed.positive_weight or total / sample.positive_total) * sample.weights[self._positives],
            (fixed.negative_weight or total / sample.negative_total) * sample.weights[self._negatives],
            fixed.cohesion,
            # The required columns take one place between them.
            max_total_features=None if n_places is None else n_places + int(is_required.any()),
            feature_groups=np.where(is_required, -1, fixed.limits.column[own]).tolist(),
            increasing=np.flatnonzero(lowest == 0).tolist(),
            decreasing=np.flatnonzero(highest == 0).tolist(),
        )

    def fit(
        self, n_clusters: int, l1_budget: float, max_rounds: int = ROUNDS, solver: SVMSolver | None = None
    ) -> ClusterFit:
        """ACC. If the gaps of a column come to define a cluster, the clusters must do without that column."""
        features = self.features(n_clusters)
        while True:
            fit = self._fit_on(features, n_clusters, l1_budget, max_rounds, solver)
            used = self.basis.features[fit.features[fit.solution.coef.any(axis=0)]]
            barred = [
                feature
                for own, is_filled in self._gapped
                if np.isin(own, used).any() and defines_a_cluster(is_filled[self._positives], fit.solution.labels)
                for feature in own
            ]
            if not barred:
                return fit
            features = features[~np.isin(self.basis.features[features], barred)]
            if not features.size:
                return self._fit_on(self.features(1), 1, l1_budget, max_rounds, solver)

    def _fit_on(
        self, features: Ints, n_clusters: int, l1_budget: float, max_rounds: int, solver: SVMSolver | None
    ) -> ClusterFit:
        """From the directions in which the positives leave the negatives."""
        problem = self.problem(n_clusters, l1_budget, features)
        labels = first_labels(problem.positives, problem.negatives, n_clusters, np.random.default_rng(self._seed))
        run = Run(ClusterFitter(problem, solver and solver.fresh()), Monitor(), max_rounds)
        if not self.fixed.routes_by_projection:
            return ClusterFit(features, descend(run, run.fitter.fit(labels)).solution)
        if problem.constraints.features is not None:  # the published search takes no limit, so choose for it
            used = np.flatnonzero(descend(run, run.fitter.fit(labels)).coef.any(axis=0))
            if not used.size:
                return ClusterFit(features, run.fitter.flat(labels).solution)
            features = features[used]
            problem = self.problem(n_clusters, l1_budget, features)
            run = Run(ClusterFitter(problem, solver and solver.fresh()), Monitor(), max_rounds)
        alternate(run, labels, self._routing_features(features), "objective")
        assert run.answer is not None
        return ClusterFit(features, run.answer.solution)

    def single_start(self, l1_budget: float) -> ClusterFit:
        """One classifier to polish. A polish that may weigh every feature is convex, so any start will do."""
        if self._keeps_zeros(1) or self.fixed.limits.n_places is not None:
            return self.fit(1, l1_budget)
        labels = np.zeros(self._positives.size, np.intp)
        return ClusterFit(np.zeros(0, np.intp), Solution(labels, np.zeros((1, 0)), np.zeros(1)))

    def plain_rule(self, fit: ClusterFit) -> ClusterRule:
        """The program's own classifiers."""
        start = self._start(fit)
        rule: Literal["softmax", "paper"] = "paper" if self.fixed.risk_score == "paper" else "softmax"
        return ClusterRule(self.basis.in_user_units(start.coef, start.intercept), rule, self._routing(fit))

    def polished_rules(self, fit: ClusterFit, penalties: Sequence[Strength], knots: Knots) -> list[ClusterRule]:
        polish = Polish(self._data, self._start(fit), self.fixed.limits, knots)
        routing = self._routing(fit)
        return [replace(rule, routing=routing) for rule in polish.path(penalties)]

    def final_rule(self, fit: ClusterFit, penalty: Strength, knots: Knots) -> ClusterRule:
        if len(knots) > MOST_CURVES:
            knots = self.promising_knots(knots, *self.polished_rules(fit, [penalty], {}))
        polish = Polish(self._data, self._start(fit), self.fixed.limits, knots)
        rule = polish.final(penalty)
        return replace(rule, routing=self._routing(fit, rule.is_weighed))

    def promising_knots(self, knots: Knots, straight: ClusterRule) -> Knots:
        """As many as a fit is offered."""
        if len(knots) <= MOST_CURVES:
            return knots
        return likeliest_bends(self._data.sample, straight.scores(self._data.sample.rows), knots)

    def _start(self, fit: ClusterFit) -> Start:
        """The classifiers on the whole basis, without the clusters that take under five patients."""
        _, narrow_coef, intercept = fit.solution
        kept = self._clusters_in_use(fit.solution)
        if not kept.size:  # one classifier without weights stands for all
            return Start(np.zeros((1, self.basis.features.size)), np.zeros(1), self._keeps_zeros(1))
        coef = np.zeros((kept.size, self.basis.features.size))
        coef[:, fit.features] = narrow_coef[kept]
        return Start(self._within_places(coef), intercept[kept], self._keeps_zeros(kept.size))

    def _keeps_zeros(self, n_clusters: int) -> bool:
        """Zeros make clusters what they are, and screen a wide table. Elsewhere the lasso chooses better."""
        is_wide = self.basis.features.size >= self._data.sample.patients.n_patients
        return n_clusters > 1 or is_wide or self.fixed.has_budget

    def _within_places(self, coef: Floats) -> Floats:
        """A program that has no use for the required columns has given their place to another."""
        limits = self.fixed.limits
        if limits.n_places is None or not limits.is_required.any():
            return coef
        column = limits.column[self.basis.features]
        is_other = ~np.isin(column, limits.required_columns)
        weights = np.bincount(column, np.square(coef).sum(axis=0) * is_other)
        return coef * (~is_other | np.isin(column, np.argsort(-weights, kind="stable")[: limits.n_places]))

    def _clusters_in_use(self, solution: Solution) -> Ints:
        labels, coef, intercept = solution
        if not coef.any():
            return np.zeros(0, int)
        patients = self._data.sample.patients.take(self._positives)
        least = min(FEWEST_PATIENTS, patients.n_patients)
        return np.flatnonzero(routable(coef, intercept) & (patients.count_by(labels, len(coef)) >= least))

    def _routing(self, fit: ClusterFit, is_weighed: Mask | None = None) -> Planes | None:
        """With `is_weighed`, it asks for no feature that the risk does without."""
        coef = self._start(fit).coef
        if len(coef) == 1 or not coef.any():
            return None
        if self.fixed.routes_by_projection:
            weights = projection_weights(coef, self._routing_features(np.arange(coef.shape[1])))
            return self.basis.in_user_units(weights, np.zeros(len(coef)))
        # The highest score would do worse: it tells who is at risk, not whom they resemble.
        used = np.flatnonzero(coef.any(axis=0))
        if is_weighed is not None and is_weighed[self.basis.features[used]].any():
            used = used[is_weighed[self.basis.features[used]]]
        points = dense(self._data.rows[self._positives][:, used])
        own, offsets = discriminant(points, fit.solution.labels, len(fit.solution.coef))
        kept = self._clusters_in_use(fit.solution)
        weights = np.zeros_like(coef)
        weights[:, used] = own[kept]
        return self.basis.in_user_units(weights, offsets[kept])

    def _routing_features(self, features: Ints) -> Ints:
        """Their positions among `features`."""
        named = self.fixed.is_routing
        return np.flatnonzero(named[self.basis.features[features]]) if named.any() else np.arange(features.size)

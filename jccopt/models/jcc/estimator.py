"""Joint clustering and classification as an estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import Tags

from jccopt.core import checks
from jccopt.core.errors import InputError, SolverError
from jccopt.core.privacy import FEWEST_PATIENTS
from jccopt.core.problem import MOST_CLUSTERS, JCCProblem
from jccopt.core.result import Result
from jccopt.core.routing import routable
from jccopt.core.text import number
from jccopt.models.inputs import seeded
from jccopt.models.jcc.gaps import averaged_gaps, on_plain_rows, with_averages
from jccopt.models.jcc.training import FINAL_ROUNDS, ClusterFit, FixedSettings, TrainingSet
from jccopt.models.jcc.tuning import Tuned, tune
from jccopt.models.linear.base import LinearRiskClassifier, linear_risk
from jccopt.models.linear.evidence import Proof
from jccopt.models.linear.fitted import LinearRisk
from jccopt.models.linear.limits import ColumnLimits
from jccopt.models.linear.rule import ClusterRule
from jccopt.optimize.exact import solve_exact
from jccopt.runtime.monitor import log_progress
from jccopt.runtime.threads import single_threaded_blas
from jccopt.solvers import registry
from jccopt.solvers.svm import SVMSolver
from jccopt.tables.sources import FeatureSources
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample


class JCCClassifier(LinearRiskClassifier):
    """Subgroups of the positives, each with a sparse classifier, and one calibrated risk.

    The subgroups and their features come from the objective of `JCCProblem` on standardised features. Their weights
    are then fitted by penalised likelihood, and a number may bend. Held-out patients choose the penalty, calibrate
    the risk, and decide whether there are subgroups at all. It takes numbers, dense or sparse; for a raw table use
    `make_model("jcc")`.

    Parameters
    ----------
    n_clusters : int, list of int or "auto", default "auto"
        The number of subgroups, or the numbers to choose from. "auto" tries up to 8, and keeps several only if they
        predict held-out patients clearly better than one classifier with curves.
    l1_budget : float or "auto", default "auto"
        The limit on each classifier's L1 norm in the program. A smaller one leaves fewer weights.
    max_columns : int or "auto", default "auto"
        The most table columns that the model may use, with the required ones and the covariates. "auto" sets no limit.
    required : list of str or int, optional
        Columns, by name or position, that must be in the model.
    increasing, decreasing : list of str or int, optional
        Columns with which the risk may only rise, or only fall. A category is named as "smoker = yes".
    curves : bool, default True
        Whether a number's effect may bend, where held-out patients show that it pays.
    positive_weight, negative_weight : float, optional
        The weight of one row's hinge loss, as in `JCCProblem`. By default the two classes weigh the same.
    cohesion : float, default 0.0
        The weight of the squared distances between the positives of one cluster.
    method : {"acc", "exact"}, default "acc"
        How the last fit is made: by alternating, or to proven optimality. Tuning always alternates.
    solver : str, default "auto"
        The solver of the last fit. `jccopt solvers` lists them.
    time_limit : float or None, default 60.0
        Seconds for the last fit if it is exact, and otherwise for each SVM that a general solver gets.
    options : dict, optional
        Passed to that solver, under its own names.
    risk_score : {"likelihood", "softmax", "paper"}, default "likelihood"
        "softmax" scores a patient by a soft maximum of the clusters' scores. "likelihood" first fits the weights
        by likelihood, unless `method` is "exact": proved weights are never moved. "paper" takes the score of the
        cluster that Algorithm 3 picks. Only "likelihood" has curves.
    routing_features : list of str or int, optional
        Columns, by name or position, whose projection picks a patient's cluster as in Algorithm 3.
    covariates : list of str or int, optional
        Columns, such as age, whose linear effect among the negatives is removed from the others.
    pos_label : optional
        The class that is clustered. By default 1 or True, else the rarer class.
    n_jobs : int, optional
        The number of cores for tuning, or -1 for all. It never changes a result.
    random_state : int or None, default 0
        The seed of the folds and of the first clusters.

    Attributes
    ----------
    n_clusters_ : int
        The number of clusters kept. One that takes under five patients is dropped.
    coef_ : ndarray of shape (n_clusters_, n_features)
        Each cluster's weights, in the units of `X`. The largest cluster comes first. `coefficients()` gives
        them as log odds, with each piece of a curve.
    intercept_ : ndarray of shape (n_clusters_,)
        Each cluster's intercept.
    labels_ : ndarray of shape (n_positives,)
        The cluster of each positive training row.
    l1_budget_ : float
        The budget of the last fit.
    stability_ : dict of int to float
        For each number of clusters tried, the mean adjusted Rand index between the folds' clusters.
    classes_ : ndarray of shape (2,)
        The labels, in order.
    pos_label_
        The positive class.
    status_ : str
        With `method="exact"`, how the solver ended.
    gap_ : float
        With `method="exact"`, the relative gap between the solution and the proven bound.

    Examples
    --------
    >>> from jccopt import JCCClassifier
    >>> from jccopt.datasets import make_planted
    >>> cohort = make_planted(60, 120, n_features=6, n_clusters=2, shift=4.0, random_state=1)
    >>> model = JCCClassifier([1, 2]).fit(cohort.rows, cohort.outcome)
    >>> model.n_clusters_, model.coef_.shape
    (2, (2, 6))
    >>> model.stability_[2] > 0.9
    True
    """

    def __init__(
        self,
        n_clusters: int | Sequence[int] | str = "auto",
        *,
        l1_budget: float | str = "auto",
        max_columns: int | str = "auto",
        required: Sequence[int | str] | None = None,
        increasing: Sequence[int | str] | None = None,
        decreasing: Sequence[int | str] | None = None,
        curves: bool = True,
        positive_weight: float | None = None,
        negative_weight: float | None = None,
        cohesion: float = 0.0,
        method: str = "acc",
        solver: str = "auto",
        time_limit: float | None = 60.0,
        options: Mapping[str, Any] | None = None,
        risk_score: str = "likelihood",
        routing_features: Sequence[int | str] | None = None,
        covariates: Sequence[int | str] | None = None,
        pos_label: Any = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.l1_budget = l1_budget
        self.max_columns = max_columns
        self.required = required
        self.increasing = increasing
        self.decreasing = decreasing
        self.curves = curves
        self.positive_weight = positive_weight
        self.negative_weight = negative_weight
        self.cohesion = cohesion
        self.method = method
        self.solver = solver
        self.time_limit = time_limit
        self.options = options
        self.risk_score = risk_score
        self.routing_features = routing_features
        self.covariates = covariates
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def stability_(self) -> dict[int, float]:
        """The mean adjusted Rand index between the folds' clusters, for each number of clusters tried."""
        return {candidate.n_clusters: candidate.stability for candidate in self.model_.candidates}

    @property
    def status_(self) -> str:
        """How the exact solver ended."""
        return self._proof.status

    @property
    def gap_(self) -> float | None:
        """The relative gap between the exact solver's solution and its bound."""
        return self._proof.gap

    @property
    def _proof(self) -> Proof:
        if self.model_.proof is None:
            raise AttributeError('Only a fit with method="exact" has a status and a gap.')
        return self.model_.proof

    @property
    def _is_made_of_svms(self) -> bool:
        return self.risk_score != "likelihood" or self.method == "exact"

    def _fit(self, sample: TrainingSample) -> tuple[LinearRisk, HeldOut]:
        is_exact = checks.choice("method", self.method, ("acc", "exact")) == "exact"
        registry.resolve(self.solver, registry.JCC if is_exact else registry.CONVEX)  # refuse it before the tuning
        fixed = self._fixed_settings(sample.sources)
        generator = seeded(self.random_state)
        budget = None if _is_auto(self.l1_budget) else checks.number("l1_budget", self.l1_budget, positive=True)
        counts = self._cluster_counts(most=max(1, sample.patients.count(sample.is_positive) // FEWEST_PATIENTS))
        gaps = averaged_gaps(sample, fixed.limits)
        averaged = with_averages(sample, gaps)
        with single_threaded_blas(sample.rows):
            tuned = tune(averaged, fixed, counts, budget, generator, checks.jobs(self.n_jobs))
            log_progress("Fitting on all rows")
            training = TrainingSet(averaged, fixed, int(generator.integers(2**31)))
            rule, result = self._last_fit(training, tuned)
        held_out = tuned.trial.held_out
        self.l1_budget_ = tuned.trial.setting.l1_budget
        model = linear_risk(sample, on_plain_rows(rule, gaps), training.basis, held_out, fixed.limits, tuned.optimism)
        proof = None if result is None else _proof(result, model.scoring.n_clusters)
        return replace(model, candidates=tuned.candidates, evidence=tuned.evidence, proof=proof), held_out

    def _label_rows(self, given: TrainingSample) -> None:
        self.labels_ = self.model_.clusters(given.rows[np.flatnonzero(given.is_positive)])

    def _cluster_counts(self, most: int) -> list[int] | None:
        """The numbers of clusters to choose from, or None if tuning is free to."""
        if _is_auto(self.n_clusters):
            return None
        is_list = np.iterable(self.n_clusters) and not isinstance(self.n_clusters, str)
        given: Any = self.n_clusters if is_list else [self.n_clusters]
        counts = [checks.integer('n_clusters, unless "auto",', count, 1, MOST_CLUSTERS) for count in given]
        return sorted({min(count, most) for count in counts})

    def _fixed_settings(self, sources: FeatureSources) -> FixedSettings:
        is_covariate = sources.mask("covariates", self.covariates)
        is_routing = sources.mask("routing_features", self.routing_features)
        is_both = is_covariate & is_routing
        if is_both.any():
            raise InputError(f"{sources.features[is_both.argmax()]!r} cannot be both a covariate and route.")
        limits = ColumnLimits.of(self, sources, is_covariate)
        risk_score = checks.choice("risk_score", self.risk_score, ("likelihood", "softmax", "paper"))
        if self.method == "exact" and risk_score == "likelihood":
            risk_score = "softmax"  # weights that were moved would not be those that were proved
        if limits.is_required.any() and risk_score != "likelihood":
            raise InputError('Only risk_score="likelihood" with method="acc" can honour required.')
        if limits.has_signs and risk_score == "paper" and self.n_clusters != 1:
            raise InputError('risk_score="paper" cannot honour signs: its change of cluster could undo them.')
        return FixedSettings(
            limits=limits,
            is_covariate=is_covariate,
            is_routing=is_routing,
            positive_weight=_checked_weight("positive_weight", self.positive_weight),
            negative_weight=_checked_weight("negative_weight", self.negative_weight),
            risk_score=risk_score,
            cohesion=self.cohesion,
            has_curves=checks.switch("curves", self.curves),
            has_budget=not _is_auto(self.l1_budget),
        )

    def _last_fit(self, training: TrainingSet, tuned: Tuned) -> tuple[ClusterRule, Result | None]:
        n_clusters, l1_budget, penalty, _ = tuned.trial.setting
        if self.method == "exact":
            features = training.features(n_clusters)
            result = self._solve_exactly(training.problem(n_clusters, l1_budget, features))
            assert result.solution is not None
            return training.plain_rule(ClusterFit(features, result.solution)), result
        solver = SVMSolver(self.solver, self.options, self.time_limit)
        if penalty is None:
            return training.plain_rule(training.fit(n_clusters, l1_budget, FINAL_ROUNDS, solver)), None
        fit = training.fit(n_clusters, l1_budget, solver=solver)
        return training.final_rule(fit, penalty, tuned.knots), None

    def _solve_exactly(self, problem: JCCProblem) -> Result:
        result = solve_exact(
            problem,
            self.solver,
            time_limit=self.time_limit,
            options=self.options,
            progress=lambda now: log_progress(
                f"Exact: incumbent {number(now.objective)}, bound {number(now.lower_bound)}"
            ),
        )
        if result.status == "interrupted":
            raise KeyboardInterrupt
        if result.solution is None:
            raise SolverError(f"{result.solver} found no solution; its status is {result.status}.")
        return result


def _proof(result: Result, n_kept: int) -> Proof:
    assert result.solution is not None
    assert result.objective is not None
    labels, coef, intercept = result.solution
    n_in_use = np.count_nonzero(routable(coef, intercept)[np.unique(labels)])
    return Proof(result.status, result.objective, result.lower_bound, result.gap, max(0, int(n_in_use) - n_kept))


def _checked_weight(name: str, weight: float | None) -> float | None:
    return None if weight is None else checks.number(name, weight, positive=True)


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"

"""Joint clustering and classification as an estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from jccopt.core import checks
from jccopt.core.errors import InputError, SolverError
from jccopt.core.problem import MOST_CLUSTERS
from jccopt.core.text import number
from jccopt.models.inputs import seeded
from jccopt.models.jcc.training import ClusterFit, Design, Setting, TrainingSet
from jccopt.models.jcc.tuning import tune
from jccopt.models.linear.base import LinearRiskClassifier, linear_risk
from jccopt.models.linear.fitted import LinearRisk
from jccopt.optimize.exact import solve_exact
from jccopt.runtime.monitor import log_progress
from jccopt.runtime.threads import single_threaded_blas
from jccopt.solvers import registry
from jccopt.tables.sources import FeatureSources
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample


class JCCClassifier(LinearRiskClassifier):
    """Subgroups of the positives, each with a sparse classifier, and one calibrated risk.

    It minimises the objective of `JCCProblem` on standardised features. docs/models.md has the details.

    n_clusters: a number, a list to choose from, or "auto".
    l1_budget: the limit on each classifier's L1 norm, or "auto".
    max_columns: the most table columns to use, or "auto".
    positive_weight, negative_weight, cohesion: as in `JCCProblem`; by default the classes are balanced.
    method, solver, time_limit: of the last fit, "acc" or "exact"; tuning always uses ACC on the native solver.
    risk_score: "softmax" of the clusters' scores; "likelihood", that with polished weights; "paper", Algorithm 3.
    routing_features: columns whose projections pick the cluster, by name or position.
    covariates: columns whose effects among the negatives are removed from the others.

    After `fit`: `n_clusters_`, `coef_`, `intercept_`, `labels_` (of the positives), `l1_budget_`, `stability_`
    (by number of clusters), and with `method="exact"` the solver's `status_` and `gap_`.
    """

    def __init__(
        self,
        n_clusters: int | Sequence[int] | str = "auto",
        *,
        l1_budget: float | str = "auto",
        max_columns: int | str = "auto",
        positive_weight: float | None = None,
        negative_weight: float | None = None,
        cohesion: float = 0.0,
        method: str = "acc",
        solver: str = "auto",
        time_limit: float | None = 60.0,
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
        self.positive_weight = positive_weight
        self.negative_weight = negative_weight
        self.cohesion = cohesion
        self.method = method
        self.solver = solver
        self.time_limit = time_limit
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
        return {each.n_clusters: each.stability for each in self.model_.candidates}

    def _fit(self, sample: TrainingSample) -> tuple[LinearRisk, HeldOut]:
        rows = sample.rows
        is_positive = sample.is_positive
        is_exact = checks.choice("method", self.method, ("acc", "exact")) == "exact"
        registry.resolve(self.solver, registry.JCC if is_exact else registry.CONVEX)
        design, generator = self._design(sample.sources), seeded(self.random_state)
        budget = None if _is_auto(self.l1_budget) else checks.number("l1_budget", self.l1_budget, positive=True)
        columns = None if _is_auto(self.max_columns) else checks.integer("max_columns", self.max_columns, 1)
        with single_threaded_blas(rows):
            trial, candidates = tune(
                sample, design, self._counts(), budget, columns, generator, checks.jobs(self.n_jobs)
            )
            log_progress("Fitting on all rows")
            training = TrainingSet(sample, design, int(generator.integers(2**31)))
            labels = training.first_labels(trial.setting.n_clusters)
            fit = training.fit(
                trial.setting._replace(max_rounds=30), labels, solver="auto" if is_exact else self.solver
            )
            rule = training.rule(self._exact(training, trial.setting, fit) if is_exact else fit)
        self.l1_budget_, self.labels_ = trial.setting.l1_budget, rule.clusters(rows)[is_positive]
        return linear_risk(sample, rule, trial.held_out, candidates), trial.held_out

    def _counts(self) -> list[int] | None:
        if _is_auto(self.n_clusters):
            return None
        is_list = np.iterable(self.n_clusters) and not isinstance(self.n_clusters, str)
        given: Any = self.n_clusters if is_list else [self.n_clusters]
        return sorted({checks.integer('n_clusters, unless "auto",', each, 1, MOST_CLUSTERS) for each in given})

    def _design(self, sources: FeatureSources) -> Design:
        names = sources.features
        is_covariate = sources.mask("covariates", self.covariates)
        is_routing = sources.mask("routing_features", self.routing_features)
        if (is_covariate & is_routing).any():
            raise InputError(f"{names[(is_covariate & is_routing).argmax()]!r} cannot be both a covariate and route.")
        positive_weight, negative_weight = (
            None if value is None else checks.number(name, value, positive=True)
            for name, value in (("positive_weight", self.positive_weight), ("negative_weight", self.negative_weight))
        )
        rule = checks.choice("risk_score", self.risk_score, ("likelihood", "softmax", "paper"))
        column = pd.factorize(np.array(sources.columns, object))[0]
        return Design(
            column,
            is_covariate,
            is_routing,
            rule,
            positive_weight,
            negative_weight,
            self.cohesion,
            len(sources.table_columns),
        )

    def _exact(self, training: TrainingSet, setting: Setting, fit: ClusterFit) -> ClusterFit:
        """The optimum over the columns that tuning kept."""
        features = fit.features if setting.n_columns is None else training.features_of(training.columns_by_weight(fit))
        result = solve_exact(
            training.problem(setting, features),
            self.solver,
            time_limit=self.time_limit,
            progress=lambda now: log_progress(
                f"Exact: incumbent {number(now.objective)}, bound {number(now.lower_bound)}"
            ),
        )
        if result.status == "interrupted":
            raise KeyboardInterrupt
        if result.solution is None:
            raise SolverError(f"{result.solver} found no solution; its status is {result.status}.")
        self.status_, self.gap_ = result.status, result.gap
        return ClusterFit(features, result.solution)


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"

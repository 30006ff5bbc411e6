"""The best solution of a Pyomo model that has passed our own checks."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyomo.environ as pyo

from jccopt.core.checks import Mask
from jccopt.core.problem import Solution
from jccopt.core.svm import onto_budget
from jccopt.formulations.objective import added_term
from jccopt.formulations.values import Selection, read_selection, read_solution, variables, write_solution
from jccopt.runtime.monitor import Monitor
from jccopt.solvers.clusters import ClusterFitter
from jccopt.solvers.mip.job import Values


class Incumbent:
    def __init__(self, model: pyo.ConcreteModel, monitor: Monitor) -> None:
        self.solution: Solution | None = None
        self.objective = math.inf
        self.added: float | None = None
        self._model = model
        self._added = added_term(model)
        self._monitor = monitor
        self._problem = model.declaration.problem
        self._fitter = ClusterFitter(self._problem)
        self._values: list[float | None] = [None] * len(variables(model))

    def score(self, solution: Solution, selection: Selection | None = None) -> tuple[float, float | None]:
        """The objective, or infinity if the model rules the solution out, and the added term's part in it."""
        if not write_solution(self._model, solution, selection):
            return math.inf, None
        if self._added is None:
            return self._problem.objective(*solution), None
        added = pyo.value(self._added, exception=False)  # None if a variable of the user's has no value
        return (math.inf, None) if added is None else (self._problem.objective(*solution) + added, float(added))

    def offer(self, solution: Solution, selection: Selection | None = None) -> bool:
        """Keep the solution if it is better. Returns whether a cruder repair of it can gain nothing."""
        if self._added is None and self._problem.objective(*solution) >= self.objective:
            return True
        objective, added = self.score(solution, selection)
        if objective < self.objective:
            self.solution = solution
            self.objective = objective
            self.added = added
            self._values = [variable.value for variable in variables(self._model)]
            self._monitor.record(objective)
        return objective < math.inf and self._added is None  # the repairs know nothing of an added term

    def offer_values(self, by_name: dict[str, Any], values: Values) -> None:
        """Round a solver's point, and keep the best repair of it that satisfies the model."""
        load(by_name, values)
        # The solver's own selection is kept, since an added constraint may need a binary at 1 whose weight is 0.
        selection = read_selection(self._model)
        supports = None if selection is None else selection.by_cluster
        for candidate in self._repairs(read_solution(self._model), supports):
            if self.offer(candidate, selection):
                break

    def _repairs(self, rounded: Solution, supports: Mask | None) -> Iterator[Solution]:
        """Best first: new classifiers on the same supports, new intercepts only, then the point as it is."""
        problem = self._problem
        labels = rounded.labels
        yield self._fitter.fit(labels, supports=supports).solution
        swept = np.where(np.abs(rounded.coef) * abs(problem.rows).max() < 1e-9, 0.0, rounded.coef)
        if supports is not None:
            swept = np.where(supports[:, problem.constraints.features.groups], swept, 0.0)
        svms = [problem.cluster_svm(cluster, labels == cluster) for cluster in range(problem.n_clusters)]
        signed = [svm.within_bounds(weights) for svm, weights in zip(svms, swept, strict=True)]
        coef = np.array([onto_budget(weights, budget) for weights, budget in zip(signed, problem.budgets, strict=True)])
        best = [svm.best_intercept(problem.rows @ weights) for svm, weights in zip(svms, coef, strict=True)]
        yield Solution(labels, coef, np.array(best))
        yield Solution(labels, coef, rounded.intercept)

    def restore(self, model: pyo.ConcreteModel) -> None:
        """Give the incumbent's values to the model, or to the one that it was cloned from."""
        for variable, value in zip(variables(model), self._values, strict=True):
            if not variable.fixed:
                variable.set_value(value, skip_validation=True)


def load(by_name: dict[str, Any], values: Values) -> None:
    for name, variable in by_name.items():
        if name in values:
            variable.set_value(round(values[name]) if variable.is_integer() else values[name], skip_validation=True)

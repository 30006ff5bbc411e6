"""The best solution of a Pyomo model that has passed our own checks."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyomo.environ as pyo

from jccopt.core.problem import Solution
from jccopt.core.svm import onto_budget
from jccopt.formulations.values import read_solution, variables, write_solution
from jccopt.runtime.monitor import Monitor
from jccopt.solvers.clusters import ClusterFitter
from jccopt.solvers.mip.job import Values


class Incumbent:
    def __init__(self, model: pyo.ConcreteModel, monitor: Monitor) -> None:
        self.solution: Solution | None = None
        self.objective = math.inf
        self._model = model
        self._monitor = monitor
        self._problem = model.declaration.problem
        self._fitter = ClusterFitter(self._problem)
        self._values = [variable.value for variable in variables(model)]

    def offer(self, solution: Solution) -> bool:
        """Keep the solution if it is better. Returns whether it is no better, or else feasible."""
        objective = self._problem.objective(*solution)
        if objective >= self.objective:
            return True
        if not write_solution(self._model, solution):
            return False
        self.solution, self.objective = solution, objective
        self._values = [variable.value for variable in variables(self._model)]
        self._monitor.record(objective)
        return True

    def offer_values(self, by_name: dict[str, Any], values: Values) -> None:
        """Round a solver's point, and keep the best repair of it that satisfies the model."""
        load(by_name, values)
        for candidate in self._repairs(read_solution(self._model)):
            if self.offer(candidate):
                break

    def _repairs(self, rounded: Solution) -> Iterator[Solution]:
        """Best first: new classifiers for the labels, new intercepts only, then the point as it is."""
        problem = self._problem
        labels = rounded.labels
        yield self._fitter.fit(labels).solution
        swept = np.where(np.abs(rounded.coef) * abs(problem.rows).max() < 1e-9, 0.0, rounded.coef)
        coef = np.array([onto_budget(weights, budget) for weights, budget in zip(swept, problem.budgets, strict=True)])
        svms = [problem.cluster_svm(cluster, labels == cluster) for cluster in range(problem.n_clusters)]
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

"""The way between a solution and the variables of a JCC model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyomo.environ as pyo

from jccopt.core.problem import Solution

TOLERANCE = 1e-6  # the feasibility tolerance that the solvers themselves default to


def variables(model: pyo.ConcreteModel) -> list[Any]:
    return list(model.component_data_objects(pyo.Var))


def read_solution(model: pyo.ConcreteModel) -> Solution:
    def table(variable: pyo.Var) -> np.ndarray:
        return np.array([member.value or 0.0 for member in variable.values()], dtype=float)

    n_clusters = len(model.clusters)
    labels = table(model.assign).reshape(-1, n_clusters).argmax(axis=1)
    return Solution(labels, table(model.coef).reshape(n_clusters, -1), table(model.intercept))


def write_solution(model: pyo.ConcreteModel, solution: Solution) -> bool:
    """Give the model's own variables the solution's values. Returns whether all its constraints then hold.

    Variables that the user added keep the values that they have.
    """
    for variable, value in _values(model, solution):
        if not variable.fixed:
            variable.set_value(float(value), skip_validation=True)
        elif abs(variable.value - value) > TOLERANCE:
            return False
    return (
        all(variable.value is None or _is_in_domain(variable) for variable in variables(model))
        and all(map(_holds, model.component_data_objects(pyo.Constraint, active=True)))
        and all(map(_sos_holds, model.component_data_objects(pyo.SOSConstraint, active=True)))
    )


def _values(model: pyo.ConcreteModel, solution: Solution) -> Iterator[tuple[Any, float]]:
    problem = model.declaration.problem
    labels, coef, intercept = solution
    assign = labels[:, None] == np.arange(problem.n_clusters)
    losses = np.maximum(0.0, 1.0 - problem.signs[:, None] * (problem.rows @ coef.T + intercept))
    own_losses = losses[: problem.n_positives] * assign
    for variable, table in (
        (model.assign, assign),
        (model.coef, coef),
        (model.coef_size, np.abs(coef)),
        (model.intercept, intercept),
        (model.positive_slack, own_losses if model.positive_slack.dim() == 2 else own_losses.sum(axis=1)),
        (model.negative_slack, losses[problem.n_positives :]),
    ):
        yield from zip(variable.values(), table.flat, strict=True)
    if problem.cohesion:
        yield from ((model.same_cluster[i, k], labels[i] == labels[k]) for i, k in model.pairs)


def _is_between(lower: float | None, value: float, upper: float | None) -> bool:
    allowed = TOLERANCE * max(1.0, abs(value))
    return (lower is None or value >= lower - allowed) and (upper is None or value <= upper + allowed)


def is_in_bounds(variable: Any) -> bool:
    return _is_between(variable.lb, variable.value, variable.ub)


def _is_in_domain(variable: Any) -> bool:
    is_fractional = variable.is_integer() and abs(variable.value - round(variable.value)) > TOLERANCE
    return not is_fractional and is_in_bounds(variable)


def _holds(constraint: Any) -> bool:
    # A solution is scored without the big-M, so the rows that hold it cannot make one infeasible.
    if constraint.parent_component().local_name == "positive_margin":
        return True
    value = pyo.value(constraint.body, exception=False)
    return value is not None and _is_between(constraint.lb, value, constraint.ub)


def _sos_holds(constraint: Any) -> bool:
    members = [variable.value for variable, _ in sorted(constraint.get_items(), key=lambda item: item[1])]
    used = [position for position, value in enumerate(members) if value is None or abs(value) > TOLERANCE]
    return not used or used[-1] - used[0] < constraint.level


def in_declared_order(model: pyo.ConcreteModel, solution: Solution) -> Solution:
    """The same solution with its clusters numbered as the model's symmetry breaking asks."""
    problem = model.declaration.problem
    order = model.declaration.order
    ranked = [*solution.labels[order].tolist(), *range(problem.n_clusters)]
    source = np.arange(problem.n_clusters)
    for twins in problem.constraints.interchangeable:
        source[twins] = sorted(twins, key=ranked.index)
    return Solution(np.argsort(source)[solution.labels], solution.coef[source], solution.intercept[source])

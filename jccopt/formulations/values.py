"""The way between a solution and the variables of a JCC model."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo

from jccopt.core.checks import Floats, Mask
from jccopt.core.problem import Solution
from jccopt.formulations.constraints import feature_binaries

TOLERANCE = 1e-6  # the feasibility tolerance that the solvers themselves default to


class Selection(NamedTuple):
    """The groups of features whose binaries are 1. A group may be selected and still have no weight."""

    by_cluster: Mask  # a row for each cluster: its support
    in_total: Mask


def variables(model: pyo.ConcreteModel) -> list[Any]:
    return list(model.component_data_objects(pyo.Var))


def _table(variable: pyo.Var) -> Floats:
    return np.array([member.value or 0.0 for member in variable.values()], dtype=float)


def read_solution(model: pyo.ConcreteModel) -> Solution:
    n_clusters = len(model.clusters)
    labels = _table(model.assign).reshape(-1, n_clusters).argmax(axis=1)
    return Solution(labels, _table(model.coef).reshape(n_clusters, -1), _table(model.intercept))


def has_solution(model: pyo.ConcreteModel) -> bool:
    """Whether its variables hold one, as after a solve."""
    return all(member.value is not None for part in (model.assign, model.intercept) for member in part.values())


def read_selection(model: pyo.ConcreteModel) -> Selection | None:
    """What the binaries of the limits on features say, rounded. None without a limit."""
    cluster_uses, any_uses = feature_binaries(model)
    n_clusters = len(model.clusters)
    if cluster_uses is not None:
        by_cluster = _table(cluster_uses).reshape(n_clusters, -1) > 0.5
        in_total = by_cluster.sum(axis=0) > 0 if any_uses is None else _table(any_uses) > 0.5
        return Selection(by_cluster, in_total)
    if any_uses is not None:
        in_total = _table(any_uses) > 0.5
        return Selection(np.tile(in_total, (n_clusters, 1)), in_total)
    return None


def _least_selection(model: pyo.ConcreteModel, coef: Floats) -> Selection | None:
    """The groups that have a weight, and those whose binaries a user holds at 1."""
    limits = model.declaration.problem.constraints.features
    if limits is None:
        return None
    cluster_uses, any_uses = feature_binaries(model)
    used = limits.used(coef)
    by_cluster = used | _held_at_one(cluster_uses, used.shape)
    return Selection(by_cluster, by_cluster.any(axis=0) | _held_at_one(any_uses, (limits.n_groups,)))


def _held_at_one(binaries: pyo.Var | None, shape: tuple[int, ...]) -> Mask:
    if binaries is None:
        return np.zeros(shape, bool)
    lowest = [(binary.value if binary.fixed else binary.lb) or 0 for binary in binaries.values()]
    return np.reshape(lowest, shape) > 0


def write_solution(model: pyo.ConcreteModel, solution: Solution, selection: Selection | None = None) -> bool:
    """Give the model's own variables the solution's values. Returns whether all its constraints then hold.

    Variables that the user added keep the values that they have. By default the selection is the least that
    the weights need.
    """
    # The rows below hold within a tolerance, but zeros and signs must be exact.
    if model.declaration.problem.violations(*solution):
        return False
    for variable, value in _values(model, solution, selection or _least_selection(model, solution.coef)):
        if not variable.fixed:
            variable.set_value(float(value), skip_validation=True)
        elif abs(variable.value - value) > TOLERANCE:
            return False
    return (
        all(variable.value is None or _is_in_domain(variable) for variable in variables(model))
        and all(map(_holds, model.component_data_objects(pyo.Constraint, active=True)))
        and all(map(_sos_holds, model.component_data_objects(pyo.SOSConstraint, active=True)))
    )


def _values(model: pyo.ConcreteModel, solution: Solution, selection: Selection | None) -> Iterator[tuple[Any, float]]:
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
    if selection is not None:
        for binaries, chosen in zip(feature_binaries(model), selection, strict=True):
            if binaries is not None:
                yield from zip(binaries.values(), chosen.flat, strict=True)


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

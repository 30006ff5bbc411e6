"""A JCC model's objective with the terms that a user has added; see formulations/jcc.md."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.collections import ComponentMap, ComponentSet
from pyomo.repn import generate_standard_repn

from jccopt.core.errors import InputError
from jccopt.formulations.jcc import objective_expression

# The model only bounds these from below, and relies on the objective to push them down.
PUSHED_DOWN = ("positive_slack", "negative_slack", "coef_size", "same_cluster")
ONE_SIDED = "but the model bounds that only from below. State its true value with binary variables of your own."
ROUNDING = 1e-12  # of a coefficient, or of an eigenvalue as a share of the largest


def objective_of(model: pyo.ConcreteModel) -> Any:
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1 or not objectives[0].is_minimizing():
        raise InputError("The model must have one objective, to be minimised. Add to it: model.objective.expr += term.")
    return objectives[0]


def added_term(model: pyo.ConcreteModel) -> Any:
    """The objective less the declared one, or None if they are the same."""
    declared = objective_expression(model, model.declaration.problem, model.declaration.formulation)
    difference = generate_standard_repn(objective_of(model).expr - declared)
    if difference.nonlinear_expr is not None:
        raise InputError("A term that is added to the objective must be linear or quadratic.")
    terms = [factor * math.prod(members) for factor, members in _terms(difference) if abs(factor) > ROUNDING]
    return sum(terms) if terms else None


def _terms(polynomial: Any) -> Iterator[tuple[float, tuple[Any, ...]]]:
    """Each coefficient with its variables."""
    yield polynomial.constant, ()
    yield from zip(polynomial.linear_coefs, zip(polynomial.linear_vars), strict=True)
    yield from zip(polynomial.quadratic_coefs, polynomial.quadratic_vars, strict=True)


def check_objective(model: pyo.ConcreteModel, added_rows: Iterable[Any]) -> None:
    """Refuse one under which the model would not mean what its variables say."""
    if added_term(model) is None:
        return
    polynomial = generate_standard_repn(objective_of(model).expr)
    pushed_down = ComponentSet(model.component(name) for name in PUSHED_DOWN)
    for factor, members in _terms(polynomial):
        may_fall = factor < -ROUNDING or any(member.lb is None or member.lb < 0 for member in members)
        for member in members:
            if may_fall and member.parent_component() in pushed_down:
                raise InputError(f"The objective may fall as {member.name} rises, {ONE_SIDED}")
    for row in added_rows:
        for factor, members in _terms(generate_standard_repn(row.body)):
            is_eased = not row.has_ub() if factor > 0 else not row.has_lb()
            if is_eased and len(members) == 1 and members[0].parent_component() in pushed_down:
                raise InputError(f"The constraint {row.name} eases as {members[0].name} rises, {ONE_SIDED}")
    as_squares(polynomial)


def as_squares(polynomial: Any) -> list[tuple[float, Any]]:
    """The quadratic part as a sum of weight · (linear expression)², which every solver can take."""
    pairs = list(zip(polynomial.quadratic_coefs, polynomial.quadratic_vars, strict=True))
    coupled = list(ComponentSet(member for _, members in pairs if members[0] is not members[1] for member in members))
    position = ComponentMap((member, at) for at, member in enumerate(coupled))
    matrix = np.zeros((len(coupled), len(coupled)))
    squares = []
    for factor, (first, second) in pairs:
        if first in position:
            matrix[position[first], position[second]] += factor
        else:
            squares.append((factor, first))
    weights, directions = np.linalg.eigh((matrix + matrix.T) / 2)
    noise = ROUNDING * len(coupled) * np.abs(weights).max(initial=0.0)
    for weight, direction in zip(weights.tolist(), directions.T.tolist(), strict=True):
        if abs(weight) > noise:
            parts = zip(direction, coupled, strict=True)
            squares.append((weight, sum(share * member for share, member in parts if abs(share) > ROUNDING)))
    for weight, expression in squares:
        if weight < 0:
            name = generate_standard_repn(expression).linear_vars[0].name
            raise InputError(f"The objective is not convex in {name}. State a product of binaries with constraints.")
    return squares


def least_objective(model: pyo.ConcreteModel) -> float:
    """A bound that needs no solver: the squares at 0, and each linear term at the end of its variable's range."""
    polynomial = generate_standard_repn(objective_of(model).expr)
    budgets = model.declaration.problem.budgets
    least = polynomial.constant
    for factor, member in zip(polynomial.linear_coefs, polynomial.linear_vars, strict=True):
        end = member.lb if factor > 0 else member.ub
        if end is None and member.parent_component() is model.coef:
            end = -math.copysign(budgets[member.index()[0]], factor)
        least += -math.inf if end is None else factor * end
    return float(least)

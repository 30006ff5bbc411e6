"""What a user changed in a JCC model, and whether the model still states a JCC problem."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.errors import InfeasibleConstraintException
from pyomo.contrib.fbbt.fbbt import fbbt
from pyomo.core.expr import identify_variables

from jccopt.core.checks import dense
from jccopt.core.errors import InputError
from jccopt.formulations.constraints import feature_binaries
from jccopt.formulations.jcc import Declaration
from jccopt.formulations.objective import added_term, check_objective

_UNDERSTOOD = [
    "Var",
    "BooleanVar",
    "Constraint",
    "SOSConstraint",
    "Objective",
    "Param",
    "Set",
    "RangeSet",
    "SetOf",
    "Expression",
    "Block",
    "Suffix",
]


def declaration_of(model: Any) -> Declaration:
    declaration = getattr(model, "declaration", None)
    if not isinstance(declaration, Declaration):
        raise InputError("solve_model takes a model made by jccopt.formulations.jcc_model.")
    return declaration


def added_constraints(model: pyo.ConcreteModel) -> Iterator[Any]:
    for constraint in model.component_objects(pyo.Constraint, active=True):
        if constraint.name not in model.declaration.constraints:
            yield from (row for row in constraint.values() if row.active)


def is_linear(model: pyo.ConcreteModel) -> bool:
    """Whether every constraint is."""
    has_sos = any(True for _ in model.component_data_objects(pyo.SOSConstraint, active=True))
    return not has_sos and all(row.body.polynomial_degree() in (0, 1) for row in added_constraints(model))


def check_edits(model: pyo.ConcreteModel) -> None:
    """Refuse edits under which the big-M or the reported objective would be wrong."""
    declaration = declaration_of(model)
    check_objective(model, added_constraints(model))
    _check_own_constraints(model, declaration)
    _check_counts(model, declaration)
    _check_binaries(model)
    _check_additions(model)


def _check_own_constraints(model: pyo.ConcreteModel, declaration: Declaration) -> None:
    for name, count in declaration.constraints.items():
        if name == "first_member":
            continue  # symmetry breaking may go
        constraint = model.component(name)
        if constraint is None or sum(row.active for row in constraint.values()) < count:
            raise InputError(
                f"The model's own constraint {name} was removed, so a proof would be of another problem. "
                "Change the JCCProblem and build the model again."
            )
    limits = zip(model.l1_budget.values(), declaration.problem.budgets, strict=False)
    if any((row.ub or 0) > budget for row, budget in limits):
        raise InputError("The big-M rests on l1_budget. To loosen it, change the JCCProblem and build the model again.")


def _check_counts(model: pyo.ConcreteModel, declaration: Declaration) -> None:
    """Solutions are held to the problem's own counts, so a row may only tighten one."""
    for name, side in (("max_features", "ub"), ("max_total_features", "ub"), ("min_cluster_size", "lb")):
        if name not in declaration.constraints:
            continue
        stated = getattr(declaration.problem, name)
        for row in model.component(name).values():
            count = getattr(row, side)
            if count is None or (count > stated if side == "ub" else count < stated):
                raise InputError(f"To loosen {name}, change the JCCProblem and build the model again.")


def _check_binaries(model: pyo.ConcreteModel) -> None:
    for binaries in (model.assign, *feature_binaries(model)):
        if binaries is not None and not all(binary.fixed or binary.is_integer() for binary in binaries.values()):
            raise InputError(f"model.{binaries.name} must stay binary; relaxation_bound solves the relaxation.")


def _check_additions(model: pyo.ConcreteModel) -> None:
    for component in model.component_objects(active=True):
        if component.ctype.__name__ not in _UNDERSTOOD:
            raise InputError(
                f"{component.name} is a {component.ctype.__name__}, which no solver here reads. "
                f"Turn it into constraints first, as Pyomo's gdp.bigm does."
            )
    for constraint in added_constraints(model):
        if constraint.body.polynomial_degree() not in (0, 1, 2):
            raise InputError(f"The constraint {constraint.name} is neither linear nor quadratic.")


def widen_big_m(model: pyo.ConcreteModel) -> None:
    """The declared M assumes that an intercept may rise. For one that may not, derive M from its lower bound."""
    problem = model.declaration.problem
    held = {cluster for cluster, intercept in model.intercept.items() if intercept.fixed or intercept.has_ub()}
    held |= _intercepts_in(model, added_term(model))
    for constraint in added_constraints(model):
        if named := _intercepts_in(model, constraint.body):
            held |= named
            try:
                fbbt(constraint)  # turns `intercept == 0` and the like into bounds
            except InfeasibleConstraintException:
                return  # the solver will say so
    largest = np.abs(dense(problem.positives)).max(axis=1)
    for cluster in sorted(held):
        intercept = model.intercept[cluster]
        lowest = intercept.value if intercept.fixed else intercept.lb
        if lowest is None:
            raise InputError(
                f"An edit restricts or prices intercept[{cluster}], so the big-M needs its lower bound: "
                f"call model.intercept[{cluster}].setlb(value)."
            )
        for i in model.positives:
            needed = 1 - lowest + problem.budgets[cluster] * largest[i]
            model.big_m[i, cluster] = max(model.big_m[i, cluster].value, float(needed))


def _intercepts_in(model: pyo.ConcreteModel, expression: Any) -> set[int]:
    used = () if expression is None else identify_variables(expression)
    return {variable.index() for variable in used if variable.parent_component() is model.intercept}

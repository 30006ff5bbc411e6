"""A JCC model as a general solver gets it: scaled, with plain squares, and without the excluded assignments."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyomo.environ as pyo
from pyomo.common.collections import ComponentMap
from pyomo.repn import generate_standard_repn

from jccopt.formulations.objective import as_squares, objective_of


@contextmanager
def posed(model: pyo.ConcreteModel, scale: float, excluded: Sequence[Any], has_added_term: bool) -> Iterator[None]:
    """These changes stand only inside: an excluded assignment may well be the incumbent."""
    objective = objective_of(model)
    declared = objective.expr
    model.jccopt_posed = block = pyo.Block()
    try:
        block.excluded = pyo.ConstraintList(rule=lambda _: iter(excluded))
        objective.set_value(scale * (_separable(declared, block) if has_added_term else declared))
        yield
    finally:
        objective.set_value(declared)
        model.del_component(block)


def _separable(expression: Any, block: pyo.Block) -> Any:
    """With a new variable for each square of a sum. The outer approximation takes no products."""
    polynomial = generate_standard_repn(expression)
    block.sums = pyo.VarList()
    block.definitions = pyo.ConstraintList()
    slopes = ComponentMap(zip(polynomial.linear_vars, polynomial.linear_coefs, strict=True))
    constant = polynomial.constant
    squares = []
    for weight, base in as_squares(polynomial):
        direction = generate_standard_repn(base)  # of length 1, and at right angles to the others
        shares = list(zip(direction.linear_coefs, direction.linear_vars, strict=True))
        slope = sum(share * slopes.get(variable, 0.0) for share, variable in shares)
        if slope and any(_is_unbounded(variable) for _, variable in shares):
            # A slope that is steeper than the first tangents would leave the MILP unbounded: complete the square.
            for share, variable in shares:
                slopes[variable] = slopes.get(variable, 0.0) - slope * share
            base = base + slope / (2 * weight)
            constant -= slope**2 / (4 * weight)
        if not base.is_variable_type() or weight != 0.5:  # the tangents and tolerances suit ½x²
            scaled = math.sqrt(2 * weight) * base
            base = block.sums.add()
            base.set_value(pyo.value(scaled, exception=False))
            block.definitions.add(base == scaled)
        squares.append(0.5 * base**2)
    return constant + sum(slope * variable for variable, slope in slopes.items()) + sum(squares)


def _is_unbounded(variable: Any) -> bool:
    return None in variable.bounds and variable.parent_component() is not variable.model().coef  # that has its budget

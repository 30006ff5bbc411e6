"""Editing a CVXPY model, whose problem cannot be changed in place."""

from collections.abc import Sequence
from typing import Any

import cvxpy as cp

from jccopt.core.errors import InputError


def edited(model: Any, constraints: Sequence[Any] = (), term: Any = 0.0) -> Any:
    """A copy of a CVXPY model with more constraints, and a further term in its objective.

    Parameters
    ----------
    model : SparseSVMModel or HSICLassoModel
        From `sparse_svm_model` or `hsic_lasso_model`. The copy shares its variables and parameters.
    constraints : list of cvxpy.Constraint
        They must be convex.
    term : cvxpy.Expression, optional
        A convex one.

    Returns
    -------
    SparseSVMModel or HSICLassoModel
        For `solve_convex`.

    Examples
    --------
    >>> from jccopt.formulations import edited, sparse_svm_model
    >>> model = sparse_svm_model([[2.0, 1.0], [0.0, 0.0]], [1, 0])
    >>> len(edited(model, [model.coef[0] == model.coef[1]]).problem.constraints)
    2
    """
    problem = program_of(model)
    added = [constraints] if isinstance(constraints, cp.Constraint) else constraints
    try:
        program = cp.Problem(cp.Minimize(problem.objective.expr + term), [*problem.constraints, *added])
    except (TypeError, ValueError) as error:
        raise InputError(f"edited takes a list of constraints, and a term that is one number: {error}") from None
    return model._replace(problem=program)


def program_of(model: Any) -> cp.Problem:
    """A model's problem, or a bare one, if it is convex."""
    problem = getattr(model, "problem", model)
    if not isinstance(problem, cp.Problem) or not isinstance(problem.objective, cp.Minimize):
        raise InputError("Give a model from sparse_svm_model or hsic_lasso_model, or a CVXPY problem to minimise.")
    if problem.is_mixed_integer():
        raise InputError("The edited program has integer variables. For a limit on features, use max_features.")
    if len({variable.name() for variable in problem.variables()}) < len(problem.variables()):
        raise InputError("Two variables of the edited program have the same name.")
    if not problem.is_dcp():
        raise InputError("The edited program is not convex by CVXPY's rules.")
    return problem

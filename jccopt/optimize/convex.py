"""An edited CVXPY model, solved and checked."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from jccopt.core.checks import Floats
from jccopt.core.errors import InputError, SolverError
from jccopt.core.gap import is_closed, relative_gap
from jccopt.core.settings import Settings
from jccopt.runtime.monitor import Monitor
from jccopt.solvers import registry
from jccopt.solvers.svm import ACCEPTED_GAP

TOLERANCE = 1e-6  # of a constraint, as a share of its largest value


@dataclass(frozen=True, eq=False)
class ConvexResult:
    """`values` has each variable's by its name. An infeasible program has none, and no objective."""

    status: str
    objective: float | None
    lower_bound: float | None
    values: dict[str, Floats]
    solver: str
    seconds: float


def solve_convex(
    model: Any, solver: str = "auto", *, time_limit: float | None = None, options: Mapping[str, Any] | None = None
) -> ConvexResult:
    """Solve a CVXPY model of the sparse SVM or of HSIC Lasso, with whatever was added, and check the answer.

    The answer must keep every constraint, and is rescored. Its bound is the value of a dual point from Clarabel.

    Parameters
    ----------
    model : SparseSVMModel, HSICLassoModel or cvxpy.Problem
        As `jccopt.formulations.edited` returns it. Its variables are left at the solution.
    solver : str, default "auto"
        Any CVXPY solver that takes it. "auto" is "clarabel".
    time_limit : float, optional
        Seconds for the solver, and as many for the bound.
    options : dict, optional
        Passed to the solver, under its own names.

    Returns
    -------
    ConvexResult
        With `status`, `objective`, `lower_bound` and `values`, which holds `coef` and `intercept`, or `weights`. The
        status is "optimal" if the gap is under 1e-4, "infeasible", or else "iteration_limit".

    Examples
    --------
    >>> from jccopt import solve_convex
    >>> from jccopt.formulations import edited, sparse_svm_model
    >>> model = sparse_svm_model([[2.0, 1.0], [0.0, 0.0]], [1, 0], cost=10.0)
    >>> result = solve_convex(edited(model, [model.coef[0] == model.coef[1]]))
    >>> result.status, result.values["coef"].round(3).tolist()
    ('optimal', [0.667, 0.667])
    """
    from jccopt.formulations.convex_edits import program_of
    from jccopt.solvers.convex import dual_bound, run

    settings = Settings(solver=solver, time_limit=time_limit, options={} if options is None else options)
    name = registry.resolve("clarabel" if solver.lower() == "auto" else solver, registry.CONVEX)
    if name == "native":
        raise InputError("native solves only the programs as they are declared. Choose a CVXPY solver, or auto.")
    program = program_of(model)
    monitor = Monitor()
    bound = dual_bound(program, settings.seconds_allowed)
    if bound == math.inf:
        return ConvexResult("infeasible", None, None, {}, name, monitor.seconds)
    run(program, name, settings.options, settings.seconds_allowed)
    _check_constraints(program, name)
    objective = np.asarray(program.objective.value).item()
    if relative_gap(bound, objective) > ACCEPTED_GAP and math.isfinite(bound):
        raise SolverError(f"{name} claims an objective of {objective:.9g}, below the bound {bound:.9g}.")
    status = "optimal" if is_closed(objective, bound, ACCEPTED_GAP) else "iteration_limit"
    values = {variable.name(): np.array(variable.value) for variable in program.variables()}
    lower_bound = min(bound, objective) if math.isfinite(bound) else None
    return ConvexResult(status, objective, lower_bound, values, name, monitor.seconds)


def _check_constraints(program: Any, solver: str) -> None:
    domains = [constraint for variable in program.variables() for constraint in variable.domain]
    for constraint in [*program.constraints, *domains]:
        size = max(1.0, *(np.abs(side.value).max() for side in constraint.args))
        if not (violation := np.max(constraint.violation())) <= TOLERANCE * size:
            raise SolverError(f"The answer of {solver} breaks a constraint by {violation:.1e}. Try clarabel.")

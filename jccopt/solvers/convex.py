"""Convex programs on any CVXPY solver."""

import io
import math
import signal
import sys
import threading
import time
import warnings
from collections.abc import Mapping
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solution import Solution

from jccopt.core.checks import Floats, dense
from jccopt.core.errors import InputError, SolverError
from jccopt.core.gap import is_closed
from jccopt.core.settings import Settings
from jccopt.core.svm import SVMFit, SVMProblem
from jccopt.formulations.hsic_lasso import hsic_lasso_model
from jccopt.formulations.sparse_svm import SparseSVMModel, declared_svm
from jccopt.runtime.forked import until_stopped
from jccopt.runtime.monitor import interruptibly
from jccopt.solvers.registry import licence_error

# The default tolerances are too loose for ACC to take the same path on every solver.
_ACCURATE: dict[str, dict[str, Any]] = {
    "osqp": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iter": 200_000, "polishing": True},
    "clarabel": {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11},
    "scs": {"eps_abs": 1e-9, "eps_rel": 1e-9},
}
_TIME_LIMIT = {
    "osqp": "time_limit",
    "clarabel": "time_limit",
    "highs": "time_limit",
    "scs": "time_limit_secs",
    "gurobi": "TimeLimit",
}
# CVXPY expands parameters to a tensor with a slice for each; past this, rebuilding is cheaper.
MOST_PARAMETERS = 2000
_REDIRECTING = threading.Lock()  # all threads share one standard output


def run(program: cp.Problem, solver: str, options: Mapping[str, Any], seconds: float) -> None:
    """Solve, leaving values in the variables. The caller checks them: a status proves nothing."""
    settings = {**_ACCURATE.get(solver, {}), **options}
    if seconds < math.inf and solver not in (*_TIME_LIMIT, "cplex"):
        _run_until(time.perf_counter() + seconds, program, solver, options)
        return
    if seconds < math.inf:
        seconds = max(seconds, 1e-3)
        if solver == "cplex":
            settings["cplex_params"] = {"timelimit": seconds, **settings.get("cplex_params", {})}
        elif solver in _TIME_LIMIT:
            settings.setdefault(_TIME_LIMIT[solver], seconds)
    has_many_parameters = sum(parameter.size for parameter in program.parameters()) > MOST_PARAMETERS
    solve = partial(program.solve, solver=solver.upper(), warm_start=False, ignore_dpp=has_many_parameters, **settings)
    printed = io.StringIO()  # such as Gurobi's licence, which must not get among the results
    try:
        with (
            _REDIRECTING,
            redirect_stdout(sys.stderr if options.get("verbose") else printed),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore", UserWarning)
            interruptibly(solve)
    except Exception as error:  # each solver has exceptions of its own
        if "Solver interrupted" in printed.getvalue():
            signal.raise_signal(signal.SIGINT)  # OSQP took Ctrl-C for itself, and CVXPY drops that status
        message = " ".join(str(error).split())
        if solver in ("gurobi", "cplex") and ("size-limited" in message or "1016" in message):
            raise licence_error(solver) from error
        if options and (not isinstance(error, cp.SolverError) or any(name in message for name in options)):
            raise InputError(f"{solver} does not take the options {dict(options)}: {message}") from error
        raise SolverError(f"{solver} failed: {message}") from error
    if any(variable.value is None for variable in program.variables()):
        raise SolverError(f"{solver} gave no solution (status {program.status}).")


def _run_until(deadline: float, program: cp.Problem, solver: str, options: Mapping[str, Any]) -> None:
    """For a solver whose name for a time limit we do not know."""

    def solve() -> Solution:
        run(program, solver, options, math.inf)
        found = program.solution
        return Solution(found.status, found.opt_val, found.primal_vars, found.dual_vars, {})

    solution = until_stopped(solve, lambda: time.perf_counter() > deadline)
    if solution is None:
        raise SolverError(f"{solver} gave no solution within the time limit.")
    program.unpack(solution)


def dual_bound(program: cp.Problem, seconds: float) -> float:
    """From the dual point of Clarabel, which takes any convex program. Infinity if it certifies infeasibility."""
    data, chain, inverse = program.get_problem_data(cp.CLARABEL, ignore_dpp=True, solver_opts={})
    found = chain.solve_via_data(program, data, solver_opts={"time_limit": seconds})
    if str(found.status) == "PrimalInfeasible":
        return math.inf
    if str(found.status) == "DualInfeasible":
        raise InputError("The edited program is unbounded.")
    if str(found.status) != "Solved":
        return -math.inf
    constant = chain.invert(found, inverse).opt_val - found.obj_val  # which the solver is not given
    return float(found.obj_val_dual + constant)


def solve_hsic_lasso(gram: Floats, relevance: Floats, penalty: float, settings: Settings) -> Floats:
    model = hsic_lasso_model(gram, relevance, penalty)
    run(model.problem, settings.solver, settings.options, settings.seconds_allowed)
    return np.maximum(np.asarray(model.weights.value), 0.0)


class ConvexSVM:
    """Solves SVMs that share their rows and signs, on one parametrised model."""

    def __init__(self, solver: str, options: Mapping[str, Any]) -> None:
        self._solver = solver
        self._options = options
        self._model: SparseSVMModel | None = None

    def solve(self, problem: SVMProblem, start: SVMFit | None = None, seconds: float = math.inf) -> SVMFit:
        if self._model is None:
            self._model = declared_svm(problem)
        model = self._model
        model.cost.value = problem.cost
        if model.l1_budget is not None:
            model.l1_budget.value = problem.l1_budget
        run(model.problem, self._solver, self._options, seconds)
        coef = np.asarray(model.coef.value)
        multipliers = np.asarray(model.margins.dual_value, dtype=float)
        if not (np.isfinite(coef).all() and np.isfinite(multipliers).all()):
            raise SolverError(f"{self._solver} gave no solution (status {model.problem.status}).")
        # Interior-point methods leave dust where the answer is zero. Sweep it if the fit is none the worse.
        fit = problem.certify(coef, multipliers)
        effect = np.abs(coef) * np.ravel(dense(problem.rows.max(axis=0) - problem.rows.min(axis=0)))
        for dust in (1e-4, 1e-7):
            swept = problem.certify(np.where(effect < dust, 0.0, coef), multipliers)
            if is_closed(swept.objective, fit.objective, 1e-7):
                return swept
        return fit

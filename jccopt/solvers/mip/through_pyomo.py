"""Any MIP solver that Pyomo can drive. One that takes no quadratic objective gets the outer approximation."""

import math
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import highspy
import numpy as np
import pyomo.environ as pyo
from pyomo.common.tempfiles import TempfileManager
from pyomo.opt import TerminationCondition
from pyomo.solvers.plugins.solvers.direct_or_persistent_solver import DirectOrPersistentSolver
from pyomo.solvers.plugins.solvers.persistent_solver import PersistentSolver
from scipy import sparse

from jccopt.core.errors import SolverError
from jccopt.runtime.forked import until_stopped
from jccopt.runtime.monitor import SOLVER_INFINITY
from jccopt.solvers import pyomo_solvers
from jccopt.solvers.mip.highs import read_model
from jccopt.solvers.mip.job import Answer, Job
from jccopt.solvers.mip.outer_approximation import Master, OuterApproximation

GRACE_SECONDS = 1.0  # past the time limit, for a solver that keeps it to report what it has
LONGEST_SECONDS = 2_000_000  # whose milliseconds are still an integer of 32 bits
# We cannot set their tolerances. CBC's on the objective is ten times what we allow for, so they get a larger one.
MAGNIFICATION = 100.0
FAILURES = (TerminationCondition.error, TerminationCondition.solverFailure, TerminationCondition.internalSolverError)


class _Claim(NamedTuple):
    values: list[float] | None = None
    bound: float = -math.inf
    nodes: int = 0


def solve(job: Job) -> Answer:
    is_quadratic = pyomo_solvers.declares(pyomo_solvers.create(job.solver), "quadratic_objective")
    if not job.is_linear:
        return _solve_whole(job)
    # Xpress proves false bounds on some added squares, and the approximation has HiGHS refit every answer.
    if is_quadratic and not job.has_added_term:
        with suppress(SolverError):  # a free licence may take far larger linear programs
            return _solve_whole(job)
    return OuterApproximation(read_model(replace(job, options={})), job, partial(_solve_milp, job)).solve()


def _solve_whole(job: Job) -> Answer:
    with job.posed() as (model, by_name):
        values, bound, nodes = _claim(job, model, list(by_name.values()))
    return Answer(None if values is None else dict(zip(by_name, values, strict=True)), bound, nodes)


def _solve_milp(job: Job, program: Any) -> Master:
    model, columns = _as_pyomo(program)
    variables = [*model.column.values(), *model.below.values()]
    values, bound, nodes = _claim(replace(job, gap=job.gap / 2), model, variables)
    if values is not None:
        for variable, value in zip(variables, values, strict=True):
            variable.set_value(value, skip_validation=True)
        values = [pyo.value(column) for column in columns]
    job.on_bound(bound / MAGNIFICATION, sys.maxsize)  # it is not the root's
    return Master(None if values is None else np.array(values), bound / MAGNIFICATION, nodes, bound > -math.inf)


def _as_pyomo(program: Any) -> tuple[pyo.ConcreteModel, list[Any]]:
    """From a `HighsLp`, with an expression for each of its columns."""
    model = pyo.ConcreteModel()
    model.column = pyo.Var(range(program.num_col_))
    columns = list(model.column.values())
    for column, lower, upper in zip(columns, program.col_lower_, program.col_upper_, strict=True):
        column.bounds = _finite(lower), _finite(upper)
    for column, kind in zip(columns, program.integrality_, strict=False):  # an LP has none
        if kind != highspy.HighsVarType.kContinuous:
            column.domain = pyo.Integers
    # CBC's preprocessing cuts optima off where a variable is free, so each is a difference of two that are not.
    model.below = pyo.VarList(within=pyo.NonNegativeReals)
    for position, column in enumerate(columns):
        if column.bounds == (None, None) and column.is_continuous():
            column.setlb(0)
            columns[position] = column - model.below.add()
    stored = program.a_matrix_
    layout = sparse.csc_array if stored.format_ == highspy.MatrixFormat.kColwise else sparse.csr_array
    matrix = layout((stored.value_, stored.index_, stored.start_), (program.num_row_, program.num_col_)).tocsr()
    starts = matrix.indptr
    terms = [factor * columns[position] for factor, position in zip(matrix.data.tolist(), matrix.indices, strict=True)]
    model.row = pyo.ConstraintList()
    for row, (lower, upper) in enumerate(zip(program.row_lower_, program.row_upper_, strict=True)):
        if own := terms[starts[row] : starts[row + 1]]:
            model.row.add(sum(own) == lower if lower == upper else (_finite(lower), sum(own), _finite(upper)))
    costs = sum(float(cost) * column for cost, column in zip(program.col_cost_, columns, strict=True))
    model.objective = pyo.Objective(expr=MAGNIFICATION * (costs + program.offset_))
    return model, columns


def _finite(bound: float) -> float | None:
    return float(bound) if abs(bound) < SOLVER_INFINITY else None


def _claim(job: Job, model: pyo.ConcreteModel, variables: Sequence[Any]) -> _Claim:
    """In a process of its own, which is ended if it does not keep the time limit."""
    deadline = time.perf_counter() + job.seconds + GRACE_SECONDS
    highspy.Highs.resetGlobalScheduler(True)  # a child would wait for threads that it does not have

    def should_stop() -> bool:
        return job.monitor.stop_reason == "interrupted" or time.perf_counter() > deadline

    return until_stopped(partial(_run, job, model, variables, os.getpid()), should_stop) or _Claim()


def _run(job: Job, model: pyo.ConcreteModel, variables: Sequence[Any], parent: int) -> _Claim:
    is_child = os.getpid() != parent
    if is_child:
        _keep_to_folder(job)
    solver = pyomo_solvers.create(job.solver)
    try:
        keywords = _configured(solver, job)
        if isinstance(solver, PersistentSolver):
            solver.set_instance(model)
        results = solver.solve(model, load_solutions=False, tee=is_child, **keywords)
        ending = results.solver.termination_condition
        if ending == TerminationCondition.infeasible:
            return _Claim(bound=math.inf)
        if ending in FAILURES and not job.monitor.stop_reason:
            raise RuntimeError(results.solver.message)
        if len(results.solution):
            results.solver.status = pyo.SolverStatus.ok  # Pyomo loads no other, and we check it anyway
            model.solutions.load_from(results)
    except Exception as error:  # each solver has exceptions of its own
        if job.monitor.stop_reason:
            return _Claim()
        raise SolverError(f"{job.solver} failed: {' '.join(str(error).split())}") from None
    values = [variable.value for variable in variables]
    has_point = any(value is not None for value in values) and all(map(math.isfinite, filter(None, values)))
    bound = _number(results.problem.lower_bound)
    nodes = _number(results.solver.statistics.branch_and_bound.number_of_created_subproblems)
    return _Claim([value or 0.0 for value in values] if has_point else None, bound, int(max(nodes, 0)))


def _keep_to_folder(job: Job) -> None:
    """What the solver prints is its log. Its files hold the data, so they go where we remove them."""
    TempfileManager.tempdir = tempfile.tempdir = str(job.path.parent)
    sys.stdout = sys.stderr = log = job.log_path.open("a", buffering=1, errors="replace")
    for descriptor in (1, 2):
        os.dup2(log.fileno(), descriptor)


def _configured(solver: Any, job: Job) -> dict[str, Any]:
    """Give the solver the gap where Pyomo knows its name. Returns the keywords of its `solve`."""
    if setting := pyomo_solvers.gap_setting(solver):
        setattr(solver.config, setting, job.gap)
    elif isinstance(solver, DirectOrPersistentSolver):
        solver.options["mipgap"] = job.gap
    keywords: dict[str, Any] = {"options": dict(job.options)} if job.options else {}
    return keywords | {"timelimit": max(1, min(round(job.seconds), LONGEST_SECONDS))}  # some take only whole ones


def _number(reported: Any) -> float:
    """Minus infinity for whatever stands where a solver has reported nothing."""
    is_number = isinstance(reported, Real) and abs(float(reported)) < SOLVER_INFINITY
    return float(reported) if is_number else -math.inf

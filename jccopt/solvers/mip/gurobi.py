"""Gurobi."""

import math

import gurobipy
from gurobipy import GRB

from jccopt.core.errors import SolverError
from jccopt.solvers.mip.job import Answer, Job, option_error
from jccopt.solvers.registry import licence_error


def solve(job: Job) -> Answer:
    try:
        with gurobipy.Env(params={"OutputFlag": 0}) as env, gurobipy.read(str(job.path), env) as model:
            return _solve(model, job)
    except gurobipy.GurobiError as error:
        if error.errno == GRB.Error.SIZE_LIMIT_EXCEEDED:
            raise licence_error("gurobi") from error
        raise SolverError(f"gurobi failed: {error}") from error


def _solve(model: gurobipy.Model, job: Job) -> Answer:
    settings = {
        "LogToConsole": 0,
        "LogFile": str(job.log_path),
        "OutputFlag": 1,
        "TimeLimit": job.seconds,
        "MIPGap": job.gap,
        "MIPGapAbs": job.absolute_gap,
        "IntFeasTol": job.integrality,
        "Threads": job.threads or 0,
        "Seed": job.seed,
        "DualReductions": 0,  # tells an infeasible model from an unbounded one
    }
    for name, value in {**settings, **job.options}.items():
        try:
            setattr(model.Params, name, value)
        except gurobipy.GurobiError, AttributeError, TypeError, ValueError:
            raise option_error("gurobi", name, value) from None
    variables = model.getVars()
    names = model.getAttr("VarName", variables)
    if job.start is not None:
        model.setAttr("Start", variables, [job.start.get(name, GRB.UNDEFINED) for name in names])

    def watch(_: gurobipy.Model, where: int) -> None:
        if where == GRB.Callback.MIPSOL:
            job.on_solution(dict(zip(names, model.cbGetSolution(variables), strict=True)))
        elif where == GRB.Callback.MIP:
            job.on_bound(model.cbGet(GRB.Callback.MIP_OBJBND), int(model.cbGet(GRB.Callback.MIP_NODCNT)))
        if job.monitor.stop_reason:
            model.terminate()

    model.optimize(watch)
    job.monitor.interrupted |= model.Status == GRB.INTERRUPTED and not job.monitor.stop_reason
    if model.Status == GRB.INFEASIBLE:
        return Answer(None, math.inf)
    values = dict(zip(names, model.getAttr("X", variables), strict=True)) if model.SolCount else None
    if model.IsMIP:
        return Answer(values, model.ObjBound, int(model.NodeCount))
    return Answer(values, model.ObjVal if model.Status == GRB.OPTIMAL else -math.inf)

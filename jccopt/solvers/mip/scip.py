"""SCIP."""

import math
from typing import Any

import pyscipopt
from pyscipopt import SCIP_EVENTTYPE

from jccopt.core.errors import SolverError
from jccopt.solvers.mip.job import Answer, Job, Values, option_error


def solve(job: Job) -> Answer:
    model = pyscipopt.Model()
    model.hideOutput()
    model.setLogfile(str(job.log_path))
    model.readProblem(str(job.path))
    if job.start is not None:
        # ACC's start is nearly always optimal, and cuts hardly move a big-M bound: branching alone is quickest.
        model.setHeuristics(pyscipopt.SCIP_PARAMSETTING.OFF)
        model.setSeparating(pyscipopt.SCIP_PARAMSETTING.OFF)
    settings = {
        "limits/time": job.seconds,
        "limits/gap": job.gap,
        "limits/absgap": job.absolute_gap,
        "numerics/feastol": max(job.integrality, 1e-7),  # below this its LP solver needs exact arithmetic
        "constraints/nonlinear/tightenlpfeastol": False,  # for the same reason
        "randomization/randomseedshift": job.seed,
        "lp/threads": min(job.threads or 0, 64),
        "misc/catchctrlc": False,
    }
    for name, value in {**settings, **job.options}.items():
        try:
            model.setParam(name, value)
        except KeyError, LookupError, TypeError, ValueError, AttributeError:
            raise option_error("scip", name, value) from None
    variables = model.getVars()
    if job.start is not None:
        _add_start(model, variables, job.start)

    def best_values() -> Values:
        best: Any = model.getBestSol()
        return {variable.name: best[variable] for variable in variables}

    def watch(_: Any, event: Any) -> None:
        if event.getType() == SCIP_EVENTTYPE.BESTSOLFOUND:
            job.on_solution(best_values())
        else:
            job.on_bound(model.getDualbound(), model.getNNodes())
        if job.monitor.stop_reason:
            model.interruptSolve()

    model.attachEventHandlerCallback(
        watch, [SCIP_EVENTTYPE.BESTSOLFOUND, SCIP_EVENTTYPE.LPSOLVED, SCIP_EVENTTYPE.NODEBRANCHED]
    )
    try:
        model.optimize()
    except Exception as error:  # PySCIPOpt raises nothing narrower
        raise SolverError(f"scip failed: {error}") from error
    bound = math.inf if model.getStatus() == "infeasible" else model.getDualbound()
    answer = Answer(best_values() if model.getNSols() else None, bound, model.getNTotalNodes())
    model.setLogfile(None)
    return answer


def _add_start(model: pyscipopt.Model, variables: list[Any], start: Values) -> None:
    """SCIP's reader moves the quadratic objective into a variable of its own, which needs a value too."""
    solution = model.createOrigSol()
    for variable in variables:
        solution[variable] = start.get(variable.name, 0.0)
    for constraint in model.getConss():
        if constraint.name == "qmatrix":
            _, squares, [(stand_in, _)] = model.getTermsQuadratic(constraint)
            solution[stand_in] = sum(factor * start[variable.name] ** 2 for variable, factor, _ in squares)
    model.addSol(solution)

"""The exact solver against the printed MIP, and the formulations against each other."""

import tempfile
import time
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.common import OPTIMA, check_agreement, header, library, row, timed
from benchmarks.fresh import fresh_instance
from jccopt import solve_exact
from jccopt.formulations import jcc_model, write_mps

GAP = 1e-4
FRESH_INSTANCES = 20


class PeerRun(NamedTuple):
    seconds: float
    objective: float | None  # None if it was not proved in time


def _cplex(path, limit):
    import cplex

    with cplex.Cplex() as model:
        model.set_log_stream(None)
        model.set_results_stream(None)
        model.read(str(path))
        model.parameters.timelimit.set(limit)
        model.parameters.mip.tolerances.mipgap.set(GAP)
        started = time.perf_counter()
        model.solve()
        seconds, status = time.perf_counter() - started, model.solution.status
        is_proved = model.solution.get_status() in (status.MIP_optimal, status.optimal_tolerance)
        return PeerRun(seconds, model.solution.get_objective_value() if is_proved else None)


def _scip(path, limit):
    import pyscipopt

    model = pyscipopt.Model()
    model.hideOutput()
    model.readProblem(str(path))
    model.setParams({"limits/time": limit, "limits/gap": GAP})
    model.optimize()
    return PeerRun(model.getSolvingTime(), model.getObjVal() if model.getStatus() in ("optimal", "gaplimit") else None)


def peer(name, problem, limit=60, formulation="printed"):
    """The declared MIP on a solver's own interface, with its default settings. Only the solve is timed."""
    module, solve = {"cplex": ("cplex", _cplex), "scip": ("pyscipopt", _scip)}[name]
    if find_spec(module) is None:
        raise SystemExit(f"This suite needs `pip install {module}`.")
    with tempfile.TemporaryDirectory() as folder:
        write_mps(jcc_model(problem, formulation), Path(folder, "model.mps"))
        return solve(Path(folder, "model.mps"), limit)


def native(name, problem, *optima):
    result, seconds = timed(solve_exact, problem, gap=GAP)
    if result.status != "optimal":
        print(f"{name}: {result.status}, with a gap of {result.gap:.2%}")
    for optimum in filter(None, optima):
        check_agreement(name, result.objective, optimum, 2 * GAP)
    return result, seconds


def summary(name, ratios):
    print(f"\nAgainst {name}: geometric mean {geometric_mean(ratios):,.0f}x, least {min(ratios):,.0f}x.")


def small(_):
    header("Instance", "native, s", "CPLEX, s", "Ratio", "SCIP, s", "Ratio")
    ratios = []
    for name, problem in library("small-").items():
        cplex, scip = peer("cplex", problem), peer("scip", problem)
        _, seconds = native(name, problem, OPTIMA[name], cplex.objective, scip.objective)
        ratios.append((cplex.seconds / seconds, scip.seconds / seconds))
        row(
            f"`{name}`",
            seconds,
            cplex.seconds,
            ratios[-1][0],
            scip.seconds if scip.objective else "over 60",
            ratios[-1][1],
        )
    for name, column in zip(("CPLEX", "SCIP"), zip(*ratios, strict=True), strict=True):
        summary(name, column)


def fresh(arguments):
    """Instances that take CPLEX 0.5 to 60 s."""
    header("Seed", "Positives", "Clusters", "Cohesion", "native, s", "CPLEX, s", "Ratio")
    ratios = []
    for seed in count(arguments.seed):
        problem = fresh_instance(seed)
        cplex = peer("cplex", problem)
        if cplex.objective is not None and cplex.seconds >= 0.5:
            _, seconds = native(seed, problem, cplex.objective)
            ratios.append(cplex.seconds / seconds)
            row(seed, problem.n_positives, problem.n_clusters, problem.cohesion, seconds, cplex.seconds, ratios[-1])
        if len(ratios) == FRESH_INSTANCES:
            break
    summary("CPLEX", ratios)


def hard(_):
    problems = library("hard-") | library("open-")
    cplex = peer("cplex", problems["hard-overlap-40x60-l2"], limit=600)
    check_agreement("CPLEX", OPTIMA["hard-overlap-40x60-l2"], cplex.objective, 2 * GAP)
    header("Instance", "Optimum", "native, s", "Nodes", "Bound after a tenth of that time")
    for name, problem in problems.items():
        result, seconds = native(name, problem, OPTIMA[name])
        early = solve_exact(problem, time_limit=seconds / 10).lower_bound
        row(f"`{name}`", f"{result.objective:.4f}", seconds, f"{result.nodes:,}", f"{early / result.objective:.0%}")
    print(f"\nCPLEX needs {cplex.seconds:.1f} s for `hard-overlap-40x60-l2`.")


def formulations(_):
    """Whole calls of solve_exact: building, the start, solving and checking."""
    variants = {
        "Printed": {"formulation": "printed", "warm_start": False},
        "Strong with a start": {"break_symmetry": False},
        "Also breaking symmetry": {},
    }
    header("Solver", *(f"{name}, s" for name in variants), "Gain", "Gain with symmetry breaking", "Slowest")
    for solver in ("highs", "scip"):
        times = []
        for settings in variants.values():
            results = {
                name: solve_exact(each, solver, time_limit=120, **settings) for name, each in library("small-").items()
            }
            for name, result in results.items():
                if result.status == "optimal":
                    check_agreement(name, result.objective, OPTIMA[name], 2 * GAP)
                else:
                    print(f"{name} on {solver} with {settings}: {result.status}")
            times.append([result.seconds for result in results.values()])
        printed, strong, broken = map(geometric_mean, times)
        row(solver, printed, strong, broken, printed / strong, printed / broken, max(times[-1]))

"""The exact solver against the printed MIP, and the formulations against each other."""

import tempfile
import time
from dataclasses import replace
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.common import OPTIMA, check_agreement, header, library, row, timed
from benchmarks.fresh import fresh_instance
from jccopt import solve_exact
from jccopt.formulations import jcc_model, write_mps
from jccopt.studies.instances import Instance
from jccopt.studies.runs import Run, run_all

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


def _peer_run(name, limit=60):
    def solve(problem):
        seconds, objective = peer(name, problem, limit)
        return {"status": "time_limit" if objective is None else "optimal", "objective": objective, "seconds": seconds}

    return Run(name, "exact", {"solver": name}, solve)


def _timed_native(problem):
    result, seconds = timed(solve_exact, problem, gap=GAP)
    return replace(result, seconds=seconds)


NATIVE = Run("native", "exact", {}, _timed_native)


def _study(problems, runs, time_limit=60):
    """Figures by instance and run. Every proved objective must agree with the others, and with a known optimum."""
    table = run_all([Instance(name, time_limit=time_limit) for name in problems], problems, runs)
    for run in table.itertuples():
        if run.status == "failed":
            raise SystemExit(f"{run.run} on {run.source}: {run.error}")
        if run.status != "optimal":
            print(f"{run.run} on {run.source}: {run.status}")
    for name, objectives in table[table["status"] == "optimal"].groupby("source")["objective"]:
        for objective in objectives:
            check_agreement(name, objective, OPTIMA.get(name) or objectives.min(), 2 * GAP)
    return table.pivot(index="source", columns="run").loc[list(problems)]


def small(_):
    seconds = _study(library("small-"), [NATIVE, _peer_run("cplex"), _peer_run("scip")])["seconds"]
    ratios = seconds.div(seconds["native"], axis=0)
    header("Instance", "native, s", "CPLEX, s", "Ratio", "SCIP, s", "Ratio")
    for name, own in seconds.iterrows():
        row(f"`{name}`", own["native"], own["cplex"], ratios["cplex"][name], own["scip"], ratios["scip"][name])
    summary("CPLEX", ratios["cplex"])
    summary("SCIP", ratios["scip"])


def fresh(arguments):
    """Instances that take CPLEX 0.5 to 60 s."""
    header("Seed", "Positives", "Clusters", "Cohesion", "native, s", "CPLEX, s", "Ratio")
    ratios = []
    for seed in count(arguments.seed):
        problem = fresh_instance(seed)
        figures = _study({f"seed {seed}": problem}, [_peer_run("cplex"), NATIVE]).iloc[0]
        seconds = figures["seconds"]
        if figures["status", "cplex"] == "optimal" and seconds["cplex"] >= 0.5:
            ratios.append(seconds["cplex"] / seconds["native"])
            sizes = problem.n_positives, problem.n_clusters, problem.cohesion
            row(seed, *sizes, seconds["native"], seconds["cplex"], ratios[-1])
        if len(ratios) == FRESH_INSTANCES:
            break
    summary("CPLEX", ratios)


def hard(_):
    problems = library("hard-") | library("open-")
    header("Instance", "Optimum", "native, s", "Nodes", "Bound after a tenth of that time")
    for name, run in _study(problems, [NATIVE]).xs("native", axis=1, level="run").iterrows():
        early = solve_exact(problems[name], time_limit=run["seconds"] / 10).lower_bound / run["objective"]
        row(f"`{name}`", f"{run['objective']:.4f}", run["seconds"], f"{run['nodes']:,}", f"{early:.0%}")
    name = "hard-overlap-40x60-l2"
    seconds = _study({name: problems[name]}, [_peer_run("cplex", limit=600)])["seconds", "cplex"]
    print(f"\nCPLEX needs {seconds[name]:.1f} s for `{name}`.")


def formulations(_):
    """Whole calls of solve_exact: building, the start, solving and checking."""
    variants = {
        "Printed": {"formulation": "printed", "warm_start": False},
        "Strong with a start": {"break_symmetry": False},
        "Also breaking symmetry": {},
    }
    header("Solver", *(f"{name}, s" for name in variants), "Gain", "Gain with symmetry breaking", "Slowest")
    for solver in ("highs", "scip"):
        runs = [Run(name, "exact", {"solver": solver, **settings}) for name, settings in variants.items()]
        seconds = _study(library("small-"), runs, time_limit=120)["seconds"][list(variants)]
        printed, strong, broken = seconds.agg(geometric_mean)
        row(solver, printed, strong, broken, printed / strong, printed / broken, seconds.iloc[:, -1].max())


def building(_):
    """Declaring and writing the default model, beside a whole solve of it on SCIP."""
    problems = library("small-")
    solving = _study(problems, [Run("scip", "exact", {"solver": "scip"})])["seconds", "scip"]
    header("Instance", "Building and writing, s", "SCIP, s", "Share")
    with tempfile.TemporaryDirectory() as folder:

        def build(problem):
            write_mps(jcc_model(problem, break_symmetry=True), Path(folder, "model.mps"))

        for name, problem in problems.items():
            _, seconds = timed(build, problem)
            row(f"`{name}`", seconds, solving[name], f"{seconds / solving[name]:.1%}")

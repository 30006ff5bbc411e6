"""Exact JCC: choose the solver, give it a start, and report only what is proved."""

import logging
import math
from dataclasses import replace
from typing import Any

import numpy as np

from jccopt.algorithms.acc import starting_solution
from jccopt.core.errors import InputError
from jccopt.core.monitor import Monitor, ProgressCallback
from jccopt.core.problem import JCCProblem
from jccopt.core.result import Result, exact_status
from jccopt.core.settings import ExactSettings
from jccopt.solvers import registry
from jccopt.solvers.clusters import ClusterFitter, Fitted
from jccopt.solvers.svm import SVMSolver, refuse_native_options
from jccopt.solvers.threads import single_threaded_blas

DEFAULT_SECONDS = 600.0
# Past these sizes a proof is unlikely, so the default run is short.
LARGE_POSITIVES, LARGE_CELLS, LARGE_SECONDS = 1000, 1_000_000, 30.0
MOST_CELLS = 20_000_000  # the native search keeps two dense copies of the rows
NODES_PER_START = 1000
ACC_POINTER = "ACC (solve_acc, --method acc) handles this size."


def solve_exact(
    problem: JCCProblem, solver: str = "auto", *, progress: ProgressCallback | None = None, **settings: Any
) -> Result:
    """Minimise the problem's objective and prove it, or stop with the best solution and a true bound.

    Settings: `time_limit` (seconds; 600 by default, 30 on a very large problem), `gap` (1e-4), `threads`,
    `random_state`, `warm_start`, and for general solvers `formulation`, `break_symmetry` and `options`.
    `progress` is called with the seconds, objective and bound as the solve goes.
    """
    chosen = ExactSettings.of({"solver": solver, **settings})
    name = registry.resolve(chosen.solver, registry.JCC)
    is_large = problem.n_clusters > 1 and (
        problem.n_positives > LARGE_POSITIVES or math.prod(problem.rows.shape) > LARGE_CELLS
    )
    if is_large and chosen.time_limit is None:
        chosen = replace(chosen, time_limit=LARGE_SECONDS)
        logging.getLogger("jccopt").warning(
            "This problem is probably too large to solve exactly, so the run stops after %.0f s "
            "unless you set a time limit. %s",
            LARGE_SECONDS,
            ACC_POINTER,
        )
    solve = _solve_natively if name == "native" else _solve_as_mip
    result = solve(problem, replace(chosen, solver=name), progress)
    if is_large and result.status != "optimal":
        return replace(result, remarks=[*result.remarks, f"The problem is too large for a proof. {ACC_POINTER}"])
    return result


def solve_model(
    model: Any, solver: str = "auto", *, progress: ProgressCallback | None = None, **settings: Any
) -> Result:
    """Solve a model from `jcc_model`, with whatever constraints were added, on a general solver.

    The settings are those of `solve_exact`. The model's variables are left at the solution.
    """
    from jccopt.formulations import edits

    chosen = ExactSettings.of({"solver": solver, **settings})
    for fixed in {"formulation", "break_symmetry"} & set(settings):
        raise InputError(f"{fixed} is chosen when the model is built: pass it to jcc_model.")
    edits.check_edits(model)
    name = registry.resolve(chosen.solver, registry.MODEL if edits.is_linear(model) else registry.NONLINEAR_MODEL)
    return _solve_as_mip(model.declaration.problem, replace(chosen, solver=name), progress, model)


def _solve_as_mip(
    problem: JCCProblem, settings: ExactSettings, progress: ProgressCallback | None, model: Any = None
) -> Result:
    from jccopt.formulations.jcc import jcc_model
    from jccopt.solvers.mip.verified import solve_verified

    SVMSolver()  # loads the native kernel, which refits every answer, before the clock starts
    monitor = Monitor(settings.seconds_allowed(DEFAULT_SECONDS), progress)
    with monitor.catching_interrupts():
        if model is None:
            model = jcc_model(problem, settings.formulation, settings.breaks_symmetry)
        start = starting_solution(problem, settings.random_state, monitor).solution if settings.warm_start else None
        return solve_verified(model, settings.solver, settings, start, monitor)


def _solve_natively(problem: JCCProblem, settings: ExactSettings, progress: ProgressCallback | None) -> Result:
    from jccopt.solvers.native import search

    refuse_native_options(settings.options)
    fitter = ClusterFitter(problem)
    search.load()
    monitor = Monitor(settings.seconds_allowed(DEFAULT_SECONDS), progress)
    with monitor.catching_interrupts(), single_threaded_blas(problem.rows):
        nodes = 0
        if problem.n_clusters == 1:
            best = fitter.fit(np.zeros(problem.n_positives, np.intp))
            bound = best.fits[0].lower_bound + best.objective - best.loss
        elif math.prod(problem.rows.shape) > MOST_CELLS:
            best, bound = starting_solution(problem, settings.random_state, monitor), 0.0
        else:
            tree = search.Search(problem, settings.gap, settings.threads, monitor)
            best = _run_search(tree, fitter, settings, monitor)
            bound, nodes = tree.lower_bound, tree.nodes
        objective = problem.objective(*best.solution)
        bound = min(bound, objective)
        monitor.record(objective, bound)
        status = exact_status(objective, bound, settings.gap, monitor.stop_reason)
    return Result(problem, best.solution, status, "native", monitor.seconds, monitor.trace, bound, nodes=nodes)


def _run_search(tree: Any, fitter: ClusterFitter, settings: ExactSettings, monitor: Monitor) -> Fitted:
    """A short dive settles an easy problem sooner than ACC could start it; a hard one gets ACC's solution."""
    problem, generator = fitter.problem, np.random.default_rng(settings.random_state)
    if math.prod(problem.rows.shape) <= LARGE_CELLS:
        tree.dive()
    starts: list[Fitted] = []
    for _ in tree.deepen():
        # The longer the search, the more a better incumbent saves.
        while (
            settings.warm_start
            and len(starts) <= math.log2(1 + tree.nodes / NODES_PER_START)
            and not monitor.stop_reason
        ):
            starts.append(starting_solution(problem, generator, monitor))
            tree.offer(starts[-1].labels, starts[-1].objective)
            monitor.record(tree.incumbent, tree.lower_bound)
    labels = np.zeros(problem.n_positives, np.intp) if tree.labels is None else tree.labels
    return next((start for start in starts if start.labels is labels), None) or fitter.fit(labels)

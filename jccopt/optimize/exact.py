"""Exact JCC: choose the solver, give it a start, and report only what is proved."""

import logging
import math
from dataclasses import replace
from typing import Any

from jccopt.core.errors import InputError
from jccopt.core.problem import JCCProblem
from jccopt.core.result import Result
from jccopt.core.settings import ACCSettings, ExactSettings
from jccopt.core.starts import Start, starting_labels, starting_solution
from jccopt.optimize.acc.starts import run_start, start_seeds
from jccopt.runtime.monitor import Monitor, ProgressCallback
from jccopt.solvers import registry
from jccopt.solvers.clusters import ClusterFitter
from jccopt.solvers.svm import SVMSolver

DEFAULT_SECONDS = 600.0
# Past these sizes a proof is unlikely, so the default run is short.
LARGE_POSITIVES, LARGE_CELLS, LARGE_SECONDS = 1000, 1_000_000, 30.0
TOO_LARGE = "The problem is too large to prove its optimum. For a solution without a bound, ACC is quicker."


def solve_exact(
    problem: JCCProblem,
    solver: str = "auto",
    *,
    start: Start | None = None,
    progress: ProgressCallback | None = None,
    **settings: Any,
) -> Result:
    """Minimise the problem's objective and prove it, or stop with the best solution and a true bound.

    Settings: `time_limit` (seconds; 600 by default, 30 on a very large problem), `gap` (1e-4), `threads`,
    `random_state`, `warm_start`, and for general solvers `formulation`, `break_symmetry` and `options`.
    `progress` is called with the seconds, objective and bound as the solve goes.
    """
    chosen = ExactSettings.of({"solver": solver, **settings})
    name = registry.resolve(chosen.solver, registry.JCC)
    labels = starting_labels(problem, start)
    is_large = problem.n_clusters > 1 and (
        problem.n_positives > LARGE_POSITIVES or math.prod(problem.rows.shape) > LARGE_CELLS
    )
    if is_large and chosen.time_limit is None:
        chosen = replace(chosen, time_limit=LARGE_SECONDS)
        logging.getLogger("jccopt").warning(
            "This problem is probably too large to solve exactly, so the run stops with a bound after %.0f s "
            "unless you set a time limit.",
            LARGE_SECONDS,
        )
    if chosen.time_limit is None:
        chosen = replace(chosen, time_limit=DEFAULT_SECONDS)
    if name == "native":
        from jccopt.optimize.native_exact import solve_natively

        result = solve_natively(problem, chosen, labels, progress)
    else:
        result = _solve_as_mip(problem, replace(chosen, solver=name), start, progress)
    if is_large and result.status == "time_limit":
        return replace(result, remarks=[*result.remarks, TOO_LARGE])
    return result


def solve_model(
    model: Any,
    solver: str = "auto",
    *,
    start: Start | None = None,
    progress: ProgressCallback | None = None,
    **settings: Any,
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
    return _solve_as_mip(model.declaration.problem, replace(chosen, solver=name), start, progress, model)


def _solve_as_mip(
    problem: JCCProblem,
    settings: ExactSettings,
    start: Start | None,
    progress: ProgressCallback | None,
    model: Any = None,
) -> Result:
    from jccopt.formulations.jcc import jcc_model
    from jccopt.solvers.mip.verified import solve_verified

    labels = starting_labels(problem, start)
    solver = SVMSolver()  # loads the native kernel, which refits every answer, before the clock starts
    monitor = Monitor(settings.seconds_allowed(DEFAULT_SECONDS), progress)
    with monitor.catching_interrupts():
        if model is None:
            model = jcc_model(problem, settings.formulation, settings.breaks_symmetry)
        starts = []
        if labels is not None:
            starts.append(ClusterFitter(problem).fit(labels).solution)
        if isinstance(start, Result):
            # New classifiers for its labels can break an added constraint that its own keep.
            own = starting_solution(problem, start)
            starts += [] if problem.constraints.violations(own.coef) else [own]
        if settings.warm_start:
            [seed] = start_seeds(settings.random_state, 1)
            ending = run_start(problem, ACCSettings(), solver, monitor.silent(), seed, None)
            starts += [ending.solution] if ending else []
        return solve_verified(model, settings.solver, settings, starts, monitor)

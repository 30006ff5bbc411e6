"""Exact JCC: choose the solver, give it a start, and report only what is proved."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from jccopt.core.checks import checked_keywords
from jccopt.core.notices import warn
from jccopt.core.problem import JCCProblem, Solution
from jccopt.core.result import Result
from jccopt.core.settings import ACCSettings, ExactSettings
from jccopt.core.starts import Start, starting_point, starting_solution
from jccopt.optimize.acc.starts import run_start, start_seeds
from jccopt.optimize.arguments import check_model, check_problem
from jccopt.optimize.feasibility import fit_start, result_without_solution
from jccopt.runtime.monitor import Monitor, ProgressCallback
from jccopt.solvers import registry
from jccopt.solvers.clusters import ClusterFitter
from jccopt.solvers.svm import SVMSolver

DEFAULT_SECONDS = 600.0
# Past either size a proof is unlikely, and the bound gains little after the first half minute.
LARGE_POSITIVES = 1000
LARGE_CELLS = 1_000_000
LARGE_SECONDS = 30.0
TOO_LARGE = "The problem is too large to prove its optimum. For a solution without a bound, ACC is quicker."
BUILT_IN = "is chosen when the model is built: pass it to jcc_model"


@checked_keywords()
def solve_exact(
    problem: JCCProblem,
    solver: str = "auto",
    *,
    start: Start | None = None,
    time_limit: float | None = None,
    gap: float = 1e-4,
    threads: int | None = None,
    random_state: int | None = 0,
    warm_start: bool = True,
    formulation: str = "strong",
    break_symmetry: bool | None = None,
    options: Mapping[str, Any] | None = None,
    progress: ProgressCallback | None = None,
) -> Result:
    """Minimise a JCC problem and prove the optimum, or stop with the best solution and a true bound.

    Parameters
    ----------
    problem : JCCProblem
        What to solve.
    solver : str, default "auto"
        "native", which "auto" means, or any MIP solver that Pyomo can drive, such as "scip", "highs" or "cbc".
    start : Result or array-like, optional
        A solution to start from: an earlier result with the same features and no more clusters, or each
        positive's cluster.
    time_limit : float, optional
        Seconds. By default 600, or 30 past 1,000 positives or a million values.
    gap : float, default 1e-4
        The relative gap between objective and bound that counts as optimal.
    threads : int, optional
        By default every core.
    random_state : int or None, default 0
        The seed of ACC's starts and of the solver.
    warm_start : bool, default True
        Whether to start from solutions of ACC.
    formulation : {"strong", "printed"}, default "strong"
        The MIP that a general solver gets.
    break_symmetry : bool, optional
        Whether that MIP orders clusters of equal budget. By default the strong one does.
    options : dict, optional
        Passed to a general solver, under its own names.
    progress : callable, optional
        Called with the seconds, the best objective and the bound as the solve goes.

    Returns
    -------
    Result
        Its status is "optimal" only if the gap is proved. A time limit or Ctrl-C still gives a solution and a bound.

    Examples
    --------
    >>> from jccopt import load_instance, solve_exact
    >>> result = solve_exact(load_instance("small-wine"), time_limit=60)
    >>> result.status, round(result.objective, 3)
    ('optimal', 7.899)
    """
    check_problem("solve_exact", problem)
    settings = ExactSettings(
        solver=solver,
        time_limit=time_limit,
        gap=gap,
        threads=threads,
        random_state=random_state,
        warm_start=warm_start,
        formulation=formulation,
        break_symmetry=break_symmetry,
        options={} if options is None else options,
    )
    settings = replace(settings, solver=registry.resolve(solver, registry.JCC))
    given = starting_point(problem, start)
    if time_limit is None:
        settings = replace(settings, time_limit=_default_seconds(problem))
    if settings.solver == "native":
        from jccopt.optimize.native_exact import solve_natively

        result = solve_natively(problem, settings, given, progress)
    else:
        result = _solve_as_mip(problem, settings, start, progress)
    if _is_large(problem) and result.status == "time_limit":
        return replace(result, remarks=[*result.remarks, TOO_LARGE])
    return result


def _is_large(problem: JCCProblem) -> bool:
    if problem.n_clusters == 1:
        return False  # no positive is left to assign
    return problem.n_positives > LARGE_POSITIVES or math.prod(problem.rows.shape) > LARGE_CELLS


def _default_seconds(problem: JCCProblem) -> float:
    if not _is_large(problem):
        return DEFAULT_SECONDS
    warn(
        "This problem is probably too large to solve exactly, "
        f"so the run stops with a bound after {LARGE_SECONDS:.0f} s unless you set a time limit."
    )
    return LARGE_SECONDS


@checked_keywords(formulation=BUILT_IN, break_symmetry=BUILT_IN)
def solve_model(
    model: Any,
    solver: str = "auto",
    *,
    start: Start | None = None,
    time_limit: float | None = None,
    gap: float = 1e-4,
    threads: int | None = None,
    random_state: int | None = 0,
    warm_start: bool = True,
    options: Mapping[str, Any] | None = None,
    progress: ProgressCallback | None = None,
) -> Result:
    """Solve a model from `jcc_model`, with whatever constraints and terms were added, on a general solver.

    It starts from the values that the model holds, too. A start is used only if it keeps the added constraints.

    Parameters
    ----------
    model : pyomo.environ.ConcreteModel
        Its variables, yours included, are left at the solution.
    solver : str, default "auto"
        Any MIP solver that Pyomo can drive. "auto" is "scip" if that is installed, and else "highs".
    start : Result or array-like, optional
        A solution to start from: an earlier result with the same features and no more clusters, or each
        positive's cluster.
    time_limit : float, optional
        Seconds. By default 600.
    gap : float, default 1e-4
        The relative gap between objective and bound that counts as optimal.
    threads : int, optional
        By default every core.
    random_state : int or None, default 0
        The seed of ACC's starts and of the solver.
    warm_start : bool, default True
        Whether to start from solutions of ACC.
    options : dict, optional
        Passed to a general solver, under its own names.
    progress : callable, optional
        Called with the seconds, the best objective and the bound as the solve goes.

    Returns
    -------
    Result
        Checked against every constraint, and rescored. Its status is "infeasible" if no solution keeps them.

    Examples
    --------
    >>> from jccopt import load_instance, solve_model
    >>> from jccopt.formulations import jcc_model
    >>> model = jcc_model(load_instance("tiny-plain"))
    >>> _ = model.coef[:, 2].fix(0)  # a forbidden feature
    >>> result = solve_model(model, "highs")
    >>> result.status, result.coef[:, 2].tolist()
    ('optimal', [0.0, 0.0])
    """
    check_model(model)
    settings = ExactSettings(
        solver=solver,
        time_limit=DEFAULT_SECONDS if time_limit is None else time_limit,
        gap=gap,
        threads=threads,
        random_state=random_state,
        warm_start=warm_start,
        options={} if options is None else options,
    )
    settings = replace(settings, solver=model_solver(model, solver))
    return _solve_as_mip(model.declaration.problem, settings, start, progress, model)


def model_solver(model: Any, name: str) -> str:
    """The solver that will run, unless the model's edits are refused."""
    from jccopt.formulations import edits

    edits.check_edits(model)
    return registry.resolve(name, registry.MODEL if edits.is_linear(model) else registry.NONLINEAR_MODEL)


def _solve_as_mip(
    problem: JCCProblem,
    settings: ExactSettings,
    start: Start | None,
    progress: ProgressCallback | None,
    model: Any = None,
) -> Result:
    from jccopt.formulations.jcc import jcc_model
    from jccopt.solvers.mip.verified import solve_verified

    svm_solver = SVMSolver()  # loads the native kernel, which refits every answer, before the clock starts
    monitor = Monitor(settings.seconds_allowed, progress)

    def run_acc() -> Solution:
        [seed] = start_seeds(settings.random_state, 1)
        # Silent, since ACC's solutions may break an added constraint.
        found = run_start(problem, ACCSettings(), svm_solver, monitor.silent(), seed, None)
        assert found is not None  # the first start always answers
        return found.solution

    with monitor.catching_interrupts():
        if unsolved := result_without_solution(problem, settings.solver, monitor):
            return unsolved
        starts = _given_solutions(problem, start)
        if model is None:
            model = jcc_model(problem, settings.formulation, settings.breaks_symmetry)
        return solve_verified(model, settings.solver, settings, starts, run_acc, monitor)


def _given_solutions(problem: JCCProblem, start: Start | None) -> list[Solution]:
    given = starting_point(problem, start)
    if given is None:
        return []
    solutions = [fit_start(ClusterFitter(problem), given).solution]
    if isinstance(start, Result):
        # New classifiers for its labels can break an added constraint that its own keep.
        own = starting_solution(problem, start)
        if not problem.violations(*own):
            solutions.append(own)
    return solutions

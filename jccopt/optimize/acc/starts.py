"""Alternating Clustering and Classification: its starts, and the best of them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jccopt.core.checks import checked_keywords
from jccopt.core.constraints import check_honoured
from jccopt.core.errors import InputError
from jccopt.core.problem import JCCProblem, Solution
from jccopt.core.result import Result, Round
from jccopt.core.settings import ACCSettings
from jccopt.core.starts import Start, StartingPoint, starting_point
from jccopt.optimize.acc import improved, paper
from jccopt.optimize.acc.improved import improve, is_large
from jccopt.optimize.acc.paper import alternate
from jccopt.optimize.acc.run import Run
from jccopt.optimize.arguments import check_problem
from jccopt.optimize.feasibility import fit_start, result_without_solution
from jccopt.runtime.monitor import Monitor, ProgressCallback
from jccopt.runtime.threads import single_threaded_blas
from jccopt.runtime.workers import Workers, is_on_cluster
from jccopt.solvers.assignment import nearest_labels
from jccopt.solvers.clusters import ClusterFitter, Stopped
from jccopt.solvers.svm import ACCEPTED_GAP, TOO_FEW_DIGITS, SVMSolver

DEFAULT_STARTS = 10
HONOURED = {"improved": improved.HONOURED, "paper": paper.HONOURED}  # the constraints of each search


class StartResult(NamedTuple):
    """How one start ended."""

    objective: float
    solution: Solution
    trace: list[Round]
    status: str
    was_stopped: bool
    is_accurate: bool  # whether its classifiers are proved the best for its labels


@checked_keywords()
def solve_acc(
    problem: JCCProblem,
    solver: str = "auto",
    *,
    search: str = "improved",
    n_starts: int | None = None,
    start: Start | None = None,
    initial_labels: ArrayLike | None = None,
    time_limit: float | None = None,
    max_rounds: int = 100,
    stopping: str = "objective",
    routing_features: Sequence[int | str] | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    options: Mapping[str, Any] | None = None,
    progress: ProgressCallback | None = None,
) -> Result:
    """Find good clusters quickly, without a proof, by Alternating Clustering and Classification.

    ACC fits one sparse SVM for each cluster, moves the positives to better clusters, and repeats.

    Parameters
    ----------
    problem : JCCProblem
        What to solve.
    solver : str, default "auto"
        Of the SVMs: "native", which "auto" means, or any CVXPY solver of quadratic programs.
    search : {"improved", "paper"}, default "improved"
        The published algorithm, or a local search that goes on from where it stops. Of a problem's constraints, the
        published one takes only signs.
    n_starts : int, optional
        By default 10, or 1 from a given start.
    start : Result or array-like, optional
        A solution to start from: an earlier result with the same features and no more clusters, or each
        positive's cluster.
    initial_labels : array-like, optional
        The same as labels given as `start`.
    time_limit : float, optional
        Seconds. By default there is none.
    max_rounds : int, default 100
        Of one descent.
    stopping : {"objective", "labels"}, default "objective"
        Whether the published search also stops once the objective no longer falls, or only once no label changes.
    routing_features : list of int or str, optional
        The features whose projections pick a sample's cluster. By default all.
    n_jobs : int, optional
        Cores for the starts; −1 for all. It does not change the result.
    random_state : int or None, default 0
        The seed of the starts.
    options : dict, optional
        Passed to a general solver, under its own names.
    progress : callable, optional
        Called with the seconds, the best objective and the bound as the solve goes.

    Returns
    -------
    Result
        The best start, with its rounds as the trace. It has no bound. It keeps every constraint, or its status
        is "infeasible".

    Examples
    --------
    >>> from jccopt import load_instance, solve_acc
    >>> result = solve_acc(load_instance("small-wine"))
    >>> result.status, round(result.objective, 3), result.lower_bound
    ('converged', 7.899, None)
    """
    check_problem("solve_acc", problem)
    settings = ACCSettings(
        solver=solver,
        search=search,
        n_starts=n_starts,
        time_limit=time_limit,
        max_rounds=max_rounds,
        stopping=stopping,
        routing_features=routing_features,
        n_jobs=n_jobs,
        random_state=random_state,
        options={} if options is None else options,
    )
    problem.columns(routing_features)
    if routing_features is not None and problem.outline.has_signs:
        raise InputError("routing_features cannot honour signs: a change of cluster by projection could undo them.")
    check_honoured(problem.stated_constraints, HONOURED[search], f'The search "{search}"', 'Use "improved".')
    if start is not None and initial_labels is not None:
        raise InputError("Give start or initial_labels, not both.")
    given = starting_point(problem, initial_labels if start is None else start)
    svm_solver = SVMSolver(solver, options)

    monitor = Monitor(settings.seconds_allowed, progress)
    with monitor.catching_interrupts(), single_threaded_blas(problem.rows):
        if unsolved := result_without_solution(problem, svm_solver.name, monitor):
            return unsolved
        results = _run_starts(problem, settings, svm_solver, monitor, given)
    best = min((result for result in results if result is not None), key=lambda result: result.objective)
    status = best.status
    if any(result is None or result.was_stopped for result in results):
        status = monitor.stop_reason or "interrupted"  # a start in another process hears Ctrl-C by itself
    return Result(
        problem,
        best.solution,
        status,
        svm_solver.name,
        monitor.seconds,
        best.trace,
        routing_features=routing_features,
        remarks=[] if best.is_accurate or best.was_stopped else [TOO_FEW_DIGITS],
    )


def _run_starts(
    problem: JCCProblem, settings: ACCSettings, solver: SVMSolver, monitor: Monitor, given: StartingPoint | None
) -> list[StartResult | None]:
    """None stands for a start that did not run."""
    n_starts = settings.n_starts or (DEFAULT_STARTS if given is None else 1)
    if problem.n_clusters == 1 and not problem.constraints.features:
        n_starts = 1
    seeds = start_seeds(settings.random_state, n_starts)
    jobs = [(settings, solver, monitor, seed, given if is_first(seed) else None) for seed in seeds]
    results: list[StartResult | None] = [None] * n_starts
    prefer = "threads" if solver.name == "native" else "processes"  # only the native solver releases the GIL
    with Workers(problem, settings.n_jobs, prefer) as workers:
        for position, result in workers.as_finished(run_start, jobs):
            results[position] = result
            if is_on_cluster() and result is not None:
                monitor.record(result.objective)
                if monitor.stop_reason:  # which the cluster's workers do not hear of
                    break
    return results


def is_first(seed: np.random.SeedSequence) -> bool:
    return seed.spawn_key == (0,)


def start_seeds(random_state: int | None, n_starts: int) -> list[np.random.SeedSequence]:
    return np.random.SeedSequence(random_state).spawn(n_starts)


def run_start(
    problem: JCCProblem,
    settings: ACCSettings,
    solver: SVMSolver,
    monitor: Monitor,
    seed: np.random.SeedSequence,
    given: StartingPoint | None,
) -> StartResult | None:
    """The improved search begins with the published one, where that keeps the constraints.

    From random labels on a large table, it does without.
    """
    if monitor.stop_reason and not is_first(seed):
        return None  # the first start always answers
    generator = np.random.default_rng(seed)
    is_random_and_large = settings.search == "improved" and given is None and is_large(problem)
    point = given or StartingPoint(generator.integers(problem.n_clusters, size=problem.n_positives))
    run = Run(ClusterFitter(problem, solver, monitor), monitor, settings.max_rounds)
    was_stopped = False
    try:
        with monitor.catching_interrupts():  # for a start in a process of its own
            if not is_random_and_large:
                _begin(run, point, settings)
            if settings.search == "improved":
                run.begin_again()
                improve(run, generator)
    except Stopped:
        was_stopped = True
    answer = run.answer
    if answer is None:  # it was stopped at once; a user's start must not be lost
        labels = nearest_labels(problem.constraints.membership, point.labels)
        answer = fit_start(ClusterFitter(problem), given) if given else run.fitter.flat(labels)
    is_accurate = all(fit.is_within(ACCEPTED_GAP) for fit in answer.fits)
    return StartResult(answer.objective, answer.solution, run.trace, run.status, was_stopped, is_accurate)


def _begin(run: Run, point: StartingPoint, settings: ACCSettings) -> None:
    problem = run.problem
    if set(problem.stated_constraints) <= set(paper.HONOURED):
        alternate(run, point.labels, problem.columns(settings.routing_features), settings.stopping)
    else:
        fitted = fit_start(run.fitter, point)
        run.adopt(fitted, fitted.objective)

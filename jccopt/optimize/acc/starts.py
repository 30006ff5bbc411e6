"""Alternating Clustering and Classification: its starts, and the best of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jccopt.core.checks import Ints
from jccopt.core.errors import InputError
from jccopt.core.problem import JCCProblem, Solution
from jccopt.core.result import Result, Round
from jccopt.core.settings import ACCSettings
from jccopt.core.starts import Start, starting_labels
from jccopt.optimize.acc.improved import improve, is_large
from jccopt.optimize.acc.paper import alternate
from jccopt.optimize.acc.run import Run
from jccopt.runtime.monitor import Monitor, ProgressCallback
from jccopt.runtime.threads import single_threaded_blas
from jccopt.runtime.workers import Workers, is_on_cluster
from jccopt.solvers.clusters import ClusterFitter, Stopped
from jccopt.solvers.svm import SVMSolver

DEFAULT_STARTS = 10


class Ending(NamedTuple):
    objective: float
    solution: Solution
    trace: list[Round]
    status: str
    was_stopped: bool


def solve_acc(
    problem: JCCProblem,
    solver: str = "auto",
    *,
    start: Start | None = None,
    initial_labels: ArrayLike | None = None,
    progress: ProgressCallback | None = None,
    **settings: Any,
) -> Result:
    """Find good clusters quickly, without a proof. The result's trace is that of the best start.

    Settings: `search` ("improved" or "paper"), `n_starts` (10, or 1 with `start`, a result or labels that the first
    start begins from), `random_state`, `n_jobs`, `time_limit`, `max_rounds`, `routing_features`, `stopping`
    and the convex solver's `options`.
    """
    chosen = ACCSettings.of({"solver": solver, **settings})
    problem.columns(chosen.routing_features)
    if start is not None and initial_labels is not None:
        raise InputError("Give start or initial_labels, not both.")
    first_labels = starting_labels(problem, initial_labels if start is None else start)
    n_starts = chosen.n_starts or (DEFAULT_STARTS if first_labels is None else 1)
    seeds = start_seeds(chosen.random_state, n_starts if problem.n_clusters > 1 else 1)
    starts = [(seed, None if index else first_labels) for index, seed in enumerate(seeds)]
    svm_solver = SVMSolver(chosen.solver, chosen.options)

    monitor = Monitor(chosen.seconds_allowed(), progress)
    with monitor.catching_interrupts(), single_threaded_blas(problem.rows):
        prefer = "threads" if svm_solver.name == "native" else "processes"  # only the native one releases the GIL
        with Workers(problem, chosen.n_jobs, prefer) as workers:
            endings: list[Ending | None] = [None] * len(starts)
            for at, ending in workers.as_finished(
                run_start, [(chosen, svm_solver, monitor, *start) for start in starts]
            ):
                endings[at] = ending
                if is_on_cluster() and ending:
                    monitor.record(ending.objective)
                    if monitor.stop_reason:  # which its workers do not hear of
                        break
    best = min(filter(None, endings), key=lambda ending: ending.objective)
    was_stopped = any(ending is None or ending.was_stopped for ending in endings)
    status = (monitor.stop_reason or "interrupted") if was_stopped else best.status
    return Result(
        problem,
        best.solution,
        status,
        svm_solver.name,
        monitor.seconds,
        best.trace,
        routing_features=chosen.routing_features,
    )


def start_seeds(random_state: int | None, n_starts: int) -> list[np.random.SeedSequence]:
    return np.random.SeedSequence(random_state).spawn(n_starts)


def run_start(
    problem: JCCProblem,
    settings: ACCSettings,
    solver: SVMSolver,
    monitor: Monitor,
    seed: np.random.SeedSequence,
    labels: Ints | None,
) -> Ending | None:
    """The improved search begins with the published one, except from random labels on a large table."""
    if monitor.stop_reason and seed.spawn_key != (0,):
        return None  # the first start always answers
    generator = np.random.default_rng(seed)
    has_given_labels = labels is not None
    skips_published = settings.search == "improved" and not has_given_labels and is_large(problem)
    if labels is None:
        labels = generator.integers(problem.n_clusters, size=problem.n_positives)
    run = Run(ClusterFitter(problem, solver, monitor), monitor, settings.max_rounds)
    was_stopped = False
    try:
        with monitor.catching_interrupts():  # for a start in a process of its own
            if not skips_published:
                alternate(run, labels, problem.columns(settings.routing_features), settings.stopping)
            if settings.search == "improved":
                run.begin_again()
                improve(run, generator)
    except Stopped:
        was_stopped = True
    answer = run.answer
    if answer is None:  # it was stopped at once; a user's start must not be lost
        answer = ClusterFitter(problem).fit(labels) if has_given_labels else run.fitter.flat(labels)
    return Ending(answer.objective, answer.solution, run.trace, run.status, was_stopped)

"""An iterated local search on the whole objective; see docs/acc.md.

Alternation stalls because a classifier bends to fit its own members, which then see no reason to leave.
So each local optimum is disturbed by a move that frees some of them, and descended from again.
"""

import math

from numpy.random import Generator

from jccopt.core.constraints import CONSTRAINTS
from jccopt.core.problem import JCCProblem
from jccopt.optimize.acc.moves import disturbances, reassign
from jccopt.optimize.acc.run import Run
from jccopt.optimize.acc.seeding import group_by_direction
from jccopt.optimize.acc.subgroups import first_labels
from jccopt.solvers.assignment import nearest_labels
from jccopt.solvers.clusters import Clustering

HONOURED = CONSTRAINTS

# These trade time for quality; the suite `quality` measures how often they reach the optimum.
PATIENCE = 6  # times the square of the clusters: the moves without a new best that end a start
MOST_PATIENCE = 200
MOST_MOVES = 5  # times the patience
SMALL_CELLS = 20_000  # on a larger table, patience shrinks in proportion
TOLERANCE = 0.025  # the search goes on from a local optimum that is about this much worse than its best

LARGE_CELLS = 1_000_000  # on a larger table, a descent that trails or creeps is given up
CREEPING_FALL = 1e-4  # of the objective in one round; on the count cohort, the rounds after it gain under 0.05%
HOPED_ROUNDS = 3  # a descent trails if so many more falls like its last would not catch up
ROUNDING_FALL = 1e-7  # a smaller relative fall is a solver's rounding


def is_large(problem: JCCProblem) -> bool:
    return math.prod(problem.rows.shape) > LARGE_CELLS


def improve(run: Run, generator: Generator) -> None:
    """Lower `run.answer`, or find one."""
    problem = run.problem
    optima = _descend_on_large_table(run, generator) if is_large(problem) else _descend_twice(run, generator)
    moves = disturbances(problem)
    if not moves:
        return
    best = min(optima, key=lambda optimum: optimum.objective)
    current = best
    patience = _patience(problem)
    failures = 0
    for _ in range(MOST_MOVES * patience):
        disturb = moves[generator.integers(len(moves))]
        found = descend(run, disturb(run.fitter, current, generator))
        if _is_lower(found, best):
            best = found
            failures = 0
        else:
            failures += 1
        if failures == patience:
            break
        is_near_best = found.objective < best.objective * (1 + TOLERANCE * generator.exponential())
        if is_near_best or _is_lower(found, current):
            current = found


def _descend_twice(run: Run, generator: Generator) -> list[Clustering]:
    """From the answer so far, if any, and from groups of positives that leave the negatives the same way."""
    problem = run.problem
    optima = [] if run.answer is None else [descend(run, run.answer)]
    labels = group_by_direction(problem.positives, problem.negatives.mean(axis=0), problem.n_clusters, generator)
    return [*optima, descend(run, run.fitter.fit(nearest_labels(problem.constraints.membership, labels)))]


def _descend_on_large_table(run: Run, generator: Generator) -> list[Clustering]:
    """From careful groups first, so that a descent from the answer so far can be given up if it trails."""
    problem = run.problem
    inherited = run.answer
    labels = first_labels(problem.positives, problem.negatives, problem.n_clusters, generator)
    labels = nearest_labels(problem.constraints.membership, labels)
    first = descend(run, run.fitter.fit(labels), least_fall=CREEPING_FALL)
    if inherited is None:
        return [first]
    return [first, descend(run, inherited, first.objective, CREEPING_FALL)]


def _patience(problem: JCCProblem) -> int:
    n_used = min(problem.n_clusters, problem.n_positives)
    on_small_table = min(PATIENCE * n_used**2, MOST_PATIENCE)
    return int(on_small_table * min(1.0, SMALL_CELLS / math.prod(problem.rows.shape)))


def descend(run: Run, current: Clustering, to_beat: float = math.inf, least_fall: float = ROUNDING_FALL) -> Clustering:
    """Reassign and refit while the objective falls, and a few more such falls would reach `to_beat`.

    Features that are limited stay as they are until the labels settle.
    """
    for rounds_left in range(run.max_rounds, -1, -1):
        if run.answer is None or _is_lower(current, run.answer):
            run.adopt(current, current.objective)
        if not rounds_left:
            run.status = "iteration_limit"
            break
        following = run.fitter.fit(reassign(run.problem, current), current.fits)
        if following.objective >= current.objective * (1 - least_fall):
            following = run.fitter.exchange_features(current)
        fall = current.objective - following.objective
        has_stalled = following.objective >= current.objective * (1 - least_fall)
        if has_stalled or following.objective - HOPED_ROUNDS * fall > to_beat:
            break
        current = following
    return current


def _is_lower(new: Clustering, old: Clustering) -> bool:
    return new.objective < old.objective * (1 - ROUNDING_FALL)

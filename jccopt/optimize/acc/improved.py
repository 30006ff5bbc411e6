"""An iterated local search on the whole objective; see docs/acc.md.

Alternation stalls because a classifier bends to fit its own members, which then see no reason to leave.
So each local optimum is disturbed by a move that frees some of them, and descended from again.
"""

import math

import numpy as np
from numpy.random import Generator

from jccopt.core.checks import Floats, Ints
from jccopt.core.problem import JCCProblem
from jccopt.optimize.acc.run import Run
from jccopt.optimize.acc.seeding import group_by_direction
from jccopt.optimize.acc.subgroups import first_labels
from jccopt.solvers.clusters import Fitted

PATIENCE = 6  # times the square of the clusters: the moves without a new best that end a start
MOST_PATIENCE = 200
MOST_MOVES = 5  # times the patience
SMALL_CELLS = 20_000  # on a larger table, patience shrinks in proportion
RACED_CELLS = 1_000_000  # on a larger table, a descent that trails is given up
RACED_FALL = 1e-4  # and so is one that creeps
TOLERANCE = 0.025  # the search goes on from a local optimum that is about this much worse than its best
FALL = 1e-7  # a smaller relative fall is a solver's rounding


def is_large(problem: JCCProblem) -> bool:
    return math.prod(problem.rows.shape) > RACED_CELLS


def improve(run: Run, generator: Generator) -> None:
    """Lower `run.answer`, or find one."""
    problem, cells = run.problem, math.prod(run.problem.rows.shape)
    inherited = run.answer
    if is_large(problem):
        labels = first_labels(problem.positives, problem.negatives, problem.n_clusters, generator)
        origins = [descend(run, run.fitter.fit(labels), least_fall=RACED_FALL)]
        origins += [descend(run, inherited, origins[0].objective, RACED_FALL)] if inherited else []
    else:
        origins = [descend(run, inherited)] if inherited else []
        labels = group_by_direction(problem.positives, problem.negatives.mean(axis=0), problem.n_clusters, generator)
        origins.append(descend(run, run.fitter.fit(labels)))
    if problem.n_clusters == 1:
        return
    current = best = min(origins, key=lambda each: each.objective)
    moves = [_move_one] * 5 + [_free_supports, _split]
    if len(problem.constraints.interchangeable) > 1:
        moves.append(_exchange_budgets)
    n_used = min(problem.n_clusters, problem.n_positives)
    patience = int(min(PATIENCE * n_used**2, MOST_PATIENCE) * min(1.0, SMALL_CELLS / cells))
    failures = 0
    for _ in range(MOST_MOVES * patience):
        found = descend(run, moves[generator.integers(len(moves))](run, current, generator))
        best, failures = (found, 0) if _is_lower(found, best) else (best, failures + 1)
        if failures == patience:
            break
        if found.objective < best.objective * (1 + TOLERANCE * generator.exponential()) or _is_lower(found, current):
            current = found


def descend(run: Run, current: Fitted, to_beat: float = math.inf, least_fall: float = FALL) -> Fitted:
    """Reassign and refit while the objective falls, and a few more such falls would reach `to_beat`."""
    for rounds_left in range(run.max_rounds, -1, -1):
        if run.answer is None or _is_lower(current, run.answer):
            run.adopt(current, current.objective)
        if not rounds_left:
            run.status = "iteration_limit"
            break
        following = run.fitter.fit(_reassign(run.problem, current), current.fits)
        hope = following.objective - 3 * (current.objective - following.objective)
        if following.objective >= current.objective * (1 - least_fall) or hope > to_beat:
            break
        current = following
    return current


def _is_lower(new: Fitted, old: Fitted) -> bool:
    return new.objective < old.objective * (1 - FALL)


def _costs(problem: JCCProblem, fitted: Fitted) -> Floats:
    """What each positive would pay in each cluster. Of the clusters that fit it, the roomiest is cheapest."""
    scores = fitted.scores
    return problem.positive_weight * (np.maximum(0.0, 1.0 - scores) - 1e-9 * scores) + problem.attachments(
        fitted.labels
    )


def _regrets(problem: JCCProblem, fitted: Fitted) -> Floats:
    """How much more each positive would pay in each other cluster; infinity in its own."""
    costs, own = _costs(problem, fitted), (np.arange(problem.n_positives), fitted.labels)
    regrets = costs - costs[own][:, None]
    regrets[own] = np.inf
    return regrets


def _reassign(problem: JCCProblem, fitted: Fitted) -> Ints:
    """Move positives to their cheapest clusters. With cohesion moves interact, so only as many as help."""
    if not problem.cohesion:
        return fitted.scores.argmax(axis=1)
    losses, everyone = np.maximum(0.0, 1.0 - fitted.scores), np.arange(problem.n_positives)

    def total(labels: Ints) -> float:
        return problem.positive_weight * losses[everyone, labels].sum() + problem.cohesion_term(labels)

    regrets, before = _regrets(problem, fitted), total(fitted.labels)
    least = regrets.min(axis=1)
    movers = np.argsort(least)[: np.count_nonzero(least < 0)]
    while movers.size:
        labels = fitted.labels.copy()
        labels[movers] = regrets[movers].argmin(axis=1)
        if total(labels) < before:
            return labels
        movers = movers[: movers.size // 2]
    return fitted.labels


def _move_one(run: Run, current: Fitted, generator: Generator) -> Fitted:
    """Move one positive, most likely one that pulls hard on its classifier and nearly fits elsewhere."""
    problem = run.problem
    regrets = np.maximum(0.0, _regrets(problem, current)) / problem.positive_weight
    pulls = sum(fit.multipliers[: problem.n_positives] for fit in current.fits) + 1e-9
    odds = pulls / (0.3 + regrets.min(axis=1)) ** 2
    mover = generator.choice(problem.n_positives, p=odds / odds.sum())
    labels = current.labels.copy()
    labels[mover] = (regrets[mover] - 0.5 * generator.gumbel(size=problem.n_clusters)).argmin()
    return run.fitter.fit(labels, current.fits)


def _free_supports(run: Run, current: Fitted, generator: Generator) -> Fitted:
    """Refit without some of the positives that hold the classifiers, and let everyone choose again."""
    problem = run.problem
    own = current.scores[np.arange(problem.n_positives), current.labels]
    stays = (own > 1 + 1e-6) | (generator.random(problem.n_positives) < generator.uniform(0.0, 0.7))
    fits = [run.fitter.fit_cluster(c, stays & (current.labels == c), fit) for c, fit in enumerate(current.fits)]
    return run.fitter.fit(_reassign(problem, current._replace(fits=fits)), fits)


def _split(run: Run, current: Fitted, generator: Generator) -> Fitted:
    """Dissolve a cluster, and give it half of another."""
    problem = run.problem
    cluster = generator.integers(problem.n_clusters)
    labels = np.where(current.labels == cluster, _regrets(problem, current).argmin(axis=1), current.labels)
    members = np.flatnonzero(labels == generator.choice(labels))
    halves = group_by_direction(problem.positives[members], problem.negatives.mean(axis=0), 2, generator)
    labels[members[halves == 1]] = cluster
    return run.fitter.fit(labels, current.fits)


def _exchange_budgets(run: Run, current: Fitted, generator: Generator) -> Fitted:
    return run.fitter.fit(generator.permutation(run.problem.n_clusters)[current.labels])

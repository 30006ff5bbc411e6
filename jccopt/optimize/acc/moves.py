"""The moves of the improved search: reassigning the positives, and the ways to disturb a local optimum."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from jccopt.core.checks import Floats, Ints
from jccopt.core.problem import JCCProblem
from jccopt.core.routing import own_scores
from jccopt.optimize.acc.seeding import group_by_direction
from jccopt.solvers.assignment import cheaper_labels
from jccopt.solvers.clusters import ClusterFitter, Clustering

type Disturbance = Callable[[ClusterFitter, Clustering, Generator], Clustering]

# The next five are judgements, in units of the margin or as shares. The suite `quality` measures their joint effect.
SINGLE_MOVES = 5  # times as often as each other disturbance, since they are the cheapest
FEATURE_MOVES = 5
NEAR_MISS = 0.3  # a positive with less regret than this is as likely to be moved as one with none
DESTINATION_NOISE = 0.5  # lets a moved positive sometimes go to its second-best cluster
MOST_KEPT_SUPPORTS = 0.7
TIE_BREAK = 1e-9


def disturbances(problem: JCCProblem) -> list[Disturbance]:
    """To be drawn from with equal chances."""
    choices: list[Disturbance] = []
    if problem.n_clusters > 1:
        choices += [_move_one] * SINGLE_MOVES + [_free_supports, _split]
    if problem.constraints.features:
        choices += [_replace_feature] * FEATURE_MOVES
    if len(problem.constraints.interchangeable) > 1:
        choices.append(_exchange_budgets)
    return choices


def reassign(problem: JCCProblem, clustering: Clustering) -> Ints:
    """Move positives to their cheapest clusters. With cohesion moves interact, so only as many as help."""
    membership = problem.constraints.membership
    if not problem.cohesion:
        if membership is None:
            return clustering.scores.argmax(axis=1)
        return cheaper_labels(membership, clustering.labels, _costs(problem, clustering))
    losses = np.maximum(0.0, 1.0 - clustering.scores)

    def total(labels: Ints) -> float:
        return problem.positive_costs @ own_scores(losses, labels) + problem.cohesion_term(labels)

    before = total(clustering.labels)
    regrets = _regrets(problem, clustering)
    least_regret = regrets.min(axis=1)
    movers = np.argsort(least_regret)[: np.count_nonzero(least_regret < 0)]
    while movers.size:
        labels = clustering.labels.copy()
        labels[movers] = regrets[movers].argmin(axis=1)
        labels = _within_rules(problem, clustering, labels)
        if total(labels) < before:
            return labels
        movers = movers[: movers.size // 2]
    return clustering.labels


def _within_rules(problem: JCCProblem, current: Clustering, wanted: Ints) -> Ints:
    """The wanted moves, as far as links and sizes allow, with the cheapest further moves that they force."""
    membership = problem.constraints.membership
    if membership is None or membership.allows(wanted):
        return wanted
    costs = _costs(problem, current)
    costs = np.maximum(costs - own_scores(costs, current.labels)[:, None], 0.0)
    movers = np.flatnonzero(wanted != current.labels)
    costs[movers, wanted[movers]] = -1.0 - costs.sum()  # which outweighs all else
    return cheaper_labels(membership, current.labels, costs)


def _costs(problem: JCCProblem, clustering: Clustering) -> Floats:
    """What each positive would pay in each cluster."""
    scores = clustering.scores
    # Of the clusters that fit a positive, the one that scores it highest is the cheapest.
    losses = np.maximum(0.0, 1.0 - scores) - TIE_BREAK * scores
    return problem.positive_costs[:, None] * losses + problem.attachments(clustering.labels)


def _regrets(problem: JCCProblem, clustering: Clustering) -> Floats:
    """How much more each positive would pay in each other cluster; infinity in its own."""
    costs = _costs(problem, clustering)
    regrets = costs - own_scores(costs, clustering.labels)[:, None]
    regrets[np.arange(problem.n_positives), clustering.labels] = np.inf
    return regrets


def _move_one(fitter: ClusterFitter, current: Clustering, generator: Generator) -> Clustering:
    """Move one positive, most likely one that has a large multiplier and nearly fits elsewhere."""
    problem = fitter.problem
    regrets = np.maximum(0.0, _regrets(problem, current)) / problem.positive_costs[:, None]
    multipliers = sum(fit.multipliers[: problem.n_positives] for fit in current.fits) + TIE_BREAK
    odds = multipliers / (NEAR_MISS + regrets.min(axis=1)) ** 2
    mover = generator.choice(problem.n_positives, p=odds / odds.sum())
    noise = DESTINATION_NOISE * generator.gumbel(size=problem.n_clusters)
    labels = current.labels.copy()
    labels[mover] = (regrets[mover] - noise).argmin()
    return fitter.fit(_within_rules(problem, current, labels), current.fits)


def _free_supports(fitter: ClusterFitter, current: Clustering, generator: Generator) -> Clustering:
    """Refit without some of the support vectors among the positives, and let everyone choose again."""
    problem = fitter.problem
    is_beyond_margin = own_scores(current.scores, current.labels) > 1 + 1e-6
    is_spared = generator.random(problem.n_positives) < generator.uniform(0.0, MOST_KEPT_SUPPORTS)
    stays = is_beyond_margin | is_spared
    fits = fitter.fit(np.where(stays, current.labels, -1), current.fits).fits
    return fitter.fit(reassign(problem, current._replace(fits=fits)), fits)


def _split(fitter: ClusterFitter, current: Clustering, generator: Generator) -> Clustering:
    """Dissolve a cluster, and give it half of another."""
    problem = fitter.problem
    dissolved = generator.integers(problem.n_clusters)
    labels = np.where(current.labels == dissolved, _regrets(problem, current).argmin(axis=1), current.labels)
    members = np.flatnonzero(labels == generator.choice(labels))
    halves = group_by_direction(problem.positives[members], problem.negatives.mean(axis=0), 2, generator)
    labels[members[halves == 1]] = dissolved
    return fitter.fit(_within_rules(problem, current, labels), current.fits)


def _replace_feature(fitter: ClusterFitter, current: Clustering, generator: Generator) -> Clustering:
    """Take a group of features from a classifier, let it choose again among all others, and reassign."""
    search = fitter.support_search
    assert search is not None
    used = search.used(current.fits)
    if not used.any():
        return current
    places = np.argwhere(used)
    cluster, group = places[generator.choice(len(places))]
    supports = search.inherited(current.fits)
    supports[cluster] = used[cluster] | (generator.random(used.shape[1]) < generator.random())
    supports[slice(None) if search.limits.in_total else cluster, group] = False
    changed = fitter.fit(current.labels, current.fits, supports)
    return fitter.fit(reassign(fitter.problem, changed), changed.fits)


def _exchange_budgets(fitter: ClusterFitter, current: Clustering, generator: Generator) -> Clustering:
    return fitter.fit(generator.permutation(fitter.problem.n_clusters)[current.labels])

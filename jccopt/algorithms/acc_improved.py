"""An iterated local search on the whole objective; see docs/acc.md.

Alternation stalls because a classifier bends to fit its own members, which then see no reason to leave.
So each local optimum is disturbed by a move that frees some of them, and descended from again.
"""

import numpy as np
from numpy.random import Generator

from jccopt.algorithms.acc_run import Run
from jccopt.core.checks import Floats, Ints, dense
from jccopt.core.problem import JCCProblem
from jccopt.solvers.clusters import Fitted

K=dict(patience=10,w=[1,1,1,1,1],temps=(1.0,0.5,0.25),seed=0,tol=0.0)
STATS={}
SMALL_CELLS = 100_000  # beyond it, a start gets fewer disturbances in proportion
FALL = 1e-7  # a smaller relative fall is a solver's rounding


def improve(run: Run, generator: Generator) -> None:
    """Lower `run.answer`, or find one."""
    problem = run.problem
    if run.answer is not None:
        _descend(run, run.answer)
    if problem.n_clusters == 1 and run.answer is not None:
        return
    labels = _seed(problem, generator)
    current = _descend(run, _anneal(run, np.eye(problem.n_clusters)[labels], None) if K['seed'] else run.fitter.fit(labels))
    if run.answer.objective < current.objective: current = run.answer
    moves = [_free_supports, _move_one, _refill, _melt, _split]
    w=np.array(K['w'],float)
    if np.ptp(problem.budgets):
        moves.append(_exchange_budgets); w=np.append(w,1)
    patience = round(K['patience'] * min(1.0, SMALL_CELLS / problem.rows.size))
    failures = 0
    while failures < patience:
        move = moves[generator.choice(len(moves),p=w/w.sum())]
        s0=run.fitter.solves
        found = _descend(run, move(run, current, generator))
        st=STATS.setdefault(move.__name__,[0,0,0]); st[0]+=1; st[1]+=_is_lower(found, current); st[2]+=run.fitter.solves-s0
        if _is_lower(found, current):
            current, failures = found, 0
        else:
            failures += 1


def _is_lower(new: Fitted, old: Fitted) -> bool:
    return new.objective < old.objective * (1 - FALL)


def _descend(run: Run, current: Fitted) -> Fitted:
    """Reassign and refit while the objective falls."""
    for _ in range(run.max_rounds):
        if run.answer is None or _is_lower(current, run.answer):
            run.adopt(current, current.objective)
        following = run.fitter.fit(_reassign(run.problem, current), current.fits)
        if not _is_lower(following, current):
            break
        current = following
    return current


def _costs(problem: JCCProblem, scores: Floats, labels: Ints) -> Floats:
    """What each positive would pay in each cluster. Of the clusters that fit it, the roomiest is cheapest."""
    return problem.positive_weight * (np.maximum(0.0, 1.0 - scores) - 1e-9 * scores) + problem.attachments(labels)


def _reassign(problem: JCCProblem, fitted: Fitted) -> Ints:
    """Move positives to their cheapest clusters. With cohesion moves interact, so only as many as help."""
    scores, everyone = fitted.scores, np.arange(problem.n_positives)
    costs = _costs(problem, scores, fitted.labels)
    cheapest = costs.argmin(axis=1)
    if not problem.cohesion:
        return cheapest

    def total(labels: Ints) -> float:
        losses = np.maximum(0.0, 1.0 - scores[everyone, labels])
        return problem.positive_weight * losses.sum() + problem.cohesion_term(labels)

    gains = costs[everyone, fitted.labels] - costs[everyone, cheapest]
    movers, before = np.argsort(-gains)[: np.count_nonzero(gains > 0)], total(fitted.labels)
    while movers.size:
        labels = fitted.labels.copy()
        labels[movers] = cheapest[movers]
        if total(labels) < before:
            return labels
        movers = movers[: movers.size // 2]
    return fitted.labels


def _seed(problem: JCCProblem, generator: Generator) -> Ints:
    """Group the positives by the direction in which they leave the negatives: spherical k-means."""
    origin = problem.negatives.mean(axis=0)
    chosen = generator.choice(problem.n_positives, problem.n_clusters, replace=problem.n_positives < problem.n_clusters)
    return _group(problem.positives, origin, dense(problem.positives[chosen]))


def _group(points, origin, centres):
    for _ in range(5):
        directions = centres - origin
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-300
        labels = (points @ directions.T - directions @ origin).argmax(axis=1)
        members = (labels == np.arange(len(centres))[:, None]).astype(float)
        sizes = members.sum(axis=1, keepdims=True)
        centres = np.where(sizes > 0, members @ points / np.maximum(sizes, 1), centres)
    return labels


def _anneal(run: Run, shares: Floats, near) -> Fitted:
    """Fit with every positive shared among the clusters, and sharpen the shares as the classifiers settle."""
    problem = run.problem
    for temperature in K['temps']:
        near = [run.fitter.fit_cluster(c, shares[:, c], near[c] if near else None) for c in range(problem.n_clusters)]
        scores = np.array([fit.scores[: problem.n_positives] for fit in near]).T
        shares = _soften(problem, scores, shares.argmax(axis=1), temperature)
    return run.fitter.fit(shares.argmax(axis=1), near)


def _soften(problem: JCCProblem, scores: Floats, labels: Ints, temperature: float) -> Floats:
    merit = (scores - problem.attachments(labels) / problem.positive_weight) / temperature
    shares = np.exp(merit - merit.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)


def _melt(run: Run, current: Fitted, generator: Generator) -> Fitted:
    noisy = current.scores + generator.gumbel(size=(run.problem.n_positives, run.problem.n_clusters))
    return run.fitter.fit(noisy.argmax(axis=1), current.fits)


def _next_best(problem: JCCProblem, current: Fitted) -> tuple[Ints, Floats]:
    costs = _costs(problem, current.scores, current.labels)
    costs[np.arange(problem.n_positives), current.labels] = np.inf
    return costs.argmin(axis=1), costs.min(axis=1)


def _burdens(problem: JCCProblem, current: Fitted) -> Floats:
    """How hard each positive pulls on its classifier."""
    return sum(fit.multipliers[: problem.n_positives] for fit in current.fits) + 1e-9


def _free_supports(run: Run, current: Fitted, generator: Generator) -> Fitted:
    """Refit without some of the positives that hold the classifiers, and let everyone choose again."""
    problem = run.problem
    own = current.scores[np.arange(problem.n_positives), current.labels]
    stays = (own > 1 + 1e-6) | (generator.random(problem.n_positives) < generator.uniform(0,.7))
    fits = [run.fitter.fit_cluster(c, stays & (current.labels == c), fit) for c, fit in enumerate(current.fits)]
    return run.fitter.fit(_reassign(problem, current._replace(fits=fits)), fits)


def _move_one(run: Run, current: Fitted, generator: Generator) -> Fitted:
    """Move one positive that holds its classifier to its next best cluster."""
    problem = run.problem
    next_best, cost = _next_best(problem, current)
    own = _costs(problem, current.scores, current.labels)[np.arange(problem.n_positives), current.labels]
    odds = _burdens(problem, current) / (0.3*problem.positive_weight+np.maximum(0,cost-own))**2
    mover = generator.choice(problem.n_positives, p=odds / odds.sum())
    labels = current.labels.copy()
    labels[mover] = next_best[mover]
    return run.fitter.fit(labels, current.fits)


def _refill(run: Run, current: Fitted, generator: Generator) -> Fitted:
    """Dissolve a cluster, and found it again on a positive that burdens another."""
    problem = run.problem
    cluster = generator.integers(problem.n_clusters)
    labels = np.where(current.labels == cluster, _next_best(problem, current)[0], current.labels)
    odds = _burdens(problem, current)
    founders = generator.choice(problem.n_positives, 1, p=odds / odds.sum())
    labels[founders] = cluster
    return run.fitter.fit(labels, current.fits)


def _split(run: Run, current: Fitted, generator: Generator) -> Fitted:
    """Dissolve a cluster, and give it half of another."""
    problem = run.problem
    cluster = generator.integers(problem.n_clusters)
    labels = np.where(current.labels == cluster, _next_best(problem, current)[0], current.labels)
    members = np.flatnonzero(labels == generator.choice(labels))
    points = problem.positives[members]
    halves = _group(points, problem.negatives.mean(axis=0), dense(points[generator.choice(members.size, 2)]))
    labels[members[halves == 1]] = cluster
    return run.fitter.fit(labels, current.fits)


def _exchange_budgets(run: Run, current: Fitted, generator: Generator) -> Fitted:
    return run.fitter.fit(generator.permutation(run.problem.n_clusters)[current.labels])

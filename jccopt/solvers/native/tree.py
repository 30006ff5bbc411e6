"""Depth-first branch and bound below one partial assignment; formulations/native.md explains the bounds."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jccopt.core.checks import Floats, Ints
from jccopt.solvers.native.active_set import ascend, proved_value
from jccopt.solvers.native.compiled import entry_point, inlined, kernel
from jccopt.solvers.native.factor import add_multiple, copy, dot, fill
from jccopt.solvers.native.state import VALUE, Data, State, Work, clear, copy_state, state_at

UNASSIGNED = -1
CANDIDATES = 12  # positives probed at a node, at the most
SUBTREE_POWER = 8  # a child with a share s of its parent's room has about s**8 of its nodes
GOOD_SPLIT = 0.4  # probing ends at a positive whose children together have this share
# Entries of Tree.ledger.
INCUMBENT, CEILING, KEPT_SHARE, LEAST_CLOSED, STEPS, NODES = range(6)


class Instance(NamedTuple):
    budgets: Floats
    cost: Floats  # of every row, were it in the cluster
    pair_weight: float  # twice the cohesion


class Tree(NamedTuple):
    """One worker's path through the tree. A slot holds the solved SVM of one set S of positives."""

    labels: Ints
    best_labels: Ints
    slots: Ints  # [depth, cluster]
    branched: Ints  # [depth]: the positive
    children: Floats  # [depth, cluster]: the bound of each child still to visit, else infinity
    joined: Floats  # [slot, positive]: a lower bound on f(S + positive)
    is_exact: NDArray[np.bool_]  # [slot, positive]: whether that bound is f itself
    stiffness: Floats  # [cluster, positive]: how much of its loss turned into bound when last probed
    attachment: Floats  # [positive, cluster]: the cohesion for joining, above the cheapest cluster's
    promise: Floats  # [positive]: a guess at how much branching on it would raise the bound
    trial: Floats  # [cluster]
    total: Floats  # [feature]
    ledger: Floats


@entry_point
def explore(
    data: Data, instance: Instance, pool: State, work: Work, tree: Tree, bound: float, most_steps: float
) -> int:
    """Search below `tree.labels`, whose bound is given. Returns how many levels still hold open children."""
    n_clusters = instance.budgets.size
    for cluster in range(n_clusters):
        _reset_cluster(instance, pool, tree, cluster)
        _solve(data, pool, work, tree, cluster, math.inf)
    most_steps += tree.ledger[STEPS]
    depth: Any = np.intp(0)
    while True:
        _branch(data, instance, pool, work, tree, depth, bound)
        depth = _backtrack(tree, depth)
        if depth < 0 or depth + 1 == tree.branched.size or tree.ledger[STEPS] >= most_steps or work.stop[0]:
            return depth + 1
        point, cluster = tree.branched[depth], _least(tree.children[depth])
        bound, tree.children[depth, cluster] = tree.children[depth, cluster], math.inf
        parent, slot = tree.slots[depth, cluster], n_clusters + depth
        depth += 1
        for other in range(n_clusters):
            tree.slots[depth, other] = slot if other == cluster else tree.slots[depth - 1, other]
        tree.labels[point] = cluster
        copy_state(pool, slot, parent)
        pool.cost[slot, point] = instance.cost[point]
        _solve(data, pool, work, tree, slot, math.inf)
        # f only grows with the set, so what was proved for the parent's set bounds the child's.
        for other in range(tree.labels.size):
            tree.joined[slot, other], tree.is_exact[slot, other] = tree.joined[parent, other], False


@kernel
def _backtrack(tree: Tree, depth: int) -> int:
    """The deepest level with a child below the cutoff, or -1."""
    while depth >= 0:
        bound = tree.children[depth, _least(tree.children[depth])]
        if bound < _cutoff(tree):
            break
        _close(tree, bound)
        if tree.branched[depth] != UNASSIGNED:
            tree.labels[tree.branched[depth]] = UNASSIGNED
        depth -= 1
    return depth


@kernel
def _cutoff(tree: Tree) -> float:
    return min(tree.ledger[CEILING], tree.ledger[INCUMBENT] * tree.ledger[KEPT_SHARE])


@kernel
def _close(tree: Tree, bound: float) -> None:
    tree.ledger[LEAST_CLOSED] = min(tree.ledger[LEAST_CLOSED], bound)


@kernel
def _least(values: Floats) -> int:
    least = 0
    for index in range(1, values.size):
        if values[index] < values[least]:
            least = index
    return least


@kernel
def _reset_cluster(instance: Instance, pool: State, tree: Tree, cluster: int) -> None:
    state = state_at(pool, cluster)
    clear(state, instance.budgets[cluster])
    copy(state.cost, instance.cost)
    for point in range(tree.labels.size):
        tree.joined[cluster, point], tree.is_exact[cluster, point] = 0.0, False
        tree.stiffness[cluster, point] = 1.0
        if tree.labels[point] != cluster:
            state.cost[point] = 0.0
    tree.slots[0, cluster] = cluster


@inlined
def _solve(data: Data, pool: State, work: Work, tree: Tree, slot: int, cutoff: float) -> None:
    state = state_at(pool, slot)
    tree.ledger[STEPS] += 1 + ascend(data, state, work, cutoff)
    state.totals[VALUE] = proved_value(data, state, work)


@inlined
def _branch(data: Data, instance: Instance, pool: State, work: Work, tree: Tree, depth: int, bound: float) -> None:
    """Bound the node, try its completion, and record the positive to branch on with its children's bounds."""
    tree.ledger[NODES] += 1
    slots, children = tree.slots[depth], tree.children[depth]
    base = cohesion = _cohesion_bound(data, instance, tree) if instance.pair_weight > 0.0 else 0.0
    for cluster in range(slots.size):
        base += pool.totals[slots[cluster], VALUE]
    _try_completion(instance, pool, tree, slots, cohesion)
    room = _cutoff(tree) - base
    bound = max(bound, base + _rank_positives(instance, pool, tree, slots, room))
    tree.branched[depth] = UNASSIGNED
    fill(children, math.inf)
    least_share = math.inf
    for _ in range(CANDIDATES if bound < _cutoff(tree) else 0):
        point = _least(tree.promise)
        if tree.promise[point] == math.inf or least_share < GOOD_SPLIT:
            break
        tree.promise[point] = math.inf
        share = _probe(data, instance, pool, work, tree, slots, point, room, least_share)
        if share < least_share:
            least_share, tree.branched[depth] = share, point
            for cluster in range(slots.size):
                children[cluster] = max(bound, base + tree.trial[cluster])
    if tree.branched[depth] == UNASSIGNED:
        _close(tree, bound)


@kernel
def _known_rise(pool: State, tree: Tree, slot: int, point: int, cluster: int) -> float:
    """A lower bound on how much the node's bound rises if the positive joins the cluster."""
    return max(0.0, tree.joined[slot, point] - pool.totals[slot, VALUE]) + tree.attachment[point, cluster]


@kernel
def _loss(instance: Instance, pool: State, slot: int, point: int) -> float:
    return instance.cost[point] * max(0.0, 1.0 - pool.margins[slot, point])


@kernel
def _rank_positives(instance: Instance, pool: State, tree: Tree, slots: Ints, room: float) -> float:
    """Fill `promise`, best lowest, and return the largest rise that some positive is known to force."""
    forced = 0.0
    for point in range(tree.labels.size):
        tree.promise[point] = math.inf
        if tree.labels[point] != UNASSIGNED:
            continue
        least_known, ease, attachments = math.inf, 0.0, 0.0
        for cluster in range(slots.size):
            slot, attachment = slots[cluster], tree.attachment[point, cluster]
            known = _known_rise(pool, tree, slot, point, cluster)
            least_known = min(least_known, known)
            attachments += attachment
            if known < room:
                ease += 1.0 / (_loss(instance, pool, slot, point) * tree.stiffness[cluster, point] + attachment)
        forced = max(forced, least_known)
        # Without cohesion, a positive that some classifier fits has infinite ease, and needs no branch.
        tree.promise[point] = -attachments - 1.0 / ease if instance.pair_weight > 0.0 else ease
    return forced


@inlined
def _probe(
    data: Data,
    instance: Instance,
    pool: State,
    work: Work,
    tree: Tree,
    slots: Ints,
    point: int,
    room: float,
    to_beat: float,
) -> float:
    """Fill `trial` with the rise of the bound for each cluster that the positive could join.

    Returns the share of the node's subtree that its children would keep, and gives up once that reaches
    `to_beat`. The likeliest cluster goes first, since it keeps the most.
    """
    spare = pool.totals.shape[0] - 1
    fill(tree.trial, math.inf)
    share = 0.0
    likeliest = _best_fitting(pool, slots, point)
    for offset in range(slots.size):
        cluster = (likeliest + offset) % slots.size
        if share >= to_beat or _has_earlier_twin(instance, tree, cluster):
            continue
        slot = slots[cluster]
        before, loss = pool.totals[slot, VALUE], _loss(instance, pool, slot, point)
        if loss > 0.0 and not tree.is_exact[slot, point] and _known_rise(pool, tree, slot, point, cluster) < room:
            cutoff = before + room - tree.attachment[point, cluster]
            copy_state(pool, spare, slot)
            pool.cost[spare, point] = instance.cost[point]
            _solve(data, pool, work, tree, spare, cutoff)
            after = pool.totals[spare, VALUE]
            tree.joined[slot, point] = max(tree.joined[slot, point], after)
            tree.is_exact[slot, point] = after < cutoff
            tree.stiffness[cluster, point] = math.sqrt(max(1e-6, (after - before) / loss))
        tree.trial[cluster] = _known_rise(pool, tree, slot, point, cluster)
        share += max(0.0, 1.0 - tree.trial[cluster] / room) ** SUBTREE_POWER
    return share


@kernel
def _has_earlier_twin(instance: Instance, tree: Tree, cluster: int) -> bool:
    """Whether the cluster is empty, like an earlier one with its budget. Only the first of them is tried."""
    for other in range(cluster):
        if instance.budgets[other] == instance.budgets[cluster]:
            for label in tree.labels:
                if label == cluster or label == other:  # noqa: SIM109
                    break
            else:
                return True
    return False


@kernel
def _try_completion(instance: Instance, pool: State, tree: Tree, slots: Ints, cohesion: float) -> None:
    """Keep the classifiers, send each unassigned positive to its best one, and keep that if it is better."""
    value = cohesion
    for slot in slots:
        coef = pool.weights[slot, :-1]
        value += 0.5 * dot(coef, coef)
        for row in range(instance.cost.size):
            value += pool.cost[slot, row] * max(0.0, 1.0 - pool.margins[slot, row])
    for point in range(tree.labels.size):
        if value >= tree.ledger[INCUMBENT]:
            return
        if tree.labels[point] == UNASSIGNED:
            if instance.pair_weight > 0.0:
                return  # its pairs are not all counted yet
            value += _loss(instance, pool, slots[_best_fitting(pool, slots, point)], point)
    if value < tree.ledger[INCUMBENT]:
        tree.ledger[INCUMBENT] = value
        for point, label in enumerate(tree.labels):
            tree.best_labels[point] = _best_fitting(pool, slots, point) if label == UNASSIGNED else label


@kernel
def _best_fitting(pool: State, slots: Ints, point: int) -> int:
    best = 0
    for cluster in range(1, slots.size):
        if pool.margins[slots[cluster], point] > pool.margins[slots[best], point]:
            best = cluster
    return best


@kernel
def _cohesion_bound(data: Data, instance: Instance, tree: Tree) -> float:
    """The cohesion of the assigned pairs, plus each unassigned positive's cheapest attachment."""
    rows, labels = data.by_row, tree.labels
    for cluster in range(instance.budgets.size):
        size = lengths = 0.0
        fill(tree.total, 0.0)
        for point in range(labels.size):
            if labels[point] == cluster:
                size += 1.0
                lengths += dot(rows[point], rows[point])
                add_multiple(tree.total, 1.0, rows[point])
        for point in range(labels.size):
            distances = size * dot(rows[point], rows[point]) + lengths - 2.0 * dot(rows[point], tree.total)
            tree.attachment[point, cluster] = instance.pair_weight * max(0.0, distances)
    bound = 0.0
    for point in range(labels.size):
        attachment = tree.attachment[point]
        if labels[point] != UNASSIGNED:
            bound += 0.5 * attachment[labels[point]]
            continue
        cheapest = attachment[_least(attachment)]
        bound += cheapest
        for cluster in range(attachment.size):
            attachment[cluster] -= cheapest
    return bound

"""Depth-first branch and bound below one partial assignment; formulations/native.md explains the bounds."""

import math
from typing import Any

import numpy as np

from jccopt.core.checks import Ints
from jccopt.runtime.compiled import entry_point, inlined, kernel
from jccopt.solvers.native.active_set import MARGIN_TOLERANCE
from jccopt.solvers.native.branching import (
    best_fitting,
    choose_branch,
    loss,
    position_of_least,
    rank_positives,
    solve,
    solve_child,
)
from jccopt.solvers.native.cohesion import UNASSIGNED, cohesion_bound, forget_assignment
from jccopt.solvers.native.state import DUAL_VALUE, begin, state_at
from jccopt.solvers.native.tree_state import CEILING, INCUMBENT, KEPT_SHARE, LEAST_CLOSED, NODES, STEPS, Tree
from jccopt.solvers.native.vectors import fill, set_multiple


@entry_point
def explore(tree: Tree, bound: float, most_steps: float) -> int:
    """Search below `tree.labels`, whose bound is given. Returns how many levels still hold open children."""
    path = tree.path
    _reset(tree)
    depth: Any = np.intp(0)
    _polish(tree, path.slots[0])
    is_polished = True
    most_steps += tree.scalars[STEPS]
    while True:
        bound = _expand(tree, depth, bound)
        if path.branched[depth] == UNASSIGNED:
            if bound < _cutoff(tree) and not is_polished:
                # No positive needs a branch, but roughly solved SVMs cannot settle the node.
                _polish(tree, path.slots[depth])
                is_polished = True
                continue
            _close(tree, bound)
        tree.scalars[NODES] += 1
        depth = _backtrack(tree, depth)
        is_full = depth + 1 == path.branched.size
        if depth < 0 or is_full or tree.scalars[STEPS] >= most_steps or tree.work.stop[0]:
            return depth + 1
        bound = _enter_best_child(tree, depth)
        depth += 1
        is_polished = False


@kernel
def _reset(tree: Tree) -> None:
    """Set up the root's SVMs, which have the first slots, and forget what earlier searches learnt."""
    forget_assignment(tree.distances)
    for cluster, budget in enumerate(tree.instance.budgets):
        state = state_at(tree.pool, cluster)
        set_multiple(state.cost, 1.0, tree.instance.cost)
        fill(state.multipliers, 0.0)
        for side in range(2):
            set_multiple(state.bounds[side], 1.0, tree.instance.bounds[side])
        begin(state, 0.0, budget)
        for point in range(tree.labels.size):
            tree.probes.with_positive[cluster, point] = 0.0
            tree.probes.is_probed[cluster, point] = False
            tree.probes.pseudocosts[cluster, point] = 1.0
            if tree.labels[point] != cluster:
                state.cost[point] = 0.0


@inlined
def _polish(tree: Tree, slots: Ints) -> None:
    for slot in slots:
        solve(tree, slot, math.inf, MARGIN_TOLERANCE)


@inlined
def _expand(tree: Tree, depth: int, inherited_bound: float) -> float:
    """Try the node's completion, and record the positive to branch on, if any. Returns the node's bound."""
    path = tree.path
    slots = path.slots[depth]
    cohesion = 0.0
    if tree.instance.cohesion > 0.0:
        cohesion = cohesion_bound(tree.distances, tree.labels, tree.probes.surcharges)
    own_bound = cohesion
    for slot in slots:
        own_bound += tree.pool.scalars[slot, DUAL_VALUE]
    _try_completion(tree, slots, own_bound, cohesion)

    room = _cutoff(tree) - own_bound
    bound = max(inherited_bound, own_bound + rank_positives(tree, slots, room))
    path.branched[depth] = UNASSIGNED
    for cluster in range(slots.size):
        path.child_bounds[depth, cluster] = math.inf
    if bound < _cutoff(tree):
        choose_branch(tree, depth, room)
        for cluster in range(slots.size):
            path.child_bounds[depth, cluster] = max(bound, own_bound + path.child_bounds[depth, cluster])
    return bound


@inlined
def _enter_best_child(tree: Tree, depth: int) -> float:
    """Make the open child with the least bound the current node. Returns that bound."""
    path = tree.path
    point = path.branched[depth]
    cluster = position_of_least(path.child_bounds[depth])
    bound = path.child_bounds[depth, cluster]
    path.child_bounds[depth, cluster] = math.inf
    parent = path.slots[depth, cluster]
    slot = path.child_slots[depth, cluster]
    for other in range(path.slots.shape[1]):
        path.slots[depth + 1, other] = slot if other == cluster else path.slots[depth, other]
    tree.labels[point] = cluster
    if not path.is_child_solved[depth, cluster]:
        solve_child(tree, slot, parent, point, math.inf)
    # f only grows with the set, so what was proved for the parent's set bounds the child's.
    for other in range(tree.labels.size):
        tree.probes.with_positive[slot, other] = tree.probes.with_positive[parent, other]
        tree.probes.is_probed[slot, other] = False
    return bound


@kernel
def _backtrack(tree: Tree, depth: int) -> int:
    """The deepest level with a child below the cutoff, or −1."""
    path = tree.path
    while depth >= 0:
        bound = path.child_bounds[depth, position_of_least(path.child_bounds[depth])]
        if bound < _cutoff(tree):
            break
        _close(tree, bound)
        if path.branched[depth] != UNASSIGNED:
            tree.labels[path.branched[depth]] = UNASSIGNED
        depth -= 1
    return depth


@kernel
def _cutoff(tree: Tree) -> float:
    return min(tree.scalars[CEILING], tree.scalars[INCUMBENT] * tree.scalars[KEPT_SHARE])


@kernel
def _close(tree: Tree, bound: float) -> None:
    tree.scalars[LEAST_CLOSED] = min(tree.scalars[LEAST_CLOSED], bound)


@kernel
def _try_completion(tree: Tree, slots: Ints, own_bound: float, cohesion: float) -> None:
    """Keep the classifiers, send each unassigned positive to its best one, and keep that if it is better."""
    pool = tree.pool
    value = 0.0
    for point in range(tree.labels.size):
        if own_bound + value >= tree.scalars[INCUMBENT]:
            return
        if tree.labels[point] == UNASSIGNED:
            if tree.instance.cohesion > 0.0:
                return  # its pairs are not all counted yet
            value += loss(tree, slots[best_fitting(tree, slots, point)], point)
    value += cohesion
    for slot in slots:
        for coef in pool.weights[slot, 1:]:
            value += 0.5 * coef * coef
        for row in range(tree.instance.cost.size - 1):  # the last is the budget's
            value += pool.cost[slot, row] * max(0.0, 1.0 - pool.margins[slot, row])
    if value < tree.scalars[INCUMBENT]:
        tree.scalars[INCUMBENT] = value
        for point, label in enumerate(tree.labels):
            tree.best_labels[point] = best_fitting(tree, slots, point) if label == UNASSIGNED else label
        for cluster, slot in enumerate(slots):
            set_multiple(tree.best_weights[cluster], 1.0, pool.weights[slot])

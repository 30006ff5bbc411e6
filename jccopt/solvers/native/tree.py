"""Depth-first branch and bound below one node; formulations/native.md explains the bounds."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jccopt.core.checks import Ints
from jccopt.runtime.compiled import entry_point, inlined, kernel
from jccopt.runtime.linking import link, linked
from jccopt.solvers.native.active_set import MARGIN_TOLERANCE, ascend
from jccopt.solvers.native.branching import choose_positive, rank_positives
from jccopt.solvers.native.cohesion import UNASSIGNED, cohesion_bound, forget_assignment
from jccopt.solvers.native.decisions import forget_children, join, restrict, take_back
from jccopt.solvers.native.feature_branching import DROP_TOLERANCE, choose_group, keeps_limits
from jccopt.solvers.native.rule_branching import NO_POSITIVE, keeps_rules, rise_for_sizes, settle_rules
from jccopt.solvers.native.slots import best_fitting, loss, position_of_least, solve, solve_child, value
from jccopt.solvers.native.state import N_TIGHT, begin, copy_state, new_state, state_at
from jccopt.solvers.native.tree_state import (
    CEILING,
    INCUMBENT,
    JOIN,
    KEPT_SHARE,
    LEAST_CLOSED,
    NO_CHILD,
    NODES,
    STEPS,
    Tree,
)
from jccopt.solvers.native.vectors import set_multiple


@entry_point
def explore(tree: Tree, decisions: Ints, bound: float, most_steps: float) -> int:
    """Search below the node that the decisions lead to, whose bound is given.

    Its SVMs start from the multipliers in the first slots. Returns how many levels still hold open children.
    """
    path = tree.path
    _reset(tree, decisions)
    depth: Any = np.intp(0)
    _polish(tree, path.slots[0])
    is_polished = True
    most_steps += tree.scalars[STEPS]
    while True:
        bound, has_children = _expand(tree, depth, bound)
        if not has_children:
            if bound < _cutoff(tree) and not is_polished:
                # Nothing needs a branch, but roughly solved SVMs cannot settle the node.
                _polish(tree, path.slots[depth])
                is_polished = True
                continue
            _close(tree, bound)
        tree.scalars[NODES] += 1
        depth = _backtrack(tree, depth)
        is_full = depth + 1 == path.entered.size
        if depth < 0 or is_full or tree.scalars[STEPS] >= most_steps or tree.work.stop[0]:
            return depth + 1
        bound = _enter_best_child(tree, depth)
        depth += 1
        is_polished = False


def link_routines(tree: Tree) -> None:
    """Those that `explore` calls on this tree's instance. The others need never be compiled."""
    instance = tree.instance
    link(ascend, instance.data, new_state(instance.data), tree.work)
    routines: list[Callable[..., Any]] = []
    if instance.limits.n_groups:
        routines += [restrict, _enter_restriction, choose_group, keeps_limits]
    if instance.rules.are_stated:
        routines += [restrict, _enter_restriction, rise_for_sizes, keeps_rules, settle_rules]
    for routine in routines:
        link(routine, tree)


@kernel
def _reset(tree: Tree, decisions: Ints) -> None:
    """Set up the node's SVMs, which have the first slots, and forget what earlier searches learnt."""
    instance = tree.instance
    forget_assignment(tree.distances)
    for scope in range(tree.kept.shape[0]):
        for group in range(tree.kept.shape[1]):
            tree.kept[scope, group] = 0
    for cluster, budget in enumerate(instance.budgets):
        state = state_at(tree.pool, cluster)
        set_multiple(state.cost, 1.0, instance.cost)
        for side in range(2):
            set_multiple(state.bounds[side], 1.0, instance.bounds[side])
        begin(state, instance.l1_penalty, budget)
        for point in range(tree.labels.size):
            tree.labels[point] = UNASSIGNED
            tree.probes.with_positive[cluster, point] = 0.0
            tree.probes.is_probed[cluster, point] = False
            tree.probes.pseudocosts[cluster, point] = 1.0
            state.cost[point] = 0.0
    slots = tree.path.slots[0]
    for step in range(decisions.shape[0]):
        action, cluster, subject = decisions[step, 0], decisions[step, 1], decisions[step, 2]
        if action == JOIN:
            join(tree, slots[cluster], cluster, subject)
        else:
            restrict(tree, slots, action, cluster, subject)


@inlined
def _polish(tree: Tree, slots: Ints) -> None:
    for cluster, slot in enumerate(slots):
        solve(tree, slot, cluster, math.inf, MARGIN_TOLERANCE)


@inlined
def _expand(tree: Tree, depth: int, inherited_bound: float) -> tuple[float, bool]:
    """Try the node's completion, and record its children. Returns its bound, and whether it has any."""
    path = tree.path
    slots = path.slots[depth]
    cohesion = 0.0
    if tree.instance.cohesion > 0.0:
        cohesion = cohesion_bound(tree.distances, tree.labels, tree.probes.surcharges)
    own_bound = cohesion
    for slot in slots:
        own_bound += value(tree, slot)
    if _complete(tree, slots, own_bound):
        _try_completion(tree, slots, cohesion)

    room = _cutoff(tree) - own_bound
    rise = rank_positives(tree, slots, room)
    if tree.instance.rules.least_size:
        rise = max(rise, rise_for_sizes(tree, slots, room))
    path.entered[depth] = NO_CHILD
    forget_children(tree, depth)
    has_children = False
    if max(inherited_bound, own_bound + rise) < _cutoff(tree):
        has_children, further_rise = _branch(tree, depth, room, cohesion)
        rise = max(rise, further_rise)
    bound = max(inherited_bound, own_bound + rise)
    for child in range(path.child_bounds.shape[1]):
        path.child_bounds[depth, child] = max(bound, own_bound + path.child_bounds[depth, child])
    return bound, has_children


@inlined
def _branch(tree: Tree, depth: int, room: float, cohesion: float) -> tuple[bool, float]:
    """On a group of features or a positive that nothing fits, whichever splits better; else on the rules.

    Returns whether it did, and any rise of the bound that it has found.
    """
    least_share = choose_group(tree, depth, room) if tree.instance.limits.n_groups else math.inf
    while True:
        least_share = choose_positive(tree, depth, room, least_share)
        if least_share < math.inf or not tree.instance.rules.are_stated:
            return least_share < math.inf, 0.0
        point, rise = settle_rules(tree, depth, room)
        if point == NO_POSITIVE:
            break
        tree.probes.ranks[point] = 0.0
    has_children = tree.path.child_bounds[depth, 0] < math.inf
    if not has_children and rise == 0.0:
        _try_completion(tree, tree.path.slots[depth], cohesion)
    return has_children, rise


@inlined
def _enter_best_child(tree: Tree, depth: int) -> float:
    """Make the open child with the least bound the current node. Returns that bound."""
    path = tree.path
    child = path.entered[depth] = position_of_least(path.child_bounds[depth])
    bound = path.child_bounds[depth, child]
    path.child_bounds[depth, child] = math.inf
    action, cluster, subject = _decision(tree, depth, child)
    if action != JOIN:
        _enter_restriction(tree, depth, action, cluster, subject)
        return bound
    parent = path.slots[depth, cluster]
    slot = path.child_slots[depth, cluster]
    for other in range(path.slots.shape[1]):
        path.slots[depth + 1, other] = slot if other == cluster else path.slots[depth, other]
    if not path.is_child_solved[depth, cluster]:
        solve_child(tree, slot, parent, cluster, subject, math.inf)
    # f only grows with the set, so what was proved for the parent's set bounds the child's.
    for point in range(tree.labels.size):
        tree.probes.with_positive[slot, point] = tree.probes.with_positive[parent, point]
        tree.probes.is_probed[slot, point] = False
    join(tree, slot, cluster, subject)
    return bound


@linked
def _enter_restriction(tree: Tree, depth: int, action: int, cluster: int, subject: int) -> None:
    """Any decision but JOIN can bear on every cluster, so the child gets its own copy of each."""
    probes = tree.probes
    slots = tree.path.slots[depth + 1]
    room = _cutoff(tree)
    for other, parent in enumerate(tree.path.slots[depth]):
        slot = slots[other] = tree.path.child_slots[depth, other]
        room -= value(tree, parent)
        copy_state(tree.pool, slot, parent)
        set_multiple(tree.pool.margins[slot], 1.0, tree.pool.margins[parent])
        for point in range(tree.labels.size):
            probes.with_positive[slot, point] = probes.with_positive[parent, point]
            probes.is_probed[slot, point] = probes.is_probed[parent, point]
    restrict(tree, slots, action, cluster, subject)
    for other, slot in enumerate(slots):
        if tree.pool.scalars[slot, N_TIGHT] == 0.0:
            solve(tree, slot, other, value(tree, slot) + room, DROP_TOLERANCE)
            for point in range(tree.labels.size):
                probes.is_probed[slot, point] = False


@kernel
def _decision(tree: Tree, depth: int, child: int) -> tuple[int, int, int]:
    decision = tree.path.decisions[depth, child]
    return decision[0], decision[1], decision[2]


@kernel
def _backtrack(tree: Tree, depth: int) -> int:
    """The deepest level with a child below the cutoff, or −1."""
    path = tree.path
    while depth >= 0:
        if path.entered[depth] != NO_CHILD:
            action, cluster, subject = _decision(tree, depth, path.entered[depth])
            take_back(tree, action, cluster, subject)
        bound = path.child_bounds[depth, position_of_least(path.child_bounds[depth])]
        if bound < _cutoff(tree):
            break
        _close(tree, bound)
        depth -= 1
    return depth


@kernel
def _cutoff(tree: Tree) -> float:
    return min(tree.scalars[CEILING], tree.scalars[INCUMBENT] * tree.scalars[KEPT_SHARE])


@kernel
def _close(tree: Tree, bound: float) -> None:
    tree.scalars[LEAST_CLOSED] = min(tree.scalars[LEAST_CLOSED], bound)


@kernel
def _complete(tree: Tree, slots: Ints, own_bound: float) -> bool:
    """Send each unassigned positive to its best classifier. Gives up once that cannot beat the incumbent."""
    least_objective = own_bound
    for point, label in enumerate(tree.labels):
        if least_objective >= tree.scalars[INCUMBENT]:
            return False
        if label == UNASSIGNED:
            if tree.instance.cohesion > 0.0:
                return False  # its pairs are not all counted yet
            label = best_fitting(tree, slots, point)
            least_objective += loss(tree, slots[label], point)
        tree.completion.labels[point] = label
    return least_objective < tree.scalars[INCUMBENT]


@kernel
def _try_completion(tree: Tree, slots: Ints, cohesion: float) -> None:
    """Keep the completion with the node's classifiers, if that is feasible and better."""
    instance, pool = tree.instance, tree.pool
    if (instance.limits.n_groups and not keeps_limits(tree, slots)) or (
        instance.rules.are_stated and not keeps_rules(tree)
    ):
        return
    objective = cohesion
    for point, label in enumerate(tree.completion.labels):
        if tree.labels[point] == UNASSIGNED:
            objective += loss(tree, slots[label], point)
    for slot in slots:
        for coef in pool.weights[slot, 1:]:
            objective += 0.5 * coef * coef + instance.l1_penalty * abs(coef)
        for row in range(instance.cost.size - 1):  # the last is the budget's
            objective += pool.cost[slot, row] * max(0.0, 1.0 - pool.margins[slot, row])
    if objective < tree.scalars[INCUMBENT]:
        tree.scalars[INCUMBENT] = objective
        for point, label in enumerate(tree.completion.labels):
            tree.best_labels[point] = label
        for cluster, slot in enumerate(slots):
            set_multiple(tree.best_weights[cluster], 1.0, pool.weights[slot])

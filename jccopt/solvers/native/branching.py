"""Choosing the positive to branch on: rank all by pseudocosts, then solve the children of the first few."""

import math

from jccopt.core.checks import Floats, Ints
from jccopt.runtime.compiled import inlined, kernel
from jccopt.solvers.native.active_set import MARGIN_TOLERANCE, ascend
from jccopt.solvers.native.cohesion import UNASSIGNED
from jccopt.solvers.native.state import DUAL_VALUE, copy_state, state_at
from jccopt.solvers.native.tree_state import STEPS, Tree

# Chosen by timing samples of five clinical tables and two planted instances. The time is flat around these values.
MOST_PROBES = 8  # positives probed at a node
SUBTREE_POWER = 10  # a child left with a share s of its parent's room has about s**10 of its nodes
GOOD_SPLIT = 0.4  # probing ends at a positive whose children together have this share of the nodes
ROUGHNESS = 0.2  # a child's solve ends once no margin is off by more than this share of the new positive's


@inlined
def solve(tree: Tree, slot: int, cutoff: float, tolerance: float) -> None:
    state = state_at(tree.pool, slot)
    tree.scalars[STEPS] += 1 + ascend(tree.instance.data, state, tree.work, cutoff, tolerance)


@inlined
def solve_child(tree: Tree, slot: int, parent: int, point: int, cutoff: float) -> None:
    """Solve the parent slot's SVM with one more positive, roughly: the last steps add little to the bound."""
    copy_state(tree.pool, slot, parent)
    tree.pool.cost[slot, point] = tree.instance.cost[point]
    shortfall = 1.0 - tree.pool.margins[parent, point]
    solve(tree, slot, cutoff, max(ROUGHNESS * shortfall, MARGIN_TOLERANCE))


@kernel
def loss(tree: Tree, slot: int, point: int) -> float:
    return tree.instance.cost[point] * max(0.0, 1.0 - tree.pool.margins[slot, point])


@kernel
def best_fitting(tree: Tree, slots: Ints, point: int) -> int:
    """The cluster whose classifier scores the positive highest."""
    best = 0
    for cluster in range(1, slots.size):
        if tree.pool.margins[slots[cluster], point] > tree.pool.margins[slots[best], point]:
            best = cluster
    return best


@kernel
def position_of_least(values: Floats) -> int:
    position = 0
    least = values[0]
    for index in range(1, values.size):
        is_lower = values[index] < least
        position = index if is_lower else position
        least = values[index] if is_lower else least
    return position


@kernel
def _known_rise(tree: Tree, slot: int, point: int, cluster: int) -> float:
    """A lower bound on how much the node's bound rises if the positive joins the cluster."""
    svm_rise = tree.probes.with_positive[slot, point] - tree.pool.scalars[slot, DUAL_VALUE]
    return max(0.0, svm_rise) + tree.probes.surcharges[cluster, point]


@kernel
def rank_positives(tree: Tree, slots: Ints, room: float) -> float:
    """Rank the positives for probing. Returns the largest rise that one of them is known to force.

    `room` is how far the node's bound is below the cutoff.
    """
    probes = tree.probes
    forced_rise = 0.0
    for point in range(tree.labels.size):
        probes.ranks[point] = math.inf
        if tree.labels[point] != UNASSIGNED:
            continue
        least_known = math.inf
        reciprocals = 0.0  # of the expected rises: small only if every child rises
        surcharges = 0.0
        for cluster in range(slots.size):
            surcharge = probes.surcharges[cluster, point]
            known = _known_rise(tree, slots[cluster], point, cluster)
            least_known = min(least_known, known)
            surcharges += surcharge
            if known < room:
                expected = loss(tree, slots[cluster], point) * probes.pseudocosts[cluster, point]
                reciprocals += 1.0 / (expected + surcharge)
        forced_rise = max(forced_rise, least_known)
        # Without cohesion, a positive that some classifier fits keeps an infinite rank, and needs no branch.
        probes.ranks[point] = -surcharges - 1.0 / reciprocals if tree.instance.cohesion > 0.0 else reciprocals
    return forced_rise


@inlined
def choose_branch(tree: Tree, depth: int, room: float) -> None:
    """Strong branching. Records the best positive, if any, and in place of its children's bounds their rises."""
    path, probes = tree.path, tree.probes
    least_share = math.inf
    for _ in range(MOST_PROBES):
        point = position_of_least(probes.ranks)
        if probes.ranks[point] == math.inf or least_share < GOOD_SPLIT:
            break
        probes.ranks[point] = math.inf
        share = _probe(tree, path.slots[depth], point, room, least_share)
        if share >= least_share:
            continue
        least_share = share
        path.branched[depth] = point
        for cluster in range(probes.slots.size):
            path.child_bounds[depth, cluster] = probes.rises[cluster]
            path.is_child_solved[depth, cluster] = probes.is_solved[cluster]
            # The children keep the solved slots, and the next probe gets theirs.
            free_slot = path.child_slots[depth, cluster]
            path.child_slots[depth, cluster] = probes.slots[cluster]
            probes.slots[cluster] = free_slot


@inlined
def _probe(tree: Tree, slots: Ints, point: int, room: float, share_to_beat: float) -> float:
    """Find the rise of the bound for each cluster that the positive could join.

    Returns the share of the node's subtree that these children would keep, and gives up once that reaches
    `share_to_beat`. The likeliest cluster goes first, since it keeps the most.
    """
    probes = tree.probes
    likeliest = best_fitting(tree, slots, point)
    share = 0.0
    for offset in range(slots.size):
        cluster = (likeliest + offset) % slots.size
        probes.rises[cluster] = math.inf
        probes.is_solved[cluster] = False
        if share >= share_to_beat or _has_earlier_twin(tree, cluster):
            continue
        slot = slots[cluster]
        is_open = _known_rise(tree, slot, point, cluster) < room
        if is_open and loss(tree, slot, point) > 0.0 and not probes.is_probed[slot, point]:
            before = tree.pool.scalars[slot, DUAL_VALUE]
            cutoff = before + room - probes.surcharges[cluster, point]
            solve_child(tree, probes.slots[cluster], slot, point, cutoff)
            after = tree.pool.scalars[probes.slots[cluster], DUAL_VALUE]
            probes.with_positive[slot, point] = max(probes.with_positive[slot, point], after)
            probes.is_probed[slot, point] = probes.is_solved[cluster] = after < cutoff
            # The root draws one observation halfway toward 1, since the next node's SVM is another.
            probes.pseudocosts[cluster, point] = math.sqrt(max(1e-6, (after - before) / loss(tree, slot, point)))
        probes.rises[cluster] = _known_rise(tree, slot, point, cluster)
        share += max(0.0, 1.0 - probes.rises[cluster] / room) ** SUBTREE_POWER
    return share


@kernel
def _has_earlier_twin(tree: Tree, cluster: int) -> bool:
    """Whether the cluster is empty, like an earlier one of its kind. Only the first of them is tried."""
    kinds = tree.instance.kinds
    for other in range(cluster):
        if kinds[other] == kinds[cluster] and _is_empty(tree, cluster) and _is_empty(tree, other):
            return True
    return False


@kernel
def _is_empty(tree: Tree, cluster: int) -> bool:
    for label in tree.labels:  # noqa: SIM110  (Numba has no generator expressions)
        if label == cluster:
            return False
    return True

"""Choosing the positive to branch on: rank all by pseudocosts, then solve the children of the first few."""

import math

from jccopt.core.checks import Ints
from jccopt.runtime.compiled import inlined, kernel
from jccopt.solvers.native.cohesion import UNASSIGNED
from jccopt.solvers.native.decisions import forget_children, offer_child
from jccopt.solvers.native.slots import are_twins, best_fitting, known_rise, loss, position_of_least, solve_child, value
from jccopt.solvers.native.tree_state import JOIN, Tree

# Chosen by timing samples of five clinical tables and two planted instances. The time is flat around these values.
MOST_PROBES = 8  # positives probed at a node
SUBTREE_POWER = 10  # a child left with a share s of its parent's room has about s**10 of its nodes
GOOD_SPLIT = 0.4  # probing ends at a positive whose children together have this share of the nodes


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
            known = known_rise(tree, slots[cluster], point, cluster)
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
def choose_positive(tree: Tree, depth: int, room: float, least_share: float) -> float:
    """Strong branching. Offers the children of the best positive, if they keep under `least_share` of the subtree.

    Returns the least share now.
    """
    path, probes = tree.path, tree.probes
    for _ in range(min(MOST_PROBES, tree.labels.size)):
        point = position_of_least(probes.ranks)
        if probes.ranks[point] == math.inf or least_share < GOOD_SPLIT:
            break
        probes.ranks[point] = math.inf
        share = _probe(tree, path.slots[depth], point, room, least_share)
        if share >= least_share:
            continue
        least_share = share
        forget_children(tree, depth)
        for cluster in range(probes.slots.size):
            offer_child(tree, depth, cluster, (JOIN, cluster, point), probes.rises[cluster])
            path.is_child_solved[depth, cluster] = probes.is_solved[cluster]
            # The children keep the solved slots, and the next probe gets theirs.
            free_slot = path.child_slots[depth, cluster]
            path.child_slots[depth, cluster] = probes.slots[cluster]
            probes.slots[cluster] = free_slot
    return least_share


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
        probes.is_solved[cluster] = probe_child(tree, slots[cluster], cluster, point, room)
        probes.rises[cluster] = known_rise(tree, slots[cluster], point, cluster)
        share += kept_share(probes.rises[cluster], room)
    return share


@inlined
def probe_child(tree: Tree, slot: int, cluster: int, point: int, room: float) -> bool:
    """Learn the rise if the positive joins the cluster. Returns whether the probes' slot now holds that child."""
    probes = tree.probes
    is_open = known_rise(tree, slot, point, cluster) < room
    if not (is_open and loss(tree, slot, point) > 0.0 and not probes.is_probed[slot, point]):
        return False
    before = value(tree, slot)
    cutoff = before + room - probes.surcharges[cluster, point]
    solve_child(tree, probes.slots[cluster], slot, cluster, point, cutoff)
    after = value(tree, probes.slots[cluster])
    probes.with_positive[slot, point] = max(probes.with_positive[slot, point], after)
    probes.is_probed[slot, point] = after < cutoff
    # The root draws one observation halfway toward 1, since the next node's SVM is another.
    probes.pseudocosts[cluster, point] = math.sqrt(max(1e-6, (after - before) / loss(tree, slot, point)))
    return after < cutoff


@kernel
def kept_share(rise: float, room: float) -> float:
    """Of a node's subtree, by a child whose bound is higher by `rise`."""
    return (1.0 - rise / room) ** SUBTREE_POWER if rise < room else 0.0


@kernel
def _has_earlier_twin(tree: Tree, cluster: int) -> bool:
    """Of several twins, only the first is tried."""
    for other in range(cluster):  # noqa: SIM110  (Numba has no generator expressions)
        if are_twins(tree, cluster, other):
            return True
    return False

"""Branching on a group of features, where the classifiers use more than a limit allows."""

import math

from jccopt.core.checks import Ints
from jccopt.runtime.compiled import kernel
from jccopt.runtime.linking import linked
from jccopt.solvers.native.branching import kept_share
from jccopt.solvers.native.decisions import drop, forget_children, offer_child
from jccopt.solvers.native.slots import count_kept, position_of_least, solve, value
from jccopt.solvers.native.state import HIGHEST, LOWEST, copy_state
from jccopt.solvers.native.tree_state import DROP, EVERY_CLUSTER, KEEP, Tree

NO_GROUP = -1
# Chosen by the steps of 26 small instances, which are flat around these values.
SUPPORT_POWER = 0.6  # a child left with a share s of its parent's supports has about s**0.6 of its nodes
DROP_TOLERANCE = 0.4  # a solve without a group ends once no margin is off by more


@linked
def keeps_limits(tree: Tree, slots: Ints) -> bool:
    for scope in range(EVERY_CLUSTER, slots.size):  # noqa: SIM110  (Numba has no generator expressions)
        if _heaviest_over_limit(tree, slots, scope) != NO_GROUP:
            return False
    return True


@linked
def choose_group(tree: Tree, depth: int, room: float) -> float:
    """Offer the children of the best group, if a limit is broken. Returns the share of the subtree that they keep."""
    slots = tree.path.slots[depth]
    least_share = math.inf
    for scope in range(EVERY_CLUSTER, slots.size):
        group = _heaviest_over_limit(tree, slots, scope)
        if group == NO_GROUP:
            continue
        # With no positive to branch on instead, there is no choice to inform.
        rise = _rise_without(tree, slots, scope, group, room) if tree.labels.size else 0.0
        with_group = _places_left(tree, scope) / _count_undecided(tree, slots, scope)  # of the supports left
        share = with_group**SUPPORT_POWER + (1.0 - with_group) ** SUPPORT_POWER * kept_share(rise, room)
        if share < least_share:
            least_share = share
            forget_children(tree, depth)
            offer_child(tree, depth, 0, (KEEP, scope, group), 0.0)
            offer_child(tree, depth, 1, (DROP, scope, group), rise)
    return least_share


@kernel
def _places_left(tree: Tree, scope: int) -> int:
    """A *scope* is one cluster under its own limit, or EVERY_CLUSTER under the total."""
    limits = tree.instance.limits
    return (limits.in_total if scope == EVERY_CLUSTER else limits.per_cluster) - count_kept(tree.kept[scope])


@kernel
def _heaviest_over_limit(tree: Tree, slots: Ints, scope: int) -> int:
    """Of the groups in use that are not yet kept, if there are more of them than places."""
    limits = tree.instance.limits
    lightness = tree.by_group
    for group in range(lightness.size):
        lightness[group] = 0.0
    n_used = 0
    for cluster, slot in enumerate(slots):
        if scope not in (cluster, EVERY_CLUSTER):
            continue
        for feature in range(1, limits.groups.size):
            group = limits.groups[feature]
            weight = tree.pool.weights[slot, feature]
            if weight != 0.0 and not tree.kept[scope, group]:
                n_used += lightness[group] == 0.0
                lightness[group] -= weight * weight * limits.variances[feature] + 1e-300
    return position_of_least(lightness) if n_used > _places_left(tree, scope) else NO_GROUP


@kernel
def _count_undecided(tree: Tree, slots: Ints, scope: int) -> int:
    """The groups that are neither kept nor dropped."""
    groups = tree.instance.limits.groups
    is_counted = tree.by_group
    for group in range(is_counted.size):
        is_counted[group] = tree.kept[scope, group]
    count = 0
    for cluster, slot in enumerate(slots):
        bounds = tree.pool.bounds[slot]
        for feature in range(1, groups.size):
            is_allowed = bounds[LOWEST, feature] < bounds[HIGHEST, feature]
            if scope in (cluster, EVERY_CLUSTER) and is_allowed and not is_counted[groups[feature]]:
                is_counted[groups[feature]] = 1.0
                count += 1
    return count


@kernel
def _rise_without(tree: Tree, slots: Ints, scope: int, group: int, room: float) -> float:
    rise = 0.0
    for cluster, slot in enumerate(slots):
        if scope in (cluster, EVERY_CLUSTER) and rise < room:
            probe = tree.probes.slots[cluster]
            copy_state(tree.pool, probe, slot)
            drop(tree, probe, group)
            solve(tree, probe, cluster, value(tree, slot) + room - rise, DROP_TOLERANCE)
            rise += max(0.0, value(tree, probe) - value(tree, slot))
    return rise

"""Taking a decision, which leads from a node of the tree to a child, and taking it back."""

import math

from jccopt.core.checks import Ints
from jccopt.runtime.compiled import kernel
from jccopt.runtime.linking import linked
from jccopt.solvers.native.cohesion import UNASSIGNED
from jccopt.solvers.native.slots import are_twins, count_kept
from jccopt.solvers.native.state import HIGHEST, LOWEST, N_TIGHT
from jccopt.solvers.native.tree_state import BAR, DROP, EVERY_CLUSTER, JOIN, KEEP, Tree


@kernel
def offer_child(tree: Tree, depth: int, child: int, decision: tuple[int, int, int], rise: float) -> None:
    """Record a child of the node. Its rise stands in place of its bound until the branching is settled."""
    for part in range(3):
        tree.path.decisions[depth, child, part] = decision[part]
    tree.path.child_bounds[depth, child] = rise


@kernel
def forget_children(tree: Tree, depth: int) -> None:
    for child in range(tree.path.child_bounds.shape[1]):
        tree.path.child_bounds[depth, child] = math.inf


@kernel
def join(tree: Tree, slot: int, cluster: int, point: int) -> None:
    """The positive's unit joins the cluster, which bars the units of their rivals from it."""
    rules = tree.instance.rules
    mate = point
    while True:
        tree.labels[mate] = cluster
        tree.pool.cost[slot, mate] = tree.instance.cost[mate]
        for position in range(rules.first_rival[mate], rules.first_rival[mate + 1]):
            _bar(tree, slot, rules.rivals[position])
        mate = rules.next_mate[mate]
        if mate == point:
            return


@kernel
def _bar(tree: Tree, slot: int, point: int) -> None:
    mate = point
    while True:
        tree.probes.with_positive[slot, mate] = math.inf
        mate = tree.instance.rules.next_mate[mate]
        if mate == point:
            return


@linked
def restrict(tree: Tree, slots: Ints, action: int, cluster: int, subject: int) -> None:
    """Take any decision but JOIN. An SVM that loses a weight has no tight constraint left, and must be solved again."""
    if action == KEEP:
        _count(tree, cluster, subject, 1)
        _enforce_limits(tree, slots)
    for other, slot in enumerate(slots):
        # Had the positive joined a twin, the two could swap their numbers.
        if action == BAR and (other == cluster or are_twins(tree, cluster, other)):
            _bar(tree, slot, subject)
        if action == DROP and cluster in (other, EVERY_CLUSTER):
            drop(tree, slot, subject)


@kernel
def take_back(tree: Tree, action: int, cluster: int, subject: int) -> None:
    """All else that a decision changes is in the child's own slots."""
    if action == KEEP:
        _count(tree, cluster, subject, -1)
    mate = subject
    while action == JOIN and tree.labels[mate] != UNASSIGNED:
        tree.labels[mate] = UNASSIGNED
        mate = tree.instance.rules.next_mate[mate]


@kernel
def _count(tree: Tree, cluster: int, group: int, change: int) -> None:
    tree.kept[EVERY_CLUSTER, group] += change
    if cluster != EVERY_CLUSTER:
        tree.kept[cluster, group] += change


@kernel
def _enforce_limits(tree: Tree, slots: Ints) -> None:
    """Where the groups that are kept reach a limit, drop all others."""
    limits = tree.instance.limits
    is_total_reached = count_kept(tree.kept[EVERY_CLUSTER]) >= limits.in_total
    for cluster, slot in enumerate(slots):
        is_own_reached = count_kept(tree.kept[cluster]) >= limits.per_cluster
        for feature in range(1, limits.groups.size):
            group = limits.groups[feature]
            is_over_own = is_own_reached and not tree.kept[cluster, group]
            if is_over_own or (is_total_reached and not tree.kept[EVERY_CLUSTER, group]):
                _forbid(tree, slot, feature)


@kernel
def drop(tree: Tree, slot: int, group: int) -> None:
    groups = tree.instance.limits.groups
    for feature in range(1, groups.size):
        if groups[feature] == group:
            _forbid(tree, slot, feature)


@kernel
def _forbid(tree: Tree, slot: int, feature: int) -> None:
    tree.pool.bounds[slot, LOWEST, feature] = tree.pool.bounds[slot, HIGHEST, feature] = 0.0
    if tree.pool.signs[slot, feature] != 0.0:
        tree.pool.scalars[slot, N_TIGHT] = 0.0

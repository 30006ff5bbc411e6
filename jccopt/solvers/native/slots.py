"""The SVMs of the tree's nodes: solving them, and what they say about a positive."""

from jccopt.core.checks import Floats, Ints
from jccopt.runtime.compiled import inlined, kernel
from jccopt.solvers.native.active_set import MARGIN_TOLERANCE, ascend
from jccopt.solvers.native.state import DUAL_VALUE, copy_state, state_at
from jccopt.solvers.native.tree_state import EVERY_CLUSTER, STEPS, Tree

# A child's solve ends once no margin is off by more than this share of the new positive's. Chosen by timing
# samples of five clinical tables and two planted instances; the time is flat around it.
ROUGHNESS = 0.2


@inlined
def solve(tree: Tree, slot: int, cluster: int, cutoff: float, tolerance: float) -> None:
    """Afterwards the slot's value bounds the cluster's cost below the current node."""
    state = state_at(tree.pool, slot)
    tree.scalars[STEPS] += 1 + ascend(tree.instance.data, state, tree.work, cutoff, tolerance)
    limits = tree.instance.limits
    if limits.n_groups:
        by_own_limit = _forfeit(tree, tree.kept[cluster], limits.per_cluster)
        by_total = _forfeit(tree, tree.kept[EVERY_CLUSTER], limits.in_total)
        state.scalars[DUAL_VALUE] += max(by_own_limit, by_total) if state.scalars[DUAL_VALUE] > 0.0 else 0.0


@kernel
def _forfeit(tree: Tree, kept: Ints, limit: int) -> float:
    """The dual value takes ½β² off for every feature. This is the least that the groups over a limit give back."""
    if limit == kept.size:
        return 0.0
    shares = tree.by_group
    for group in range(shares.size):
        shares[group] = 0.0
    for feature in range(1, tree.instance.data.n_features + 1):
        group = tree.instance.limits.groups[feature]
        shares[group] -= 0.0 if kept[group] else 0.5 * tree.work.proved_coef[feature] ** 2
    for _ in range(limit - count_kept(kept)):
        shares[position_of_least(shares)] = 0.0
    forfeit = 0.0
    for share in shares:
        forfeit -= share
    return forfeit


@kernel
def count_kept(kept: Ints) -> int:
    count = 0
    for decisions in kept:
        count += decisions > 0
    return count


@inlined
def solve_child(tree: Tree, slot: int, parent: int, cluster: int, point: int, cutoff: float) -> None:
    """Solve the parent slot's SVM with one more unit, roughly: the last steps add little to the bound."""
    copy_state(tree.pool, slot, parent)
    shortfall = 0.0
    mate = point
    while True:
        tree.pool.cost[slot, mate] = tree.instance.cost[mate]
        shortfall = max(shortfall, 1.0 - tree.pool.margins[parent, mate])
        mate = tree.instance.rules.next_mate[mate]
        if mate == point:
            break
    solve(tree, slot, cluster, cutoff, max(ROUGHNESS * shortfall, MARGIN_TOLERANCE))


@kernel
def value(tree: Tree, slot: int) -> float:
    return tree.pool.scalars[slot, DUAL_VALUE]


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
def known_rise(tree: Tree, slot: int, point: int, cluster: int) -> float:
    """A lower bound on how much the node's bound rises if the positive joins the cluster."""
    svm_rise = tree.probes.with_positive[slot, point] - value(tree, slot)
    return max(0.0, svm_rise) + tree.probes.surcharges[cluster, point]


@kernel
def is_empty(tree: Tree, cluster: int) -> bool:
    for label in tree.labels:  # noqa: SIM110  (Numba has no generator expressions)
        if label == cluster:
            return False
    return True


@kernel
def are_twins(tree: Tree, cluster: int, other: int) -> bool:
    """Whether nothing tells two clusters apart yet: both are empty, and of one kind."""
    kinds = tree.instance.kinds
    return kinds[other] == kinds[cluster] and is_empty(tree, cluster) and is_empty(tree, other)


@kernel
def position_of_least(values: Floats) -> int:
    position = 0
    least = values[0]
    for index in range(1, values.size):
        is_lower = values[index] < least
        position = index if is_lower else position
        least = values[index] if is_lower else least
    return position

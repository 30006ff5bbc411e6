"""The links and the least size in the tree. They ask for a branch even where some classifier fits every positive."""

import math

from jccopt.core.checks import Ints
from jccopt.runtime.compiled import kernel
from jccopt.runtime.linking import linked
from jccopt.solvers.native.branching import probe_child
from jccopt.solvers.native.cohesion import UNASSIGNED
from jccopt.solvers.native.decisions import offer_child
from jccopt.solvers.native.slots import known_rise, loss, position_of_least
from jccopt.solvers.native.tree_state import BAR, JOIN, Tree

NO_POSITIVE = -1


@linked
def rise_for_sizes(tree: Tree, slots: Ints, room: float) -> float:
    """A rise of at least `room` if too few positives can still join some cluster, else 0."""
    completion = tree.completion
    for cluster in range(slots.size):
        completion.sizes[cluster] = 0
    n_spare = 0
    for label in tree.labels:
        if label == UNASSIGNED:
            n_spare += 1
        else:
            completion.sizes[label] += 1
    rise = 0.0
    for cluster, slot in enumerate(slots):
        lacking = max(0, tree.instance.rules.least_size - completion.sizes[cluster])
        n_spare -= lacking
        least_beyond = math.inf
        for point, label in enumerate(tree.labels):
            if label == UNASSIGNED and lacking > 0:
                own_rise = known_rise(tree, slot, point, cluster)
                lacking -= own_rise < room
                least_beyond = least_beyond if own_rise < room else min(least_beyond, own_rise)
        if lacking > 0:
            rise = max(rise, least_beyond)
    return math.inf if n_spare < 0 else rise


@linked
def keeps_rules(tree: Tree) -> bool:
    """Of the completion."""
    _count_sizes(tree)
    for size in tree.completion.sizes:
        if size < tree.instance.rules.least_size:
            return False
    return _link_breaker(tree) == NO_POSITIVE


@linked
def settle_rules(tree: Tree, depth: int, room: float) -> tuple[int, float]:
    """Look for a completion that keeps the rules at no loss, where each positive alone has a cluster without loss.

    Returns a positive to branch on, if links are in the way. If sizes are, it offers children itself, or returns
    a rise of at least `room`. With neither, the completion has been found.
    """
    slots = tree.path.slots[depth]
    _complete_by_units(tree, slots)
    point = _costliest_link(tree)
    if point != NO_POSITIVE:
        return point, 0.0
    _count_sizes(tree)
    for cluster in range(slots.size):
        while tree.completion.sizes[cluster] < tree.instance.rules.least_size:
            if not _augment(tree, cluster):
                return NO_POSITIVE, _branch_on_shortage(tree, depth, room)
    return _link_breaker(tree), 0.0


@kernel
def _count_sizes(tree: Tree) -> None:
    completion = tree.completion
    for cluster in range(completion.sizes.size):
        completion.sizes[cluster] = 0
    for label in completion.labels:
        completion.sizes[label] += 1


@kernel
def _link_breaker(tree: Tree) -> int:
    """An unassigned positive that the completion parts from a mate, or puts with a rival."""
    rules = tree.instance.rules
    labels = tree.completion.labels
    for point, label in enumerate(labels):
        if tree.labels[point] != UNASSIGNED:
            continue
        if labels[rules.next_mate[point]] != label:
            return point
        for position in range(rules.first_rival[point], rules.first_rival[point + 1]):
            if labels[rules.rivals[position]] == label:
                return point
    return NO_POSITIVE


@kernel
def _complete_by_units(tree: Tree, slots: Ints) -> None:
    """Send each unassigned unit to its cheapest cluster."""
    completion = tree.completion
    next_mate = tree.instance.rules.next_mate
    for point, label in enumerate(tree.labels):
        completion.labels[point] = label
    for point in range(tree.labels.size):
        if completion.labels[point] != UNASSIGNED:
            continue
        losses = completion.unit_losses[:, point]
        for cluster, slot in enumerate(slots):
            losses[cluster] = (
                math.inf if tree.probes.with_positive[slot, point] == math.inf else loss(tree, slot, point)
            )
            mate = next_mate[point]
            while mate != point:
                losses[cluster] += loss(tree, slot, mate)
                mate = next_mate[mate]
        cheapest = position_of_least(losses)
        mate = point
        while completion.labels[mate] == UNASSIGNED:
            completion.labels[mate] = cheapest
            for cluster in range(slots.size):
                completion.unit_losses[cluster, mate] = losses[cluster]
            mate = next_mate[mate]


@kernel
def _costliest_link(tree: Tree) -> int:
    """The unassigned positive whose unit, alone or beside a rival's, cannot avoid the largest loss."""
    rules = tree.instance.rules
    losses = tree.completion.unit_losses
    costliest = NO_POSITIVE
    largest = 0.0
    for point, label in enumerate(tree.labels):
        if label != UNASSIGNED:
            continue
        cheapest = tree.completion.labels[point]
        unavoidable = losses[cheapest, point]
        for position in range(rules.first_rival[point], rules.first_rival[point + 1]):
            rival = rules.rivals[position]
            if tree.labels[rival] == UNASSIGNED and tree.completion.labels[rival] == cheapest:
                elsewhere = math.inf  # where one of the two must go
                for cluster in range(losses.shape[0]):
                    if cluster != cheapest:
                        elsewhere = min(elsewhere, losses[cluster, point], losses[cluster, rival])
                unavoidable = max(unavoidable, elsewhere)
        if unavoidable > largest:
            costliest = point
            largest = unavoidable
    return costliest


@kernel
def _augment(tree: Tree, needy: int) -> bool:
    """Bring a cluster one more member at no loss, along an augmenting path from a cluster that can spare one.

    Where there is no such path, `is_short` marks the clusters that paths reach.
    """
    completion = tree.completion
    for cluster in range(completion.sizes.size):
        completion.is_short[cluster] = cluster == needy
    has_grown = True
    while has_grown:
        has_grown = False
        for point, giver in enumerate(completion.labels):
            taker = _free_taker(tree, point)
            if taker < 0:
                continue
            completion.donated[giver] = point
            completion.taker[giver] = taker
            completion.is_short[giver] = has_grown = True
            if completion.sizes[giver] > tree.instance.rules.least_size:
                completion.sizes[giver] -= 1
                completion.sizes[needy] += 1
                link = giver
                while link != needy:
                    completion.labels[completion.donated[link]] = completion.taker[link]
                    link = completion.taker[link]
                return True
    return False


@kernel
def _is_outsider(tree: Tree, point: int) -> bool:
    """Whether it is unassigned, and the completion has it outside the short clusters."""
    return tree.labels[point] == UNASSIGNED and not tree.completion.is_short[tree.completion.labels[point]]


@kernel
def _free_taker(tree: Tree, point: int) -> int:
    """A short cluster that an outsider can join at no loss, or −1."""
    if _is_outsider(tree, point):
        for cluster, is_short in enumerate(tree.completion.is_short):
            if is_short and tree.completion.unit_losses[cluster, point] == 0.0:
                return cluster
    return -1


@kernel
def _branch_on_shortage(tree: Tree, depth: int, room: float) -> float:
    """The short clusters need outsiders, and each of those has a loss there. The costliest one joins, or is barred.

    Returns a rise of at least `room` instead, if too few outsiders can join.
    """
    completion = tree.completion
    slots = tree.path.slots[depth]
    lacking = 0
    for cluster, is_short in enumerate(completion.is_short):
        lacking += tree.instance.rules.least_size - completion.sizes[cluster] if is_short else 0
    least_beyond = math.inf
    costliest = (JOIN, 0, 0)
    largest = -1.0
    for point in range(tree.labels.size):
        can_join = False
        for cluster, slot in enumerate(slots):
            if not (completion.is_short[cluster] and _is_outsider(tree, point)):
                continue
            probe_child(tree, slot, cluster, point, room)
            rise = known_rise(tree, slot, point, cluster)
            if rise >= room:
                least_beyond = min(least_beyond, rise)
                continue
            can_join = True
            if rise > largest:
                costliest = (JOIN, cluster, point)
                largest = rise
        lacking -= can_join
    if lacking > 0:
        return least_beyond
    _, cluster, point = costliest
    tree.path.is_child_solved[depth, cluster] = False
    offer_child(tree, depth, 0, (BAR, cluster, point), 0.0)
    offer_child(tree, depth, 1, costliest, largest)
    return 0.0

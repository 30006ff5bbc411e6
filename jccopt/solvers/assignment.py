"""Labels that keep the links and the least size: a first set, and cheaper ones from there."""

from itertools import combinations
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from jccopt.core.checks import Floats, Ints, Mask
from jccopt.core.membership import Membership, first_linked
from jccopt.runtime.monitor import Monitor

ROUNDING = 1e-13  # as a share of the costs that a gain is summed from


class Labelling(NamedTuple):
    """Labels that keep the rules, or why there are none. With neither, the search for them was stopped."""

    labels: Ints | None
    cause: str | None = None


_KNOWN: WeakKeyDictionary[Membership, Labelling] = WeakKeyDictionary()  # every start of a solve asks


def first_labelling(membership: Membership, monitor: Monitor | None = None) -> Labelling:
    """By counting, else greedily, else by an integer program: it includes graph colouring and bin covering."""
    if membership.contradiction:
        return Labelling(None, membership.contradiction)
    if membership not in _KNOWN:
        unit_labels = _greedy_labels(membership)
        cause = None
        if not membership.allows(unit_labels[membership.units]):
            from jccopt.solvers.labelling_program import solve_labelling  # HiGHS takes time to load

            solved, cause = solve_labelling(membership, monitor or Monitor())
            if solved is None and cause is None:
                return Labelling(None)
            unit_labels = unit_labels if solved is None else solved
        _KNOWN[membership] = Labelling(None if cause else unit_labels[membership.units], cause)
    return _KNOWN[membership]


def _greedy_labels(membership: Membership) -> Ints:
    """Each unit joins the smallest cluster that holds none of its rivals. Rivals go first, then large units."""
    sizes = membership.unit_sizes
    rivals: dict[int, list[int]] = {}
    for first, second in membership.units_apart.tolist():
        rivals.setdefault(first, []).append(second)
        rivals.setdefault(second, []).append(first)
    order = dict.fromkeys([*_breadth_first(rivals), *np.argsort(-sizes, kind="stable").tolist()])
    labels = [-1] * sizes.size
    filled = [0] * membership.n_clusters
    for unit in order:
        taken = {labels[rival] for rival in rivals.get(unit, ())}
        labels[unit] = min(range(membership.n_clusters), key=lambda cluster: (cluster in taken, filled[cluster]))
        filled[labels[unit]] += int(sizes[unit])
    return np.array(labels, np.intp)


def _breadth_first(neighbours: dict[int, list[int]]) -> list[int]:
    """In this order, greedy colouring finds two colours enough wherever they are."""
    order: list[int] = []
    seen = set()
    for root in sorted(neighbours, key=lambda node: -len(neighbours[node])):
        reached = [] if root in seen else [root]
        seen.add(root)
        for node in reached:  # which grows meanwhile
            fresh = [other for other in neighbours[node] if other not in seen]
            seen.update(fresh)
            reached += fresh
        order += reached
    return order


def nearest_labels(membership: Membership | None, wanted: Ints) -> Ints:
    """Labels that keep the rules, and differ from `wanted` in few positives. The rules must be known to allow some."""
    if membership is None or membership.allows(wanted):
        return wanted
    labels = first_labelling(membership).labels
    assert labels is not None
    return cheaper_labels(membership, labels, 1.0 * (wanted[:, None] != np.arange(membership.n_clusters)))


def cheaper_labels(membership: Membership, labels: Ints, costs: Floats) -> Ints:
    """From labels that keep the rules to others that do, with a low sum of `costs[positive, cluster]`.

    Two clusters at a time trade members, until no two gain by it.
    """
    units = membership.units
    unit_costs = np.column_stack([np.bincount(units, column) for column in costs.T]).astype(float)
    cheapest = unit_costs.argmin(axis=1)
    if membership.allows(cheapest[units]):
        return cheapest[units]
    unit_labels = np.zeros_like(cheapest)
    unit_labels[units] = labels
    all_pairs = list(combinations(range(membership.n_clusters), 2))
    unsettled = all_pairs
    while unsettled:
        traded = {
            cluster for pair in unsettled if _trade(membership, unit_labels, unit_costs, *pair) for cluster in pair
        }
        unsettled = [pair for pair in all_pairs if traded.intersection(pair)] if len(all_pairs) > 1 else []
    return unit_labels[units]


def _trade(membership: Membership, labels: Ints, costs: Floats, first: int, second: int) -> bool:
    """Let units change sides between two clusters. Returns whether any did.

    Units of the two that must be apart change sides together, as a *Kempe chain*, so that they stay apart.
    """
    side = (labels == first).astype(int) - (labels == second)
    unit_gains = side * (costs[:, first] - costs[:, second])
    if unit_gains.max() <= 0:
        return False
    apart = membership.units_apart
    chains = first_linked(labels.size, apart[side[apart].all(axis=1)])
    gains = np.bincount(chains, unit_gains)
    outflows = np.bincount(chains, side * membership.unit_sizes)  # from the first cluster to the second
    moves = gains > 0

    spares = [membership.unit_sizes @ (side == way) - membership.least_size for way in (1, -1)]
    for way, spare in zip((1, -1), spares, strict=True):
        shortfall = way * (outflows @ moves) - spare
        returns = way * np.where(moves, outflows, -outflows)  # to this cluster, if a chain did otherwise
        if shortfall > 0 and not _make_up(moves, np.abs(gains), returns, shortfall, sum(spares)):
            return False
    if gains @ moves <= ROUNDING * (np.abs(gains) @ moves):
        return False
    has_moved = moves[chains] & (side != 0)
    labels[has_moved] = first + second - labels[has_moved]
    return True


def _make_up(moves: Mask, losses: Floats, returns: Floats, shortfall: float, slack: float) -> bool:
    """Reverse the decisions that lose least for each member that they return, without overshooting by over `slack`."""
    helpful = np.flatnonzero(returns > 0)
    order = helpful[np.argsort(losses[helpful] / returns[helpful], kind="stable")]
    for chain, returned in zip(order.tolist(), returns[order].tolist(), strict=True):
        if returned <= shortfall + slack:
            moves[chain] = not moves[chain]
            shortfall -= returned
            if shortfall <= 0:
                return True
    return False

"""The memory of one worker's branch and bound. A *slot* of the pool holds the SVM of one set S of positives."""

from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints, Mask
from jccopt.solvers.native.cohesion import Distances, new_distances
from jccopt.solvers.native.instance import Instance
from jccopt.solvers.native.state import State, Work, new_state, new_work

# Entries of Tree.scalars.
INCUMBENT = 0  # the best objective known
CEILING = 1  # of the pass
KEPT_SHARE = 2  # 1 − the gap: a node whose bound reaches this share of the incumbent is closed
LEAST_CLOSED = 3  # the least bound of a closed node, which is what the search has proved
STEPS = 4  # of the active-set method
NODES = 5

# A *decision* leads from a node to a child. It is an action, a cluster and a subject.
JOIN = 0  # the positive joins the cluster, with its unit
BAR = 1  # it does not
KEEP = 2  # the cluster has a weight in the group of features
DROP = 3  # it has none
EVERY_CLUSTER = -1  # for KEEP, some cluster; for DROP, all of them
NO_CHILD = -1


class Path(NamedTuple):
    """The nodes from the task's root to the current one. Each array's first axis is the depth."""

    slots: Ints  # [cluster]: where its SVM is
    decisions: Ints  # [child]
    child_bounds: Floats  # [child]: of each one still to visit, else infinity
    entered: Ints  # the child that the path goes through
    child_slots: Ints  # [cluster]: where a child's changed SVM is, or will be
    is_child_solved: Mask  # [cluster]: for the child in which a positive joins it


class Probes(NamedTuple):
    """What strong branching has learnt, and its working space."""

    with_positive: Floats  # [slot, positive]: a lower bound on f(S + positive); infinity if it may not join
    is_probed: Mask  # [slot, positive]: whether solving again would tell nothing new
    pseudocosts: Floats  # [cluster, positive]: the rise of the bound for each unit of its loss
    surcharges: Floats  # [cluster, positive]: the cohesion for joining, above the cheapest cluster's
    ranks: Floats  # [positive]: lowest for the one to probe next
    rises: Floats  # [cluster]: of the bound, for the positive being probed
    slots: Ints  # [cluster]: where its children are solved
    is_solved: Mask  # [cluster]


class Completion(NamedTuple):
    """A cluster for every positive, and the space in which it is made to keep the rules."""

    labels: Ints
    sizes: Ints  # [cluster]
    unit_losses: Floats  # [cluster, positive]: of its whole unit; infinity where it may not join
    is_short: Mask  # [cluster]: lacks members, or has none to spare for one that does
    donated: Ints  # [cluster]: the positive that it would pass on
    taker: Ints  # [cluster]: to whom


class Tree(NamedTuple):
    instance: Instance
    pool: State
    work: Work
    path: Path
    probes: Probes
    distances: Distances
    completion: Completion
    labels: Ints  # of the current node
    kept: Ints  # [cluster, group]: its decisions to KEEP; the last row counts those for any cluster
    by_group: Floats  # working space
    best_labels: Ints
    best_weights: Floats  # [cluster]: the incumbent's intercept and β
    scalars: Floats


def new_tree(instance: Instance, n_levels: int, stop: Ints) -> Tree:
    data = instance.data
    n_positives = instance.n_positives
    n_clusters = instance.budgets.size
    n_children = max(n_clusters, 2)
    # A row of slots for the root, one for the probes, and one for each level's children.
    slots = np.arange((n_levels + 2) * n_clusters).reshape(-1, n_clusters)
    path = Path(
        slots=np.tile(slots[0], (n_levels, 1)),
        decisions=np.zeros((n_levels, n_children, 3), np.intp),
        child_bounds=np.zeros((n_levels, n_children)),
        entered=np.zeros(n_levels, np.intp),
        child_slots=slots[2:],
        is_child_solved=np.zeros((n_levels, n_clusters), np.bool_),
    )
    probes = Probes(
        with_positive=np.zeros((slots.size, n_positives)),
        is_probed=np.zeros((slots.size, n_positives), np.bool_),
        pseudocosts=np.zeros((n_clusters, n_positives)),
        surcharges=np.zeros((n_clusters, n_positives)),
        ranks=np.zeros(n_positives),
        rises=np.zeros(n_clusters),
        slots=slots[1],
        is_solved=np.zeros(n_clusters, np.bool_),
    )
    completion = Completion(
        labels=np.zeros(n_positives, np.intp),
        sizes=np.zeros(n_clusters, np.intp),
        unit_losses=np.zeros((n_clusters, n_positives)),
        is_short=np.zeros(n_clusters, np.bool_),
        donated=np.zeros(n_clusters, np.intp),
        taker=np.zeros(n_clusters, np.intp),
    )
    return Tree(
        instance,
        new_state(data, slots.size),
        new_work(data, stop),
        path,
        probes,
        new_distances(instance.coordinates, n_positives, n_clusters, instance.cohesion),
        completion,
        labels=np.zeros(n_positives, np.intp),
        kept=np.zeros((n_clusters + 1, instance.limits.n_groups), np.intp),
        by_group=np.zeros(instance.limits.n_groups),
        best_labels=np.zeros(n_positives, np.intp),
        best_weights=np.zeros((n_clusters, data.by_row.shape[1])),
        scalars=np.zeros(6),
    )

"""The memory of one worker's branch and bound. A *slot* of the pool holds the SVM of one set S of positives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jccopt.core.checks import Floats, Ints
from jccopt.core.constraints import Constraints
from jccopt.solvers.native.cohesion import Distances, coordinates_of, new_distances
from jccopt.solvers.native.lanes import aligned_zeros
from jccopt.solvers.native.state import Data, State, Work, new_state, new_work, padded_bounds, prepare

# Entries of Tree.scalars.
INCUMBENT = 0  # the best objective known
CEILING = 1  # of the pass
KEPT_SHARE = 2  # 1 − the gap: a node whose bound reaches this share of the incumbent is closed
LEAST_CLOSED = 3  # the least bound of a closed node, which is what the search has proved
STEPS = 4  # of the active-set method
NODES = 5


class Instance(NamedTuple):
    """A JCC problem as the kernels take it. The positives are the first rows."""

    data: Data
    cost: Floats  # of every row, were it in the cluster
    budgets: Floats
    bounds: Floats  # on the weights, as a state holds them
    kinds: Ints  # of the clusters; see Constraints
    n_positives: int
    cohesion: float
    coordinates: Floats  # of the positives, if there is cohesion


class Path(NamedTuple):
    """The nodes from the task's root to the current one. Each array's first axis is the depth."""

    slots: Ints  # [cluster]: where its SVM is
    branched: Ints  # the positive
    child_bounds: Floats  # [cluster]: of each child still to visit, else infinity
    child_slots: Ints  # [cluster]: where the child's changed SVM is, or will be
    is_child_solved: NDArray[np.bool_]  # [cluster]


class Probes(NamedTuple):
    """What strong branching has learnt, and its working space."""

    with_positive: Floats  # [slot, positive]: a lower bound on f(S + positive)
    is_probed: NDArray[np.bool_]  # [slot, positive]: whether solving again would tell nothing new
    pseudocosts: Floats  # [cluster, positive]: the rise of the bound for each unit of its loss
    surcharges: Floats  # [cluster, positive]: the cohesion for joining, above the cheapest cluster's
    ranks: Floats  # [positive]: lowest for the one to probe next
    rises: Floats  # [cluster]: of the bound, for the positive being probed
    slots: Ints  # [cluster]: where its children are solved
    is_solved: NDArray[np.bool_]  # [cluster]


class Tree(NamedTuple):
    instance: Instance
    pool: State
    work: Work
    path: Path
    probes: Probes
    distances: Distances
    labels: Ints  # of the current node
    best_labels: Ints
    best_weights: Floats  # [cluster]: the incumbent's intercept and β
    scalars: Floats


def new_instance(
    rows: Floats, cost: Floats, n_positives: int, constraints: Constraints, cohesion: float = 0.0
) -> Instance:
    data = prepare(rows, np.where(np.arange(len(rows)) < n_positives, 1.0, -1.0))
    padded_cost = aligned_zeros(data.target.size)
    padded_cost[: cost.size] = cost
    coordinates = coordinates_of(rows[: n_positives if cohesion else 0])
    bounds = padded_bounds(data, constraints.coef_bounds)
    return Instance(
        data, padded_cost, constraints.budgets, bounds, constraints.kinds, n_positives, cohesion, coordinates
    )


def new_tree(instance: Instance, n_levels: int, stop: Ints) -> Tree:
    data = instance.data
    n_positives = instance.n_positives
    n_clusters = instance.budgets.size
    # A row of slots for the root, one for the probes, and one for each level's children.
    slots = np.arange((n_levels + 2) * n_clusters).reshape(-1, n_clusters)
    path = Path(
        slots=np.tile(slots[0], (n_levels, 1)),
        branched=np.zeros(n_levels, np.intp),
        child_bounds=np.zeros((n_levels, n_clusters)),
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
    return Tree(
        instance,
        new_state(data, slots.size),
        new_work(data, stop),
        path,
        probes,
        new_distances(instance.coordinates, n_positives, n_clusters, instance.cohesion),
        labels=np.zeros(n_positives, np.intp),
        best_labels=np.zeros(n_positives, np.intp),
        best_weights=np.zeros((n_clusters, data.by_row.shape[1])),
        scalars=np.zeros(6),
    )

"""What cohesion must cost below a node of the tree; formulations/native.md proves the bound."""

import math
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.runtime.compiled import kernel
from jccopt.solvers.native.lanes import LANES, aligned_zeros, load, padded, spread, store
from jccopt.solvers.native.vectors import add_multiple, fill, set_multiple

UNASSIGNED = -1
# The running sums are off by up to 1e-13 of the sum over all pairs. Below this share of it, that could show in a gap.
LEAST_RELIABLE_SHARE = 1e-5


class Distances(NamedTuple):
    """Sums of squared distances d between positives, kept current as they are assigned and freed."""

    weight: float  # the problem's cohesion
    coordinates: Floats  # [feature, positive]
    to_all: Floats  # [positive]: Σ d to all positives
    all_pairs: float  # Σ d over all ordered pairs
    all_squares: float  # Σ d² over all ordered pairs
    labels: Ints  # the assignment that the next two describe
    to_group: Floats  # [cluster, positive]: Σ d to the cluster's members; the last row is to the unassigned
    unassigned_squares: Floats  # one number: Σ d² over their ordered pairs
    to_one: Floats  # [positive]: d to the positive that is being moved


def new_distances(coordinates: Floats, n_positives: int, n_clusters: int, weight: float) -> Distances:
    to_all, to_one = aligned_zeros(2, padded(n_positives))
    all_squares = 0.0
    if weight:
        points = coordinates[:, :n_positives].T
        centred = points - points.mean(axis=0)
        spreads = np.square(centred).sum(axis=1)
        to_all[:n_positives] = n_positives * spreads + spreads.sum()
        gram = centred.T @ centred if centred.shape[1] < n_positives else centred @ centred.T
        all_squares = 2 * n_positives * (spreads @ spreads) + 2 * spreads.sum() ** 2 + 4 * np.square(gram).sum()
    to_group = aligned_zeros(n_clusters + 1, padded(n_positives))
    labels = np.zeros(n_positives, np.intp)
    return Distances(weight, coordinates, to_all, to_all.sum(), all_squares, labels, to_group, np.zeros(1), to_one)


def coordinates_of(positives: Floats) -> Floats:
    """Not centred, since a far centre would round their differences."""
    n_positives, n_features = positives.shape
    coordinates = aligned_zeros(n_features, padded(n_positives))
    coordinates[:, :n_positives] = positives.T
    return coordinates


@kernel
def forget_assignment(distances: Distances) -> None:
    """Start again from no assignment, so that rounding does not depend on earlier searches."""
    for group in range(distances.to_group.shape[0]):
        fill(distances.to_group[group], 0.0)
    set_multiple(distances.to_group[UNASSIGNED], 1.0, distances.to_all)
    distances.unassigned_squares[0] = distances.all_squares
    for point in range(distances.labels.size):
        distances.labels[point] = UNASSIGNED


@kernel
def cohesion_bound(distances: Distances, labels: Ints, surcharges: Floats) -> float:
    """A bound on the cohesion of every completion of `labels`.

    `surcharges[cluster, positive]` gets what joining that cluster costs above the cheapest, which is in the bound.
    """
    is_afresh = False
    while True:
        pairs = _least_pairs(distances, labels, surcharges)
        if is_afresh or pairs >= LEAST_RELIABLE_SHARE * distances.all_pairs:
            return distances.weight * pairs
        # A far positive that joined a tight cluster and left again has taken the digits of its sums along.
        forget_assignment(distances)
        is_afresh = True


@kernel
def _least_pairs(distances: Distances, labels: Ints, surcharges: Floats) -> float:
    for point in range(labels.size):
        if distances.labels[point] != labels[point]:
            _move(distances, point, labels[point])
    n_clusters = surcharges.shape[0]
    pairs = 0.0
    for point in range(labels.size):
        if labels[point] != UNASSIGNED:
            pairs += distances.to_group[labels[point], point]
            continue
        cheapest = math.inf
        for cluster in range(n_clusters):
            cheapest = min(cheapest, distances.to_group[cluster, point])
        pairs += 2.0 * cheapest
        for cluster in range(n_clusters):
            surcharges[cluster, point] = 2.0 * distances.weight * (distances.to_group[cluster, point] - cheapest)
    return pairs + _pairs_among_unassigned(distances, n_clusters)


@kernel
def _move(distances: Distances, point: int, group: int) -> None:
    to_one = distances.to_one
    # From differences: ‖x‖² + ‖y‖² − 2x·y would lose the digits of a short distance.
    for start in range(0, to_one.size, LANES):
        sums = spread(0.0)
        for feature in range(distances.coordinates.shape[0]):
            values = distances.coordinates[feature]
            differences = load(values, start) - spread(values[point])
            sums = sums + differences * differences
        store(to_one, start, sums)
    squares = 0.0
    for other in range(distances.labels.size):
        squares += to_one[other] ** 2 if distances.labels[other] == UNASSIGNED else 0.0
    before = distances.labels[point]
    distances.unassigned_squares[0] += 2.0 * squares * (int(group == UNASSIGNED) - int(before == UNASSIGNED))
    add_multiple(distances.to_group[before], -1.0, to_one)
    add_multiple(distances.to_group[group], 1.0, to_one)
    distances.labels[point] = group


@kernel
def _pairs_among_unassigned(distances: Distances, n_clusters: int) -> float:
    """The eigenvalue bound of core/cohesion.py, with the least eigenvalue itself bounded from sums of squares."""
    count = total = squared_totals = 0.0
    for point in range(distances.labels.size):
        if distances.labels[point] == UNASSIGNED:
            count += 1.0
            total += distances.to_group[UNASSIGNED, point]
            squared_totals += distances.to_group[UNASSIGNED, point] ** 2
    if count <= n_clusters:
        return 0.0
    largest = math.sqrt(squared_totals / count)  # the largest eigenvalue is at least this
    shift = largest / (count - 1.0)  # the others average to minus this
    spread = distances.unassigned_squares[0] + count * shift**2 - (largest + shift) ** 2
    rounding = 1e-12 * distances.all_squares
    least = -shift - math.sqrt(max(0.0, spread) + rounding)
    return max(0.0, (total + count * (n_clusters - 1) * least) / n_clusters)

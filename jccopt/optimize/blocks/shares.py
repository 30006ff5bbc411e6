"""How each negative's weight is shared among the blocks.

A block's optimum is low where its classifiers fit its few positives and meet no negatives. So a negative is
shared among the positives nearest to it, and its weight moves toward the blocks in which it costs most.
"""

import numpy as np
from numpy.random import Generator

from jccopt.core.checks import Floats, Ints, Matrix, dense

# Chosen by the bound after three seconds on five clinical tables, which is flat around these values.
NEGATIVES_PER_POSITIVE = 24  # more would make a block slower than they make it tighter
FEWEST_NEIGHBOURS, MOST_NEIGHBOURS = 3, 16
STEP = 0.2  # how far a negative's shares move in the first step

WINDOW = 2500  # positives among which a negative looks for neighbours, so that the time grows only with the rows
DISTANCES_AT_ONCE = 2_000_000


class Shares:
    """`shares[j, r]` of negative j's weight goes to the block of the positive `neighbours[j, r]`.

    Shares belong to positives rather than blocks, so that they outlast a change of the blocks.
    """

    def __init__(self, table: Matrix, positives: Ints, negatives: Ints, generator: Generator) -> None:
        wanted = round(NEGATIVES_PER_POSITIVE * positives.size / negatives.size)
        n_neighbours = min(max(wanted, FEWEST_NEIGHBOURS), MOST_NEIGHBOURS, positives.size)
        self.neighbours = _nearest_positives(table, positives, negatives, n_neighbours, generator)
        self.shares = np.full(self.neighbours.shape, 1 / n_neighbours)
        self._squared_slopes = np.zeros((negatives.size, 1))

    def ascend(self, losses: Floats) -> None:
        """One step of AdaGrad. `losses[j, r]` is negative j's hinge loss in the best solution of that block."""
        slopes = losses - losses.mean(axis=1, keepdims=True)
        self._squared_slopes += np.square(slopes).sum(axis=1, keepdims=True)
        step = STEP * slopes / np.sqrt(self._squared_slopes + 1e-9)
        self.shares = _onto_simplex(self.shares + step)

    def lengthen_steps(self) -> None:
        """Forget the slopes so far, which new blocks need."""
        self._squared_slopes[:] = 0.0


def _onto_simplex(values: Floats) -> Floats:
    """For each row, the nearest one whose entries are at least 0 and add up to 1."""
    largest_first = -np.sort(-values, axis=1)
    cuts = (largest_first.cumsum(axis=1) - 1) / np.arange(1, values.shape[1] + 1)
    return np.maximum(values - cuts.max(axis=1, keepdims=True), 0.0)


def _nearest_positives(table: Matrix, positives: Ints, negatives: Ints, count: int, generator: Generator) -> Ints:
    """For each of the table's rows `negatives`, the positions in `positives` of its neighbours."""
    n_windows = -(-positives.size // WINDOW)
    windows = np.array_split(generator.permutation(positives.size), n_windows)
    groups = np.array_split(generator.permutation(negatives.size), n_windows)
    neighbours = np.zeros((negatives.size, count), np.intp)
    for window, group in zip(windows, groups, strict=True):
        candidates = table[positives[window]]
        squared_lengths = (candidates * candidates).sum(axis=1)
        for piece in np.array_split(group, 1 + group.size * window.size // DISTANCES_AT_ONCE):
            # A negative's own length is in all its distances, and is left out.
            distances = squared_lengths - 2 * dense(table[negatives[piece]] @ candidates.T)
            neighbours[piece] = window[np.argpartition(distances, count - 1, axis=1)[:, :count]]
    return neighbours

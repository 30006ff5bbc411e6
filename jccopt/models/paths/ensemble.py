"""How the paths of an ensemble are drawn.

A model file holds only the seed. So these constants, and the order of the random draws, are part of the file
format: a change to either changes what saved models predict. RandomState is used because NumPy keeps its stream fixed.
"""

from collections.abc import Sequence

import numpy as np

from jccopt.models.paths.conditions import Conditions
from jccopt.models.paths.search import SearchSpace

ROW_SHARE = 0.63  # 1 − 1/e, the share of distinct rows in a bootstrap sample
# The rest are judgements.
MOST_ROWS = 8192  # of one path: 128 words, which bounds the cost of scoring a condition
COLUMN_SHARE = 0.5  # fewer make the paths less alike, and each of them weaker
CUTS_PER_COLUMN = 4  # more let a path cut nearer the best place, and each costs as much as a column
LEAST_SIZE = 3  # of the rows that a condition keeps, so that no estimate rests on one or two
SEED_LIMIT = 2**31  # seeds fit a signed 32-bit integer


def draw_search_spaces(
    conditions: Conditions, codes: np.ndarray, class_sizes: Sequence[int], n_paths: int, seed: int
) -> list[SearchSpace]:
    """For each path, its columns, training rows and cuts, drawn in that order."""
    generator = np.random.RandomState(seed)
    varying = np.flatnonzero(codes.min(axis=1) < codes.max(axis=1))
    n_columns = int(np.ceil(COLUMN_SHARE * varying.size))
    spaces = []
    for _ in range(n_paths):
        columns = np.sort(generator.permutation(varying)[:n_columns])
        columns = np.repeat(columns, conditions.n_cuts[columns].clip(1, CUTS_PER_COLUMN))  # once for each cut
        is_taken = _draw_rows(class_sizes, generator.randint(SEED_LIMIT))
        spaces.append(SearchSpace(conditions.packed(is_taken), columns, conditions.at_random_cuts(columns, generator)))
    return spaces


def _draw_rows(class_sizes: Sequence[int], seed: int) -> np.ndarray:
    """Whether each training row is taken. Every class gives the same share."""
    share = min(MOST_ROWS / sum(class_sizes), ROW_SHARE)
    by_class = []
    for size in class_sizes:
        generator = np.random.RandomState([seed, size])  # the same whatever order the classes' names put them in
        is_taken = np.arange(size) < np.ceil(share * size)
        if share < ROW_SHARE:
            # Neighbours fill few words, and are a random sample because the rows are stored shuffled.
            by_class.append(np.roll(is_taken, generator.randint(size)))
        else:
            by_class.append(generator.permutation(is_taken))
    return np.concatenate(by_class)

"""Rows that are the same in every column."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from jccopt.core.checks import Floats, Ints
from jccopt.core.text import counted
from jccopt.tables.patients.record import Patients

MOST_COPIES = 10  # a judgement: more identical rows than this are a common pattern, such as no diagnosis at all
SIGNIFICANCE = 0.001
CORRELATION_ALLOWANCE = 4  # a judgement of how many times more ties correlated columns give than independent ones
COMMON_TWINS = 0.5  # twins for each row, by chance; a table of all the patterns would have 1
MOST_COUNTED = 2_000_000  # patients, that a table of patterns is written out to
SAMPLED_ROWS = 2000  # that measure how often a column's values tie

ColumnReader = Callable[[int], Floats]  # from a column's position to its values, or to numbers in their order


def row_ranks(column: ColumnReader, n_rows: int, n_columns: int) -> Ints:
    """How many rows come before each, by the first column, then the second, and so on. Identical rows tie.

    Only rows that still tie are sorted by the next column, so most tables are settled by their first few.
    """
    ranks = np.zeros(n_rows, np.intp)
    tied = np.arange(n_rows)  # always in the order of their ranks
    for position in range(n_columns):
        if not tied.size:
            break
        values = np.nan_to_num(column(position)[tied], nan=np.inf)
        starts_old = _starts_run(ranks[tied])
        if (starts_old | ~_starts_run(values)).all():
            continue
        order = np.lexsort((values, ranks[tied]))
        tied = tied[order]
        starts_new = starts_old | _starts_run(values[order])
        ranks[tied] += _run_start(starts_new) - _run_start(starts_old)
        is_alone = starts_new & np.append(starts_new[1:], True)
        tied = tied[~is_alone]
    return ranks


def _starts_run(ordered: np.ndarray) -> np.ndarray:
    return np.append(True, ordered[1:] != ordered[:-1])


def _run_start(starts_run: np.ndarray) -> Ints:
    """For each position, that at which its run starts."""
    return np.maximum.accumulate(np.where(starts_run, np.arange(starts_run.size), 0))


def patients_of_copies(ranks: Ints, column: ColumnReader, n_columns: int) -> Patients:
    """A few identical rows are one patient's, if chance cannot explain how many there are."""
    n_rows = ranks.size
    n_copies = np.bincount(ranks)[ranks]
    is_copy = (n_copies > 1) & (n_copies <= MOST_COPIES)
    n_pairs = (n_copies[is_copy] - 1).sum() / 2
    if not n_pairs:
        return Patients(np.arange(n_rows))
    # A Poisson count of mean μ reaches k with a probability of at most (e·μ / k)^k.
    most_expected = n_pairs / np.e * SIGNIFICANCE ** (1 / n_pairs) / CORRELATION_ALLOWANCE
    if not ties_are_rarer_than(most_expected / (n_rows**2 / 2), ranks, column, n_columns):
        return Patients(np.arange(n_rows))
    codes, _ = pd.factorize(np.where(is_copy, ranks, n_rows + np.arange(n_rows)))
    copies = counted(n_rows - codes.max() - 1, "row")
    return Patients(
        codes, found_by=f"Took {copies} for copies of others, and kept them together. No column names patients."
    )


def stand_for_patterns(weights: Floats, ranks: Ints, column: ColumnReader, n_columns: int) -> bool:
    """Whether the table has a row for each pattern of values, whose weight counts its patients.

    Rows of single patients would often be identical, and these never are.
    """
    is_counted = (weights % 1 == 0).all() and weights.size < weights.sum() <= MOST_COUNTED
    if not is_counted or np.unique(ranks).size < ranks.size:
        return False
    return not ties_are_rarer_than(COMMON_TWINS / ranks.size, ranks, column, n_columns)


def ties_are_rarer_than(probability: float, ranks: Ints, column: ColumnReader, n_columns: int) -> bool:
    """Whether two different patients are less likely than that to be identical, were the columns independent."""
    _, distinct = np.unique(ranks, return_index=True)
    sampled = distinct[:: 1 + distinct.size // SAMPLED_ROWS]
    chance = 1.0
    for position in range(n_columns):
        _, counts = np.unique(column(position)[sampled], return_counts=True)
        chance *= np.square(counts / sampled.size).sum()
        if chance < probability:
            return True
    return False

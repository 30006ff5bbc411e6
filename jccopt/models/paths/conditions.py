"""The conditions that paths are made of, and the training rows that meet each."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Ints
from jccopt.models.levels import Intervals, Levels

WORD_BYTES = 8
WORD_BITS = 8 * WORD_BYTES
NO_CONDITION = -1


class Condition(NamedTuple):
    """A column's level lies from `first` to `last`."""

    column: int
    first: int
    last: int


class Conditions:
    """Each level of each column; with `one_sided`, also being below, or at least, each cut of an ordered column.

    Conditions are numbered column by column: a column's levels, then "below" each cut, then "at least" each cut.
    A set of training rows is a string of bits, in which each class begins a new word.

    Attributes
    ----------
    members : array of shape (n_conditions, n_words)
        The training rows that meet each condition, as bits.
    equalities : array of shape (n_columns, most levels)
        The number of the condition that a column is at a level, or NO_CONDITION if it has no such level.
    n_cuts : array of shape (n_columns,)
        The cuts that have one-sided conditions.
    class_of_word : array of shape (n_words,)
    """

    def __init__(
        self, levels: Sequence[Levels], codes: np.ndarray, class_sizes: Sequence[int], one_sided: bool
    ) -> None:
        """`codes` has a row for each column, and the training rows of one class after another."""
        classes = np.arange(len(class_sizes))
        words_per_class = (np.array(class_sizes) + WORD_BITS - 1) // WORD_BITS
        self.class_of_word = np.repeat(classes, words_per_class)
        self._first_words = self.class_of_word.searchsorted(classes)
        self._first_rows = np.cumsum([0, *class_sizes])

        self._n_levels = np.array([len(column) for column in levels])
        self.n_cuts = np.array(
            [len(column.cuts) if one_sided and isinstance(column, Intervals) else 0 for column in levels]
        )
        per_column = self._n_levels + 2 * self.n_cuts
        self._first_equality = per_column.cumsum() - per_column
        self._first_below = self._first_equality + self._n_levels
        level = np.arange(self._n_levels.max())
        self.equalities = np.where(level < self._n_levels[:, None], self._first_equality[:, None] + level, NO_CONDITION)

        self.members = np.zeros((per_column.sum(), self.class_of_word.size), np.uint64)
        self._fill_equalities(codes)
        self._fill_sides()

    def _fill_equalities(self, codes: np.ndarray) -> None:
        for level in range(int(codes.max()) + 1):
            columns = np.flatnonzero(self._n_levels > level)
            own_codes = codes if columns.size == len(codes) else codes[columns]  # spares a copy of the table
            self.members[self._first_equality[columns] + level] = self.packed(own_codes == level)

    def _fill_sides(self) -> None:
        """A side of a cut is a union of levels. A missing value is on neither side."""
        for column in np.flatnonzero(self.n_cuts):
            first_below = self._first_below[column]
            missing = first_below - 1
            unions = np.bitwise_or.accumulate(self.members[self._first_equality[column] : missing])
            below = unions[:-1]
            recorded = unions[-1]
            self.members[first_below : first_below + 2 * len(below)] = np.vstack([below, recorded & ~below])

    def packed(self, is_member: np.ndarray) -> np.ndarray:
        """Truth values of the training rows, along the last axis, as words."""
        packed = np.zeros((*is_member.shape[:-1], WORD_BYTES * self.class_of_word.size), np.uint8)
        for first_word, (start, end) in zip(self._first_words, pairwise(self._first_rows), strict=True):
            class_bytes = np.packbits(is_member[..., start:end], axis=-1)
            first_byte = WORD_BYTES * first_word
            packed[..., first_byte : first_byte + class_bytes.shape[-1]] = class_bytes
        return packed.view(np.uint64)

    def class_counts(self, bits: np.ndarray) -> Ints:
        """How many rows of each class a set holds."""
        return np.add.reduceat(np.bitwise_count(bits), self._first_words, axis=-1, dtype=np.intp)

    def positions(self, rows: Ints) -> Ints:
        """Where training rows stand among the bits."""
        classes = self._first_rows.searchsorted(rows, "right") - 1
        return WORD_BITS * self._first_words[classes] + rows - self._first_rows[classes]

    def at_random_cuts(self, columns: Ints, generator: np.random.RandomState) -> Ints:
        """Like `equalities[columns]`, but an ordered column offers the patient's side of one cut."""
        n_cuts = self.n_cuts[columns, None]
        cut = (generator.random_sample(n_cuts.shape) * n_cuts).astype(np.intp)
        below = self._first_below[columns, None] + cut
        at_least = below + n_cuts
        level = np.arange(self.equalities.shape[1])
        sides = np.where(level > cut, at_least, below)
        has_side = (n_cuts > 0) & (level <= n_cuts)
        return np.where(has_side, sides, self.equalities[columns])

    def __getitem__(self, number: int) -> Condition:
        column = int(self._first_equality.searchsorted(number, "right")) - 1
        side = int(number - self._first_below[column])
        n_cuts = int(self.n_cuts[column])
        if side < 0:
            level = int(number - self._first_equality[column])
            return Condition(column, level, level)
        if side < n_cuts:
            return Condition(column, 0, side)
        return Condition(column, side - n_cuts + 1, n_cuts)

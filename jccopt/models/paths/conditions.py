"""The conditions that paths are made of, and the training rows that meet each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Ints
from jccopt.models.levels import Intervals, Levels


class Condition(NamedTuple):
    """A column's level lies from `first` to `last`."""

    column: int
    first: int
    last: int


class Conditions:
    """Each level of each column; with `one_sided`, also being below, or at least, each cut of an ordered column."""

    def __init__(
        self, levels: Sequence[Levels], codes: np.ndarray, class_sizes: Sequence[int], one_sided: bool
    ) -> None:
        """`codes` has a row for each column, and the training rows of one class after another."""
        self._levels, self._starts = levels, np.cumsum([0, *class_sizes])
        self.class_of_word = np.repeat(np.arange(len(class_sizes)), -(-np.array(class_sizes) // 64))
        self._first_words = self.class_of_word.searchsorted(np.arange(len(class_sizes)))
        sizes = np.array([len(each) for each in levels])
        self.n_cuts = np.array([len(each.cuts) if one_sided and isinstance(each, Intervals) else 0 for each in levels])
        self._offsets = np.cumsum([0, *(sizes + 2 * self.n_cuts)])
        every_level = np.arange(sizes.max())
        self.equalities = np.where(every_level < sizes[:, None], self._offsets[:-1, None] + every_level, -1)

        self.members = np.zeros((self._offsets[-1], self.class_of_word.size), np.uint64)
        for level in range(int(codes.max()) + 1):
            columns = np.flatnonzero(sizes > level)
            offered = codes if columns.size == len(codes) else codes[columns]
            self.members[self._offsets[columns] + level] = self.packed(offered == level)
        for column in np.flatnonzero(self.n_cuts):
            n_cuts, first = self.n_cuts[column], self._offsets[column]
            below = np.bitwise_or.accumulate(self.members[first : first + n_cuts + 1])
            self.members[first + n_cuts + 2 : self._offsets[column + 1]] = np.vstack(
                [below[:-1], below[-1] & ~below[:-1]]
            )

    def packed(self, is_member: np.ndarray) -> np.ndarray:
        """Truth values of the training rows, along the last axis, as words."""
        packed = np.zeros((*is_member.shape[:-1], 8 * self.class_of_word.size), np.uint8)
        for group, (first, last) in enumerate(zip(self._starts, self._starts[1:], strict=False)):
            part, at = np.packbits(is_member[..., first:last], axis=-1), 8 * self._first_words[group]
            packed[..., at : at + part.shape[-1]] = part
        return packed.view(np.uint64)

    def class_counts(self, bits: np.ndarray) -> Ints:
        return np.add.reduceat(np.bitwise_count(bits), self._first_words, axis=-1, dtype=np.intp)

    def positions(self, rows: Ints) -> Ints:
        """Where training rows stand among the bits."""
        group = self._starts.searchsorted(rows, "right") - 1
        return 64 * self._first_words[group] + rows - self._starts[group]

    def at_random_cuts(self, columns: Ints, generator: np.random.RandomState) -> Ints:
        """Like `equalities[columns]`, but an ordered column offers the patient's side of one cut."""
        n_cuts, level = self.n_cuts[columns, None], np.arange(self.equalities.shape[1])
        cut = (generator.random_sample(n_cuts.shape) * n_cuts).astype(np.intp)
        sides = self._offsets[columns, None] + n_cuts + 2 + cut + n_cuts * (level > cut)
        return np.where((n_cuts > 0) & (level <= n_cuts), sides, self.equalities[columns])

    def __getitem__(self, number: int) -> Condition:
        column = int(self._offsets.searchsorted(number, "right")) - 1
        level, n_cuts = int(number - self._offsets[column]), int(self.n_cuts[column])
        cut = level - len(self._levels[column])
        if cut < 0:
            return Condition(column, level, level)
        return Condition(column, 0, cut) if cut < n_cuts else Condition(column, cut - n_cuts + 1, n_cuts)

"""Cutting a column into a few levels, learnt from training rows. Missing is a level of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, TypeGuard

import numpy as np
import pandas as pd

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError, require
from jccopt.core.privacy import roundest
from jccopt.tables.labels import category_key, category_keys, find_categories

UNSEEN = -1  # the level of a value that no training row had
# The two limits are judgements: beyond them, a level holds too few rows of most tables to tell anything.
MOST_VALUES = 1000  # of a column of categories
MOST_LEVELS = 100  # into which a user may have a measurement cut
GLANCE_ROWS = 200  # usually enough to show that a column has too many values, without reading all of it

type Cells = np.ndarray | pd.Categorical  # one column


@dataclass(frozen=True, eq=False)
class Columns:
    """The rows of a model that takes text and gaps."""

    cells: Sequence[Cells] | np.ndarray  # a two-dimensional array of bytes, where the table holds only small codes
    names: list[str]

    @property
    def n_rows(self) -> int:
        return len(self.cells[0])

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.names)

    def __getitem__(self, rows: Ints) -> "Columns":
        if isinstance(self.cells, np.ndarray):
            return Columns(self.cells.take(rows, axis=1), self.names)
        return Columns([cells[rows] for cells in self.cells], self.names)

    def numbered(self, position: int) -> Floats:
        """A column's numbers, or the positions of its categories."""
        cells = self.cells[position]
        return (cells.codes if isinstance(cells, pd.Categorical) else cells).astype(float)


@dataclass(frozen=True)
class Intervals:
    """Level i holds the numbers from cut i − 1 up to but not including cut i. The last level is missing."""

    cuts: list[float]
    kind: Literal["intervals"] = "intervals"

    def __post_init__(self) -> None:
        require((np.diff(self.cuts) > 0).all(), "cuts")

    def __len__(self) -> int:
        return self.missing + 1

    @property
    def missing(self) -> int:
        return len(self.cuts) + 1

    def encode(self, cells: Cells, name: str) -> np.ndarray:
        """The level of each cell of the column `name`."""
        try:
            values = np.asarray(cells, float)
        except ValueError:
            raise InputError(f"Column {name!r} held numbers in training, but here it holds text.") from None
        return np.where(np.isnan(values), self.missing, np.searchsorted(self.cuts, values, "right"))

    def words(self, name: str, level: int, last: int | None = None) -> str:
        """The condition of being at `level`, or at any from there to `last`."""
        if level == self.missing:
            return f"{name} missing"
        if last is None:
            last = level
        bounds = []
        if level > 0:
            bounds.append(f"at least {self.cuts[level - 1]:.12g}")
        if last < len(self.cuts):
            bounds.append(f"below {self.cuts[last]:.12g}")
        return f"{name} {' but '.join(bounds)}" if bounds else f"{name} recorded"


@dataclass(frozen=True)
class Values:
    """One level for each value. The last level is missing."""

    values: list[str]
    kind: Literal["values"] = "values"

    def __len__(self) -> int:
        return self.missing + 1

    @property
    def missing(self) -> int:
        return len(self.values)

    @cached_property
    def is_counting(self) -> bool:
        """Whether the values are 0, 1, 2 and so on, and so their own levels."""
        return self.values == [str(value) for value in range(len(self.values))]

    def encode(self, cells: Cells, name: str) -> np.ndarray:
        """The level of each cell, or UNSEEN."""
        positions, found = pd.factorize(cells)
        found_levels = [UNSEEN if level is None else level for level in find_categories(found, self.values)]
        return np.array([*found_levels, self.missing], np.int16).take(positions)  # a gap's position is −1

    def words(self, name: str, level: int, last: int | None = None) -> str:
        """The condition of being at `level`. Values have no order, so `last` adds nothing."""
        return f"{name} missing" if level == self.missing else f"{name} = {self.values[level]}"


type Levels = Intervals | Values


def is_numeric(cells: Cells) -> bool:
    return isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf"


def is_small_codes(cells: Sequence[Cells] | np.ndarray) -> TypeGuard[np.ndarray]:
    """Whether the cells of `Columns` are one array of bytes."""
    return isinstance(cells, np.ndarray) and cells.dtype == np.int8


def is_discrete(values: Cells, most: int) -> bool:
    """Whether numbers are whole, and take at most so many values."""
    if _distinct(values[:GLANCE_ROWS]).size > most:
        return False
    found = _distinct(values)
    return found.size <= most and bool((found % 1 == 0).all())


def _distinct(cells: Cells) -> np.ndarray:
    """The values that occur, without the missing one; numbers in order."""
    _, found = pd.factorize(cells, sort=is_numeric(cells))
    return np.asarray(found)


@cache
def counting_levels(n_values: int) -> Values:
    """The levels of the values 0, 1, 2 and so on."""
    return Values([str(value) for value in range(n_values)])


def value_levels(cells: Cells, name: str) -> Values:
    """A level for each value that occurs: numbers by size, and text in the order of its keys."""
    found = _distinct(cells).tolist()
    if len(found) > MOST_VALUES:
        raise InputError(
            f"Column {name!r} has {len(found):,} categories, over the limit of {MOST_VALUES:,}. "
            "Drop it, or use a pipeline from make_model, which pools the rare ones."
        )
    texts = [value if isinstance(value, str) else category_key(value) for value in found]
    spellings = dict(zip(category_keys(found), texts, strict=True))
    keys = list(spellings) if is_numeric(cells) else sorted(spellings)
    return Values([spellings[key] for key in keys])


def equal_count_levels(values: Floats, n_levels: int) -> Intervals:
    """Levels of about equal size. A value that fills one alone, as zero does in counts, leaves the rest theirs."""
    ordered = np.sort(values[~np.isnan(values)])
    cuts = []
    start = 0
    for remaining in range(n_levels, 1, -1):
        if start >= ordered.size:
            break
        aim = start + max(1, round((ordered.size - start) / remaining))
        # Equal values stay together, so the level ends just before or just after the run that holds the aim.
        run_start = ordered.searchsorted(ordered[aim - 1], "left")
        run_end = ordered.searchsorted(ordered[aim - 1], "right")
        ends = [end for end in (run_start, run_end) if start < end < ordered.size]
        if not ends:
            break
        start = min(ends, key=lambda end: abs(end - aim))
        cuts.append(roundest(ordered[start], np.nextafter(ordered[start - 1], np.inf)))
    return Intervals(cuts)


def encode_all(levels: Sequence[Levels], table: Columns) -> np.ndarray:
    """The level of every cell, with one row for each column."""
    columns = table.cells
    n_levels = np.array([len(column) for column in levels])
    fits_a_byte = n_levels.max() <= np.iinfo(np.int8).max
    codes = np.empty((len(levels), table.n_rows), np.int8 if fits_a_byte else np.int16)
    to_encode: Iterable[int] = range(len(levels))
    if is_small_codes(columns):
        codes[:] = columns
        is_counting = [isinstance(column, Values) and column.is_counting for column in levels]
        is_all_seen = columns.max(axis=1) < n_levels - 1
        to_encode = np.flatnonzero(~(is_all_seen & is_counting)).tolist()
    for column in to_encode:
        codes[column] = levels[column].encode(columns[column], table.names[column])
    return codes

"""Cutting a column into a few levels, learnt from training rows. Missing is a level of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal
from functools import cache, cached_property, lru_cache
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from jccopt.core.checks import Floats
from jccopt.core.errors import InputError, require
from jccopt.tables.labels import category_key

UNSEEN = -1
MOST_VALUES = 1000
_key = lru_cache(4096)(category_key)
Cells: TypeAlias = np.ndarray | pd.Categorical  # one column


@dataclass(frozen=True, eq=False)
class Columns:
    """The rows of a model that takes text and gaps."""

    cells: Sequence[Cells] | np.ndarray  # a two-dimensional array of bytes, where the table holds only small codes
    names: list[str]

    @property
    def n_rows(self) -> int:
        return len(self.cells[0])


@dataclass(frozen=True)
class Intervals:
    """Level i holds the numbers from cut i − 1 up to but not including cut i. The last level is missing."""

    cuts: list[float]
    kind: Literal["intervals"] = "intervals"

    def __post_init__(self) -> None:
        require((np.diff(self.cuts) > 0).all(), "cuts")

    def __len__(self) -> int:
        return len(self.cuts) + 2

    def encode(self, cells: Cells, name: str) -> np.ndarray:
        try:
            values = np.asarray(cells, float)
        except ValueError:
            raise InputError(f"Column {name!r} held numbers in training, but here it holds text.") from None
        return np.where(np.isnan(values), len(self) - 1, np.searchsorted(self.cuts, values, "right"))

    def words(self, name: str, level: int, last: int | None = None) -> str:
        """The condition of being at `level`, or at any from there to `last`."""
        if level == len(self) - 1:
            return f"{name} missing"
        low, high = [None, *self.cuts][level], [*self.cuts, None][level if last is None else last]
        if low is None:
            return f"{name} recorded" if high is None else f"{name} below {high:.12g}"
        return f"{name} at least {low:.12g}" + ("" if high is None else f" but below {high:.12g}")


@dataclass(frozen=True)
class Values:
    """One level for each value. The last level is missing."""

    values: list[str]
    kind: Literal["values"] = "values"

    def __len__(self) -> int:
        return len(self.values) + 1

    @cached_property
    def is_counting(self) -> bool:
        """Whether the values are 0, 1, 2 and so on, and so their own levels."""
        return self.values == [str(each) for each in range(len(self.values))]

    def encode(self, cells: Cells, name: str) -> np.ndarray:
        codes, found = pd.factorize(cells)
        level = {_key(value): at for at, value in enumerate(self.values)}
        return np.array([*(level.get(_key(each), UNSEEN) for each in found), len(self) - 1], np.int16).take(codes)

    def words(self, name: str, level: int, last: int | None = None) -> str:
        return f"{name} missing" if level == len(self) - 1 else f"{name} = {self.values[level]}"


Levels: TypeAlias = Intervals | Values


def is_numeric(cells: Cells) -> bool:
    return isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf"


def is_discrete(values: Cells, most: int) -> bool:
    """Whether numbers are whole, and take at most so many values."""
    if _distinct(values[:200]).size > most:
        return False
    found = _distinct(values)
    return found.size <= most and bool((found % 1 == 0).all())


def _distinct(cells: Cells) -> np.ndarray:
    """The values that occur, without the missing one; numbers in order."""
    return np.asarray(pd.factorize(cells, sort=is_numeric(cells))[1])


@cache
def counting_levels(n_values: int) -> Values:
    return Values([str(each) for each in range(n_values)])


def value_levels(cells: Cells, name: str) -> Values:
    found = _distinct(cells).tolist()
    if len(found) > MOST_VALUES:
        raise InputError(
            f"Column {name!r} has {len(found):,} categories, over the limit of {MOST_VALUES:,}. "
            "Drop it, or use a pipeline from make_model, which pools the rare ones."
        )
    spelt = {_key(each): each if isinstance(each, str) else _key(each) for each in found}
    return Values(list(spelt.values()) if is_numeric(cells) else [spelt[key] for key in sorted(spelt)])


def equal_count_levels(values: Floats, n_levels: int) -> Intervals:
    """Levels of about equal size. A value that fills one alone, as zero does in counts, leaves the rest theirs."""
    ordered = np.sort(values[~np.isnan(values)])
    cuts, start = [], 0
    for remaining in range(n_levels, 1, -1):
        if start >= ordered.size:
            break
        aim = start + max(1, round((ordered.size - start) / remaining))
        ends = [ordered.searchsorted(ordered[aim - 1], "left"), ordered.searchsorted(ordered[aim - 1], "right")]
        ends = [end for end in ends if start < end < ordered.size]
        if not ends:
            break
        start = min(ends, key=lambda end: abs(end - aim))
        cuts.append(plain_cut(ordered[start - 1], ordered[start]))
    return Intervals(cuts)


def plain_cut(below: float, above: float) -> float:
    """The number with the fewest digits that is over `below` and at most `above`."""
    exact = Decimal(repr(float(above)))
    for place in range(3, max(-16, exact.adjusted() - 16), -1):
        cut = float(exact.quantize(Decimal(1).scaleb(place), ROUND_FLOOR))
        if cut > below:
            return cut + 0.0
    return float(above)


def encode_all(levels: Sequence[Levels], table: Columns) -> np.ndarray:
    """The level of every cell, with one row for each column."""
    columns = table.cells
    sizes = np.array([*map(len, levels)])
    codes = np.empty((len(levels), table.n_rows), np.int8 if sizes.max() < 128 else np.int16)
    slow: Iterable[int] = range(len(levels))
    if isinstance(columns, np.ndarray) and columns.dtype == np.int8:
        codes[:] = columns
        is_ready = (columns.max(axis=1) < sizes - 1) & [getattr(each, "is_counting", False) for each in levels]
        slow = np.flatnonzero(~is_ready).tolist()
    for at in slow:
        codes[at] = levels[at].encode(columns[at], table.names[at])
    return codes

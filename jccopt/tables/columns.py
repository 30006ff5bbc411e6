"""What preprocessing knows about one column, and how it encodes it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from jccopt.core.checks import LARGEST_VALUE, Floats, Ints
from jccopt.core.errors import InputError, require
from jccopt.tables.cells import MISSING, as_numbers, spellings_of
from jccopt.tables.labels import category_key, find_categories
from jccopt.tables.ranges import Range

OTHER = "(other)"


class CategoryCodes(NamedTuple):
    positions: Ints  # of each row among the categories, or −1
    n_unnamed: int  # rows whose category was unseen or rare in training


@dataclass(frozen=True)
class NumberColumn:
    """A measurement. Its gaps get the median, and an indicator if they are common."""

    name: str
    median: float
    n_missing: int  # patients; 1 stands for any number under five
    varies: bool  # if not, only its being missing tells anything
    marks_missing: bool
    # Files of format 1 have none of these, and a column of very few patients has no ranges.
    usual: Range | None = None  # of nearly all patients
    limits: Range | None = None  # a value beyond one is taken as that limit
    gap_codes: tuple[float, ...] = ()  # such as 9999
    kind: Literal["number"] = "number"

    def __post_init__(self) -> None:
        require(all(ends is None or ends.low <= ends.high for ends in (self.usual, self.limits)), "ranges")

    @property
    def features(self) -> list[str]:
        names = [self.name] if self.varies else []
        if self.marks_missing:
            names.append(f"{self.name} is missing")
        return names

    @property
    def has_gaps(self) -> bool:
        """In five patients or more."""
        return self.n_missing > 1

    @property
    def gap_feature(self) -> int | None:
        """The position among its features of the one that tells whether it was recorded."""
        return -1 if self.marks_missing else None

    def values(self, column: pd.Series) -> Floats:
        """Not yet limited."""
        values = as_numbers(column)
        if values is None:
            raise InputError(f"Column {self.name!r} held numbers in training, but here it holds text.")
        if self.gap_codes:
            values = np.where(np.isin(values, self.gap_codes), np.nan, values)
        is_bad = np.abs(self.limited(values)) > LARGEST_VALUE
        if is_bad.any():
            raise InputError(
                f"Column {self.name!r} holds a number past ±{LARGEST_VALUE:g} in data row {is_bad.argmax() + 1}."
            )
        return values

    def limited(self, values: Floats) -> Floats:
        return values if self.limits is None else np.clip(values, *self.limits)

    def is_wild(self, values: Floats) -> np.ndarray:
        """Which values lie so far from those of training that they are probably slips."""
        return np.zeros(values.size, bool) if self.limits is None else self.limits.widened(1).excludes(values)

    def encode(self, values: Floats, out: Floats) -> None:
        is_missing = np.isnan(values)
        if self.marks_missing:
            out[:, -1] = is_missing
        if self.varies:
            out[:, 0] = np.where(is_missing, self.median, self.limited(values))


@dataclass(frozen=True)
class CategoryColumn:
    """Only common categories are kept by name: a rare one could identify a patient."""

    name: str
    categories: list[str]  # the commonest first; MISSING and OTHER are among them if they are common
    shares: list[float]
    n_pooled: int
    is_spelt_exactly: bool = False  # training had two codes with one number, such as 250.1 and 250.10
    fills_gaps: bool = False  # if so, a gap is never among the rare categories
    kind: Literal["category"] = "category"

    def __post_init__(self) -> None:
        require(len(set(self.categories)) == len(self.shares) == len(self.categories) > 1, "categories and shares")

    @property
    def _n_implied(self) -> int:
        return 1 if len(self.categories) == 2 else 0  # of two categories, the rarer says it all

    @property
    def features(self) -> list[str]:
        return [self.feature_of(category) for category in self.categories[self._n_implied :]]

    @property
    def has_gaps(self) -> bool:
        return MISSING in self.categories or self.fills_gaps

    @property
    def reference(self) -> int:
        """The position of the commonest category that was recorded."""
        return int(self.categories[0] == MISSING)

    @property
    def gap_feature(self) -> int | None:
        if MISSING not in self.categories:
            return None
        return 0 if self._n_implied else self.categories.index(MISSING)

    def indicators(self, features: Floats) -> Floats:
        """Its features, with a column for the implied category too."""
        return np.column_stack([1 - features[:, 0], features]) if self._n_implied else features

    def level_weights(self, weights: Floats) -> Floats:
        """The weight of each category, from those of its features."""
        return np.append(np.zeros(self._n_implied), weights)

    def feature_of(self, category: str) -> str:
        """The name of a category's indicator, though the implied one is no feature."""
        return f"{self.name} = {category}"

    def values(self, column: pd.Series) -> CategoryCodes:
        codes, spellings = spellings_of(column)
        found = find_categories(spellings, self.categories, by_number=not self.is_spelt_exactly)
        if not self.is_spelt_exactly:  # training may have read the code 008 as a number
            unpadded = [category_key(spelling).lstrip("0") or spelling for spelling in spellings]
            retried = find_categories(unpadded, self.categories)
            found = [second if first is None else first for first, second in zip(found, retried, strict=True)]
        is_unnamed = np.array([position is None for position in found]) & [text != MISSING for text in spellings]
        other = self.categories.index(OTHER) if OTHER in self.categories else -1
        positions = np.array([other if position is None else position for position in found])
        if self.fills_gaps:
            positions[[text == MISSING for text in spellings]] = -1
        return CategoryCodes(positions[codes], int(is_unnamed[codes].sum()))

    def encode(self, positions: Ints, out: Floats) -> None:
        """A row with no known category gets the average of them all."""
        indicators = np.vstack([np.eye(len(self.shares)), self.shares])[:, self._n_implied :]
        for feature, indicator in enumerate(indicators.T):
            out[:, feature] = indicator[positions]


@dataclass(frozen=True)
class DroppedColumn:
    name: str
    reason: str
    kind: Literal["dropped"] = "dropped"


type Column = NumberColumn | CategoryColumn | DroppedColumn

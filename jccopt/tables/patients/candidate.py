"""A column in the form in which it is tried as a key of patients."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from jccopt.core.checks import Floats, Ints
from jccopt.tables.cells import MISSING, are_whole, as_measurements, holds_dates, spellings_of
from jccopt.tables.labels import LARGEST_EXACT, MOST_NUMERIC_CODES, category_keys
from jccopt.tables.patients.names import names_sex_or_age

# These are judgements.
FEW_VALUES = 5  # a column with no more is a category, whatever its name
FEWEST_REPEATED_VALUES = 8  # with fewer, neighbouring values are hardly nearer than any two
LARGEST_SHARE = 0.25  # of the rows, that one patient can have
FEW_ROWS_PER_VALUE = 20  # a patient's visits are mostly fewer, and a site's patients more
LONGEST_NUMBER = 20  # digits, as of 64 bits


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column as numbers. Text is numbered in alphabetical order, and a gap is NaN."""

    name: str
    values: Floats
    is_text: bool  # or codes
    is_label: bool  # text or whole numbers; not dates, fractions or ages
    is_of_runs: bool = False

    @classmethod
    def of(cls, name: str, column: pd.Series) -> Self:
        numbers = as_measurements(column)
        # Identifiers of 64 bits lose digits as floats.
        if numbers is not None and (column.dtype.kind == "f" or not (np.abs(numbers) >= LARGEST_EXACT).any()):
            return cls(name, numbers, is_text=False, is_label=are_whole(numbers) and not names_sex_or_age(name))
        codes, spellings = spellings_of(column)
        # Padded, so that "9" comes just before "10".
        padded = [key.rjust(LONGEST_NUMBER) if key.isdigit() else key for key in category_keys(spellings)]
        _, order = np.unique(np.array(padded, object), return_inverse=True)
        numbered = np.where([spelling == MISSING for spelling in spellings], np.nan, order)
        return cls(name, numbered[codes], is_text=True, is_label=not holds_dates(column))

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values[rows])

    @property
    def stickiness(self) -> float:
        """Cohen's κ between each row and the next: 0 if they tie by chance, and 1 if always."""
        by_chance = self.sizes @ self.sizes / self.values.size**2
        return float((np.mean(self.values[1:] == self.values[:-1]) - by_chance) / (1 - by_chance))

    def runs(self) -> Self:
        """The same column, with a new value wherever it differs from the row above."""
        starts = np.append(True, self.values[1:] != self.values[:-1])
        return type(self)(self.name, starts.cumsum(dtype=float), is_text=False, is_label=False, is_of_runs=True)

    @cached_property
    def sizes(self) -> Ints:
        """The number of rows with each value, in the values' order."""
        ordered = np.sort(self.values[~np.isnan(self.values)])
        ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], ordered.size > 0))
        return np.diff(ends, prepend=-1)

    @property
    def n_values(self) -> int:
        return self.sizes.size

    @property
    def has_several_values(self) -> bool:
        return self.n_values > FEW_VALUES

    @property
    def n_groups(self) -> int:
        """The patients that it would give. Each blank is one."""
        return self.n_values + self.values.size - int(self.sizes.sum())

    @property
    def has_few_rows_per_value(self) -> bool:
        """Whether the average row shares its value with few others."""
        return bool(self.sizes @ self.sizes <= FEW_ROWS_PER_VALUE * self.sizes.sum())

    @property
    def may_be_key(self) -> bool:
        if np.count_nonzero(self.sizes > 1) < FEWEST_REPEATED_VALUES:
            return False
        is_spread = self.sizes.max() <= LARGEST_SHARE * self.sizes.sum()
        return bool(is_spread and (self.is_label or self.has_few_rows_per_value))

    @property
    def is_measurement(self) -> bool:
        return not self.is_text and (self.n_values > MOST_NUMERIC_CODES or not self.is_label)

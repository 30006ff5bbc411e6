"""The patient of each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from jccopt.core.checks import Ints
from jccopt.core.errors import InputError
from jccopt.core.text import counted
from jccopt.tables.labels import category_keys


@dataclass(frozen=True, eq=False)
class Patients:
    """What was decided on a whole table. Any part of the table takes it from there."""

    codes: Ints  # of each row's patient, from 0 and without holes
    identifiers: tuple[str, ...] = ()  # columns that no model may learn from
    column: str | None = None  # the one that marks the patients
    found_by: str | None = None  # a sentence, if the user did not say who the patients are
    is_given: bool = False
    taken_rows: Ints | None = None  # of a part: each row's position in the whole table

    @property
    def are_unknown(self) -> bool:
        """Whether neither the user nor the table has said anything of them."""
        return not (self.is_given or self.found_by or self.identifiers)

    @cached_property
    def n_patients(self) -> int:
        return int(self.codes.max(initial=-1)) + 1

    @property
    def have_repeats(self) -> bool:
        return self.n_patients < self.codes.size

    def count(self, is_member: np.ndarray) -> int:
        """How many patients have one of these rows."""
        if not self.have_repeats:
            return int(np.count_nonzero(is_member))
        return int(np.count_nonzero(np.bincount(self.codes[is_member])))

    def count_by(self, labels: Ints, n_labels: int) -> Ints:
        """For each label, how many patients have a row with it."""
        if self.have_repeats:
            labels = pd.unique(self.codes * n_labels + labels) % n_labels
        return np.bincount(labels, minlength=n_labels)

    def take(self, rows: Ints) -> Self:
        """Those of some rows, numbered in the order in which they appear."""
        codes, _ = pd.factorize(self.codes[rows])
        return replace(self, codes=codes, taken_rows=self.table_rows[rows])

    @property
    def table_rows(self) -> Ints:
        return np.arange(self.codes.size) if self.taken_rows is None else self.taken_rows


def require_complete(column: pd.Series, role: str) -> None:
    if column.isna().any():
        raise InputError(
            f"The {role} is missing in {counted(column.isna().sum(), 'row')}, "
            f"first in data row {column.isna().argmax() + 1}."
        )


def codes_of(column: pd.Series, role: str) -> Ints:
    """Each row's value as a number from 0. Spellings of one value, such as 1 and "1.0", get the same."""
    require_complete(column, role)
    spelling_codes, spellings = pd.factorize(column)
    if pd.api.types.is_numeric_dtype(column):
        return spelling_codes
    value_codes, _ = pd.factorize(np.array(category_keys(spellings), object))
    return value_codes[spelling_codes]


def joint_codes(columns: Sequence[pd.Series]) -> Ints:
    """Each row's patient, where it takes several columns to name one, such as a centre and a number within it."""
    codes = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        codes, _ = pd.factorize(codes * len(column) + codes_of(column, "patient"))
    return codes

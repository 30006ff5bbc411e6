"""From a raw table to features, with what was learnt from the training rows."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from jccopt.core import checks
from jccopt.core.errors import InputError
from jccopt.core.text import listed
from jccopt.tables.columns import IDENTIFIER, MISSING, CategoryColumn, Column, DroppedColumn, NumberColumn, learn_column
from jccopt.tables.identifiers import repeating_patients
from jccopt.tables.labels import find_columns
from jccopt.tables.sources import FeatureSources

OUTPUTS = ("numbers", "columns", "filled columns")
MOST_CELLS = 1_000_000_000  # 8 GB of floats
# A judgement of how many columns a message can name. Those left out matter most, so more of them are shown.
MOST_SHOWN = 12
MOST_DROPPED_SHOWN = 50
_is_quiet = ContextVar("is_quiet", default=False)


@contextmanager
def quietly() -> Iterator[None]:
    """Do not report unseen categories, which every fold of a cross-validation has."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


class ColumnValues(NamedTuple):
    """A column of new rows, with how many of them hold what training had not seen."""

    column: NumberColumn | CategoryColumn
    values: np.ndarray  # numbers, or positions among the categories
    n_unnamed: int
    n_new_gaps: int

    @classmethod
    def read(cls, column: NumberColumn | CategoryColumn, cells: pd.Series) -> Self:
        if isinstance(column, NumberColumn):
            numbers = column.values(cells)
            n_new_gaps = 0 if column.n_missing else int(np.count_nonzero(np.isnan(numbers)))
            return cls(column, numbers, 0, n_new_gaps)
        positions, n_unnamed = column.values(cells)
        may_have_had_gaps = MISSING in column.categories or column.n_pooled
        return cls(column, positions, n_unnamed, 0 if may_have_had_gaps else cells.isna().sum())

    def with_gaps(self) -> np.ndarray | pd.Categorical:
        if isinstance(self.column, NumberColumn):
            return self.values
        categories = pd.Categorical.from_codes(self.values, pd.Index(self.column.categories, object))
        return categories.remove_categories(MISSING) if MISSING in self.column.categories else categories

    def filled(self) -> np.ndarray | pd.Categorical:
        """A gap gets the median, and an unknown category the commonest."""
        if isinstance(self.column, CategoryColumn):
            return pd.Categorical.from_codes(np.maximum(self.values, 0), pd.Index(self.column.categories, object))
        is_missing = np.isnan(self.values)
        if not self.column.varies:
            return is_missing
        return np.where(is_missing, self.column.median, self.values) if is_missing.any() else self.values


@dataclass(frozen=True)
class TableEncoding:
    """What each column of the training table is. `output` is that of `TablePreprocessor`."""

    columns: list[Column]
    output: str = "numbers"

    @classmethod
    def learn(cls, table: pd.DataFrame, output: str = "numbers", keep: Sequence[str] = ()) -> Self:
        checks.choice("output", output, OUTPUTS)
        names = list(table.columns)
        kept = set(find_columns([keep] if isinstance(keep, str) else keep, names))
        patients = repeating_patients(table)
        encoding = cls([learn_column(name, table[name], name in kept, patients) for name in names], output)
        if not encoding.used_columns:
            raise InputError("No column is left to learn from. " + " ".join(encoding.report()))
        return encoding

    def encode(self, table: pd.DataFrame) -> pd.DataFrame:
        """The features of new rows. What training had not seen is counted aloud."""
        parts = [ColumnValues.read(column, table[name]) for column, name in self._found_in(table)]
        if self.output == "numbers":
            features = self._numbers(parts, table.index)
        else:
            fills = self.output == "filled columns"
            columns = {part.column.name: part.filled() if fills else part.with_gaps() for part in parts}
            features = pd.DataFrame(columns, index=table.index, copy=False)
        if not _is_quiet.get():
            _warn("a category unseen or rare in training", {part.column.name: part.n_unnamed for part in parts})
            _warn("a gap where training had none", {part.column.name: part.n_new_gaps for part in parts})
        return features

    @property
    def used_columns(self) -> list[NumberColumn | CategoryColumn]:
        return [column for column in self.columns if not isinstance(column, DroppedColumn)]

    @property
    def identifiers(self) -> list[str]:
        return self._dropped_by_reason().get(IDENTIFIER, [])

    @cached_property
    def sources(self) -> FeatureSources:
        """The features' names, with the column behind each."""
        table_columns = [column.name for column in self.columns]
        if self.output != "numbers":
            names = [column.name for column in self.used_columns]
            return FeatureSources(names, names, table_columns)
        own_names = {column.name for column in self.used_columns if column.name in column.features}
        column_of: dict[str, str] = {}
        for column in self.used_columns:
            for feature in column.features:
                while feature != column.name and (feature in own_names or feature in column_of):
                    feature += "'"  # the table has a column of that very name
                column_of[feature] = column.name
        return FeatureSources(list(column_of), list(column_of.values()), table_columns)

    def filled(self, X: Any) -> dict[str, np.ndarray]:
        """For each column of numbers, the rows in which it is missing."""
        table = as_frame(X)
        return {
            column.name: np.isnan(column.values(table[name]))
            for column, name in self._found_in(table)
            if isinstance(column, NumberColumn)
        }

    def report(self) -> list[str]:
        """What was done to the training table, in sentences."""
        numbers = [column for column in self.columns if isinstance(column, NumberColumn)]
        categories = [column for column in self.columns if isinstance(column, CategoryColumn)]
        pooled = [f"{column.name} ({column.n_pooled:,})" for column in categories if column.n_pooled]
        with_gaps = [f"{column.name} ({column.n_missing:,})" for column in numbers if column.n_missing]
        gap_step = "Kept gaps as a value in" if self.output == "columns" else "Filled gaps with the median in"
        steps = {
            "Read as categories": [column.name for column in categories],
            "Pooled rare categories in": pooled,
            gap_step: with_gaps,
        }
        dropped = self._dropped_by_reason()
        lines = [f"Left out {listed(names, MOST_DROPPED_SHOWN)}: {reason}." for reason, names in dropped.items()]
        return lines + [f"{step}: {listed(names, MOST_SHOWN)}." for step, names in steps.items() if names]

    def _dropped_by_reason(self) -> dict[str, list[str]]:
        dropped: dict[str, list[str]] = {}
        for column in self.columns:
            if isinstance(column, DroppedColumn):
                dropped.setdefault(column.reason, []).append(column.name)
        return dropped

    def _numbers(self, parts: Sequence[ColumnValues], index: pd.Index) -> pd.DataFrame:
        names = self.sources.features
        if len(index) * len(names) > MOST_CELLS:
            raise InputError(
                f"{len(index):,} rows of {len(names):,} features are over the limit of {MOST_CELLS:,} values; "
                "drop text columns with many categories, or use fewer rows."
            )
        block = np.empty((len(index), len(names)), order="F")
        start = 0
        for part in parts:
            stop = start + len(part.column.features)
            part.column.encode(part.values, block[:, start:stop])
            start = stop
        return pd.DataFrame(block, index=index, columns=pd.Index(names, object), copy=False)

    def _found_in(self, table: pd.DataFrame) -> list[tuple[NumberColumn | CategoryColumn, str]]:
        """Each used column, with its name as the table spells it."""
        columns = self.used_columns
        wanted = [column.name for column in columns]
        found = find_columns(wanted, list(table.columns), lacking="The table lacks the model's column")
        return list(zip(columns, found, strict=True))


def _warn(surprise: str, rows_by_column: dict[str, int]) -> None:
    counts = [f"{n_rows:,} in {name!r}" for name, n_rows in rows_by_column.items() if n_rows]
    if counts:
        logging.getLogger("jccopt").warning(f"Rows with {surprise}: {listed(counts, MOST_SHOWN)}.")


def as_frame(X: Any) -> pd.DataFrame:
    """A frame whose column names are distinct texts. An array's columns are named 0, 1, 2 and so on."""
    if checks.is_sparse(X):
        raise InputError("A pipeline takes a table; give sparse matrices to the estimator itself.")
    if isinstance(X, str | Path):
        raise InputError("The table must be a data frame; read a file with read_table.")
    if np.ndim(X) != 2 and not isinstance(X, dict):
        raise InputError("The table must have rows and columns; for one patient, pass a table of one row.")
    table = pd.DataFrame(X).infer_objects().rename(columns=str)
    if table.columns.has_duplicates:
        raise InputError(f"Two columns are named {table.columns[table.columns.duplicated()][0]!r}; rename one.")
    if not len(table):
        raise InputError("The table has no rows.")
    return table

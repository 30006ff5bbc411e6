"""From a raw table to features, with what was learnt from the training rows."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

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
MOST_CELLS = 1_000_000_000
_is_quiet = ContextVar("is_quiet", default=False)


@contextmanager
def quietly() -> Iterator[None]:
    """Do not report unseen categories, which every fold of a cross-validation has."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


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
        features, surprises = self._encoded(table)
        for surprise, counts in surprises.items():
            if counts and not _is_quiet.get():
                logging.getLogger("jccopt").warning(f"Rows with {surprise}: {listed(counts, 12)}.")
        return features

    @property
    def used_columns(self) -> list[NumberColumn | CategoryColumn]:
        return [column for column in self.columns if not isinstance(column, DroppedColumn)]

    @property
    def identifiers(self) -> list[str]:
        return [each.name for each in self.columns if isinstance(each, DroppedColumn) and each.reason == IDENTIFIER]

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

    def _encoded(self, table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, list[str]]]:
        """The features, and the counts of what training had not seen."""
        columns, values, unnamed, gaps = self.used_columns, list[Any](), [], []
        for column, name in zip(columns, self._found_in(table), strict=True):
            if isinstance(column, NumberColumn):
                values.append(column.values(table[name]))
                n_new_gaps = 0 if column.n_missing else np.count_nonzero(np.isnan(values[-1]))
            else:
                positions, n_unnamed = column.values(table[name])
                values.append(positions)
                unnamed += [f"{n_unnamed:,} in {column.name!r}"] if n_unnamed else []
                n_new_gaps = 0 if MISSING in column.categories or column.n_pooled else table[name].isna().sum()
            gaps += [f"{n_new_gaps:,} in {column.name!r}"] if n_new_gaps else []
        if self.output == "numbers":
            features = self._numbers(table, values)
        else:
            fills = self.output == "filled columns"
            plain = {each.name: _plain(each, value, fills) for each, value in zip(columns, values, strict=True)}
            features = pd.DataFrame(plain, index=table.index, copy=False)
        return features, {"a category unseen or rare in training": unnamed, "a gap where training had none": gaps}

    def filled(self, X: Any) -> dict[str, np.ndarray]:
        """For each column of numbers, the rows in which it is missing."""
        table = as_frame(X)
        pairs = zip(self.used_columns, self._found_in(table), strict=True)
        return {each.name: np.isnan(each.values(table[name])) for each, name in pairs if isinstance(each, NumberColumn)}

    def _numbers(self, table: pd.DataFrame, values: list[Any]) -> pd.DataFrame:
        columns, sources = self.used_columns, self.sources.features
        if len(table) * len(sources) > MOST_CELLS:
            raise InputError(
                f"{len(table):,} rows of {len(sources):,} features are over the limit of {MOST_CELLS:,} values; "
                "drop text columns with many categories, or use fewer rows."
            )
        block, start = np.empty((len(table), len(sources)), order="F"), 0
        for column, value in zip(columns, values, strict=True):
            column.encode(value, block[:, start : start + len(column.features)])
            start += len(column.features)
        return pd.DataFrame(block, index=table.index, columns=pd.Index(sources, object), copy=False)

    def _found_in(self, table: pd.DataFrame) -> list[str]:
        names = [column.name for column in self.used_columns]
        return find_columns(names, list(table.columns), lacking="The table lacks the model's column")

    def report(self) -> list[str]:
        """What was done to the training table, in sentences."""
        dropped: dict[str, list[str]] = {}
        for column in self.columns:
            if isinstance(column, DroppedColumn):
                dropped.setdefault(column.reason, []).append(column.name)
        numbers = [each for each in self.columns if isinstance(each, NumberColumn)]
        categories = [each for each in self.columns if isinstance(each, CategoryColumn)]
        gaps = "Kept gaps as a value in" if self.output == "columns" else "Filled gaps with the median in"
        done = {
            "Read as categories": [each.name for each in categories],
            "Pooled rare categories in": [f"{each.name} ({each.n_pooled:,})" for each in categories if each.n_pooled],
            gaps: [f"{each.name} ({each.n_missing:,})" for each in numbers if each.n_missing],
        }
        lines = [f"Left out {listed(names, 50)}: {reason}." for reason, names in dropped.items()]
        return lines + [f"{what}: {listed(names, 12)}." for what, names in done.items() if names]


def _plain(column: NumberColumn | CategoryColumn, values: np.ndarray, fills: bool) -> Any:
    if isinstance(column, NumberColumn):
        if fills and not column.varies:
            return np.isnan(values)
        return np.where(np.isnan(values), column.median, values) if fills and np.isnan(values).any() else values
    if fills:
        return pd.Categorical.from_codes(np.maximum(values, 0), pd.Index(column.categories, object))
    categories = pd.Categorical.from_codes(values, pd.Index(column.categories, object))
    return categories.remove_categories(MISSING) if MISSING in column.categories else categories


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

"""Which table column each feature comes from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jccopt.core import checks
from jccopt.core.checks import Ints
from jccopt.tables.columns import CategoryColumn, Column, DroppedColumn, NumberColumn
from jccopt.tables.labels import find_columns


@dataclass(frozen=True)
class FeatureSources:
    """A text column becomes several features, but users name and count columns."""

    features: list[str]
    columns: list[str]  # the one behind each feature
    table_columns: list[str]  # all of them, also those left out; a position counts these
    learnt: Sequence[Column] = ()  # what preprocessing knows of each, if it has made numbers of them

    @classmethod
    def of_plain(cls, features: Sequence[str]) -> Self:
        """For features that no preprocessing has made: each is its own column."""
        return cls(list(features), list(features), list(features))

    @property
    def groups(self) -> list[str] | None:
        """The `feature_groups` under which a column counts once; None if each has one feature anyway."""
        return self.columns if len(set(self.columns)) < len(self.columns) else None

    def by_column(self) -> Iterator[tuple[NumberColumn | CategoryColumn | None, Ints]]:
        """The positions of each column's features, with what is known of the column if it was preprocessed."""
        learnt = {column.name: column for column in self.learnt if not isinstance(column, DroppedColumn)}
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.columns):
            positions.setdefault(name, []).append(position)
        return ((learnt.get(name), np.array(own)) for name, own in positions.items())

    @cached_property
    def gap_of(self) -> Ints:
        """For each feature, the one that tells whether its column was recorded, or −1."""
        gaps = np.full(len(self.features), -1)
        for column, features in self.by_column():
            if column is not None and column.gap_feature is not None:
                gaps[features] = features[column.gap_feature]
        return gaps

    @property
    def is_gap(self) -> NDArray[np.bool_]:
        return self.gap_of == np.arange(len(self.features))

    @cached_property
    def has_gaps(self) -> NDArray[np.bool_]:
        """For each feature, whether its column has."""
        has_gaps = np.zeros(len(self.features), bool)
        for column, features in self.by_column():
            has_gaps[features] = column is not None and column.has_gaps
        return has_gaps

    @cached_property
    def is_indicator(self) -> NDArray[np.bool_]:
        """Of a category or of a gap."""
        is_indicator = self.is_gap
        for column, features in self.by_column():
            is_indicator[features] |= isinstance(column, CategoryColumn)
        return is_indicator

    def names(self, setting: str, wanted: Any) -> list[str]:
        """What a setting gives, one or several, with each position replaced by the name of its column."""
        if wanted is None:
            return []
        if isinstance(wanted, str | Mapping) or not np.iterable(wanted):
            wanted = [wanted]
        return [name if isinstance(name, str) else self._column_at(setting, name) for name in wanted]

    def _column_at(self, setting: str, position: Any) -> str:
        return self.table_columns[checks.integer(f"A position in {setting}", position, 0, len(self.table_columns) - 1)]

    def mask(self, setting: str, wanted: Any) -> NDArray[np.bool_]:
        """The features that a setting gives by name, or by the name or position of their column."""
        is_wanted = np.zeros(len(self.features), bool)
        known = list(dict.fromkeys(self.columns + self.features))
        for name in self.names(setting, wanted):
            [found] = find_columns([name], known, f"{setting} names the unknown or unused column")
            is_wanted |= (np.array(self.features) == found) | (np.array(self.columns) == found)
        return is_wanted


class FeatureFrame(pd.DataFrame):
    """What preprocessing gives: a frame that knows its sources, so that they reach the estimator of any pipeline."""

    _metadata: ClassVar[list[str]] = ["sources"]  # pandas hands these on to slices and copies
    sources: FeatureSources | None = None

    @property
    def _constructor(self) -> type["FeatureFrame"]:
        return FeatureFrame


def sources_of(X: Any, features: list[str]) -> FeatureSources:
    """Those that preprocessing gave `X`, unless a later step has changed its features."""
    sources = X.sources if isinstance(X, FeatureFrame) else None
    if sources is not None and sources.features == features:
        return sources
    return FeatureSources.of_plain(features)

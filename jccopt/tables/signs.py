"""From columns that raise or lower the risk, as users name them, to the signs of features' weights."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from jccopt.core.checks import Mask
from jccopt.core.errors import MOST_LISTED, InputError, alternatives
from jccopt.core.text import listed
from jccopt.tables.cells import MISSING
from jccopt.tables.columns import CategoryColumn, Column, DroppedColumn, NumberColumn
from jccopt.tables.labels import category_key, find_categories, find_columns, fold
from jccopt.tables.sources import FeatureSources

NO_OF_YES = {"yes": "no", "y": "n", "1": "0"}  # as `category_key` spells them, for which true is 1
Directions = dict[str, int]  # by a column's own name of a feature: +1 if it rises with what was named, else −1


class FeatureSigns(NamedTuple):
    """For each feature, whether its weight is at least 0, and whether at most 0. If both, it gets no weight."""

    is_increasing: Mask
    is_decreasing: Mask


def feature_signs(sources: FeatureSources, increasing: Any, decreasing: Any) -> FeatureSigns:
    """The sign of each feature.

    Each list holds columns, by name or position, levels such as "smoker = yes", or gaps such as "age is missing".
    A numeric column stands for its number alone, and a column of yes and no for its yes.
    """
    if not sources.learnt:
        return FeatureSigns(sources.mask("increasing", increasing), sources.mask("decreasing", decreasing))
    raise_risk = _named_signs(sources, "increasing", increasing)
    lower_risk = _named_signs(sources, "decreasing", decreasing)
    return FeatureSigns(
        is_increasing=raise_risk.is_increasing | lower_risk.is_decreasing,
        is_decreasing=raise_risk.is_decreasing | lower_risk.is_increasing,
    )


def _named_signs(sources: FeatureSources, setting: str, wanted: Any) -> FeatureSigns:
    """The signs under which everything that is `wanted` raises the risk."""
    used = [column for column in sources.learnt if not isinstance(column, DroppedColumn)]
    features = [(column.name, feature) for column in used for feature in column.features]
    signs = FeatureSigns(np.zeros(len(features), bool), np.zeros(len(features), bool))
    named = [_named(sources, setting, name) for name in sources.names(setting, wanted)]
    for column, target in named:
        if isinstance(column, NumberColumn):
            directions = {target: 1}
        else:
            directions = _level_directions(column, target, [level for other, level in named if other is column])
        for position, (source, feature) in enumerate(features):
            if source == column.name and feature in directions:
                marks = signs.is_increasing if directions[feature] > 0 else signs.is_decreasing
                marks[position] = True
    return signs


def _named(sources: FeatureSources, setting: str, name: str) -> tuple[NumberColumn | CategoryColumn, str]:
    """A numeric column with one of its features, or a categorical one with a level."""
    column, level = _column_and_level(sources, setting, name)
    subject = f"{setting} names {name!r}"
    if isinstance(column, DroppedColumn):
        raise InputError(f"{subject}, but the column {column.name!r} was left out: {column.reason}.")
    if isinstance(column, NumberColumn):
        return column, _number_feature(column, level, subject)
    return column, _known_level(column, level, subject)


def _column_and_level(sources: FeatureSources, setting: str, name: str) -> tuple[Column, str | None]:
    columns = {column.name: column for column in sources.learnt}
    folded = set(map(fold, columns))
    column_name, level = next((pair for pair in _readings(name) if fold(pair[0]) in folded), (name, None))
    [found] = find_columns([column_name], list(columns), f"{setting} names the unknown column")
    return columns[found], level


def _readings(name: str) -> Iterator[tuple[str, str | None]]:
    """Each way to take a name as a column and a level. Either may hold an equals sign itself."""
    yield name, None
    for position, character in enumerate(name):
        if character == "=":
            yield name[:position].strip(), name[position + 1 :].strip()
    *words, verb, last = ["", "", *name.split()]
    if fold(f"{verb} {last}") == "is missing":
        yield " ".join(words).strip(), MISSING


def _number_feature(column: NumberColumn, level: str | None, subject: str) -> str:
    if level is None and not column.varies:
        raise InputError(f"{subject}, of which only the gaps tell anything; name {column.features[-1]!r}.")
    if level is None:
        return column.name
    if level != MISSING:
        raise InputError(f"{subject}, but the column {column.name!r} holds numbers; name it without a level.")
    if not column.marks_missing:
        raise InputError(f"{subject}, but the column {column.name!r} has too few gaps for a feature of their own.")
    return column.features[-1]


def _known_level(column: CategoryColumn, level: str | None, subject: str) -> str:
    if level is None:
        by_key = {category_key(category): category for category in column.categories if category != MISSING}
        for yes, no in NO_OF_YES.items():
            if set(by_key) == {yes, no}:
                return by_key[yes]
        choices = [repr(column.feature_of(category)) for category in column.categories]
        raise InputError(f"{subject}, whose categories have no order. Name a level: {listed(choices, MOST_LISTED)}.")
    [position] = find_categories([level], column.categories, by_number=not column.is_spelt_exactly)
    if position is None:
        raise InputError(f"{subject}, a level that is unknown or rare.{alternatives(level, column.categories)}")
    return column.categories[position]


def _level_directions(column: CategoryColumn, level: str, named: Collection[str]) -> Directions:
    """The levels that were not `named` get the opposite sign, or their weights could rise past this one's."""
    others = [category for category in column.categories if category not in named]
    if len(column.categories) > 2:  # otherwise a blank is the only contrast, as in a column of ticks
        others = [category for category in others if category != MISSING]
    return {column.feature_of(level): 1} | {column.feature_of(other): -1 for other in others}

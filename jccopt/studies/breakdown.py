"""Dividing the rows of an evaluation into parts, by the values of one column."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from jccopt.core.checks import Ints
from jccopt.models.levels import equal_count_levels, is_discrete
from jccopt.tables.cells import spellings_of
from jccopt.tables.labels import category_keys, fold
from jccopt.tables.patients.record import Patients

SMALLEST_PART = 10  # patients; the figures of fewer would come near to describing one
# Judgements of what makes a readable table.
MOST_PARTS = 30
MOST_DISCRETE_VALUES = 12  # a column with more distinct numbers is cut into quartiles


def means_subgroups(by: object, columns: Iterable[str]) -> bool:
    """Whether `by` asks for the model's clusters. A column of that name comes first."""
    return isinstance(by, str) and fold(by) == "cluster" and "cluster" not in map(fold, columns)


def breakdown_parts(by: pd.Series, patients: Patients, tested: Ints) -> dict[str, np.ndarray]:
    """Which rows are in each part. Parts of a few tested patients are pooled, with the next smallest if need be."""
    codes, names = _codes_and_names(by)
    tested_patients = patients.take(tested)
    sizes = tested_patients.count_by(codes[tested], len(names))
    largest_first = np.argsort(-sizes, kind="stable")[:MOST_PARTS]
    shown = largest_first[sizes[largest_first] >= SMALLEST_PART]
    n_others = tested_patients.count(~np.isin(codes[tested], shown))
    if 0 < n_others < SMALLEST_PART:  # left out, they would be the whole less the parts
        shown = shown[:-1]
    parts = {names[code]: codes == code for code in np.sort(shown)}
    if n_others:
        parts["(other)"] = ~np.isin(codes, shown)
    return parts


def _codes_and_names(by: pd.Series) -> tuple[Ints, list[str]]:
    if pd.api.types.is_numeric_dtype(by):
        values = by.to_numpy(float, na_value=np.nan)
        if not is_discrete(values, MOST_DISCRETE_VALUES):
            quartiles = equal_count_levels(values, 4)
            names = [quartiles.words("", level).strip() for level in range(len(quartiles))]
            return quartiles.encode(values, ""), names
    # Spellings of one category share a part. Text keeps the user's spelling.
    spelling_codes, spellings = spellings_of(by)
    keys = category_keys(spellings)
    name_of = dict(zip(keys, spellings, strict=True))
    codes, names = pd.factorize(np.array([name_of[key] for key in keys], object), sort=True)
    return codes[spelling_codes], list(names)

"""Dividing the rows of an evaluation into parts, by the values of one column."""

import numpy as np
import pandas as pd

from jccopt.core.checks import Ints
from jccopt.models.levels import equal_count_levels, is_discrete
from jccopt.tables.labels import category_key

SMALLEST_PART = 10  # patients; the figures of fewer would come near to describing one
# Judgements of what makes a readable table.
MOST_PARTS = 30
MOST_DISCRETE_VALUES = 12  # a column with more distinct numbers is cut into quartiles


def breakdown_parts(by: pd.Series, patients: Ints, tested: Ints) -> dict[str, np.ndarray]:
    """Which rows are in each part. Parts of a few tested patients are pooled, or else left out."""
    codes, names = _codes_and_names(by)
    sizes = pd.Series(patients[tested]).groupby(codes[tested]).nunique()
    shown = sorted(sizes[sizes >= SMALLEST_PART].nlargest(MOST_PARTS).index)
    parts = {names[code]: codes == code for code in shown}
    if sizes.drop(shown).sum() >= SMALLEST_PART:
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
    spellings = {}
    for value in by.dropna().unique():
        key = category_key(value)
        spellings[key] = value if isinstance(value, str) else key
    row_names = by.astype(object).map(lambda value: spellings.get(category_key(value), "(missing)"))
    codes, categories = pd.factorize(row_names, sort=True)
    return codes, list(categories)

"""A column's cells as numbers or as texts, whatever their dtype."""

import re

import numpy as np
import pandas as pd

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.tables.labels import category_key, is_missing_marker

MISSING = "(missing)"
DATE_TRIAL_ROWS = 20  # a judgement: a column holds dates if this many of its first values do
# 2015-01-05, 5/1/2015, and with the month in letters, 5 Jan 2015 or 05JAN2015.
_DATE = re.compile(
    r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-. ]*[^\W\d]{3,9}[-. ]*(19|20)\d\d)($|[ T:Z+])"
)


def spellings_of(column: pd.Series) -> tuple[Ints, list[str]]:
    """Codes into a list of texts, whose last one stands for a missing value."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:
        raise InputError(f"Column {column.name!r} holds lists or the like, not single values; drop it.") from None
    texts = [value.strip() if isinstance(value, str) else category_key(value) for value in values]
    spellings = [MISSING if is_missing_marker(text) else text for text in texts] + [MISSING]
    return codes % len(spellings), spellings  # pandas codes a gap as −1


def as_numbers(column: pd.Series) -> Floats | None:
    """Floats with NaN for gaps, or None if the column holds other text."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    codes, spellings = spellings_of(column)
    try:
        return np.array([np.nan if text == MISSING else float(category_key(text)) for text in spellings])[codes]
    except ValueError:
        return None


def as_measurements(column: pd.Series) -> Floats | None:
    """`as_numbers`, unless the dtype says that they are codes or times."""
    is_other = isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "mM"
    return None if is_other else as_numbers(column)


def are_whole(values: Floats) -> bool:
    """Gaps aside."""
    return not (np.isinf(values) | (values > np.floor(values))).any()


def holds_dates(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column):
        return False
    if column.dtype.kind in "mM":
        return True
    first_values = column.dropna()[:DATE_TRIAL_ROWS]
    return len(first_values) > 0 and all(_DATE.match(str(value)) for value in first_values)

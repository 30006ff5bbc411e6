"""What preprocessing learns about one column, and how it encodes it."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from jccopt.core.checks import LARGEST_VALUE, Floats, Ints
from jccopt.core.errors import InputError, require
from jccopt.tables.identifiers import are_whole, is_identifier, words_of
from jccopt.tables.labels import are_stray_words, category_key, is_missing_marker

# These limits are judgements. They trade detail against the number of features and the privacy of rare values.
MOST_CATEGORIES = 50
COMMON_ROWS = 5  # that make a category common, in a table of 50 to 5,000 rows
DATE_TRIAL_ROWS = 20  # a column holds dates if this many of its first values do

IDENTIFIER = "it looks like an identifier"
MISSING = "(missing)"
OTHER = "(other)"
_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}")


class CategoryCodes(NamedTuple):
    positions: Ints  # of each row among the categories, or −1
    n_unnamed: int  # rows whose category was unseen or rare in training


@dataclass(frozen=True)
class NumberColumn:
    """A measurement. Its gaps get the median, and an indicator if they are common."""

    name: str
    median: float
    n_missing: int
    varies: bool  # if not, only its being missing tells anything
    marks_missing: bool
    kind: Literal["number"] = "number"

    @property
    def features(self) -> list[str]:
        names = [self.name] if self.varies else []
        if self.marks_missing:
            names.append(f"{self.name} is missing")
        return names

    def values(self, column: pd.Series) -> Floats:
        values = _as_numbers(column)
        if values is None:
            raise InputError(f"Column {self.name!r} held numbers in training, but here it holds text.")
        is_bad = np.abs(values) > LARGEST_VALUE
        if is_bad.any():
            raise InputError(
                f"Column {self.name!r} holds {values[is_bad][0]} in data row {is_bad.argmax() + 1}; "
                f"numbers must lie within ±{LARGEST_VALUE:g}."
            )
        return values

    def encode(self, values: Floats, out: Floats) -> None:
        is_missing = np.isnan(values)
        if self.marks_missing:
            out[:, -1] = is_missing
        if self.varies:
            out[:, 0] = np.where(is_missing, self.median, values)


@dataclass(frozen=True)
class CategoryColumn:
    """Only common categories are kept by name: a rare one could identify a patient."""

    name: str
    categories: list[str]  # the commonest first; MISSING and OTHER are among them if they are common
    shares: list[float]
    n_pooled: int
    kind: Literal["category"] = "category"

    def __post_init__(self) -> None:
        require(len(set(self.categories)) == len(self.shares) == len(self.categories) > 1, "categories and shares")

    @property
    def _n_implied(self) -> int:
        return 1 if len(self.categories) == 2 else 0  # of two categories, the rarer says it all

    @property
    def features(self) -> list[str]:
        return [f"{self.name} = {category}" for category in self.categories[self._n_implied :]]

    def values(self, column: pd.Series) -> CategoryCodes:
        codes, spellings = _spellings(column)
        position_of = {category_key(category): position for position, category in enumerate(self.categories)}
        keys = []
        for spelling in spellings:
            key = category_key(spelling)
            if key not in position_of:  # training may have read the code 008 as a number
                key = category_key(key.lstrip("0") or key)
            keys.append(key)
        is_unnamed = np.array([key not in position_of and key != MISSING for key in keys])
        other = position_of.get(OTHER, -1)
        positions = np.array([position_of.get(key, other) for key in keys])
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


Column: TypeAlias = NumberColumn | CategoryColumn | DroppedColumn


def learn_column(name: str, column: pd.Series, is_kept: bool, patients: pd.Series | None) -> Column:
    """`is_kept` is the user's word that the column is what it seems, and no identifier or code."""
    least = _rows_to_be_common(len(column))
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    values = None if is_declared or column.dtype.kind in "mM" else _as_numbers(column)
    if values is None and _holds_dates(column):
        return DroppedColumn(name, "it holds dates or durations; give them as numbers, such as days")
    if values is None and not is_declared:
        _refuse_stray_text(name, column)
    if not is_kept and is_identifier(name, column, values):
        return DroppedColumn(name, IDENTIFIER)
    is_named_code = not is_kept and {"id", "code"} & set(words_of(name).split())
    if values is None or (is_named_code and are_whole(values[~np.isnan(values)])):
        return _learn_categories(name, column, least, patients)
    return _learn_numbers(name, values, least)


def _rows_to_be_common(n_rows: int) -> int:
    """A thousandth of a large table, and a tenth of a tiny one, but never a single row."""
    return min(max(COMMON_ROWS, n_rows // 1000), max(2, n_rows // 10))


def _learn_numbers(name: str, values: Floats, least: int) -> Column:
    present = values[~np.isnan(values)]
    n_missing = values.size - present.size
    varies = bool(present.size and present.min() < present.max())
    marks_missing = min(n_missing, present.size) >= least
    if not (varies or marks_missing):
        return DroppedColumn(name, "it is constant" if present.size else "it is empty")
    return NumberColumn(name, float(np.median(present)), n_missing, varies, marks_missing)


def _learn_categories(name: str, column: pd.Series, least: int, patients: pd.Series | None) -> Column:
    counts = _category_counts(column, patients)
    ranked = sorted(counts, key=lambda category: (-counts[category], category_key(category)))
    sizes = {
        category: counts[category]
        for category in ranked[:MOST_CATEGORIES]
        if counts[category] >= least and category_key(category) != OTHER
    }
    if not sizes:
        return DroppedColumn(name, "no value is common, as in free text")
    n_pooled = len(counts) - len(sizes)
    pooled_size = counts.total() - sum(sizes.values())
    if pooled_size >= least:
        sizes[OTHER] = pooled_size
    if len(sizes) < 2:
        return DroppedColumn(name, "it is (nearly) constant")
    total = sum(sizes.values())
    return CategoryColumn(name, list(sizes), [size / total for size in sizes.values()], n_pooled)


def _category_counts(column: pd.Series, patients: pd.Series | None) -> Counter[str]:
    """The size of each category, under its commonest spelling."""
    codes, spellings = _spellings(column)
    if patients is not None:  # a name is not made common by its bearer's many visits
        codes = pd.DataFrame({"patient": patients, "code": codes}).drop_duplicates()["code"].to_numpy()
    uses = np.bincount(codes, minlength=len(spellings)).tolist()
    commonest_spelling: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for code in sorted(range(len(spellings)), key=lambda code: (-uses[code], spellings[code])):
        if uses[code]:
            category = commonest_spelling.setdefault(category_key(spellings[code]), spellings[code])
            counts[category] += uses[code]
    return counts


def _spellings(column: pd.Series) -> tuple[Ints, list[str]]:
    """Codes into a list of texts, whose last one stands for a missing value."""
    codes, values = pd.factorize(column)
    texts = [value.strip() if isinstance(value, str) else category_key(value) for value in values]
    spellings = [MISSING if is_missing_marker(text) else text for text in texts] + [MISSING]
    return codes % len(spellings), spellings  # pandas codes a gap as −1


def _as_numbers(column: pd.Series) -> Floats | None:
    """Floats with NaN for gaps, or None if the column holds other text."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    codes, spellings = _spellings(column)
    try:
        return np.array([np.nan if text == MISSING else float(category_key(text)) for text in spellings])[codes]
    except ValueError:
        return None


def _refuse_stray_text(name: str, column: pd.Series) -> None:
    """A few words among measurements would turn them all into categories."""
    _, all_spellings = _spellings(column)
    spellings = set(all_spellings) - {MISSING}
    words = sorted(text for text in spellings if not re.fullmatch(r"[+-]?[\d.]+", text))
    if are_stray_words(words, len(spellings) - len(words)):
        raise InputError(
            f"Column {name!r} holds numbers, but also {words[0]!r}. "
            f"Correct that, or give a column of codes the dtype category."
        )


def _holds_dates(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column):
        return False
    if column.dtype.kind in "mM":
        return True
    first_values = column.dropna()[:DATE_TRIAL_ROWS]
    return len(first_values) > 0 and all(_DATE.match(str(value)) for value in first_values)

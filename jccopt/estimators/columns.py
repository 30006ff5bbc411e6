"""What preprocessing learns about one column, and how it encodes it."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from jccopt.algorithms.stored import require
from jccopt.core.checks import LARGEST_VALUE, Floats, Ints
from jccopt.core.errors import InputError
from jccopt.core.labels import category_key, fold, is_missing_marker

MOST_CATEGORIES = 50
IDENTIFIER = "it looks like an identifier"
MISSING, OTHER = "(missing)", "(other)"
_ID_WORDS = {"id", "ids", "identifier", "key", "nbr", "mrn", "ssn", "uuid", "index", "row", "unnamed", "eid"}
_PERSON_WORDS = {"patient", "subject", "person", "participant", "mrn", "ssn", "encounter", "record"}


@dataclass(frozen=True)
class NumberColumn:
    name: str
    median: float
    n_missing: int
    varies: bool  # if not, only its being missing tells anything
    marks_missing: bool
    kind: Literal["number"] = "number"

    @property
    def features(self) -> list[str]:
        return [self.name] * self.varies + [f"{self.name} is missing"] * self.marks_missing

    def values(self, column: pd.Series) -> Floats:
        values = _as_numbers(column)
        if values is None:
            raise InputError(f"Column {self.name!r} held numbers in training, but here it holds text.")
        if (is_bad := np.abs(values) > LARGEST_VALUE).any():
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
    def _first(self) -> int:
        return int(len(self.categories) == 2)  # of two categories, the rarer says it all

    @property
    def features(self) -> list[str]:
        return [f"{self.name} = {category}" for category in self.categories[self._first :]]

    def values(self, column: pd.Series) -> tuple[Ints, int]:
        """Each row's position among the categories, or −1; and how many rows hold one that is not named."""
        codes, spellings = _spellings(column)
        position = {category_key(category): at for at, category in enumerate(self.categories)}
        # Training may have read the code 008 as a number.
        keys = [
            key if (key := category_key(each)) in position else category_key(key.lstrip("0") or key)
            for each in spellings
        ]
        is_unnamed = np.array([key not in position and key != MISSING for key in keys])
        other = position.get(OTHER, -1)
        return np.array([position.get(key, other) for key in keys])[codes], int(is_unnamed[codes].sum())

    def encode(self, positions: Ints, out: Floats) -> None:
        """A row with no known category gets the average of them all."""
        indicators = np.vstack([np.eye(len(self.shares)), self.shares])[:, self._first :]
        for at, indicator in enumerate(indicators.T):
            out[:, at] = indicator[positions]


@dataclass(frozen=True)
class DroppedColumn:
    name: str
    reason: str
    kind: Literal["dropped"] = "dropped"


Column: TypeAlias = NumberColumn | CategoryColumn | DroppedColumn


def learn_column(name: str, column: pd.Series, is_kept: bool) -> Column:
    """`is_kept` is the user's word that the column is what it seems, and no identifier or code."""
    least = min(max(5, len(column) // 1000), max(2, len(column) // 10))  # rows that make a category common
    if pd.api.types.is_datetime64_any_dtype(column) or pd.api.types.is_timedelta64_dtype(column):
        return DroppedColumn(name, "it holds dates or durations; give them as numbers, such as days")
    words = _words(name)
    values = None if isinstance(column.dtype, pd.CategoricalDtype) else _as_numbers(column)
    if not is_kept and _is_identifier(words, column, values):
        return DroppedColumn(name, IDENTIFIER)
    if values is None or (not is_kept and words & {"id", "code"} and _are_whole(values[~np.isnan(values)])):
        return _learn_categories(name, column, least)
    present = values[~np.isnan(values)]
    n_missing, varies = values.size - present.size, bool(present.size and present.min() < present.max())
    marks_missing = min(n_missing, present.size) >= least
    if not (varies or marks_missing):
        return DroppedColumn(name, "it is constant" if present.size else "it is empty")
    return NumberColumn(name, float(np.median(present)), n_missing, varies, marks_missing)


def names_patients(name: str, column: pd.Series) -> bool:
    """Whether this is an identifier, and by its name one of people."""
    return bool(_words(name) & _PERSON_WORDS - {"encounter", "record"}) and _is_identifier(
        _words(name), column, _as_numbers(column)
    )


def _words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?i:(?<=patient)|(?<=subject))", " ", name)
    return set(re.findall(r"[a-z]+", fold(spaced)))


def _learn_categories(name: str, column: pd.Series, least: int) -> Column:
    codes, spellings = _spellings(column)
    counts: dict[str, int] = {}
    names: dict[str, str] = {}
    spelt = zip(np.bincount(codes, minlength=len(spellings)), spellings, strict=True)
    for count, spelling in sorted(spelt, key=lambda each: (-each[0], each[1])):
        if count:
            first = names.setdefault(category_key(spelling), spelling)
            counts[first] = counts.get(first, 0) + count
    ranked = sorted(counts, key=lambda each: (-counts[each], category_key(each)))
    common = [each for each in ranked[:MOST_CATEGORIES] if counts[each] >= least and category_key(each) != OTHER]
    sizes = [counts[each] for each in common]
    n_pooled = len(counts) - len(common)
    if len(column) - sum(sizes) >= least:
        common, sizes = [*common, OTHER], [*sizes, len(column) - sum(sizes)]
    if len(common) < 2:
        is_varied = common in ([], [OTHER])
        return DroppedColumn(name, "no value is common, as in free text" if is_varied else "it is (nearly) constant")
    return CategoryColumn(name, common, [float(size / sum(sizes)) for size in sizes], n_pooled)


def _spellings(column: pd.Series) -> tuple[Ints, list[str]]:
    """Codes into a list of texts, whose last one stands for a missing value."""
    codes, values = pd.factorize(column)
    texts = [each.strip() if isinstance(each, str) else category_key(each) for each in values]
    return codes % (len(texts) + 1), [*(MISSING if is_missing_marker(text) else text for text in texts), MISSING]


def _as_numbers(column: pd.Series) -> Floats | None:
    """Floats with NaN for gaps, or None if the column holds other text."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    codes, spellings = _spellings(column)
    try:
        return np.array([np.nan if each == MISSING else float(category_key(each)) for each in spellings])[codes]
    except ValueError:
        return None


def _are_whole(values: Floats) -> bool:
    return bool(np.isfinite(values).all() and (values == np.round(values)).all())


def _is_identifier(words: set[str], column: pd.Series, values: Floats | None) -> bool:
    present = column.dropna().to_numpy() if values is None else values[~np.isnan(values)]
    if values is not None and not _are_whole(present):
        return False
    n_rows, n_distinct = present.size, pd.unique(present).size
    is_named = (
        words & _ID_WORDS - {"index"} or words == {"index"} or (words and words <= _PERSON_WORDS | {"no", "number"})
    )
    if is_named and (n_distinct > max(5, n_rows / 5) or (n_distinct > 20 and words & _PERSON_WORDS)):
        return True
    if n_distinct < n_rows or n_rows < 20:
        return False
    if values is None or (np.diff(present) > 0).all():
        return True
    # Measurements this dense would repeat by chance; so would not long serial numbers of one length.
    quartiles = np.percentile(present, [25, 75])
    is_dense = n_rows**2 / (4 * (quartiles[1] - quartiles[0])) > 8
    return bool(is_dense or (present.min() >= 1e6 and len(f"{present.min():.0f}") == len(f"{present.max():.0f}")))

"""What preprocessing learns about one column, and how it encodes it."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from jccopt.core.checks import LARGEST_VALUE, Floats, Ints
from jccopt.core.errors import InputError, require
from jccopt.tables.identifiers import are_whole, is_identifier, words_of
from jccopt.tables.labels import are_stray_words, category_key, is_missing_marker

MOST_CATEGORIES = 50
IDENTIFIER = "it looks like an identifier"
MISSING, OTHER = "(missing)", "(other)"
_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}")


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


def learn_column(name: str, column: pd.Series, is_kept: bool, patients: pd.Series | None) -> Column:
    """`is_kept` is the user's word that the column is what it seems, and no identifier or code."""
    least = min(max(5, len(column) // 1000), max(2, len(column) // 10))  # rows that make a category common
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
    present = values[~np.isnan(values)]
    n_missing, varies = values.size - present.size, bool(present.size and present.min() < present.max())
    marks_missing = min(n_missing, present.size) >= least
    if not (varies or marks_missing):
        return DroppedColumn(name, "it is constant" if present.size else "it is empty")
    return NumberColumn(name, float(np.median(present)), n_missing, varies, marks_missing)


def _learn_categories(name: str, column: pd.Series, least: int, patients: pd.Series | None) -> Column:
    codes, spellings = _spellings(column)
    if patients is not None:  # a name is not made common by its bearer's many visits
        codes = pd.DataFrame({"patient": patients, "code": codes}).drop_duplicates()["code"].to_numpy()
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
    if codes.size - sum(sizes) >= least:
        common, sizes = [*common, OTHER], [*sizes, codes.size - sum(sizes)]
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


def _refuse_stray_text(name: str, column: pd.Series) -> None:
    """A few words among measurements would turn them all into categories."""
    spellings = set(_spellings(column)[1]) - {MISSING}
    words = sorted(each for each in spellings if not re.fullmatch(r"[+-]?[\d.]+", each))
    if are_stray_words(words, len(spellings) - len(words)):
        raise InputError(
            f"Column {name!r} holds numbers, but also {words[0]!r}. "
            f"Correct that, or give a column of codes the dtype category."
        )


def _holds_dates(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column):
        return False
    some = column.dropna()[:20]
    return column.dtype.kind in "mM" or (len(some) > 0 and all(_DATE.match(str(each)) for each in some))

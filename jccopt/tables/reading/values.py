"""Turning a column of text into numbers, where it holds numbers."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.tables.labels import MISSING_MARKERS, are_codes, are_stray_words, fold


class NumberStyle(NamedTuple):
    """A way to write 1234.5 with marks."""

    pattern: re.Pattern[str]
    thousands_marks: str
    decimal_mark: str

    def read(self, texts: list[str]) -> list[float]:
        to_plain = str.maketrans(self.decimal_mark, ".", self.thousands_marks)
        return [float(text.translate(to_plain)) for text in texts]


_PLAIN = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
_STYLES = (
    NumberStyle(re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?([eE][+-]?\d+)?"), ", '", "."),
    NumberStyle(re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?([eE][+-]?\d+)?"), ". '", ","),
)
_USUAL_GAPS = pa.array(["", "?", "NA", "N/A", "NULL", "null", "."])  # missing markers as they are mostly spelt
_WITH_UNIT = re.compile(
    r"(?P<currency>[$€£¥] ?|)"
    r"(?P<number>[+-]?\d(?:[\d.,]*\d)?)"
    # A sign, a word after a space, or two or three letters; "4a" is a code.
    r"(?P<unit> ?[%$€£¥°].*| [^\W\d][^\s\d]*(?:/\S+)?|[a-zμ]{2,3}(?:/\S+)?|)"
)
TRIAL_ROWS = 100  # a column of text mostly shows itself in these, which saves converting all of it
# Up to this many cells of words, or this share of the numbers, are slips rather than categories. Both are judgements.
FEW_WORDS = 2
FEW_WORDS_SHARE = 0.02


def missing_markers(missing: Collection[str]) -> set[str]:
    """The user's and the usual ones, folded."""
    return {*MISSING_MARKERS, *map(fold, missing)}


def parse_column(name: str, cells: pa.ChunkedArray, missing: Collection[str], as_text: bool) -> pd.Series:
    """Floats if the column holds numbers, else cleaned text. Missing values are NaN in both."""
    markers = missing_markers(missing)
    cells = pc.fill_null(cells, "")
    numbers = None if as_text else _plain_numbers(cells)
    if numbers is None:
        codes, values = _distinct_values(cells, markers)
        distinct_numbers = None if as_text else _written_numbers(name, values, codes)
        if distinct_numbers is None:
            texts = np.array([np.nan if text is None else text for text in values], dtype=object)
            return pd.Series(texts[codes], dtype=object)
        numbers = distinct_numbers[codes]
    numeric_markers = [float(marker) for marker in markers if _PLAIN.fullmatch(marker)]
    return pd.Series(np.where(np.isin(numbers, numeric_markers), np.nan, numbers))


def _distinct_values(cells: pa.ChunkedArray, markers: Collection[str]) -> tuple[Ints, list[str | None]]:
    """Each row's position in a list of cleaned texts, which has None for a missing value."""
    encoded = pc.dictionary_encode(cells).combine_chunks()
    texts = [_cleaned(text) for text in encoded.dictionary.to_pylist()]
    return encoded.indices.to_numpy(), [None if fold(text) in markers else text for text in texts]


def _cleaned(text: str) -> str:
    """With plain digits and spaces, and without padding."""
    return unicodedata.normalize("NFKC", text).replace("\0", "").strip()


def parse_measurements(name: str, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers among results of mixed kinds, with NaN for the rest; and which of those are words, not gaps."""
    texts = [_cleaned(text).replace("−", "-") for text in texts]
    values = [text if _is_number(text) else None for text in texts]
    numbers = _written_numbers(name, values, np.arange(len(values)))
    assert numbers is not None
    return numbers, np.isnan(numbers) & np.array([fold(text) not in MISSING_MARKERS for text in texts], bool)


def _is_number(text: str | None) -> bool:
    if text is None:
        return False
    return bool(_PLAIN.fullmatch(text)) or any(style.pattern.fullmatch(text) for style in _STYLES)


def _plain_numbers(cells: pa.ChunkedArray) -> Floats | None:
    """The quick way, for a column that needs no cleaning."""
    try:
        _cast_to_floats(cells[:TRIAL_ROWS])
        return _cast_to_floats(cells)
    except pa.ArrowInvalid:
        return None


def _cast_to_floats(cells: pa.ChunkedArray) -> Floats:
    with_nulls = pc.if_else(pc.is_in(cells, _USUAL_GAPS), None, cells)
    return pc.cast(with_nulls, pa.float64()).to_numpy()


def _written_numbers(name: str, values: list[str | None], codes: Ints) -> Floats | None:
    """The number that each distinct value stands for, or None for a column of text."""
    present = _without_unit([text.replace("−", "-") for text in values if text is not None])
    readings = _readings(present)
    if not readings:
        _refuse_stray_text(name, values, codes)
        return None
    reading, *others = readings
    if any(other != reading for other in others):
        example = next(text for text in present if "," in text)
        raise InputError(
            f"In column {name!r}, the comma of {example!r} could mark thousands or decimals. "
            "Save the numbers with a decimal point and no thousands marks."
        )
    numbers = np.full(len(values), np.nan)
    numbers[[text is not None for text in values]] = reading
    return numbers


def _readings(texts: list[str]) -> list[list[float]]:
    """The numbers, once for each style that fits all of them."""
    if all(map(_PLAIN.fullmatch, texts)):
        return [[float(text) for text in texts]]
    return [style.read(texts) for style in _STYLES if all(map(style.pattern.fullmatch, texts))]


def _without_unit(texts: list[str]) -> list[str]:
    """The bare numbers, if all carry the same unit or currency."""
    numbers = []
    units = set()
    for text in texts:
        parts = _WITH_UNIT.fullmatch(text)
        if parts is None:
            return texts
        numbers.append(parts["number"])
        units.add(fold(parts["currency"] + parts["unit"]))
    return numbers if len(units) == 1 else texts


def _refuse_stray_text(name: str, values: list[str | None], codes: Ints) -> None:
    """A few words among measurements would turn them all into categories without anyone noticing."""
    is_number = np.array([*map(_is_number, values)])
    is_word = np.array([text is not None for text in values]) & ~is_number
    words = [text for text, word in zip(values, is_word, strict=True) if word and text]
    if not words:
        raise InputError(f"Column {name!r} mixes decimal points and decimal commas; save it with one of them.")
    n_numbers = is_number[codes].sum()
    most_slips = min(max(FEW_WORDS, FEW_WORDS_SHARE * n_numbers), n_numbers / 2)
    are_few = is_word[codes].sum() <= most_slips and not are_codes(words)
    if are_few or are_stray_words(words, int(is_number.sum())):
        row = int(is_word[codes].argmax())
        raise InputError(
            f"Column {name!r} holds numbers, but data row {row + 1} has {values[codes[row]]!r}. Correct or delete it, "
            "name it with --missing, or, to fit a column of codes, pass --categorical."
        )

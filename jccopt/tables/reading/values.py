"""Turning a column of text into numbers, where it holds numbers."""

import re
import unicodedata
from collections.abc import Collection
from itertools import takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jccopt.core.errors import InputError
from jccopt.tables.labels import MISSING_MARKERS, are_codes, are_stray_words, fold

_PLAIN = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
# The two ways to write 1234.5 with marks, as pattern, thousands marks and decimal mark.
_STYLES = (
    (re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?([eE][+-]?\d+)?"), ", '", "."),
    (re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?([eE][+-]?\d+)?"), ". '", ","),
)
_USUAL_GAPS = pa.array(["", "?", "NA", "N/A", "NULL", "null", "."])
_WITH_UNIT = re.compile(
    r"([$€£¥] ?|)([+-]?\d(?:[\d.,]*\d)?)( ?[%$€£¥°].*| [^\W\d][^\s\d]*(?:/\S+)?|[a-zμ]{2,3}(?:/\S+)?|)"
)


def parse_column(name: str, cells: pa.ChunkedArray, missing: Collection[str], as_text: bool) -> pd.Series:
    """Floats if the column holds numbers, else cleaned text. Missing values are NaN in both."""
    markers, cells = {*MISSING_MARKERS, *map(fold, missing)}, pc.fill_null(cells, "")
    numbers = None if as_text or _plain_numbers(cells[:100]) is None else _plain_numbers(cells)
    if numbers is None:
        encoded = pc.dictionary_encode(cells).combine_chunks()
        codes, spellings = encoded.indices.to_numpy(), encoded.dictionary
        texts = [unicodedata.normalize("NFKC", text).replace("\0", "").strip() for text in spellings.to_pylist()]
        values = [None if fold(text) in markers else text for text in texts]
        numbers = None if as_text else _written_numbers(name, values, codes)
        if numbers is None:
            return pd.Series(
                np.array([np.nan if each is None else each for each in values], dtype=object)[codes], dtype=object
            )
        numbers = numbers[codes]
    numeric_markers = [float(marker) for marker in markers if _PLAIN.fullmatch(marker)]
    return pd.Series(np.where(np.isin(numbers, numeric_markers), np.nan, numbers))


def parse_measurements(name: str, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers among results of mixed kinds, with NaN for the rest; and which of those are words, not gaps."""
    values = [text if _is_number(text) else None for text in texts]
    numbers = _written_numbers(name, values, np.arange(len(values)))
    assert numbers is not None
    return numbers, np.isnan(numbers) & np.array([fold(text) not in MISSING_MARKERS for text in texts], bool)


def _is_number(text: str | None) -> bool:
    return text is not None and any(each.fullmatch(text) for each in (_PLAIN, *(style[0] for style in _STYLES)))


def _plain_numbers(cells: pa.ChunkedArray) -> np.ndarray | None:
    """The quick way, for a column that needs no cleaning."""
    try:
        return pc.cast(pc.if_else(pc.is_in(cells, _USUAL_GAPS), None, cells), pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def _written_numbers(name: str, values: list[str | None], codes: np.ndarray) -> np.ndarray | None:
    present = _without_unit([text.replace("−", "-") for text in values if text is not None])
    readings = []
    if all(map(_PLAIN.fullmatch, present)):
        readings.append([float(text) for text in present])
    else:
        for pattern, thousands, decimal in _STYLES:
            if all(map(pattern.fullmatch, present)):
                marks = str.maketrans(decimal, ".", thousands)
                readings.append([float(text.translate(marks)) for text in present])
    if not readings:
        _refuse_stray_text(name, values, codes)
        return None
    if readings[0] != readings[-1]:
        example = next(text for text in present if "," in text)
        raise InputError(
            f"In column {name!r}, the comma of {example!r} could mark thousands or decimals. "
            "Save the numbers with a decimal point and no thousands marks."
        )
    numbers = np.full(len(values), np.nan)
    numbers[[text is not None for text in values]] = readings[0]
    return numbers


def _without_unit(texts: list[str]) -> list[str]:
    """The bare numbers, if all carry the same unit or currency."""
    found = list(takewhile(bool, map(_WITH_UNIT.fullmatch, texts)))
    units = {fold(each[1] + each[3]) for each in found if each}
    return [each[2] for each in found if each] if len(found) == len(texts) and len(units) == 1 else texts


def _refuse_stray_text(name: str, values: list[str | None], codes: np.ndarray) -> None:
    """A few words among measurements would turn them all into categories without anyone noticing."""
    is_number = np.array([*map(_is_number, values)])
    is_word = np.array([text is not None for text in values]) & ~is_number
    words = [text for text, word in zip(values, is_word, strict=True) if word and text]
    n_numbers, n_words = is_number[codes].sum(), is_word[codes].sum()
    if not words:
        raise InputError(f"Column {name!r} mixes decimal points and decimal commas; save it with one of them.")
    are_few = n_words <= min(max(2, 0.02 * n_numbers), n_numbers / 2) and not are_codes(words)
    if are_few or are_stray_words(words, int(is_number.sum())):
        row = int(is_word[codes].argmax())
        raise InputError(
            f"Column {name!r} holds numbers, but data row {row + 1} has {values[codes[row]]!r}. Correct or delete it, "
            "name it with --missing, or, to fit a column of codes, pass --categorical."
        )

"""When two names or values are the same, and which class is the positive one."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from jccopt.core.errors import InputError, alternatives

MISSING_MARKERS = frozenset(("", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "."))
MOST_NUMERIC_CODES = 20  # a judgement: with more distinct numbers, a column holds measurements
LARGEST_EXACT = 2**53  # from here on, floats skip whole numbers


def fold(text: object) -> str:
    """Text without its differences in letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def is_missing_marker(text: str) -> bool:
    return fold(text) in MISSING_MARKERS


def are_codes(words: Sequence[str]) -> bool:
    """Diagnosis codes such as V57 and E888.1, which stand among numeric ones."""
    return all(re.fullmatch(r"[A-Za-z]\d[\w.]*", word) for word in words)


def are_stray_words(words: Sequence[str], n_numbers: int) -> bool:
    """Whether these distinct words, among so many distinct numbers, are slips in a column of measurements."""
    return n_numbers > max(MOST_NUMERIC_CODES, 2 * len(words)) and not are_codes(words)


def find_columns(wanted: Iterable[str], names: Sequence[str], lacking: str = "Unknown column") -> list[str]:
    """Each wanted column's name as the table spells it, whatever the letter case."""
    exact = set(names)
    by_fold: dict[str, str] = {}
    found = []
    for name in wanted:
        if name in exact:
            found.append(name)
            continue
        if not by_fold:  # folding thousands of names is slow, and seldom needed
            by_fold = {fold(spelling): spelling for spelling in names}
        if fold(name) not in by_fold:
            raise InputError(f"{lacking} {name!r}.{alternatives(name, names)}")
        found.append(by_fold[fold(name)])
    return found


def category_key(value: Any) -> str:
    """One spelling for 1, 1.0, "1" and True, and one for "Male" and " male"."""
    text = fold(value)
    text = {"true": "1", "false": "0"}.get(text, text)
    try:
        number = float(text)
    except ValueError:
        return text
    # Codes such as 008 or 1e5, and numbers too long for a float, are told apart by their spelling.
    has_leading_zero = text.startswith("0") and text[1:2].isdigit()
    is_code = has_leading_zero or "e" in text or "_" in text or not math.isfinite(number)
    if is_code or abs(number) >= LARGEST_EXACT:
        return text
    return str(int(number)) if number.is_integer() else repr(number)


def default_positive(classes: Sequence[Any], counts: Sequence[int]) -> int:
    """The position of 1 or True among the classes, else of the rarer one; of the first if they are as common."""
    keys = [category_key(label) for label in classes]
    return keys.index("1") if "1" in keys else int(np.argmin(counts))

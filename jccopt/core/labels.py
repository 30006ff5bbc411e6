"""When two values are the same category, and which class is the positive one."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np


def fold(text: object) -> str:
    """Text without its differences in letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def category_key(value: Any) -> str:
    """One spelling for 1, 1.0, "1" and True, and one for "Male" and " male"."""
    text = fold(value)
    text = {"true": "1", "false": "0"}.get(text, text)
    try:
        number = float(text)
    except ValueError:
        return text
    # Codes such as 008 or 1e5, and numbers too long for a float, are told apart by their spelling.
    is_code = "e" in text or "_" in text or (text[0] == "0" and text[1:2].isdigit()) or not math.isfinite(number)
    if is_code or abs(number) >= 2**53:
        return text
    return str(int(number)) if number.is_integer() else repr(number)


def default_positive(classes: Sequence[Any], counts: Sequence[int]) -> int:
    """The position of 1 or True among the classes, else of the rarer one; of the first if they are as common."""
    keys = [category_key(each) for each in classes]
    return keys.index("1") if "1" in keys else int(np.argmin(counts))

"""Dates as people write them. An ambiguous one is refused, never guessed."""

import calendar
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jccopt.core.errors import InputError

TIME_OF_DAY = r"[ T]\d{1,2}:\d\d.*$"

# pandas gets explicit formats: left to itself, it guesses centuries, fills in missing days and swaps the order.
_YEAR_FIRST_FORMAT = "%Y %m %d"
_FORMAT_OF_ORDER = {"dmy": "%d %m %Y", "mdy": "%m %d %Y"}
_MONTH_NAME_FORMATS = ("%d %b %Y", "%b %d %Y", "%Y %b %d")
_MONTH_ABBREVIATIONS = {
    word.lower(): name[:3] for name in calendar.month_name[1:] for word in (name, name[:3], name[:4])
}

# pandas 2 reads only the years 1678 to 2261, but records hold dates such as 9999-12-31. The calendar repeats every
# 400 years, so each date is read in the cycle that begins in 1800, and then moved back.
_CYCLE_START = 1800
_CYCLE_YEARS = 400
_CYCLE_DAYS = 146_097  # 400 × 365, and 97 leap days


class _Spelling(NamedTuple):
    text: str  # three words with spaces between them; empty if it cannot be a date
    cycles: int = 0  # of the calendar, to add to the date in `text`
    has_month_name: bool = False


def parse_dates(texts: Sequence[str], order: str | None = None) -> np.ndarray:
    """The days of one column. `order`, "dmy" or "mdy", is needed only if no value such as 31/01/2020 shows it."""
    readings = _read_in_both_orders(texts)
    day_first = readings["dmy"]
    month_first = readings["mdy"]

    def first_text(is_wrong: np.ndarray) -> str:
        return repr(texts[int(is_wrong.argmax())])

    is_unreadable = np.isnat(day_first) & np.isnat(month_first)
    if is_unreadable.any():
        raise InputError(
            f"{first_text(is_unreadable)} is not a date that can be read; write it as 2016-01-31, with all of its year."
        )
    if order:
        is_in_other_order = np.isnat(readings[order])
        if is_in_other_order.any():
            raise InputError(f"{first_text(is_in_other_order)} is not a date in the order {order}.")
        return readings[order]

    needs_day_first = np.isnat(month_first)
    needs_month_first = np.isnat(day_first)
    if needs_day_first.any() and needs_month_first.any():
        raise InputError(
            f"{first_text(needs_day_first)} has its day first, but {first_text(needs_month_first)} its month."
        )
    if needs_day_first.any():
        return day_first
    if needs_month_first.any():
        return month_first
    is_ambiguous = day_first != month_first
    if is_ambiguous.any():
        raise InputError(
            f'{first_text(is_ambiguous)} could have its day or its month first; give the date order, "dmy" or "mdy".'
        )
    return day_first


def _read_in_both_orders(texts: Sequence[str]) -> dict[str, np.ndarray]:
    """Each order's days, with NaT for a text that is no date in that order."""
    spellings = [_plain_spelling(text) for text in texts]
    plain = np.array([spelling.text for spelling in spellings], object)
    shift = np.array([spelling.cycles * _CYCLE_DAYS for spelling in spellings], "timedelta64[D]")
    has_month_name = np.array([spelling.has_month_name for spelling in spellings], bool)

    def with_gaps_read(days: np.ndarray, date_format: str, could_fit: np.ndarray) -> np.ndarray:
        is_tried = np.isnat(days) & could_fit  # pandas is slow to fail
        filled = days.copy()
        filled[is_tried] = pd.to_datetime(plain[is_tried], format=date_format, errors="coerce").to_numpy()
        return filled

    unambiguous = with_gaps_read(np.full(len(plain), "NaT", "datetime64[D]"), _YEAR_FIRST_FORMAT, ~has_month_name)
    for date_format in _MONTH_NAME_FORMATS:
        unambiguous = with_gaps_read(unambiguous, date_format, has_month_name)
    return {
        order: with_gaps_read(unambiguous, date_format, ~has_month_name) + shift
        for order, date_format in _FORMAT_OF_ORDER.items()
    }


def _plain_spelling(text: str) -> _Spelling:
    """Without time of day and punctuation, so that a few formats cover all: "Sept. 3rd, 2016 8:00" is "Sep 3 2016"."""
    text = re.sub(TIME_OF_DAY, "", text.strip()).lower()
    if len(text) == len("yyyymmdd") and text.isdecimal():
        text = f"{text[:4]} {text[4:6]} {text[6:]}"
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text)
    words = re.findall(r"\d+|[^\W\d]+", text)
    if len(words) != 3:
        return _Spelling("")
    year_at = 0 if _has_four_digits(words[0]) else 2
    if not _has_four_digits(words[year_at]) or int(words[year_at]) == 0:
        return _Spelling("")
    cycles, year_of_cycle = divmod(int(words[year_at]) - _CYCLE_START, _CYCLE_YEARS)
    words[year_at] = str(_CYCLE_START + year_of_cycle)
    return _Spelling(" ".join(map(_plain_word, words)), cycles, has_month_name=not "".join(words).isdecimal())


def _has_four_digits(word: str) -> bool:
    return len(word) == 4 and word.isdecimal()


def _plain_word(word: str) -> str:
    """A month in three letters, or a number in ASCII digits without leading zeros. Other words fit no format."""
    if not word.isdecimal():
        return _MONTH_ABBREVIATIONS.get(word, "?")
    if not word.isascii():
        word = "".join(str(int(digit)) for digit in word)
    return word.lstrip("0") or "0"


def add_months(days: np.ndarray, months: int | np.ndarray) -> np.ndarray:
    """The same day of the month, or the month's last if it has no such day."""
    month = days.astype("datetime64[M]")
    one_month, one_day = np.timedelta64(1, "M"), np.timedelta64(1, "D")
    later = month + months * one_month
    last = (later + one_month).astype("datetime64[D]") - one_day
    return np.minimum(later.astype("datetime64[D]") + (days - month.astype("datetime64[D]")), last)

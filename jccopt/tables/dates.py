"""Dates as people write them. An ambiguous one is refused, never guessed."""

import calendar
import re
from collections.abc import Sequence
from datetime import date

import numpy as np

from jccopt.core.errors import InputError

TIME_OF_DAY = r"[ T]\d{1,2}:\d\d.*$"
_MONTHS = {name[:length].lower(): at for at, name in enumerate(calendar.month_name) if name for length in (3, 4, 9)}
_EPOCH = date(1970, 1, 1).toordinal()


def parse_dates(texts: Sequence[str], order: str | None = None) -> np.ndarray:
    """The days of one column. `order`, "dmy" or "mdy", is needed only if no value such as 31/01/2020 shows it."""
    readings = [_readings(text) for text in texts]
    for text, reading in zip(texts, readings, strict=True):
        if not any(reading.values()):
            raise InputError(f"{text!r} is not a date that can be read; write it as 2016-01-31, with all of its year.")
    failures = {
        each: next((text for text, reading in zip(texts, readings, strict=True) if not reading[each]), None)
        for each in ([order] if order else ["dmy", "mdy"])
    }
    fitting = [each for each, failure in failures.items() if failure is None]
    if not fitting and order:
        raise InputError(f"{failures[order]!r} is not a date in the order {order}.")
    if not fitting:
        raise InputError(f"{failures['mdy']!r} has its day first, but {failures['dmy']!r} its month.")
    for text, reading in zip(texts, readings, strict=True):
        if len({reading[each] for each in fitting}) > 1:
            raise InputError(f'{text!r} could have its day or its month first; give the date order, "dmy" or "mdy".')
    return np.array([reading[fitting[0]] - _EPOCH for reading in readings], np.int64).astype("datetime64[D]")


def _readings(text: str) -> dict[str, int]:
    """The day's ordinal in each order, or 0."""
    plain = re.sub(TIME_OF_DAY, "", text.strip()).lower()
    if re.fullmatch(r"\d{8}", plain):
        plain = f"{plain[:4]}-{plain[4:6]}-{plain[6:]}"
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", plain))
    if len(parts) != 3:
        return {"dmy": 0, "mdy": 0}
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        return dict.fromkeys(("dmy", "mdy"), _ordinal(first, second, third))
    day_first, month_first = _ordinal(third, second, first), _ordinal(third, first, second)
    if first.isdigit() and second.isdigit():
        return {"dmy": day_first, "mdy": month_first}
    return dict.fromkeys(("dmy", "mdy"), day_first or month_first)


def _ordinal(year: str, month: str, day: str) -> int:
    try:
        return date(int(year), _MONTHS.get(month) or int(month), int(day)).toordinal() if len(year) == 4 else 0
    except (ValueError, OverflowError):
        return 0


def add_months(days: np.ndarray, months: int | np.ndarray) -> np.ndarray:
    """The same day of the month, or the month's last if it has no such day."""
    month = days.astype("datetime64[M]")
    later = month + months
    last = (later + 1).astype("datetime64[D]") - 1
    return np.minimum(later.astype("datetime64[D]") + (days - month.astype("datetime64[D]")), last)

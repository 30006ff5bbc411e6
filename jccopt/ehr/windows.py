"""Outcome windows, and the policies that give each patient one."""

from datetime import date

import numpy as np

from jccopt.ehr.records import ALWAYS
from jccopt.ehr.spec import Outcome
from jccopt.tables.dates import add_months


def day_of(when: date | str) -> int:
    return int(np.datetime64(when, "D").astype(np.int64))


def shifted(days: np.ndarray, horizon: str, times: int | np.ndarray = 1) -> np.ndarray:
    count, unit = horizon.rstrip("s").split()
    if unit in ("day", "week"):
        return days + times * int(count) * (7 if unit == "week" else 1)
    return add_months(days.astype("datetime64[D]"), times * int(count) * (12 if unit == "year" else 1)).astype(np.int64)


def window_starts(outcome: Outcome, days: np.ndarray, data_end: int) -> np.ndarray:
    """The first days of the outcome windows, which follow one another from a 1 January."""
    earliest = np.datetime64(int(days[days != ALWAYS].min(initial=data_end)), "D").astype("datetime64[Y]")
    first = np.array([day_of(str(outcome.first_year or earliest))])
    step = int(shifted(first, outcome.horizon)[0] - first[0])
    starts = shifted(first, outcome.horizon, np.arange(max(0, data_end - first[0]) * 11 // (10 * step) + 2))
    return starts[starts <= data_end]


def paper_periods(patient: np.ndarray, period: np.ndarray, chance: np.ndarray, n_periods: int) -> np.ndarray:
    """A positive gets one of their periods with an outcome, and everyone else the last period."""
    chosen, (cases, first, count) = (
        np.full(chance.size, n_periods - 1),
        np.unique(patient, return_index=True, return_counts=True),
    )
    chosen[cases] = period[first + (chance[cases] * count).astype(int)]
    return chosen


def matched_periods(
    patient: np.ndarray, period: np.ndarray, chance: np.ndarray, at_risk: tuple[np.ndarray, np.ndarray], n_periods: int
) -> np.ndarray:
    """A positive gets the period of their first outcome. The others draw theirs, whatever their own history.

    Those not at risk then are dropped later. The odds make up for that, so the negatives who remain have the
    positives' dates, and in each period are a fair sample of those at risk.
    `at_risk` is each patient's range of periods.
    """
    cases, first = np.unique(patient, return_index=True)
    begins, ends = at_risk
    is_usable = (begins[cases] <= period[first]) & (period[first] < ends[cases])
    is_control = begins < ends
    is_control[cases] = False
    n_controls = (
        np.bincount(begins[is_control], minlength=n_periods + 1)
        - np.bincount(ends[is_control], minlength=n_periods + 1)
    ).cumsum()[:-1]
    odds = np.bincount(period[first][is_usable], minlength=n_periods) / np.where(n_controls, n_controls, np.inf)
    chosen = np.minimum(odds.cumsum().searchsorted(chance * odds.sum(), "right"), n_periods - 1)
    chosen[cases] = period[first]
    return chosen

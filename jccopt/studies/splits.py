"""Ways to split patients into training and test rows. No patient is on both sides."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jccopt.algorithms.held_out import Split
from jccopt.core import checks
from jccopt.core.checks import Ints
from jccopt.core.dates import parse_dates
from jccopt.core.errors import InputError
from jccopt.core.labels import category_key
from jccopt.core.text import counted

MOST_SITES = 50


class Plan(NamedTuple):
    description: str
    repeats: list[list[Split]]  # within one repeat, no row is tested twice


def codes_of(column: pd.Series, role: str) -> Ints:
    if column.isna().any():
        raise InputError(
            f"The {role} is missing in {counted(column.isna().sum(), 'row')}, "
            f"first in data row {column.isna().argmax() + 1}."
        )
    codes, values = pd.factorize(column)
    return pd.factorize(np.array([category_key(each) for each in values], object))[0][codes]


def random_plan(
    is_positive: np.ndarray, patients: Ints, folds: int, repeats: int, test_share: float | None, seed: int | None
) -> Plan:
    """Patients are dealt out in turn, those with a positive row apart from the others."""
    checks.integer("repeats", repeats, 1, 1000)
    generator, has_positive = np.random.default_rng(seed), np.bincount(patients, is_positive) > 0
    rarer = min(has_positive.sum(), np.count_nonzero(np.bincount(patients, ~is_positive)))
    needed = (
        checks.integer("folds", folds, 2)
        if test_share is None
        else 1 / min(checks.share("test_share", test_share, positive=True), 1 - test_share)
    )
    if rarer < needed:
        raise InputError(
            f"The rarer class has {counted(rarer, 'patient')}, and these splits need {np.ceil(needed):.0f}."
        )
    planned = []
    for _ in range(repeats):
        turn = np.empty(has_positive.size, int)
        turn[np.lexsort((generator.random(turn.size), has_positive))] = np.arange(turn.size)
        if test_share is None:
            planned.append([_split(turn[patients] % folds == fold, patients) for fold in range(folds)])
        else:
            planned.append(
                [_split((np.floor((turn + 1) * test_share) > np.floor(turn * test_share))[patients], patients)]
            )
    kind = (
        f"{folds}-fold cross-validation" if test_share is None else f"a {1 - test_share:.0%} to {test_share:.0%} split"
    )
    return Plan(kind + f", {repeats} times over" * (repeats > 1), planned)


def site_plan(sites: pd.Series, patients: Ints) -> Plan:
    codes = codes_of(sites, f"site {sites.name!r}")
    if not 2 <= codes.max() + 1 <= MOST_SITES:
        raise InputError(
            f"{sites.name!r} has {counted(codes.max() + 1, 'value')}, "
            f"and leaving each out in turn takes 2 to {MOST_SITES}. "
            "To split at a date or a number, give it as split_at (--split-at)."
        )
    return Plan(
        f"each value of {sites.name} left out in turn",
        [[_split(codes == each, patients) for each in range(codes.max() + 1)]],
    )


def time_plan(times: pd.Series, first_tested: Any, patients: Ints, date_order: str | None) -> Plan:
    codes_of(times, f"time {times.name!r}")
    if pd.api.types.is_numeric_dtype(times) and not pd.isna(limit := pd.to_numeric(str(first_tested), errors="coerce")):
        is_later = (times >= limit).to_numpy()
    else:
        codes, values = pd.factorize(times)
        texts = [category_key(each) if isinstance(each, float) else str(each) for each in values]
        is_later = (parse_dates(texts, date_order) >= parse_dates([str(first_tested)], date_order)[0])[codes]
    if is_later.all() or not is_later.any():
        raise InputError(f"Every {times.name!r} lies on one side of {first_tested}.")
    return Plan(f"training before {times.name} {first_tested} and testing from then on", [[_split(is_later, patients)]])


def _split(is_tested: np.ndarray, patients: Ints) -> Split:
    has_tested_row = np.bincount(patients, is_tested) > 0
    if has_tested_row.all():
        raise InputError("Every patient has a tested row, so none is left to train on.")
    return Split(np.flatnonzero(~has_tested_row[patients]), np.flatnonzero(is_tested))

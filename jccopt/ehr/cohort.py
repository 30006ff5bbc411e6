"""Who is in the table, on which date, and with what outcome."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jccopt.core.errors import InputError
from jccopt.ehr import windows
from jccopt.ehr.attribution import attribution_table
from jccopt.ehr.families import CodeFamilies
from jccopt.ehr.records import ALWAYS, NEVER, Records
from jccopt.ehr.spec import Match, Outcome, Spec

# The last year of dates is stray, like 9999-12-31, if it ends this long after all others. A judgement: no real gap
# in a hospital's records is so long.
STRAY_DAYS = 20 * 365
_LONGEST_YEAR = 366  # days
_UNOBSERVED = "had an outcome window that runs well past the end of the data"


class PatientCohort(NamedTuple):
    target: np.ndarray  # each patient's day; ALWAYS for one who is dropped, so that no event precedes it
    is_positive: np.ndarray
    flow: dict[str, int]
    attribution: pd.DataFrame | None
    data_end: int


class _OutcomeEvents(NamedTuple):
    patient: np.ndarray
    day: np.ndarray
    attribution: pd.DataFrame | None = None


def choose_cohort(
    records: Records, families: list[CodeFamilies], spec: Spec, with_outcome: bool, seed: int | None
) -> PatientCohort:
    """Without an outcome, everyone who is at risk on their target date is kept."""
    outcome = spec.outcome
    n_patients = len(records.patients)
    if with_outcome:
        events = _outcome_events(records, families, outcome)
    else:
        events = _OutcomeEvents(np.empty(0, int), np.empty(0, int))
    first_record = _first_record(records, spec.birth)
    data_end = windows.day_of(outcome.data_end) if outcome.data_end else _last_day(records)
    cohort_entry = records.first_day(spec.cohort) if spec.cohort else np.full(n_patients, ALWAYS)

    if outcome.index_date is not None:
        target = np.full(n_patients, windows.day_of(outcome.index_date))
    elif outcome.after is not None:
        target = np.minimum(records.first_day(outcome.after).astype(int) + 1, NEVER)
    elif with_outcome:
        target = _drawn_targets(records, outcome, events, np.maximum(first_record, cohort_entry), data_end, seed)
    else:
        raise InputError("Without an outcome, the target date must be given as an index date.")

    exclusions = {
        "never had the event that sets the target date": target == NEVER,
        "died before their target date": records.death < target,
        "had no history before their target date": first_record >= target,
        "did not meet the cohort rule by their target date": cohort_entry >= target,
    }
    if with_outcome:
        exclusions[_UNOBSERVED] = ~windows.is_observed(target, outcome.horizon, data_end)
    is_kept, flow = _exclude(exclusions, n_patients, data_end)

    is_positive = _has_outcome(events, target, outcome.horizon)
    if with_outcome:
        flow["positives"] = int((is_kept & is_positive).sum())
    target = np.where(is_kept, target, ALWAYS).astype(np.int32)
    return PatientCohort(target, is_positive, flow, events.attribution, data_end)


def _drawn_targets(
    records: Records, outcome: Outcome, events: _OutcomeEvents, entry: np.ndarray, data_end: int, seed: int | None
) -> np.ndarray:
    """The start of each patient's window, by the policy "paper" or "matched". They are at risk after `entry`."""
    starts = windows.window_starts(outcome, events.day, data_end)
    if not starts.size:
        raise InputError(f"The data ends on {np.datetime64(data_end, 'D')}, before any outcome window does.")
    cases = windows.find_cases(events.patient, events.day, starts, outcome.horizon)

    by_name = np.argsort(records.patients.to_numpy(zero_copy_only=False))  # draws must not depend on the files' order
    chance = np.empty(by_name.size)
    chance[by_name] = np.random.default_rng(seed).random(by_name.size)

    if outcome.chosen_policy == "paper":
        return starts[windows.paper_windows(cases, chance, starts.size)]
    at_risk = windows.AtRisk(begin=starts.searchsorted(entry, "right"), end=starts.searchsorted(records.death, "right"))
    return starts[windows.matched_windows(cases, chance, at_risk, starts.size)]


def _exclude(exclusions: dict[str, np.ndarray], n_patients: int, data_end: int) -> tuple[np.ndarray, dict[str, int]]:
    """Who is kept, and the flow of patients. Each who is dropped counts under the first reason that applies."""
    is_kept = np.ones(n_patients, bool)
    flow = {"patients in": n_patients}
    for reason, applies in exclusions.items():
        n_dropped = int((is_kept & applies).sum())
        if n_dropped:
            flow[f"dropped: {reason}"] = n_dropped
        is_kept &= ~applies
    if not is_kept.any():
        steps = "; ".join(f"{count:,} {step}" for step, count in flow.items())
        message = f"No patient is left: {steps}."
        if f"dropped: {_UNOBSERVED}" in flow:
            message += (
                f" The data ends on {np.datetime64(data_end, 'D')}; "
                "set data_end if it is complete until later, or pass --no-outcome."
            )
        raise InputError(message)
    flow["patients out"] = int(is_kept.sum())
    return is_kept, flow


def _has_outcome(events: _OutcomeEvents, target: np.ndarray, horizon: str) -> np.ndarray:
    window_end = windows.shifted(target, horizon)
    is_within = (events.day >= target[events.patient]) & (events.day < window_end[events.patient])
    has_outcome = np.zeros(target.size, bool)
    has_outcome[events.patient[is_within]] = True
    return has_outcome


def _first_record(records: Records, birth: Match | None) -> np.ndarray:
    """The day of each patient's first dated event other than birth."""
    first = np.full(len(records.patients), NEVER, np.int32)
    for events in records.sources:
        is_record = events.day != ALWAYS
        if birth:
            is_record &= ~events.matching(birth)[events.entry]
        np.minimum.at(first, events.patient, np.where(is_record, events.day, np.int32(NEVER)))
    return first


def _last_day(records: Records) -> int:
    """The day of the last event, stray dates apart."""
    last = _last_day_before(records, NEVER)
    while True:
        previous = _last_day_before(records, last - _LONGEST_YEAR)
        if previous == ALWAYS or last - previous < STRAY_DAYS:
            return last
        last = previous


def _last_day_before(records: Records, limit: int) -> int:
    days = (np.where(events.day < limit, events.day, ALWAYS).max(initial=ALWAYS) for events in records.sources)
    return int(max(days, default=ALWAYS))


def _outcome_events(records: Records, families: list[CodeFamilies], outcome: Outcome) -> _OutcomeEvents:
    found = list(records.matching(outcome))
    if not found:
        wanted = ", ".join([*outcome.codes, *outcome.labels]) or outcome.source
        raise InputError(f"No event matches the outcome ({wanted}); check its spelling.")
    patient = np.concatenate([events.patient[rows] for events, rows in found])
    day = np.concatenate([events.day[rows] for events, rows in found])
    if (day == ALWAYS).any():
        raise InputError(f"The outcome has no date in {(day == ALWAYS).sum():,} of its events.")
    if outcome.attributed_to is None:
        return _OutcomeEvents(patient, day)

    type_of_entry = {
        events.source.name: np.array(own_families.names, object)[own_families.of_entry]
        for events, own_families in zip(records.sources, families, strict=True)
    }
    types = pd.Series(np.concatenate([type_of_entry[events.source.name][events.entry[rows]] for events, rows in found]))
    has_disease = records.first_day(outcome.attributed_to) < NEVER
    table = attribution_table(types, has_disease[patient], outcome.attributed_to.alpha)
    if not table["attributed"].any():
        raise InputError(
            f"No type of admission is attributed to the disease; the smallest p-value is {table['p'].min():.3g}."
        )
    is_attributed = types.isin(table["type"][table["attributed"]]).to_numpy()
    return _OutcomeEvents(patient[is_attributed], day[is_attributed], table)

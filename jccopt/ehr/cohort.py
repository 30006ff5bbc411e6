"""Who is in the table, on which date, and with what outcome."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jccopt.core.errors import InputError
from jccopt.ehr.attribution import attribution_table
from jccopt.ehr.families import Families
from jccopt.ehr.records import ALWAYS, NEVER, Records
from jccopt.ehr.spec import Outcome, Spec
from jccopt.ehr.windows import day_of, matched_periods, paper_periods, shifted, window_starts

STRAY_DAYS = 20 * 365  # a date this long after the others does not show that the data reaches so far
OBSERVED_SHARE = 0.75  # of an outcome window, that must lie within the data


class Cohort(NamedTuple):
    target: np.ndarray  # each patient's day; ALWAYS for one who is dropped, so that no event precedes it
    is_positive: np.ndarray
    flow: dict[str, int]
    attribution: pd.DataFrame | None
    data_end: int


def choose_cohort(
    records: Records, families: list[Families], spec: Spec, with_outcome: bool, seed: int | None
) -> Cohort:
    """Without an outcome, everyone who is at risk on their target date is kept."""
    outcome, n_patients = spec.outcome, len(records.patients)
    patient, day, attribution = (
        _outcome_events(records, families, outcome) if with_outcome else (np.empty(0, int), np.empty(0, int), None)
    )
    first_record, last_day = _history(records, spec)
    data_end = day_of(outcome.data_end) if outcome.data_end else last_day
    entry = records.first_day(spec.cohort) if spec.cohort else np.full(n_patients, ALWAYS)

    def is_observed(start: np.ndarray) -> np.ndarray:
        return data_end + 1 - start >= OBSERVED_SHARE * (shifted(start, outcome.horizon) - start)

    if outcome.index_date is not None:
        target = np.full(n_patients, day_of(outcome.index_date))
    elif outcome.after is not None:
        target = np.minimum(records.first_day(outcome.after).astype(int) + 1, NEVER)
    elif not with_outcome:
        raise InputError("Without an outcome, the target date must be given as an index date.")
    else:
        order = np.argsort(records.patients.to_numpy(zero_copy_only=False))  # draws must not depend on the files' order
        chance = np.empty(n_patients)
        chance[order] = np.random.default_rng(seed).random(n_patients)
        starts = window_starts(outcome, day, data_end)
        starts = starts[is_observed(starts)]
        if not starts.size:
            raise InputError(f"The data ends on {np.datetime64(data_end, 'D')}, before any outcome window does.")
        period = starts.searchsorted(day, "right") - 1
        is_within = (period >= 0) & (day < shifted(starts, outcome.horizon)[period])
        cases = np.unique(patient[is_within].astype(np.int64) * starts.size + period[is_within])
        if outcome.chosen_policy == "paper":
            target = starts[paper_periods(*np.divmod(cases, starts.size), chance, starts.size)]
        else:
            at_risk = (
                starts.searchsorted(np.maximum(first_record, entry), "right"),
                starts.searchsorted(records.death, "right"),
            )
            target = starts[matched_periods(*np.divmod(cases, starts.size), chance, at_risk, starts.size)]

    reasons = {
        "never had the event that sets the target date": target == NEVER,
        "died before their target date": records.death < target,
        "had no history before their target date": first_record >= target,
        "did not meet the cohort rule by their target date": entry >= target,
        "had an outcome window that runs well past the end of the data": ~is_observed(target) & with_outcome,
    }
    is_kept, flow = np.ones(n_patients, bool), {"patients in": n_patients}
    for reason, applies in reasons.items():
        flow |= {f"dropped: {reason}": count} if (count := int((is_kept & applies).sum())) else {}
        is_kept &= ~applies
    if not is_kept.any():
        steps = "; ".join(f"{count:,} {name}" for name, count in flow.items())
        hint = (
            f" The data ends on {np.datetime64(data_end, 'D')}; "
            f"set data_end if it is complete until later, or pass --no-outcome."
        ) * ("runs well past" in steps)
        raise InputError(f"No patient is left: {steps}.{hint}")
    is_positive = np.zeros(n_patients, bool)
    is_positive[patient[(day >= target[patient]) & (day < shifted(target, outcome.horizon)[patient])]] = True
    flow |= {"patients out": int(is_kept.sum())} | (
        {"positives": int((is_kept & is_positive).sum())} if with_outcome else {}
    )
    return Cohort(np.where(is_kept, target, ALWAYS).astype(np.int32), is_positive, flow, attribution, data_end)


def _history(records: Records, spec: Spec) -> tuple[np.ndarray, int]:
    """Each patient's first dated event other than birth, and the last day of all, less dates such as 9999-12-31."""
    first, last = np.full(len(records.patients), NEVER, np.int32), ALWAYS
    for events in records.sources:
        is_record = events.day != ALWAYS
        if spec.birth:
            is_record &= ~events.matching(spec.birth)[events.entry]
        np.minimum.at(first, events.patient, np.where(is_record, events.day, np.int32(NEVER)))
        last = max(last, int(events.day.max(initial=ALWAYS)))
    while True:
        before = max(
            int(np.where(each.day < last - 366, each.day, ALWAYS).max(initial=ALWAYS)) for each in records.sources
        )
        if before == ALWAYS or last - before < STRAY_DAYS:
            return first, last
        last = before


def _outcome_events(
    records: Records, families: list[Families], outcome: Outcome
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame | None]:
    found = list(records.matching(outcome))
    if not found:
        raise InputError(
            f"No event matches the outcome "
            f"({', '.join([*outcome.codes, *outcome.labels]) or outcome.source}); check its spelling."
        )
    patient, day = (
        np.concatenate([getattr(events, name)[rows] for events, rows in found]) for name in ("patient", "day")
    )
    if (day == ALWAYS).any():
        raise InputError(f"The outcome has no date in {(day == ALWAYS).sum():,} of its events.")
    if outcome.attributed_to is None:
        return patient, day, None
    named = {
        events.source.name: np.array(each.words, object)[each.of_entry]
        for events, each in zip(records.sources, families, strict=True)
    }
    types = pd.Series(np.concatenate([named[events.source.name][events.entry[rows]] for events, rows in found]))
    table = attribution_table(
        types, (records.first_day(outcome.attributed_to) < NEVER)[patient], outcome.attributed_to.alpha
    )
    if not table["attributed"].any():
        raise InputError(
            f"No type of admission is attributed to the disease; the smallest p-value is {table['p'].min():.3g}."
        )
    is_attributed = types.isin(table["type"][table["attributed"]]).to_numpy()
    return patient[is_attributed], day[is_attributed], table

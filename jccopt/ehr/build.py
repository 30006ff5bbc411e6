"""From a specification to the table."""

from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from jccopt.core import checks
from jccopt.core.errors import InputError
from jccopt.ehr.cohort import choose_cohort
from jccopt.ehr.columns import Column, ColumnGroup, informative_columns, laid_out, load_columns, with_distinct_names
from jccopt.ehr.derived import diabetes_types, triplets
from jccopt.ehr.families import CodeFamilies, families_of
from jccopt.ehr.reader import read_records
from jccopt.ehr.records import ALWAYS, DAYS_PER_YEAR, NEVER, Records
from jccopt.ehr.spec import Outcome, Spec, load_spec
from jccopt.ehr.summaries import History, block_edges, histories_of, summarise
from jccopt.ehr.table import FeatureTable
from jccopt.runtime.monitor import log_progress
from jccopt.tables.dates import parse_dates

FACT = "fact"  # the summary of a column that is not made from events
_LEADING_NAMES = ("patient", "outcome", "target date")


class _EventFeatures(NamedTuple):
    groups: list[ColumnGroup]
    n_left_out: int  # as rare or constant
    earlier_years: np.ndarray  # the length of each patient's block "earlier", at least 1


def build_features(
    spec: str | Path | Mapping[str, Any],
    data: str | Path | None = None,
    *,
    columns: str | Path | None = None,
    index_date: date | str | None = None,
    with_outcome: bool = True,
    random_state: int | None = 0,
) -> FeatureTable:
    """Turn tables of dated events into one row for each patient, to fit a model on.

    Each patient gets a target date. Their features summarise only the events before it, by code and by year.
    Their outcome is whether an outcome event follows within the spec's horizon.

    Parameters
    ----------
    spec : str, Path or mapping
        Which files hold what, and what the outcome is: a TOML file, a mapping with the same keys, or one of the
        bundled specs "synthea", "mimic-iv" and "meds". The manual's page on events lists the keys.
    data : str or Path, optional
        The folder that the spec's paths start from. By default that of the spec's file, or the current folder
        for a mapping or a bundled spec.
    columns : str or Path, optional
        A file from an earlier result's `save_columns`. The table then has exactly those features, as a model
        fitted on the earlier table needs. By default it has those that vary and that enough patients have.
    index_date : date or str, optional
        One target date for all patients, in place of the spec's policy.
    with_outcome : bool, default True
        False leaves out the outcome, for patients whose outcome is yet to come.
    random_state : int or None, default 0
        The seed of the target dates that the policies "matched" and "paper" draw.

    Returns
    -------
    FeatureTable
        Its `table` has the columns `patient` and `outcome`, and the features; `write` saves it. `flow` counts the
        patients who were dropped and why, and `notes` says what was left out or assumed.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from jccopt import build_features
    >>> events = '''id,date,code
    ... ann,2015-03-02,ER
    ... ann,2015-11-20,ER
    ... ann,2016-05-14,ADMIT
    ... bob,2015-07-09,ER
    ... bob,2016-12-30,ER
    ... '''
    >>> spec = {
    ...     "events": [{"path": "visits.csv", "patient": "id", "time": "date", "code": "code"}],
    ...     "outcome": {"codes": ["ADMIT"], "index_date": "2016-01-01"},
    ... }
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "visits.csv").write_text(events)
    ...     built = build_features(spec, folder)
    >>> built.table
      patient  outcome  visits ER, 1 year before
    0     ann        1                         2
    1     bob        0                         1
    >>> built.flow
    {'patients in': 2, 'patients out': 2, 'positives': 1}
    """
    loaded, spec_folder = load_spec(spec)
    folder = Path(data or spec_folder)
    if index_date is not None:
        loaded.outcome = _with_index_date(loaded.outcome, index_date)
    saved_columns = None if columns is None else load_columns(columns, loaded.features.earlier)

    records = read_records(loaded, folder)
    families = [families_of(events, folder) for events in records.sources]
    cohort = choose_cohort(records, families, loaded, with_outcome, checks.seed(random_state))
    by_name = pc.sort_indices(records.patients).to_numpy().astype(np.intp)
    kept = by_name[cohort.target[by_name] != ALWAYS]

    features = _event_features(records, families, loaded, cohort.target, saved_columns)
    facts = _facts(records, cohort.target).loc[kept]
    if saved_columns is None:
        facts = facts.loc[:, facts.nunique() > 1]
        groups = with_distinct_names(features.groups, reserved={*_LEADING_NAMES, *map(str.casefold, facts)})
    else:
        facts = facts[[column.name for column in saved_columns if column.summary == FACT and column.name in facts]]
        groups = features.groups
    made_columns = [Column(name, source="patients", code=name, summary=FACT, block="") for name in facts]
    made_columns += [column for group in groups for column in group.columns]
    if saved_columns is not None and made_columns != saved_columns:
        raise InputError(f"{columns}: {_why_columns_differ(made_columns, saved_columns)}")

    identifiers = records.patients.take(kept).to_pandas().to_numpy()
    target_dates = cohort.target[kept].astype("datetime64[D]")
    leading = {"patient": identifiers}
    notes = [*records.notes, *_remarks(loaded, features.n_left_out)]
    if with_outcome:
        leading["outcome"] = cohort.is_positive[kept].astype(int)
        notes.append(f"The data is taken to end on {np.datetime64(cohort.data_end, 'D')}.")
    if loaded.features.target_date:
        leading["target date"] = target_dates.astype(str)
    return FeatureTable(
        flow=cohort.flow,
        columns=made_columns,
        target_dates=pd.Series(target_dates, identifiers),
        attribution=cohort.attribution,
        notes=notes,
        files=records.files,
        _leading=_with_facts(leading, facts),
        _groups=groups,
        _earlier=loaded.features.earlier,
        _earlier_years=features.earlier_years,
    )


def _with_index_date(outcome: Outcome, index_date: date | str) -> Outcome:
    [day] = parse_dates([str(index_date)])
    return outcome.model_copy(update={"policy": "index", "index_date": day.item(), "after": None})


def _event_features(
    records: Records, families: list[CodeFamilies], spec: Spec, target: np.ndarray, saved_columns: list[Column] | None
) -> _EventFeatures:
    """The saved columns, or else the informative ones."""
    n_kept = int(np.count_nonzero(target != ALWAYS))
    edges = block_edges(target)
    *_, end_of_earlier = edges
    start_of_earlier = end_of_earlier.copy()
    groups = []
    n_left_out = 0
    for history in _histories(records, families, spec, target):
        log_progress(f"Summarising {history.source}")
        if history.summaries != ["static"]:
            np.minimum.at(start_of_earlier, history.patient, history.day)
        for matrix in summarise(history, edges):
            if saved_columns is None:
                columns, n_uninformative = informative_columns(matrix, n_kept, spec.features.min_share)
                n_left_out += n_uninformative
            else:
                columns = saved_columns
            group = laid_out(matrix, columns)
            if group.columns:
                groups.append(group)
    earlier_years = np.maximum((end_of_earlier - start_of_earlier) / DAYS_PER_YEAR, 1.0)
    return _EventFeatures(groups, n_left_out, earlier_years)


def _histories(records: Records, families: list[CodeFamilies], spec: Spec, target: np.ndarray) -> Iterator[History]:
    for events, own_families in zip(records.sources, families, strict=True):
        is_feature = ~events.matching(spec.birth) if spec.birth else np.ones(len(events.codes), bool)
        yield from histories_of(events, own_families, target, is_feature)
        if events.source.name == spec.features.diabetes_types:
            yield diabetes_types(events, target)
    if spec.features.triplets:
        yield triplets(spec.features.triplets, records, families, target)


def _facts(records: Records, target: np.ndarray) -> pd.DataFrame:
    """The patients' own columns, after their age if any birth is known."""
    if (records.birth == NEVER).all():
        return records.facts
    years_since_birth = np.round((target - records.birth) / DAYS_PER_YEAR, 1)
    age = np.where(records.birth < target, years_since_birth, np.nan)
    name = "age at target date" if "age" in records.facts else "age"
    return pd.concat([pd.DataFrame({name: age}), records.facts], axis=1)


def _with_facts(leading: dict[str, np.ndarray], facts: pd.DataFrame) -> pd.DataFrame:
    for name in leading:
        if name in facts:
            raise InputError(f"A fact cannot be named {name!r}.")
    return pd.concat([pd.DataFrame(leading, index=facts.index), facts], axis=1)


def _why_columns_differ(made: list[Column], saved: list[Column]) -> str:
    for column in saved:
        if column not in made:
            return f"The spec cannot make the column {column.name!r}; its source must keep its `name`."
    return "The spec's sources or summaries have changed their order."


def _remarks(spec: Spec, n_left_out: int) -> Iterator[str]:
    if n_left_out:
        yield (
            f"Left out {n_left_out:,} features that are constant or seen "
            f"in under {spec.features.min_share:.3g} of the patients."
        )
    if spec.outcome.chosen_policy == "paper":
        yield "The paper's policy gives the negatives later dates than the positives, which leaks the outcome."
    if not (spec.death or (spec.patients and spec.patients.death)):
        yield "The spec names no deaths, so patients who had died may be among the negatives."

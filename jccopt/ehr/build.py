"""From a specification to the table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from jccopt.core import checks
from jccopt.core.errors import InputError
from jccopt.ehr import columns as listing
from jccopt.ehr.cohort import choose_cohort
from jccopt.ehr.columns import Column
from jccopt.ehr.derived import diabetes_types, triplets
from jccopt.ehr.families import Families, families_of
from jccopt.ehr.reader import read_records
from jccopt.ehr.records import ALWAYS, NEVER, Records
from jccopt.ehr.spec import Spec, load_spec
from jccopt.ehr.summaries import History, block_edges, history_of, summarise
from jccopt.io.table_writer import write_table
from jccopt.runtime.monitor import log_progress
from jccopt.tables.dates import parse_dates

PIECE_CELLS = 30_000_000
YEAR = 365.2425
FACT = "fact"  # the summary of a column that is not made from events


@dataclass(frozen=True, eq=False, repr=False)
class FeatureTable:
    """`table` has `patient`, `outcome` and the features. `flow` counts who went in, was dropped and came out."""

    flow: dict[str, int]
    columns: list[Column]
    target_dates: pd.Series  # by patient
    attribution: pd.DataFrame | None  # the p-values, if the outcome is attributed to a disease
    notes: list[str]
    files: list[Path]  # that were read
    _leading: pd.DataFrame  # indexed by each patient's row in the parts
    _parts: list[tuple[list[Column], sparse.csr_array]]
    _earlier: str
    _earlier_years: np.ndarray

    @cached_property
    def table(self) -> pd.DataFrame:
        return self._piece(self._leading)

    def _piece(self, leading: pd.DataFrame) -> pd.DataFrame:
        rows, frames = leading.index.to_numpy(), [leading.reset_index(drop=True)]
        for columns, values in self._parts:
            own = values[rows]
            if columns[0].summary == "mean":
                block, entries = np.full(own.shape, np.nan), own.tocoo()
                block[entries.row, entries.col] = entries.data
            else:
                block = own.toarray(order="F")
            if any(is_averaged := [listing.is_averaged(each, self._earlier) for each in columns]):
                block = block / np.where(is_averaged, self._earlier_years[rows, None], 1.0)
            frames.append(pd.DataFrame(block, columns=[each.name for each in columns], copy=False))
        return pd.concat(frames, axis=1)

    def write(self, path: str | Path) -> None:
        """A piece at a time, so that the table need not fit in memory."""
        step = max(1, PIECE_CELLS // (1 + len(self.columns)))
        write_table(
            (self._piece(self._leading.iloc[at : at + step]) for at in range(0, len(self._leading), step)), Path(path)
        )

    def save_columns(self, path: str | Path) -> None:
        listing.save_columns(self.columns, self._earlier, path)


def build_features(
    spec: str | Path | Mapping[str, Any],
    data: str | Path | None = None,
    *,
    columns: str | Path | None = None,
    index_date: date | str | None = None,
    with_outcome: bool = True,
    random_state: int | None = 0,
) -> FeatureTable:
    """One row per patient, from events before their target date.

    `spec` is a TOML file, a bundled spec's name or a mapping. Its paths start from `data`, by default its own
    folder. `columns` is a list saved earlier, and `index_date` replaces the spec's policy. For patients whose
    outcome is yet to come, set `with_outcome=False`.
    """
    chosen, folder = load_spec(spec)
    folder, earlier = Path(data or folder), chosen.features.earlier
    if index_date is not None:
        changes = {"policy": "index", "index_date": parse_dates([str(index_date)])[0].item(), "after": None}
        chosen.outcome = chosen.outcome.model_copy(update=changes)
    fixed = None if columns is None else listing.load_columns(columns, earlier)
    records = read_records(chosen, folder)
    families = [families_of(events, folder) for events in records.sources]
    target, is_positive, flow, attribution, data_end = choose_cohort(
        records, families, chosen, with_outcome, checks.seed(random_state)
    )
    by_name = pc.sort_indices(records.patients).to_numpy().astype(np.intp)
    kept, edges = by_name[target[by_name] != ALWAYS], block_edges(target)

    parts, first_day, n_dropped = [], edges[-1].copy(), 0
    for history in _histories(records, families, chosen, target):
        log_progress(f"Summarising {history.source}")
        if history.summaries != ["static"]:
            np.minimum.at(first_day, history.patient, history.day)
        for part in summarise(history, edges):
            found, n_poor = (
                (fixed, 0)
                if fixed is not None
                else listing.informative_columns(part, kept.size, chosen.features.min_share)
            )
            parts.append(listing.laid_out(part, found))
            n_dropped += n_poor
    parts = [(own, values) for own, values in parts if own]

    facts = _facts(records, target).loc[kept]
    if fixed is None:
        facts = facts.loc[:, facts.nunique() > 1]
        named = iter(
            listing.with_distinct_names(
                [each for own, _ in parts for each in own],
                {"patient", "outcome", "target date", *map(str.casefold, facts)},
            )
        )
        parts = [([next(named) for _ in own], values) for own, values in parts]
    else:
        facts = facts[[each.name for each in fixed if each.summary == FACT and each.name in facts]]
    listed = [
        *(Column(name, "patients", name, FACT, "") for name in facts),
        *(each for own, _ in parts for each in own),
    ]
    if fixed is not None and listed != fixed:
        lacking = next((each.name for each in fixed if each not in listed), None)
        raise InputError(
            f"{columns}: "
            + (
                f"The spec cannot make the column {lacking!r}; its source must keep its `name`."
                if lacking
                else "The spec's sources or summaries have changed their order."
            )
        )

    names, dates = records.patients.take(kept).to_pandas().to_numpy(), target[kept].astype("datetime64[D]")
    leading: dict[str, Any] = {"patient": names} | ({"outcome": is_positive[kept].astype(int)} if with_outcome else {})
    leading |= {"target date": dates.astype(str)} if chosen.features.target_date else {}
    if taken := leading.keys() & set(facts):
        raise InputError(f"A fact cannot be named {taken.pop()!r}.")
    notes = [*records.notes, *_remarks(chosen, n_dropped)]
    notes += [f"The data is taken to end on {np.datetime64(data_end, 'D')}."] if with_outcome else []
    years = np.maximum((edges[-1] - first_day) / YEAR, 1.0)
    table = pd.concat([pd.DataFrame(leading, index=kept), facts], axis=1)
    return FeatureTable(
        flow, listed, pd.Series(dates, names), attribution, notes, records.files, table, parts, earlier, years
    )


def _histories(records: Records, families: list[Families], spec: Spec, target: np.ndarray) -> Iterator[History]:
    for events, own in zip(records.sources, families, strict=True):
        is_feature = ~events.matching(spec.birth) if spec.birth else np.ones(len(events.codes), bool)
        yield from history_of(events, own, target, is_feature)
        if events.source.name == spec.features.diabetes_types:
            yield diabetes_types(events, target)
    if spec.features.triplets:
        yield triplets(spec.features.triplets, records, families, target)


def _facts(records: Records, target: np.ndarray) -> pd.DataFrame:
    if (records.birth == NEVER).all():
        return records.facts
    age = np.where(records.birth < target, np.round((target - records.birth) / YEAR, 1), np.nan)
    return pd.concat(
        [pd.DataFrame({"age at target date" if "age" in records.facts else "age": age}), records.facts], axis=1
    )


def _remarks(spec: Spec, n_dropped: int) -> Iterator[str]:
    if n_dropped:
        yield (
            f"Left out {n_dropped:,} features that are constant or seen "
            f"in under {spec.features.min_share:.3g} of the patients."
        )
    if spec.outcome.chosen_policy == "paper":
        yield "The paper's policy gives the negatives later dates than the positives, which leaks the outcome."
    if not (spec.death or (spec.patients and spec.patients.death)):
        yield "The spec names no deaths, so patients who had died may be among the negatives."

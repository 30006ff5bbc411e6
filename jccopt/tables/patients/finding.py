"""The one routine that decides who the patients of a table are; see docs/patients.md."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jccopt.core.checks import Ints
from jccopt.tables.frames import column_or_values
from jccopt.tables.labels import find_columns, named_columns
from jccopt.tables.patients.candidate import Candidate
from jccopt.tables.patients.evidence import Evidence, Witnesses
from jccopt.tables.patients.identifiers import is_identifier
from jccopt.tables.patients.record import Patients, codes_of, joint_codes
from jccopt.tables.patients.repeats import patients_of_copies, row_ranks
from jccopt.tables.patients.verdict import SAME_PEOPLE_RATIO, is_named_patient, likeness, patient_key

# Judgements of when a column's runs of equal values are tried as patients, and how many columns are.
LEAST_STICKINESS = 0.4  # two visits each give 0.5
MOST_STICKY_COLUMNS = 3


def find_patients(
    table: pd.DataFrame,
    outcome: Any = None,
    groups: Any = None,
    keep: Sequence[str] = (),
    dropped: pd.DataFrame | None = None,
    may_ask: bool = True,
) -> Patients:
    """Each row's patient, and the columns that only name people or rows.

    `groups` is the user's word: a column's name or several, a value for each row, or what was found before. Columns
    in `keep` are not suspected. Those in `dropped` are no features, but may still tell who the patient is.
    Where the evidence is doubtful, an InputError asks the user, if it `may_ask`.
    """
    if isinstance(groups, Patients):
        return groups
    if table.columns.empty:
        return Patients(np.arange(len(table)))
    kept = named_columns(keep, list(table))
    columns = _candidates(table)
    if groups is None:
        spare = [] if dropped is None else _candidates(dropped)
        patients = _patients_by_evidence(columns, spare, outcome, kept, may_ask)
    else:
        patients = replace(_given_patients(table, groups, columns), is_given=True)
    suspects = (column for column in columns if column.name not in kept)
    identifiers = [column.name for column in suspects if is_identifier(column, patients)]
    return replace(patients, identifiers=tuple(dict.fromkeys([*patients.identifiers, *identifiers])))


def _candidates(table: pd.DataFrame) -> list[Candidate]:
    return [Candidate.of(str(name), column) for name, column in table.items()]


def _given_patients(table: pd.DataFrame, groups: Any, columns: list[Candidate]) -> Patients:
    if isinstance(groups, list | tuple) and 0 < len(groups) < len(table) and isinstance(groups[0], str):
        names = find_columns(groups, list(table))
        return Patients(joint_codes([table[name] for name in names]), tuple(names))
    given = column_or_values(table, groups, "groups")
    assert given is not None
    values = Candidate.of("", given).values
    sources = tuple(column.name for column in columns if np.array_equal(column.values, values))
    return Patients(codes_of(given, "patient"), sources, str(given.name) if np.ndim(groups) == 0 else None)


def _patients_by_evidence(
    columns: list[Candidate], spare: list[Candidate], outcome: Any, kept: set[str], may_ask: bool
) -> Patients:
    target = None if outcome is None else Candidate.of("the outcome", pd.Series(np.asarray(outcome)))
    everything = [*columns, *spare] if target is None else [*columns, *spare, target]

    def values_of(position: int) -> np.ndarray:
        return everything[position].values

    ranks = row_ranks(values_of, everything[0].values.size, len(everything))
    suspects = [column for column in [*columns, *spare] if column.name not in kept]
    keys = [column for column in suspects if column.may_be_key or is_named_patient(column)] + _sticky_runs(suspects)
    heard = _hear(keys, columns, target, ranks)
    key = patient_key(heard, spare, may_ask)
    if key is None:
        return patients_of_copies(ranks, values_of, len(everything))

    codes, _ = pd.factorize(key.values)
    codes, _ = pd.factorize(np.where(codes < 0, -1 - np.arange(codes.size), codes))  # each blank is a patient
    rows = "successive rows" if key.is_of_runs else "rows"
    reason = "its name says so" if is_named_patient(key) else f"they {likeness(heard[key])}"
    sentence = f"Took {rows} with the same {key.name!r} as one patient, of {key.n_groups:,}, since {reason}."
    if key.is_label and key in columns:
        return Patients(codes, (key.name,), key.name, sentence)
    return Patients(codes, found_by=sentence)


def _sticky_runs(columns: list[Candidate]) -> list[Candidate]:
    """In a table that is sorted by patient, a run of one age is a patient, though no column names them."""
    sticky = [column for column in columns if column.has_several_values and column.stickiness >= LEAST_STICKINESS]
    sticky.sort(key=lambda column: -column.n_values)
    runs = [(column, column.runs()) for column in sticky[:MOST_STICKY_COLUMNS]]
    return [own for column, own in runs if own.may_be_key and own.n_groups > SAME_PEOPLE_RATIO * column.n_groups]


def _hear(
    keys: list[Candidate], columns: list[Candidate], target: Candidate | None, ranks: Ints
) -> dict[Candidate, Evidence]:
    """The evidence on each key. Copies of a row are heard once."""
    if not keys:
        return {}
    generator = np.random.default_rng(0)
    _, distinct = np.unique(ranks, return_index=True)
    rows = generator.permutation(distinct)
    witnesses = Witnesses(columns, target, rows, len(keys))
    heard = {}
    for key in keys:
        own = key.take(rows)
        heard[key] = witnesses.evidence(own, generator) if own.may_be_key else Evidence()
    return heard

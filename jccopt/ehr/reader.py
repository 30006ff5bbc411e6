"""Reading a spec's files into records."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection

from jccopt.core.errors import InputError
from jccopt.core.files import reading
from jccopt.core.text import counted
from jccopt.ehr.cells import DateColumn, MeasurementColumn, TextColumn, Vocabulary, days_of_texts
from jccopt.ehr.files import Relation, database, exists, find_files, literal
from jccopt.ehr.patients import BIRTH, DEATH, one_row_per_patient, read_patient_file
from jccopt.ehr.records import ALWAYS, NEVER, Events, Records, wildcard_pattern
from jccopt.ehr.spec import Patients, Source, Spec
from jccopt.runtime.monitor import log_progress
from jccopt.runtime.threads import on_threads
from jccopt.tables.dates import TIME_OF_DAY

MOST_EVENTS = 1_000_000_000  # a judgement: at 12 bytes or more for each, these need over 12 GB
_ENCODING_THREADS = 2  # a judgement: columns are encoded side by side, and DuckDB needs cores too
_NULL_IDENTIFIERS = ("NULL", "null", "NA", "N/A", "NaN")  # not for codes: NA can well be one
_LABEL_SEPARATOR = "\x1f"  # ASCII's unit separator, between a code and its label
_ISO_DATE_LENGTH = len("2016-01-31")

Fields = dict[str, np.ndarray]  # the arrays of `Events`, by their names there
Collector = TextColumn | MeasurementColumn


def read_records(spec: Spec, folder: Path) -> Records:
    """The patients and events of all the spec's files, whose paths start from `folder`."""
    with database() as connection:
        reader = _Reader(connection, folder)
        people = reader.people(spec.patients) if spec.patients else pd.DataFrame({BIRTH: [], DEATH: []})
        n_listed = len(reader.patients)
        sources = [
            reader.events(source) for source in spec.events if not source.optional or exists(source.path, folder)
        ]
    n_unlisted = len(reader.patients) - n_listed
    if spec.patients and n_unlisted:
        reader.notes.append(f"{counted(n_unlisted, 'patient')} have events but no row in the patients' table.")

    people = people.reindex(range(len(reader.patients)))
    birth = people.pop(BIRTH).fillna(NEVER).to_numpy(np.int32)
    death = people.pop(DEATH).fillna(NEVER).to_numpy(np.int32)
    records = Records(reader.patients.texts, sources, birth, death, people, reader.notes, reader.files)
    if spec.birth:
        records.birth = np.minimum(birth, records.first_day(spec.birth))
    if spec.death:
        records.death = np.minimum(death, records.first_day(spec.death))
    records.notes += records.unmatched(spec)
    return records


class _Reader:
    """Holds what the files share: the numbers of patients and visits, the notes, and the count of events."""

    def __init__(self, connection: DuckDBPyConnection, folder: Path) -> None:
        self.patients = Vocabulary(_NULL_IDENTIFIERS)
        self.notes: list[str] = []
        self.files: list[Path] = []
        self._connection = connection
        self._folder = folder
        self._visits = Vocabulary(_NULL_IDENTIFIERS)
        self._n_events = 0

    def people(self, spec: Patients) -> pd.DataFrame:
        frames = []
        for path in self._find(spec.path):
            relation = Relation(self._connection, path)
            with reading(path):
                frames.append(read_patient_file(relation, spec, self.patients))
        return one_row_per_patient(frames, self._folder / spec.path[0])

    def events(self, source: Source) -> Events:
        if source.families:
            self._find([source.families.path])
        entries = Vocabulary()
        parts = defaultdict(list)
        for path in self._find(source.path):
            relation = Relation(self._connection, path)
            for join in source.join:
                relation.join(self._find(join.path), join.on)
            with reading(path):
                fields = self._usable_events(self._read_fields(relation, source, entries), source, path)
            for name, array in fields.items():
                parts[name].append(array)
        pairs = [text.partition(_LABEL_SEPARATOR) for text in entries.texts.to_pylist()]
        codes = [code for code, _, _ in pairs]
        labels = [label for _, _, label in pairs]
        return Events(source, codes, labels, **{name: _joined(arrays) for name, arrays in parts.items()})

    def _find(self, patterns: Sequence[str]) -> list[Path]:
        paths = find_files(patterns, self._folder)
        self.files += paths
        return paths

    def _note(self, path: Path, text: str) -> None:
        self.notes.append(f"{path.name}: {text}")

    def _read_fields(self, relation: Relation, source: Source, entries: Vocabulary) -> Fields:
        selected = _selected_sql(relation, source)
        date_names = {"day": source.time, "end": source.end}
        dates = {field: DateColumn(name, Vocabulary()) for field, name in date_names.items() if name}
        vocabularies = {"patient": self.patients, "entry": entries, "visit": self._visits}
        vocabularies |= {field: column.vocabulary for field, column in dates.items()}
        texts = {field: TextColumn(vocabularies[field]) for field in selected if field != "value"}
        measurements = MeasurementColumn()
        collectors: dict[str, Collector] = {**texts, "value": measurements}

        for batch in relation.batches(selected, _conditions_sql(relation, source)):
            self._count_events(batch.num_rows)
            on_threads(partial(_collect, collectors, batch), list(selected), _ENCODING_THREADS)

        fields = {field: column.finish() for field, column in texts.items()}
        for field, days in days_of_texts(dates, source.date_order).items():
            if field == "day":  # an event without a date has always held, as one without an end never ends
                days[days == NEVER] = ALWAYS
            fields[field] = days[fields[field]]
        if source.value:
            fields["value"], n_words = measurements.finish(source.value)
            if n_words:
                self._note(
                    relation.path, f"{counted(n_words, 'value')} in {source.value!r} are text, and enter no mean."
                )
        return fields

    def _count_events(self, n_more: int) -> None:
        self._n_events += n_more
        if self._n_events > MOST_EVENTS:
            raise InputError(f"There are over {MOST_EVENTS:,} events; narrow them with `where`, or split the patients.")
        log_progress(f"Read {self._n_events:,} events")

    def _usable_events(self, fields: Fields, source: Source, path: Path) -> Fields:
        """Those with a patient, a code and, unless the source allows otherwise, a date. Notes tell of the rest."""
        has_patient = fields["patient"] >= 0
        has_code = fields["entry"] >= 0
        has_date = fields["day"] != ALWAYS
        is_kept = has_patient & has_code
        n_unnamed = np.count_nonzero(~is_kept & (has_patient | has_code | has_date))  # a blank row needs no note
        if n_unnamed:
            self._note(path, f"left out {counted(n_unnamed, 'event')} without a patient or a code.")

        n_undated = np.count_nonzero(is_kept & ~has_date)
        if n_undated and source.undated == "error":
            other_cause = ", or the join found none" if source.join else ""
            raise InputError(
                f"Column {source.time!r} has no date for {counted(n_undated, 'event')}{other_cause}. "
                'Fill them in, or set undated = "drop" or "static".'
            )
        if n_undated and source.undated == "drop":
            self._note(path, f"left out {counted(n_undated, 'event')} without a date.")
            is_kept &= has_date

        n_reversed = np.count_nonzero(fields["end"] < fields["day"]) if source.end else 0
        if n_reversed:
            self._note(path, f"{counted(n_reversed, 'event')} end before they begin, and count as one day.")
        if not is_kept.any():
            self._note(path, f"no event is left for {source.name!r}.")
        if is_kept.all():
            return fields
        return {name: array[is_kept] for name, array in fields.items()}


def _collect(collectors: Mapping[str, Collector], batch: pa.RecordBatch, field: str) -> None:
    collectors[field].add(batch[field])


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    """A single array is not copied."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _selected_sql(relation: Relation, source: Source) -> dict[str, str]:
    """The expression for each field of `Events` that the source has."""
    entry = _entry_sql(relation, source)
    selected = {
        "patient": relation.untrimmed(source.patient),
        "day": _day_sql(relation.untrimmed(source.time)),
        "entry": entry,
    }
    if source.end:
        selected["end"] = _day_sql(relation.trimmed(source.end))
    if source.value:
        selected["value"] = relation.trimmed(source.value)
    if source.visit:
        selected["visit"] = relation.trimmed(source.visit)
    return selected


def _entry_sql(relation: Relation, source: Source) -> str:
    """The code's columns with colons between them, and then its label."""
    if len(source.code) == 1 and not source.label:
        return relation.untrimmed(source.code[0])
    code = " || ':' || ".join(f"({relation.trimmed(name)})" for name in source.code)
    if not source.label:
        return code
    return f"{code} || '{_LABEL_SEPARATOR}' || coalesce({relation.trimmed(source.label)}, '')"


def _day_sql(text: str) -> str:
    """Without the time of day, so that few distinct texts are left to parse. The usual forms skip the regex."""
    return (
        f"CASE WHEN strlen({text}) <= {_ISO_DATE_LENGTH} THEN {text} "
        f"WHEN ({text}) LIKE '____-__-__ %' THEN left({text}, {_ISO_DATE_LENGTH}) "
        f"ELSE regexp_replace({text}, {literal(TIME_OF_DAY)}, '') END"
    )


def _conditions_sql(relation: Relation, source: Source) -> list[str]:
    return [
        f"regexp_full_match(lower({relation.trimmed(name)}), {literal(wildcard_pattern(values))})"
        for name, values in source.where.items()
    ]

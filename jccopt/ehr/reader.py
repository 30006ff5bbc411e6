"""Reading a spec's files into records."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jccopt.core.errors import InputError
from jccopt.core.files import reading
from jccopt.core.text import counted
from jccopt.ehr.files import Relation, database, exists, find_files, literal
from jccopt.ehr.records import ALWAYS, NEVER, Events, Records, wildcard_pattern
from jccopt.ehr.spec import Patients, Source, Spec
from jccopt.runtime.monitor import log_progress
from jccopt.runtime.threads import on_threads
from jccopt.tables.dates import TIME_OF_DAY, parse_dates
from jccopt.tables.labels import is_missing_marker
from jccopt.tables.reading.values import parse_column, parse_measurements

MOST_EVENTS = 1_000_000_000
_NULLS = ("NULL", "null", "NA", "N/A", "NaN")  # as identifiers; NA can well be a code
_UNIT = "\x1f"  # between a code and its label


class Vocabulary:
    """Numbers the distinct trimmed texts in the order they come. NULL is −1."""

    def __init__(self, nulls: Sequence[str] = ()) -> None:
        self.texts, self._nulls = pa.array([], pa.string()), pa.array(["", *nulls])

    def __len__(self) -> int:
        return len(self.texts)

    def encode(self, cells: pa.Array) -> np.ndarray:
        if not len(cells):
            return np.empty(0, np.int32)
        cells = cells.cast(pa.string())
        both = pa.chunked_array([self.texts, cells]).dictionary_encode()
        numbers, texts = both.chunks[-1].indices, both.chunks[-1].dictionary
        new = texts[len(self.texts) :]
        if pc.any(pc.or_(pc.is_in(new, self._nulls), pc.not_equal(new, pc.ascii_trim(new, " \t")))).as_py():
            cells = pc.ascii_trim(cells, " \t")
            return self.encode(pc.if_else(pc.is_in(cells, self._nulls), None, cells))
        self.texts = texts
        return numbers.fill_null(-1).to_numpy()


class _Reader:
    def __init__(self, connection: Any, folder: Path) -> None:
        self._connection, self._folder = connection, folder
        self.patients, self._visits = Vocabulary(_NULLS), Vocabulary(_NULLS)
        self.notes: list[str] = []
        self.files: list[Path] = []
        self._n_events = 0

    def _found(self, patterns: Sequence[str]) -> list[Path]:
        self.files += (paths := find_files(patterns, self._folder))
        return paths

    def events(self, source: Source) -> Events:
        entries, parts = Vocabulary(), defaultdict(list)
        if source.families:
            self._found([source.families.path])
        for path in self._found(source.path):
            relation = Relation(self._connection, path)
            for join in source.join:
                relation.join(self._found(join.path), join.on)
            with reading(path):
                for name, column in self._one_file(relation, source, entries).items():
                    parts[name].append(column)
        pairs = [text.partition(_UNIT) for text in entries.texts.to_pylist()]
        columns = {name: each[0] if len(each) == 1 else np.concatenate(each) for name, each in parts.items()}
        return Events(source, [code for code, _, _ in pairs], [label for _, _, label in pairs], **columns)

    def _one_file(self, relation: Relation, source: Source, entries: Vocabulary) -> dict[str, np.ndarray]:
        code = " || ':' || ".join(f"({relation[name]})" for name in source.code)
        label = f" || '{_UNIT}' || coalesce({relation[source.label]}, '')" if source.label else ""
        selected = {
            "patient": relation.untrimmed(source.patient),
            "day": _day_text(relation.untrimmed(source.time)),
            "entry": code + label if label or len(source.code) > 1 else relation.untrimmed(source.code[0]),
        }
        selected |= {"end": _day_text(relation[source.end])} if source.end else {}
        selected |= {
            name: relation[column] for name, column in (("value", source.value), ("visit", source.visit)) if column
        }
        conditions = [
            f"regexp_full_match(lower({relation[name]}), {literal(wildcard_pattern(values))})"
            for name, values in source.where.items()
        ]
        words = defaultdict(Vocabulary, patient=self.patients, entry=entries, visit=self._visits)
        parts = {name: [np.empty(0, np.int32)] for name in selected}
        for batch in relation.batches(selected, conditions):
            self._n_events += batch.num_rows
            if self._n_events > MOST_EVENTS:
                raise InputError(
                    f"There are over {MOST_EVENTS:,} events; narrow them with `where`, or split the patients."
                )
            log_progress(f"Read {self._n_events:,} events")
            for name, column in zip(
                selected, on_threads(partial(self._encoded, batch, words), [*selected], 2), strict=True
            ):
                parts[name].append(column)
        columns = {name: np.concatenate(parts.pop(name)) for name in selected}
        dated = {name: column for name, column in (("day", source.time), ("end", source.end)) if column}
        for name, days in zip(
            dated, _days([words[name] for name in dated], [*dated.values()], source.date_order), strict=True
        ):
            columns[name] = np.where(days == NEVER, np.int32(ALWAYS if name == "day" else NEVER), days)[columns[name]]
        if source.value:
            columns["value"] = self._with_written_values(columns["value"], words["value"], relation.path, source.value)
        return self._complete(columns, source, relation.path)

    @staticmethod
    def _encoded(batch: pa.RecordBatch, words: dict[str, Vocabulary], name: str) -> np.ndarray:
        """Values that are not all plain numbers come as NaN, with the number of their text as the imaginary part."""
        cells, written = batch[name], words[name]
        if name != "value":
            return written.encode(cells)
        try:
            return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return np.nan + 1j * (written.encode(cells) + 1)

    def _with_written_values(self, values: np.ndarray, written: Vocabulary, path: Path, column: str) -> np.ndarray:
        if len(written):
            numbers, is_word = parse_measurements(column, written.texts.to_pylist())
            text = values.imag.astype(np.intp) - 1
            values = np.where(text >= 0, numbers[text], values.real)
            if n_words := np.count_nonzero(is_word[text[text >= 0]]):
                self.notes.append(
                    f"{path.name}: {counted(n_words, 'value')} in {column!r} are text, and enter no mean."
                )
        return np.where(np.isfinite(values), values, np.nan)

    def _complete(self, columns: dict[str, np.ndarray], source: Source, path: Path) -> dict[str, np.ndarray]:
        is_named, is_dated = (columns["patient"] >= 0) & (columns["entry"] >= 0), columns["day"] != ALWAYS
        if n_unnamed := np.count_nonzero(~is_named & (is_dated | (columns["patient"] >= 0) | (columns["entry"] >= 0))):
            self.notes.append(f"{path.name}: left out {counted(n_unnamed, 'event')} without a patient or a code.")
        n_undated = np.count_nonzero(is_named & ~is_dated)
        if n_undated and source.undated == "error":
            raise InputError(
                f"Column {source.time!r} has no date for "
                f"{counted(n_undated, 'event')}{', or the join found none' * bool(source.join)}. "
                'Fill them in, or set undated = "drop" or "static".'
            )
        if n_undated and source.undated == "drop":
            self.notes.append(f"{path.name}: left out {counted(n_undated, 'event')} without a date.")
            is_named &= is_dated
        if "end" in columns and (n_reversed := np.count_nonzero(columns["end"] < columns["day"])):
            self.notes.append(
                f"{path.name}: {counted(n_reversed, 'event')} end before they begin, and count as one day."
            )
        if not is_named.any():
            self.notes.append(f"{path.name}: no event is left for {source.name!r}.")
        return columns if is_named.all() else {name: column[is_named] for name, column in columns.items()}

    def people(self, spec: Patients) -> pd.DataFrame:
        """Indexed by patient, with the days `_birth` and `_death` and the facts."""
        frames = []
        for path in self._found(spec.path):
            relation = Relation(self._connection, path)
            with reading(path):
                names = dict.fromkeys(
                    filter(None, [spec.patient, spec.birth, spec.age, spec.age_year, spec.death, *spec.facts])
                )
                batches = list(
                    relation.batches(
                        {name: relation[name] for name in names}, [f"{relation[spec.patient]} IS NOT NULL"]
                    )
                )
                if not batches:
                    raise InputError("The table has no rows.")
                cells = pa.Table.from_batches(batches)
                frame = pd.DataFrame(
                    {name: parse_column(name, cells[name], (), False) for name in spec.facts}, index=range(len(cells))
                )
                dated = {key: column for key, column in (("_birth", spec.birth), ("_death", spec.death)) if column}
                words = [Vocabulary() for _ in dated]
                numbers = [
                    each.encode(cells[column].combine_chunks())
                    for each, column in zip(words, dated.values(), strict=True)
                ]
                days = zip(dated, _days(words, [*dated.values()], spec.date_order), numbers, strict=True)
                frame = frame.assign(**{"_birth": NEVER, "_death": NEVER} | {key: each[at] for key, each, at in days})
                if spec.age and spec.age_year:
                    age, year = (
                        parse_measurements(name, cells[name].fill_null("").to_pylist())[0]
                        for name in (spec.age, spec.age_year)
                    )
                    frame["_birth"] = (
                        np.nan_to_num((year - age - 1970) * 365.2425, nan=NEVER).clip(ALWAYS, NEVER).astype(np.int32)
                    )
                frames.append(frame.assign(_patient=self.patients.encode(cells[spec.patient].combine_chunks())))
        people = pd.concat(frames).drop_duplicates().set_index("_patient")
        if people.index.has_duplicates:
            raise InputError(
                f"{self._folder / spec.path[0]}: "
                f"{counted(people.index.duplicated().sum(), 'row')} repeat a patient with other details."
            )
        return people


def _day_text(text: str) -> str:
    """Without the time of day, so that few distinct texts are left to parse."""
    return (
        f"CASE WHEN strlen({text}) <= 10 THEN {text} WHEN ({text}) LIKE '____-__-__ %' THEN left({text}, "
        f"10) ELSE regexp_replace({text}, {literal(TIME_OF_DAY)}, '') END"
    )


def _days(words: list[Vocabulary], columns: list[str], order: str | None) -> list[np.ndarray]:
    """The day of each text of each column, and last NEVER for NULL. One file's columns share their order."""
    texts = [text for each in words for text in [*each.texts.to_pylist(), ""]]
    days, present = (
        np.full(len(texts), NEVER, np.int32),
        [at for at, text in enumerate(texts) if not is_missing_marker(text)],
    )
    try:
        days[present] = parse_dates([texts[at] for at in present], order).astype(np.int64)
    except InputError as error:
        place = " or ".join(map(repr, columns))
        raise InputError(f"In column {place}, {error}".replace("the date order", "date_order")) from None
    return np.split(days, np.cumsum([len(each) + 1 for each in words], dtype=int))[:-1]


def read_records(spec: Spec, folder: Path) -> Records:
    with database() as connection:
        reader = _Reader(connection, folder)
        people = reader.people(spec.patients) if spec.patients else pd.DataFrame({"_birth": [], "_death": []})
        n_listed, sources = (
            len(reader.patients),
            [reader.events(source) for source in spec.events if not source.optional or exists(source.path, folder)],
        )
    if spec.patients and len(reader.patients) > n_listed:
        reader.notes.append(
            f"{counted(len(reader.patients) - n_listed, 'patient')} have events but no row in the patients' table."
        )
    people = people.reindex(range(len(reader.patients)))
    birth, death = (people.pop(key).fillna(NEVER).to_numpy(np.int32) for key in ("_birth", "_death"))
    records = Records(reader.patients.texts, sources, birth, death, people, reader.notes, reader.files)
    records.birth = np.minimum(birth, records.first_day(spec.birth)) if spec.birth else birth
    records.death = np.minimum(death, records.first_day(spec.death)) if spec.death else death
    records.notes += records.unmatched(spec)
    return records

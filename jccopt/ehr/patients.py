"""Reading the table of patients."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from jccopt.core.errors import InputError
from jccopt.core.text import counted
from jccopt.ehr.cells import DateColumn, Vocabulary, days_of_texts
from jccopt.ehr.files import Relation
from jccopt.ehr.records import ALWAYS, DAYS_PER_YEAR, EPOCH_YEAR, NEVER
from jccopt.ehr.spec import Patients
from jccopt.tables.reading.values import parse_column, parse_measurements

# Columns beside the facts; the underscore keeps them apart from a fact named "birth".
PATIENT = "_patient"
BIRTH = "_birth"
DEATH = "_death"


def read_patient_file(relation: Relation, spec: Patients, patients: Vocabulary) -> pd.DataFrame:
    """The facts, the days BIRTH and DEATH (NEVER if unknown), and each row's number in `patients` as PATIENT."""
    cells = _cells(relation, spec)
    facts = {name: parse_column(name, cells[name], (), False) for name in spec.facts}
    frame = pd.DataFrame(facts, index=range(len(cells)))
    frame[BIRTH] = NEVER
    frame[DEATH] = NEVER
    frame = frame.assign(**_dates(cells, spec))
    if spec.age and spec.age_year:
        frame[BIRTH] = _birth_from_age(_numbers(cells, spec.age), _numbers(cells, spec.age_year))
    frame[PATIENT] = patients.encode(cells[spec.patient].combine_chunks())
    return frame


def one_row_per_patient(frames: list[pd.DataFrame], path: Path) -> pd.DataFrame:
    """The rows of all files, indexed by patient. Only exact repeats are allowed."""
    people = pd.concat(frames).drop_duplicates().set_index(PATIENT)
    if people.index.has_duplicates:
        n_repeats = people.index.duplicated().sum()
        raise InputError(f"{path}: {counted(n_repeats, 'row')} repeat a patient with other details.")
    return people


def _cells(relation: Relation, spec: Patients) -> pa.Table:
    names = [spec.patient, spec.birth, spec.age, spec.age_year, spec.death, *spec.facts]
    selected = {name: relation.trimmed(name) for name in names if name}
    batches = list(relation.batches(selected, [f"{relation.trimmed(spec.patient)} IS NOT NULL"]))
    if not batches:
        raise InputError("The table has no rows.")
    return pa.Table.from_batches(batches)


def _dates(cells: pa.Table, spec: Patients) -> dict[str, np.ndarray]:
    names = {BIRTH: spec.birth, DEATH: spec.death}
    columns = {key: DateColumn(name, Vocabulary()) for key, name in names.items() if name}
    numbers = {key: column.vocabulary.encode(cells[column.name].combine_chunks()) for key, column in columns.items()}
    return {key: days[numbers[key]] for key, days in days_of_texts(columns, spec.date_order).items()}


def _numbers(cells: pa.Table, name: str) -> np.ndarray:
    numbers, _ = parse_measurements(name, cells[name].fill_null("").to_pylist())
    return numbers


def _birth_from_age(age: np.ndarray, year: np.ndarray) -> np.ndarray:
    """About 1 January of the year of birth."""
    days = (year - age - EPOCH_YEAR) * DAYS_PER_YEAR
    return np.nan_to_num(days, nan=NEVER).clip(ALWAYS, NEVER).astype(np.int32)

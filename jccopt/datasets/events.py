"""Made-up health records, in which two chronic diseases lead to admissions. No number here comes from real data."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jccopt.core import checks
from jccopt.core.checks import Floats, Ints

START = np.datetime64("2010-01-01")
N_YEARS = 8
N_DAYS = round(N_YEARS * 365.25)
MOST_PATIENTS = 5_000_000  # a judgement of what fits in memory, at some 15 events each
ID_DIGITS = 7  # enough for that many
AGES_IN_DAYS = (30 * 365, 85 * 365)  # at the start

N_DISEASES = 2
DIABETES = 1  # its column of the severities, after heart failure
DISEASE_SHARE = 0.12  # of patients, for each disease
SEVERITY_GAMMA = (4.0, 0.4)  # shape and scale, for a mean of 1.6

# Deaths in HAZARD_DAYS: a healthy patient lives 160 years on average, and one of severity 1 a third of that.
HAZARD_DAYS = 40 * N_DAYS
HEALTHY_HAZARD = 2
HAZARD_PER_SEVERITY = 4

# HbA1c, in percent.
HEALTHY_HBA1C = 5.5
HBA1C_PER_SEVERITY = 1.5
HBA1C_DEVIATION = 0.5


class Code(NamedTuple):
    """A kind of event, with its yearly rate in everyone and what each unit of a disease's severity adds."""

    code: str
    label: str
    rate: float
    in_heart_failure: float
    in_diabetes: float


CODES = [
    Code("V01", "check-ups", 0.8, 0.3, 0.3),
    Code("V02", "emergency visits", 0.1, 0.4, 0.3),
    Code("428.0", "heart failure", 0.01, 1.0, 0.0),
    Code("786.05", "shortness of breath", 0.05, 0.8, 0.0),
    Code("250.02", "uncontrolled diabetes", 0.01, 0.0, 1.0),
    Code("585.3", "kidney disease", 0.02, 0.0, 0.6),
    Code("034.0", "sore throat", 0.3, 0.0, 0.0),
    Code("A1C", "HbA1c", 0.3, 0.0, 1.0),
    Code("ADMIT", "admissions", 0.03, 0.35, 0.3),
]


def make_events(n_rows: int = 2000, random_state: int | None = 0) -> dict[str, pd.DataFrame]:
    """The files `patients.csv` and `events.csv` for `n_rows` patients, from 2010 to 2017."""
    n_patients = checks.integer("n_rows", n_rows, 1, MOST_PATIENTS)
    generator = np.random.default_rng(checks.seed(random_state))
    ids = np.char.zfill(np.arange(n_patients).astype(str), ID_DIGITS)
    severities = generator.gamma(*SEVERITY_GAMMA, (n_patients, N_DISEASES))
    is_ill = generator.random(severities.shape) < DISEASE_SHARE
    severities[~is_ill] = 0.0
    hazards = HEALTHY_HAZARD + HAZARD_PER_SEVERITY * severities.sum(axis=1)
    days_left = generator.exponential(HAZARD_DAYS / hazards).astype(int)
    events = _events(generator, ids, severities, days_left)
    patients = {
        "id": ids,
        "born": START - generator.integers(*AGES_IN_DAYS, n_patients),
        "died": np.where(days_left < N_DAYS, START + days_left, np.datetime64("NaT", "D")),
        "sex": generator.choice(["F", "M"], n_patients),
    }
    return {"patients.csv": pd.DataFrame(patients), "events.csv": events}


def _events(generator: np.random.Generator, ids: np.ndarray, severities: Floats, days_left: Ints) -> pd.DataFrame:
    """A Poisson process for each patient and code, which ends at death."""
    codes, labels, *rates = map(np.array, zip(*CODES, strict=True))
    exposures = N_YEARS * np.column_stack([np.ones(ids.size), severities])
    counts = generator.poisson(exposures @ rates)  # [patient, code]
    cell_of_event = np.repeat(np.arange(counts.size), counts.ravel())
    patient, code = np.unravel_index(cell_of_event, counts.shape)
    day = generator.integers(N_DAYS, size=patient.size)
    hba1c = generator.normal(HEALTHY_HBA1C + HBA1C_PER_SEVERITY * severities[patient, DIABETES], HBA1C_DEVIATION)
    value = np.where(labels[code] == "HbA1c", hba1c.round(1), np.nan)
    events = pd.DataFrame(
        {"id": ids[patient], "date": START + day, "code": codes[code], "label": labels[code], "value": value}
    )
    return events[day <= days_left[patient]].sort_values(["id", "date"])

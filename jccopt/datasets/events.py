"""Made-up health records, in which two chronic diseases lead to admissions."""

import numpy as np
import pandas as pd

from jccopt.core import checks

FIRST_YEAR, N_YEARS = 2010, 8
# Each code's label, and its yearly rate in everyone, in heart failure and in diabetes.
CODES = {
    "V01": ("check-ups", 0.8, 0.3, 0.3),
    "V02": ("emergency visits", 0.1, 0.4, 0.3),
    "428.0": ("heart failure", 0.01, 1.0, 0.0),
    "786.05": ("shortness of breath", 0.05, 0.8, 0.0),
    "250.02": ("uncontrolled diabetes", 0.01, 0.0, 1.0),
    "585.3": ("kidney disease", 0.02, 0.0, 0.6),
    "034.0": ("sore throat", 0.3, 0.0, 0.0),
    "A1C": ("HbA1c", 0.3, 0.0, 1.0),
    "ADMIT": ("admissions", 0.03, 0.35, 0.3),
}


def make_events(n_rows: int = 2000, random_state: int | None = 0) -> dict[str, pd.DataFrame]:
    """The files `patients.csv` and `events.csv` for `n_rows` patients, from 2010 to 2017."""
    n_patients, generator = (
        checks.integer("n_rows", n_rows, 1, 5_000_000),
        np.random.default_rng(checks.seed(random_state)),
    )
    start, n_days = np.datetime64(f"{FIRST_YEAR}-01-01"), round(N_YEARS * 365.25)
    severity = generator.gamma(4.0, 0.4, (n_patients, 2)) * (generator.random((n_patients, 2)) < 0.12)
    lifetime = generator.exponential(40 * n_days / (2 + 4 * severity.sum(axis=1))).astype(int)
    labels, *rates = map(np.array, zip(*CODES.values(), strict=True))
    counts = generator.poisson(N_YEARS * np.column_stack([np.ones(n_patients), severity]) @ rates)
    patient, code = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(CODES))
    day, names = generator.integers(n_days, size=patient.size), np.char.zfill(np.arange(n_patients).astype(str), 7)
    value = np.where(labels[code] == "HbA1c", generator.normal(5.5 + 1.5 * severity[patient, 1], 0.5).round(1), np.nan)
    events = pd.DataFrame(
        {
            "id": names[patient],
            "date": start + day,
            "code": np.array(list(CODES))[code],
            "label": labels[code],
            "value": value,
        }
    )
    patients = {
        "id": names,
        "born": start - generator.integers(30 * 365, 85 * 365, n_patients),
        "died": np.where(lifetime < n_days, start + lifetime, np.datetime64("NaT", "D")),
        "sex": generator.choice(["F", "M"], n_patients),
    }
    return {
        "patients.csv": pd.DataFrame(patients),
        "events.csv": events[day <= lifetime[patient]].sort_values(["id", "date"]),
    }

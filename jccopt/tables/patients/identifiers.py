"""Telling identifiers from measurements, by a column's values and then by its name."""

import numpy as np
import pandas as pd

from jccopt.core.checks import Floats
from jccopt.tables.patients.candidate import Candidate
from jccopt.tables.patients.names import may_name_patient, names_key, names_patient, names_personal_detail
from jccopt.tables.patients.record import Patients

# These limits are judgements. They trade an identifier that is learnt from against a measurement that is lost.
NEARLY_DISTINCT = 0.9  # the share of distinct values at which a name such as `visit_key` is believed
FEWEST_ROWS = 20  # in fewer, measurements are often all distinct
SMALLEST_SERIAL = 1e7  # eight digits
MOST_EXPECTED_TIES = 8  # chance then gives no tie at all about once in e⁸ ≈ 3,000 columns


def is_identifier(column: Candidate, patients: Patients) -> bool:
    """Whether its values name patients or their rows. A value counts once for each patient who has it."""
    if not column.has_several_values:
        return False
    if not column.is_label:  # such as 12.003, for a centre and a number within it
        return names_patient(column.name)
    if column.is_text and names_personal_detail(column.name):
        return True
    if may_name_patient(column.name) and column.has_few_rows_per_value:
        return True
    if not column.is_text and column.n_values >= FEWEST_ROWS and _are_long_numbers(column.values):
        return True
    uses = _uses(column.values, patients)
    if names_key(column.name) and column.n_values >= NEARLY_DISTINCT * uses.size:
        return True
    if column.n_values < uses.size or uses.size < FEWEST_ROWS:
        return False
    return column.is_text or _are_serial_numbers(uses)


def _uses(values: Floats, patients: Patients) -> Floats:
    """The values in the table's order, without gaps and without a patient's repeats."""
    is_use = ~np.isnan(values)
    if patients.have_repeats:
        value_codes, _ = pd.factorize(values)
        is_use &= ~pd.Index(value_codes * patients.n_patients + patients.codes).duplicated()
    return values[is_use]


def _are_long_numbers(values: Floats) -> bool:
    """Whether all are large and have equally many digits."""
    lowest = np.nanmin(values)
    return bool(lowest >= SMALLEST_SERIAL and len(f"{lowest:.0f}") == len(f"{np.nanmax(values):.0f}"))


def _are_serial_numbers(numbers: Floats) -> bool:
    """Whether distinct whole numbers are sorted, or too dense to be distinct by chance."""
    if np.ptp(np.sign(np.diff(numbers))) == 0:
        return True
    # n measurements spread over twice their interquartile range tie in about (n²/2) / (2·IQR) pairs.
    lower, upper = np.percentile(numbers, [25, 75])
    return bool(numbers.size**2 / (4 * (upper - lower)) > MOST_EXPECTED_TIES)

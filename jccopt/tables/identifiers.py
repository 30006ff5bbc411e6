"""Telling identifiers from measurements, by a column's name and values."""

import re

import numpy as np
import pandas as pd

from jccopt.core.checks import Floats
from jccopt.tables.labels import fold

_PERSON = r"(patient|subject|person|participant|pat|pt|u?subj|p|e)"
_NUMBER = r"(ids?|identifier|key|nbr|no|uuid)"
_OF_PEOPLE = re.compile(rf"(.* )?({_PERSON} ?({_NUMBER}|number|num)|mrn|ssn)|id|patient|subject|person|participant")
_OF_ANYTHING = re.compile(rf"(.* )?{_NUMBER}|(id|unnamed)( .*)?|(encounter|record|row|case)( ?(id|number|num))?|index")
_PERSONAL_DETAIL = re.compile(
    rf"({_PERSON} ?|(.* )?(first|last|given|family|full|maiden|sur) ?)?name|first|last|maiden|drivers"
    r"|(.* )?(address|e ?mail|(tele)?phone|passport)( .*)?"
)

# These limits are judgements. They trade an identifier that is learnt from against a measurement that is lost.
FEW_VALUES = 5  # a column with no more is a category, whatever its name
MOST_ROWS_PER_KEY = 6  # on average; a key that repeats more, such as a site's, is a category
FEWEST_ROWS = 20  # in fewer, measurements are often all distinct
SMALLEST_SERIAL = 1e7  # eight digits
MOST_EXPECTED_TIES = 8  # chance then gives no tie at all about once in e⁸ ≈ 3,000 columns


def words_of(name: str) -> str:
    """The lower-case words of a name, so that PatientID and patient_id both give "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[a-z]+", fold(spaced)))


def are_whole(values: Floats) -> bool:
    return bool(np.isfinite(values).all() and (values == np.round(values)).all())


def is_identifier(name: str, column: pd.Series, values: Floats | None) -> bool:
    """`values` are the column's numbers, or None if it holds text."""
    is_text = values is None
    present = column.dropna().to_numpy() if values is None else values[~np.isnan(values)]
    if not is_text and not are_whole(present):
        return False
    n_rows = present.size
    n_distinct = pd.unique(present).size
    words = words_of(name)
    names_people = _OF_PEOPLE.fullmatch(words) or (is_text and _PERSONAL_DETAIL.fullmatch(words))
    names_a_key = _OF_ANYTHING.fullmatch(words) and n_distinct > n_rows / MOST_ROWS_PER_KEY
    if n_distinct > FEW_VALUES and (names_people or names_a_key):
        return True
    if n_distinct < n_rows or n_rows < FEWEST_ROWS:
        return False
    return is_text or _are_serial_numbers(present)


def _are_serial_numbers(numbers: Floats) -> bool:
    """Whether distinct whole numbers are sorted, too dense to be distinct by chance, or all equally long and large."""
    if np.ptp(np.sign(np.diff(numbers))) == 0:
        return True
    # n measurements spread over twice their interquartile range tie in about (n²/2) / (2·IQR) pairs.
    lower, upper = np.percentile(numbers, [25, 75])
    if numbers.size**2 / (4 * (upper - lower)) > MOST_EXPECTED_TIES:
        return True
    are_equally_long = len(f"{numbers.min():.0f}") == len(f"{numbers.max():.0f}")
    return bool(numbers.min() >= SMALLEST_SERIAL and are_equally_long)


def repeating_patients(table: pd.DataFrame) -> pd.Series | None:
    """Each row's patient as a number, if a column names them and some have several rows. Each blank is one."""
    named = [name for pattern in (_OF_PEOPLE, _OF_ANYTHING) for name in table if pattern.fullmatch(words_of(name))]
    for name in named:
        column = table[name]
        values = column.to_numpy(float, na_value=np.nan) if pd.api.types.is_numeric_dtype(column) else None
        if not column.dropna().is_unique and is_identifier(name, column, values):
            codes, _ = pd.factorize(column)
            return pd.Series(np.where(codes < 0, -1 - np.arange(codes.size), codes), name=name)
    return None

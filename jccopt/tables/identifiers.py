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


def words_of(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))


def are_whole(values: Floats) -> bool:
    return bool(np.isfinite(values).all() and (values == np.round(values)).all())


def is_identifier(name: str, column: pd.Series, values: Floats | None) -> bool:
    """`values` are the column's numbers, or None if it holds text."""
    present, words = column.dropna().to_numpy() if values is None else values[~np.isnan(values)], words_of(name)
    if values is not None and not are_whole(present):
        return False
    n_rows, n_distinct = present.size, pd.unique(present).size
    if n_distinct > 5 and (_OF_PEOPLE.fullmatch(words) or (values is None and _PERSONAL_DETAIL.fullmatch(words))):
        return True
    if n_distinct > max(5, n_rows / 6) and _OF_ANYTHING.fullmatch(words):
        return True
    if n_distinct < n_rows or n_rows < 20:
        return False
    if values is None or np.ptp(np.sign(np.diff(present))) == 0:
        return True
    # Measurements this dense would repeat by chance; and none is a serial number of eight digits or more.
    quartiles = np.percentile(present, [25, 75])
    is_dense = n_rows**2 / (4 * (quartiles[1] - quartiles[0])) > 8
    return bool(is_dense or (present.min() >= 1e7 and len(f"{present.min():.0f}") == len(f"{present.max():.0f}")))


def repeating_patients(table: pd.DataFrame) -> pd.Series | None:
    """Each row's patient as a number, if a column names them and some have several rows. Each blank is one."""
    named = [name for pattern in (_OF_PEOPLE, _OF_ANYTHING) for name in table if pattern.fullmatch(words_of(name))]
    for name in named:
        column = table[name]
        values = column.to_numpy(float, na_value=np.nan) if pd.api.types.is_numeric_dtype(column) else None
        if not column.dropna().is_unique and is_identifier(name, column, values):
            codes = pd.factorize(column)[0]
            return pd.Series(np.where(codes < 0, -1 - np.arange(codes.size), codes), name=name)
    return None

"""A table's outcome as classes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from jccopt.core.errors import InputError, unknown
from jccopt.tables.labels import category_key, default_positive

MOST_CLASSES_SHOWN = 8  # keeps an error to one line


def class_labels(target: pd.Series) -> pd.Series:
    """The target with one spelling for each class."""
    if target.isna().any():
        raise InputError(
            f"The target {target.name!r} is missing in {target.isna().sum()} of {len(target)} rows, "
            f"first in data row {target.isna().argmax() + 1}; fill in or delete those rows."
        )
    target = target.astype(object)
    spelling: dict[str, str] = {}  # the commonest of each class
    for value in target.value_counts().index:
        spelling.setdefault(category_key(value), value if isinstance(value, str) else category_key(value))
    labels = target.map({value: spelling[category_key(value)] for value in target.unique()})
    if len(spelling) < 2:
        raise InputError(f"The target {target.name!r} has only one class, {labels.iloc[0]!r}; two are needed.")
    return labels


def binary_target(
    target: pd.Series, positive: Sequence[object] = (), option: str = "--positive"
) -> tuple[np.ndarray, list[str]]:
    """Which rows are positive, and the classes that were taken for that."""
    labels = class_labels(target)
    counts = labels.value_counts().sort_index()
    by_key = {category_key(name): name for name in counts.index}
    for value in positive:
        if category_key(value) not in by_key:
            raise unknown(f"value of {target.name!r}", value, counts.index)
    if not positive and len(counts) > 2:
        shown = ", ".join(counts.index[:MOST_CLASSES_SHOWN]) + (", ..." if len(counts) > MOST_CLASSES_SHOWN else "")
        raise InputError(
            f"The target {target.name!r} has {len(counts)} values ({shown}); name the positive ones with {option}."
        )
    if positive:
        chosen = [by_key[category_key(value)] for value in positive]
    else:
        chosen = [counts.index[default_positive(counts.index, counts)]]
    is_positive = labels.isin(chosen).to_numpy()
    if is_positive.all():
        raise InputError(f"Every value of {target.name!r} was named positive, so there are no negatives.")
    return is_positive, chosen

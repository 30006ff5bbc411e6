"""Text columns with many values. One may hold diagnoses or surnames, and only diagnoses predict other patients."""

from typing import Any

import numpy as np
import pandas as pd

from jccopt.core.checks import Floats, Ints
from jccopt.core.scaling import standardised
from jccopt.tables.columns import OTHER, CategoryColumn, Column, DroppedColumn
from jccopt.tables.encoding import TableEncoding
from jccopt.tables.labels import MOST_NUMERIC_CODES
from jccopt.tables.patients.record import Patients
from jccopt.tables.surprises import quietly

# Judgements: a column has a long tail with more values than the first, or with over half as many if most are rare.
MANY_VALUES = 20
LEAST_Z = 3.09  # the normal distribution's 99.9% quantile: one column of names in 1,000 passes
MOST_ADJUSTED = 100  # features whose effect is removed first, which bounds the time
MOST_CLASSES = 5  # of an outcome that are tried, the commonest first

IDLE = "it has many values, and they do not predict other patients; --keep (keep=) overrides that"


def without_idle_tails(
    columns: list[Column], table: pd.DataFrame, outcome: Any, patients: Patients, kept: set[str]
) -> list[Column]:
    """Leave out each long-tailed column that adds nothing to the other columns. A first name adds nothing to sex."""
    tails = {
        column.name: column
        for column in columns
        if isinstance(column, CategoryColumn) and column.name not in kept and _has_long_tail(column)
    }
    if not tails:
        return columns
    others = TableEncoding([column for column in columns if column.name not in tails])
    with quietly():
        features = standardised(others.encode(table).to_numpy())
    residuals = [_residuals(features, target) for target in _targets(outcome)]
    idle = set()
    for name, column in tails.items():
        positions, _ = column.values(table[name])
        if not any(_predicts_others(positions, of_class, patients) for of_class in residuals):
            idle.add(name)
    return [DroppedColumn(column.name, IDLE) if column.name in idle else column for column in columns]


def _has_long_tail(column: CategoryColumn) -> bool:
    n_named = len(column.categories) - (OTHER in column.categories)
    n_values = n_named + column.n_pooled
    return n_values > MANY_VALUES or (n_values > MANY_VALUES / 2 and column.n_pooled > n_named)


def _targets(outcome: Any) -> list[Floats]:
    """A continuous outcome's ranks, or an indicator for each class but the commonest."""
    labels = pd.Series(np.ravel(outcome)).infer_objects()
    counts = labels.value_counts()
    if pd.api.types.is_numeric_dtype(labels) and len(counts) > MOST_NUMERIC_CODES:
        return [labels.rank().to_numpy()]
    return [(labels == label).to_numpy(float) for label in counts.index[1:MOST_CLASSES]]


def _residuals(features: Floats, target: Floats) -> Floats:
    """What a ridge regression on the features that correlate most leaves of the target."""
    centred = target - target.mean()
    strongest = features[:, np.argsort(-np.abs(centred @ features))[:MOST_ADJUSTED]]
    n_features = strongest.shape[1]
    weights = np.linalg.solve(strongest.T @ strongest + n_features * np.eye(n_features), centred @ strongest)
    return centred - strongest @ weights


def _predicts_others(categories: Ints, residuals: Floats, patients: Patients) -> bool:
    """Whether a patient's residual goes with the mean residual of the other patients in their category.

    The statistic sums r·r′ / size over the pairs of different patients in each category. If categories tell
    nothing, its mean is 0, and it is about χ² with a degree of freedom for each, once centred and scaled.
    """
    by_patient = pd.Series(residuals).groupby([categories + 1, patients.codes]).mean()
    category = by_patient.index.get_level_values(0).to_numpy()
    own = by_patient.to_numpy()
    sizes = np.maximum(np.bincount(category), 1)
    squares = np.bincount(category, own**2)
    statistic = ((np.bincount(category, own) ** 2 - squares) / sizes).sum()
    variances = 2 * (squares**2 - np.bincount(category, own**4)).clip(0) / sizes**2
    if not variances.any():
        return False
    freedom = np.sqrt(variances).sum() ** 2 / variances.sum()  # Satterthwaite's
    spread = 2 / (9 * freedom)
    critical = freedom * (1 - spread + LEAST_Z * np.sqrt(spread)) ** 3  # Wilson and Hilferty's quantile of χ²
    return bool(statistic / np.sqrt(variances.sum()) > (critical - freedom) / np.sqrt(2 * freedom))

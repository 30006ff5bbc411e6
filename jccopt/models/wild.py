"""Wild values in a matrix that no preprocessing has seen."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Matrix, dense, is_sparse
from jccopt.tables.ranges import WILD_WIDTHS, PatientValues, Range
from jccopt.tables.surprises import check_units, warn_of_wild
from jccopt.validation.sample import TrainingSample

SHIFT_REMEDY = "Convert it. To go on, use a pipeline from make_model with allow_shift=True."


class TameRanges(NamedTuple):
    """Each feature's range in training, without its wild values."""

    lows: Floats
    highs: Floats

    @classmethod
    def learn(cls, sample: TrainingSample) -> "TameRanges":
        return cls(*np.transpose([values.tame() for values in _by_feature(sample)]))

    def tamed(self, rows: Matrix, names: list[str]) -> Matrix:
        """`rows`, with each wild value at the limit beyond which it is wild. A constant feature has none."""
        margins = np.where(self.lows < self.highs, WILD_WIDTHS * (self.highs - self.lows), np.inf)
        limits = TameRanges(self.lows - margins, self.highs + margins)
        is_low = dense(rows.min(axis=0)).ravel() < limits.lows
        features = np.flatnonzero(is_low | (dense(rows.max(axis=0)).ravel() > limits.highs))
        wild = {}
        for feature, values in zip(features, dense(rows[:, features]).T, strict=True):
            own = Range(limits.lows[feature], limits.highs[feature])
            check_units(names[feature], own, values, SHIFT_REMEDY)
            wild[names[feature]] = values, own.excludes(values)
        warn_of_wild(wild)
        return limits.clipped(rows) if wild else rows

    def clipped(self, rows: Matrix) -> Matrix:
        if not is_sparse(rows):
            return np.clip(rows, *self)
        rows = rows.copy()
        rows.data = np.clip(rows.data, self.lows[rows.indices], self.highs[rows.indices])
        return rows


def _by_feature(sample: TrainingSample) -> Iterator[PatientValues]:
    if not is_sparse(sample.rows):
        yield from (PatientValues.of(values, sample.patients) for values in sample.rows.T)
        return
    columns = sample.rows.tocsc()
    for values in np.split(columns.data, columns.indptr[1:-1]):
        n_zeros = min(sample.n_rows - values.size, values.size + 1)  # more would not move the median
        yield PatientValues.of(np.append(values, np.zeros(n_zeros)))

"""Columns whose effect bends: straight pieces between round knots, and flat beyond the outer ones."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from jccopt.core.checks import Floats, Matrix, dense, is_sparse
from jccopt.core.errors import require
from jccopt.core.privacy import FEWEST_PATIENTS, roundest
from jccopt.tables.ranges import PatientValues
from jccopt.tables.stored import Vector
from jccopt.validation.sample import TrainingSample

type Knots = dict[int, Floats]  # by the feature's position

FEWEST_PIECES = 3
MOST_PIECES = 5
# A knot is the roundest number in a band of the patients. The outer bands leave about 1% of them beyond.
OUTER_BAND = (0.005, 0.02)


@dataclass(frozen=True)
class Curve:
    """Every cluster's weight sees the feature held within the outer knots, and `heights` are added to its score.

    They are 0 at both ends, so the weight is the mean slope between those.
    """

    feature: int
    knots: Vector
    heights: Vector

    def __post_init__(self) -> None:
        require(self.knots.size == self.heights.size > 1 and (np.diff(self.knots) > 0).all(), "knots")

    def held(self, values: Floats) -> Floats:
        return np.clip(values, self.knots[0], self.knots[-1])

    def bend(self, values: Floats) -> Floats:
        return np.interp(values, self.knots, self.heights)


def recorded_values(sample: TrainingSample, feature: int) -> Floats:
    """With NaN where preprocessing has filled a common gap."""
    values = feature_values(sample.rows, feature)
    gap = sample.sources.gap_of[feature]
    return values if gap < 0 else np.where(feature_values(sample.rows, gap) == 1, np.nan, values)


def feature_values(rows: Matrix, feature: int) -> Floats:
    return dense(rows[:, [feature]])[:, 0] if is_sparse(rows) else rows[:, feature]


def pieces(values: Floats, knots: Floats) -> list[Floats]:
    """The values held within the outer knots, and then within each piece. A sum of these is a curve."""
    return [np.clip(values, low, high) for low, high in [(knots[0], knots[-1]), *pairwise(knots)]]


def possible_knots(sample: TrainingSample, may_bend: np.ndarray) -> Knots:
    """For the features with over two values. Nothing bends in a table with more features than patients."""
    rows = sample.rows
    if sample.patients.n_patients <= rows.shape[1]:
        return {}
    if is_sparse(rows):
        sample = replace(sample, rows=rows.tocsc())
        may_bend = may_bend & (np.diff(sample.rows.indptr) > OUTER_BAND[0] * sample.n_rows)
    may_bend = may_bend & ~sample.sources.is_indicator & ~sample.hides_gaps
    # The fifth root is the rate at which a smooth curve is best refined.
    n_pieces = np.clip(round(min(sample.positive_total, sample.negative_total) ** 0.2), FEWEST_PIECES, MOST_PIECES)
    found = {}
    for feature in np.flatnonzero(may_bend).tolist():
        values = recorded_values(sample, feature)
        if ((np.nanmin(values) < values) & (values < np.nanmax(values))).any():
            found[feature] = _knots(PatientValues.of(values, sample.patients), n_pieces)
    return {feature: knots for feature, knots in found.items() if knots.size > 1}


def _knots(own: PatientValues, n_pieces: int) -> Floats:
    """Every band holds five patients, and as many lie beyond the outer ones, so no knot is one patient's value."""
    n_patients = own.n_patients
    if n_patients < 2 * n_pieces * FEWEST_PATIENTS:
        return np.zeros(0)
    outer = max(FEWEST_PATIENTS, int(OUTER_BAND[0] * n_patients))
    inner = max(2 * FEWEST_PATIENTS, int(OUTER_BAND[1] * n_patients))
    low = roundest(own.lows[outer - 1], own.lows[inner - 1])
    high = roundest(own.highs[-outer], own.highs[-inner])
    between = [own.round_quantile(piece / n_pieces) for piece in range(1, n_pieces)]
    return np.unique(np.clip([low, *between, high], low, high))

"""A classifier's weights as a reader wants them: log odds for a natural change in one column."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.core.text import number
from jccopt.models.linear.curves import Curve
from jccopt.tables.columns import CategoryColumn
from jccopt.tables.sources import FeatureSources

if TYPE_CHECKING:
    from jccopt.models.linear.fitted import LinearRisk

ROUNDING = 1e-9  # slopes that differ by a smaller share are the same
HUGE_LOG_ODDS = 700  # whose exponential is still a float


@dataclass(frozen=True)
class Weight:
    """The calibration is folded in."""

    column: str
    feature: str
    change: str  # what the log odds are for, such as "per 10" or "yes against no"
    log_odds: float
    odds_ratio: float
    unit: float | None  # None for a category or a gap
    start: float | None  # of one piece of a curve
    end: float | None
    standardised: float  # the log odds for one standard deviation
    cluster_mean: float | None  # None in a cluster so small that it would describe individuals
    negative_mean: float
    difference: float | None  # of the two means, in standard deviations

    def cells(self) -> list[str]:
        means = [number(self.cluster_mean, ".4g"), f"{self.negative_mean:.4g}"]
        return [self.column, self.change, f"{self.log_odds:+.4f}", f"{self.odds_ratio:.3g}", *means]


@dataclass(frozen=True)
class Shape:
    """What a column that bends adds to the log odds at each knot, counted from the lowest."""

    column: str
    knots: list[float]
    log_odds: list[float]


class ClusterWeights:
    """One cluster's classifier in log odds.

    `intercept` is the log odds with each straight number at 0, each curve at its lowest knot, each category at its
    commonest level, and nothing missing. The weights count from there.
    """

    def __init__(self, model: "LinearRisk", cluster: int, sources: FeatureSources) -> None:
        self._cohort = model.cohort
        self._means = model.cohort.means[cluster]
        self._sources = sources
        self._slope = model.calibration.slope
        self._coef = self._slope * model.scoring.classifiers.coef[cluster]
        self._required = model.required
        self.intercept = float(model.calibration.log_odds(model.scoring.classifiers.intercept[cluster]))
        self.shapes: list[Shape] = []
        curves = {curve.feature: curve for curve in model.scoring.curves}
        by_column = []
        for column, features in sources.by_column():
            if isinstance(column, CategoryColumn):
                by_column.append(list(self._of_levels(column, features)))
            else:
                by_column.append([weight for own in features.tolist() for weight in self._of_number(own, curves)])
        by_column.sort(key=lambda own: -max((abs(weight.standardised) for weight in own), default=0))
        self.weights = [weight for own in by_column for weight in own]

    def _of_levels(self, column: CategoryColumn, features: Ints) -> Iterator[Weight]:
        weights = column.level_weights(self._coef[features])
        reference = column.reference if features.size > 1 else 0  # of two levels, only the rarer has a feature
        self.intercept += float(weights[reference])
        for level, feature in zip(range(weights.size - features.size, weights.size), features.tolist(), strict=True):
            difference = weights[level] - weights[reference]
            if level != reference and (difference or feature in self._required):
                yield self._weight(
                    feature, f"{column.categories[level]} against {column.categories[reference]}", difference
                )

    def _of_number(self, feature: int, curves: dict[int, Curve]) -> Iterator[Weight]:
        unit = 1.0 if self._cohort.units is None else float(self._cohort.units[feature])
        if feature in curves:
            yield from self._of_pieces(curves[feature], unit)
        elif not self._coef[feature] and feature not in self._required:
            return
        elif self._sources.is_gap[feature]:
            yield self._weight(feature, "missing", self._coef[feature])
        else:
            yield self._weight(feature, f"per {unit:g}", self._coef[feature], unit)

    def _of_pieces(self, curve: Curve, unit: float) -> Iterator[Weight]:
        feature = curve.feature
        heights = self._coef[feature] * curve.knots + self._slope * curve.heights
        self.intercept += float(heights[0])
        heights -= heights[0]
        self.shapes.append(Shape(self._sources.columns[feature], curve.knots.tolist(), heights.tolist()))
        slopes = np.diff(heights) / np.diff(curve.knots)
        slopes[np.abs(slopes) <= ROUNDING * np.abs(slopes).max()] = 0.0
        corners = [0, *(1 + np.flatnonzero(~np.isclose(slopes[1:], slopes[:-1], ROUNDING, 0))), slopes.size]
        standardised = self._swing(curve, heights)
        shortest = np.diff(curve.knots[corners]).min()
        step = min(unit, 10.0 ** math.floor(math.log10(shortest) + ROUNDING))  # so that every piece holds a unit
        for first, last in pairwise(corners):
            start, end = curve.knots[[first, last]].tolist()
            change = f"per {step:g}, from {start:g} to {end:g}"
            yield self._weight(feature, change, slopes[first], step, (start, end), standardised)

    def _swing(self, curve: Curve, heights: Floats) -> float:
        """Half of what a curve spans within a standard deviation of the usual value. For a line, that is its slope."""
        steps = self._cohort.deviation[curve.feature] * np.array([-1, 0, 1])
        around = np.interp(self._cohort.negative_mean[curve.feature] + steps, curve.knots, heights)
        return float(np.copysign(np.ptp(around) / 2, around[-1] - around[0]))

    def _weight(
        self,
        feature: int,
        change: str,
        slope: float,
        unit: float | None = None,
        piece: tuple[float, float] | tuple[None, None] = (None, None),
        standardised: float | None = None,
    ) -> Weight:
        deviation = float(self._cohort.deviation[feature])
        negative_mean = float(self._cohort.negative_mean[feature])
        cluster_mean = None if self._means is None else float(self._means[feature])
        log_odds = float(slope * (unit or 1.0))
        return Weight(
            column=self._sources.columns[feature],
            feature=self._sources.features[feature],
            change=change,
            log_odds=log_odds,
            odds_ratio=float(np.exp(min(log_odds, HUGE_LOG_ODDS))),
            unit=unit,
            start=piece[0],
            end=piece[1],
            standardised=float(slope * deviation) if standardised is None else standardised,
            cluster_mean=cluster_mean,
            negative_mean=negative_mean,
            difference=None if cluster_mean is None else (cluster_mean - negative_mean) / deviation,
        )

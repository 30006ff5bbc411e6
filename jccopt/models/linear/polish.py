"""From the features that a program has chosen to weights of log odds; see formulations/likelihood.md."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints, dense
from jccopt.models.linear.column_search import best_columns
from jccopt.models.linear.curves import Knots, feature_values
from jccopt.models.linear.design import Design, Standardised
from jccopt.models.linear.limits import ColumnLimits
from jccopt.models.linear.penalties import Strength
from jccopt.models.linear.rule import SHARPNESS, ClusterRule
from jccopt.optimize.likelihood import SHARED, Likelihood, Penalty, log_losses
from jccopt.validation.held_out import HeldOut

CLUSTER_RIDGE = 1e-4  # on the intercepts of the clusters, which the likelihood alone could send to −∞
MOST_FEATURES = 1000  # a step takes time in the square of the weights
ROUGH = 0.05  # the gain in log likelihood at which a fit for tuning ends
FINE = 1e-5
SLIGHT_BEND = 0.2  # in log likelihood, after the penalty has shrunk it. At 1, clinical tables lose 0.002 of AUC


class Start(NamedTuple):
    """A program's classifiers, on the standardised features."""

    coef: Floats
    intercept: Floats
    keeps_zeros: bool = True  # if not, the polish may weigh any feature


class Polish:
    """The likelihood of one start, on one set of rows."""

    def __init__(self, data: Standardised, start: Start, limits: ColumnLimits, knots: Knots) -> None:
        self._data = data
        self._limits = limits
        self._intercept = start.intercept
        self._coef = np.zeros((len(start.coef), limits.column.size))
        self._coef[:, data.basis.features] = start.coef
        self._is_searched = limits.n_places is not None and len(start.coef) == 1
        self._knots = knots
        self._set_up(self._offered_features(start.keeps_zeros))

    def _offered_features(self, keeps_zeros: bool) -> Ints:
        """The start's, with those that every cluster weighs alike: required ones, those with gaps, and curves."""
        limits = self._limits
        basis = self._data.basis
        strength = np.abs(self._coef).max(axis=0)
        is_offered = strength > 0
        if self._is_searched or not keeps_zeros:
            sample = self._data.sample
            residuals = sample.weights * (sample.is_positive - sample.positive_total / sample.weights.sum())
            strength[basis.features] += np.abs(residuals @ self._data.rows) / sample.weights.sum()
            is_offered[:] = True
        is_shared = self._data.sample.sources.has_gaps & (len(self._coef) > 1)
        is_shared[list(self._knots)] = True
        if limits.n_places is not None:
            is_shared &= np.isin(limits.column, limits.column[is_offered | limits.is_required])
        strength[is_shared | limits.is_required] = np.inf
        offered = basis.features[(is_offered | is_shared | limits.is_required)[basis.features]]
        return np.sort(offered[np.argsort(-strength[offered], kind="stable")[:MOST_FEATURES]])

    def _set_up(self, features: Ints) -> None:
        self._design = design = Design(self._data, features, self._knots)
        n_clusters = len(self._coef)
        coef = SHARPNESS * self._coef[:, design.features] * ~design.is_bend
        grid = np.column_stack([SHARPNESS * self._intercept, coef])
        is_free = np.ones_like(grid, bool)
        if n_clusters > 1:
            is_free[:, 1:] = coef != 0
            is_free = np.vstack([np.append(False, ~coef.any(axis=0)), is_free])  # the clusters have the intercepts
            grid = np.vstack([np.zeros(grid.shape[1]), grid])
        grid[SHARED, 0] += np.log(self._data.sample.positive_total / self._data.sample.negative_total)
        self._bounds = np.column_stack([[-np.inf, np.inf], self._limits.bounds[:, design.features]])
        self._fit = Likelihood(design.data, grid, is_free, self._bounds)

    def _penalty(self, strength: Strength) -> Penalty:
        design = self._design
        lasso = np.zeros_like(self._fit.grid)
        ridge = np.zeros_like(self._fit.grid)
        is_optional = design.is_bend | ~self._limits.is_required[design.features]
        lasso[:, 1:] = strength.lasso(self._data.sample) * is_optional
        ridge[:, 1:] = strength.ridge
        ridge[1:, 0] = CLUSTER_RIDGE
        return Penalty(lasso, ridge)

    def path(self, penalties: Sequence[Strength]) -> list[ClusterRule]:
        """A rough fit for each penalty. Under a limit, the columns are chosen once, at the middle one."""
        self._choose_columns(penalties[len(penalties) // 2])
        rules = []
        for strength in penalties:
            self._fit.minimise(self._penalty(strength), ROUGH)
            rules.append(self._design.rule(self._fit.grid))
        return rules

    def final(self, penalty: Strength) -> ClusterRule:
        """A fine fit, in which a curve that hardly differs from a line is one."""
        self._choose_columns(penalty)
        if self._design.knots:
            self._fit.minimise(self._penalty(penalty), ROUGH)
            self._knots = {feature: knots for feature, knots in self._design.knots.items() if self._bends(feature)}
            self._set_up(np.unique(self._design.features))
        self._fit.minimise(self._penalty(penalty), FINE)
        return self._design.rule(self._fit.grid)

    def _choose_columns(self, penalty: Strength) -> None:
        limits = self._limits
        if not self._is_searched:
            return
        assert limits.n_places is not None
        columns = limits.column[self._design.features]
        first = np.unique(limits.column[self._coef[0] != 0])
        chosen = best_columns(
            self._design.data,
            columns,
            self._penalty(penalty),
            self._bounds,
            limits.required_columns,
            first,
            limits.n_places,
        )
        self._set_up(np.unique(self._design.features[np.isin(columns, chosen)]))

    def _bends(self, feature: int) -> bool:
        """By the log likelihood that the nearest straight line would lose."""
        terms = np.flatnonzero(self._design.features == feature)
        grid = self._fit.grid
        weights = grid[SHARED, 1 + terms] + grid[1:, 1 + terms].sum(axis=0) / max(1, len(grid) - 1)
        curve = dense(self._design.data.rows[:, terms]) @ weights
        roots = np.sqrt(self._fit.curvatures)
        values = feature_values(self._data.sample.rows, feature)
        line = np.column_stack([roots, roots * (values - values.mean()) / values.std()])
        misfit = roots * curve - line @ np.linalg.lstsq(line, roots * curve)[0]
        return bool(misfit @ misfit / 2 > SLIGHT_BEND)


def held_out_loss(held_out: HeldOut) -> float:
    """The log loss of polished scores, which need no calibration."""
    pooled = held_out.pooled()
    n_positives, n_negatives = pooled.class_totals
    log_odds = SHARPNESS * pooled.scores + np.log(n_positives / n_negatives)
    return float(np.average(log_losses(log_odds, pooled.is_positive), weights=pooled.weights))

"""Penalised maximum likelihood for a soft maximum of linear scores; see formulations/likelihood.md.

    log odds = shared score + ln Σ_l exp(score of cluster l)

Weights are a grid with a row for the shared score and one for each cluster. Its first column holds the intercepts.
Without clusters this is logistic regression.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from jccopt.core.checks import Floats, Mask, Matrix, dense
from jccopt.solvers.elastic_net import descend_coordinates

SHARED = 0
MOST_STEPS = 200
MOST_HALVINGS = 30
SUFFICIENT_FALL = 0.1  # Armijo's share of what a step promises
STALE_SCORES = 1.0  # the curvature is worked out again once the log odds have moved by this much, typically
LEAST_BEND = 0.2  # of the expected one. A step that meets less could make the corrected curvature indefinite
LEAST_CURVATURE = 1e-4  # of a row, so that one that is far on the wrong side still bounds the step
CELLS_AT_ONCE = 1_000_000


class Labelled(NamedTuple):
    rows: Matrix  # without a column for the intercept
    is_positive: Mask
    weights: Floats


class Penalty(NamedTuple):
    """Σ lasso·|w| + ½ ridge·w², with an entry for each place in the grid."""

    lasso: Floats
    ridge: Floats


class Likelihood:
    """Keeps its weights and their curvature, so that a fit under the next penalty takes few steps."""

    def __init__(self, data: Labelled, start: Floats, is_free: Mask, bounds: Floats) -> None:
        """Weights that are not free stay at `start`. `bounds` has the lowest and highest of each column's."""
        self._data = data
        self._is_free = is_free
        self._owners, self._columns = np.nonzero(is_free)
        self._bounds = np.ascontiguousarray(bounds[:, self._columns])
        self._move_to(start.copy())
        self._hessian: Floats | None = None
        self._total_curvature = 0.0  # of the rows, when the Hessian was worked out
        self._hessian_point = self.grid[is_free]
        self._last_point = self._last_gradient = self._hessian_point

    def _move_to(self, grid: Floats) -> None:
        data = self._data
        scores = np.asarray(grid[:, 1:] @ data.rows.T) + grid[:, :1]
        self.grid = grid
        self.log_odds = scores[SHARED]
        self._shares = np.ones_like(scores)  # the part that each score has in a row's log odds
        if len(grid) > 1:
            highest = scores[1:].max(axis=0)
            odds = np.exp(scores[1:] - highest)
            self.log_odds = scores[SHARED] + highest + np.log(odds.sum(axis=0))
            self._shares[1:] = odds / odds.sum(axis=0)
        self.loss = float(data.weights @ log_losses(self.log_odds, data.is_positive))

    @property
    def residuals(self) -> Floats:
        """The slope of the loss in each row's log odds."""
        return self._data.weights * (expit(self.log_odds) - self._data.is_positive)

    @property
    def curvatures(self) -> Floats:
        risks = expit(self.log_odds)
        return self._data.weights * (risks * (1 - risks) + LEAST_CURVATURE)

    def minimise(self, penalty: Penalty, tolerance: float) -> float:
        """Take proximal Newton steps until one promises under `tolerance`. Returns the penalised loss."""
        lasso = penalty.lasso[self._is_free]
        ridge = penalty.ridge[self._is_free]

        def objective() -> float:
            weights = self.grid[self._is_free]
            return float(self.loss + lasso @ np.abs(weights) + 0.5 * ridge @ np.square(weights))

        for _ in range(MOST_STEPS):
            weights = self.grid[self._is_free]
            gradient = self._gradient()
            hessian = self._curvature(weights, gradient) + np.diag(ridge)
            gradient = gradient + ridge * weights
            proposed = weights.copy()
            descend_coordinates(hessian, gradient.copy(), proposed, lasso, self._bounds, tolerance / 100)
            promise = gradient @ (weights - proposed) + lasso @ (np.abs(weights) - np.abs(proposed))
            before = objective()
            for halvings in range(MOST_HALVINGS):
                length = 0.5**halvings
                grid = self.grid.copy()
                grid[self._is_free] = (1 - length) * weights + length * proposed
                self._move_to(grid)
                if promise < tolerance or objective() <= before - SUFFICIENT_FALL * length * promise:
                    break
                if halvings:  # one halving is ordinary for a soft maximum
                    self._hessian = None
            if length * promise < tolerance:
                break
        return objective()

    def _gradient(self) -> Floats:
        by_score = self._shares * self.residuals
        return np.column_stack([by_score.sum(axis=1), by_score @ self._data.rows])[self._is_free]

    def _curvature(self, weights: Floats, gradient: Floats) -> Floats:
        """Worked out anew after a long move, and in between corrected by each step, as in BFGS."""
        moved = weights - self._hessian_point
        if self._hessian is None or moved @ self._hessian @ moved > STALE_SCORES**2 * self._total_curvature:
            self._hessian = self._gauss_newton()
            self._total_curvature = float(self.curvatures.sum())
            self._hessian_point = weights
        else:
            step = weights - self._last_point
            expected = self._hessian @ step
            seen = gradient - self._last_gradient
            if step @ seen > LEAST_BEND * (step @ expected) > 0:
                changes = np.array([seen, expected])
                self._hessian += changes.T @ (changes / [[step @ seen], [-step @ expected]])
        self._last_point = weights
        self._last_gradient = gradient
        return self._hessian

    def _gauss_newton(self) -> Floats:
        """In single precision, which is twice as fast. It only guides the steps, and the gradient ends them."""
        factors = (self._shares * np.sqrt(self.curvatures)).astype(np.float32)
        n_rows, n_columns = self._data.rows.shape
        hessian = np.zeros((self._columns.size, self._columns.size))
        step = math.ceil(CELLS_AT_ONCE / max(self._columns.size, n_columns))
        for first in range(0, n_rows, step):
            block = slice(first, first + step)
            by_column = np.ones((1 + n_columns, min(step, n_rows - first)), np.float32)
            by_column[1:] = dense(self._data.rows[block]).T
            jacobian = by_column[self._columns]
            jacobian *= factors[self._owners, block]
            hessian += jacobian @ jacobian.T
        hessian[np.diag_indices_from(hessian)] *= 1 + 1e-5  # more than the rounding, so that it stays definite
        return hessian


def log_losses(log_odds: Floats, is_positive: Mask) -> Floats:
    """Minus the logarithm of the probability that each row's own outcome was given."""
    against = np.where(is_positive, -log_odds, log_odds)
    return np.maximum(against, 0.0) + np.log1p(np.exp(-np.abs(against)))

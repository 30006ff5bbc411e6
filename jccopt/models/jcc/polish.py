"""From the weights of JCC's hinge losses to weights of log odds."""

from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import expit

from jccopt.core.checks import Floats, Matrix, stack
from jccopt.models.linear.fitted import SHARPNESS, soft_maximum

# 1 / the prior variance of a weight's change, in log odds per standard deviation: a change of 0.18 is ordinary.
# It is a judgement between JCC's weights, which few rows support, and the likelihood's, which need many.
PRIOR_PRECISION = 30.0
# Stop on the gradient alone, since the loss is nearly flat around its minimum.
LBFGS_OPTIONS = {"ftol": 0, "gtol": 1e-6, "maxcor": 30}


def polish(
    positives: Matrix, negatives: Matrix, weights: Floats, coef: Floats, intercept: Floats
) -> tuple[Floats, Floats]:
    """Maximise the likelihood of the soft maximum, with the zeros kept and the rest held near a multiple of `coef`.

    A hinge ignores how rows rank away from its margin. Few rows hardly move the weights; many do.
    The class sizes' log odds are taken off again, so that a sample for tuning scores like the whole cohort.
    `weights` are those of the positives, and then those of the negatives.
    """
    used = np.flatnonzero(coef.any(axis=0))
    posterior = _Posterior(positives[:, used], negatives[:, used], weights, coef[:, used], intercept)
    class_log_odds = np.log(posterior.positive_total / posterior.negative_total)
    first = posterior.first_point(class_log_odds)
    best = optimize.minimize(posterior.loss_and_gradient, first, jac=True, method="L-BFGS-B", options=LBFGS_OPTIONS)
    multiple, shift, change = posterior.unpacked(best.x)
    polished = np.zeros_like(coef)
    polished[:, used] = multiple * coef[:, used] + change
    return polished / SHARPNESS, (multiple * intercept + shift - class_log_odds) / SHARPNESS


class _Adjustment(NamedTuple):
    """The new weights are multiple·coef + change, and the new intercepts multiple·intercept + shift."""

    multiple: float
    shift: Floats
    change: Floats


class _Posterior:
    """The negative log posterior of an adjustment, per row, as a function of one vector.

    The priors are normal: the multiple around SHARPNESS, the shifts around their mean, and the changes around 0.
    """

    def __init__(self, positives: Matrix, negatives: Matrix, weights: Floats, coef: Floats, intercept: Floats) -> None:
        self.rows = stack(positives, negatives)
        self.is_positive = np.arange(weights.size) < positives.shape[0]
        self.weights = weights
        self.total = weights.sum()
        self.positive_total = weights @ self.is_positive
        self.negative_total = weights @ ~self.is_positive
        self.coef = coef
        self.intercept = intercept
        self.n_clusters = len(coef)
        self.is_free = coef != 0
        # Steps in these units meet about the same curvature on every feature.
        data_curvature = (self.rows * self.rows).mean(axis=0) / self.n_clusters
        prior_curvature = PRIOR_PRECISION * self.total / self.positive_total / self.negative_total
        self.units = np.broadcast_to((data_curvature + prior_curvature) ** -0.5, coef.shape)[self.is_free]

    def first_point(self, class_log_odds: float) -> Floats:
        return np.r_[SHARPNESS, np.full(self.n_clusters, class_log_odds), np.zeros(self.is_free.sum())]

    def unpacked(self, point: Floats) -> _Adjustment:
        change = np.zeros_like(self.coef)
        change[self.is_free] = point[1 + self.n_clusters :] * self.units
        return _Adjustment(multiple=point[0], shift=point[1 : 1 + self.n_clusters], change=change)

    def loss_and_gradient(self, point: Floats) -> tuple[float, Floats]:
        multiple, shift, change = self.unpacked(point)
        by_cluster = (multiple * self.coef + change) @ self.rows.T + (multiple * self.intercept + shift)[:, None]
        log_odds = soft_maximum(by_cluster, 1.0)
        spread = shift - shift.mean()
        log_loss = self.weights @ np.logaddexp(0.0, np.where(self.is_positive, -log_odds, log_odds))
        penalty = ((multiple - SHARPNESS) ** 2 + spread @ spread + PRIOR_PRECISION * np.square(change).sum()) / 2

        # Each cluster answers for a row's residual by its share of the soft maximum.
        residuals = np.exp(by_cluster - log_odds) * (self.weights * (expit(log_odds) - self.is_positive))
        by_weight = residuals @ self.rows
        by_intercept = residuals.sum(axis=1)
        by_multiple = (by_weight * self.coef).sum() + by_intercept @ self.intercept + multiple - SHARPNESS
        by_change = (by_weight + PRIOR_PRECISION * change)[self.is_free] * self.units
        gradient = np.r_[by_multiple, by_intercept + spread, by_change]
        return (log_loss + penalty) / self.total, gradient / self.total

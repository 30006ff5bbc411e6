"""From the weights of JCC's hinge losses to weights of log odds."""

import numpy as np
from scipy import optimize
from scipy.special import expit

from jccopt.core.checks import Floats, Matrix, stack
from jccopt.models.linear.fitted import SHARPNESS, soft_maximum

STIFFNESS = 30.0  # 1 / the variance of a weight's change, in log odds per standard deviation


def polish(positives: Matrix, negatives: Matrix, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
    """Maximise the likelihood of the soft maximum, with the zeros kept and the rest held near a multiple of `coef`.

    A hinge ignores how rows rank away from its margin. Few rows hardly move the weights; many do.
    The class sizes' log odds are taken off again, so that a sample for tuning scores like the whole cohort.
    """
    used = np.flatnonzero(coef.any(axis=0))
    rows, start = stack(positives[:, used], negatives[:, used]), coef[:, used]
    is_free, n_rows, n_clusters = start != 0, rows.shape[0], len(coef)
    is_positive = np.arange(n_rows) < positives.shape[0]
    # Steps in these units meet about the same curvature on every feature.
    information = (rows * rows).mean(axis=0) / n_clusters + STIFFNESS * n_rows / positives.shape[0] / negatives.shape[0]
    units = np.broadcast_to(information**-0.5, start.shape)[is_free]

    def unpacked(point: Floats) -> tuple[float, Floats, Floats]:
        change = np.zeros_like(start)
        change[is_free] = point[1 + n_clusters :] * units
        return point[0], point[1 : 1 + n_clusters], change

    def loss(point: Floats) -> tuple[float, Floats]:
        multiple, shift, change = unpacked(point)
        by_cluster = (multiple * start + change) @ rows.T + (multiple * intercept + shift)[:, None]
        log_odds = soft_maximum(by_cluster, 1.0)
        errors = np.exp(by_cluster - log_odds) * (expit(log_odds) - is_positive)
        slopes, totals, apart = errors @ rows, errors.sum(axis=1), shift - shift.mean()
        value = np.logaddexp(0.0, np.where(is_positive, -log_odds, log_odds)).sum()
        value += ((multiple - SHARPNESS) ** 2 + apart @ apart + STIFFNESS * np.square(change).sum()) / 2
        along = (slopes * start).sum() + totals @ intercept + multiple - SHARPNESS
        return value / n_rows, np.r_[along, totals + apart, (slopes + STIFFNESS * change)[is_free] * units] / n_rows

    prior = np.log(positives.shape[0] / negatives.shape[0])
    first = np.r_[SHARPNESS, np.full(n_clusters, prior), np.zeros(is_free.sum())]
    best = optimize.minimize(loss, first, jac=True, method="L-BFGS-B", options={"ftol": 0, "gtol": 1e-6, "maxcor": 30})
    multiple, shift, change = unpacked(best.x)
    polished = np.zeros_like(coef)
    polished[:, used] = multiple * start + change
    return polished / SHARPNESS, (multiple * intercept + shift - prior) / SHARPNESS

"""The non-negative lasso of HSIC Lasso in CVXPY; see formulations/hsic_lasso.md."""

from typing import NamedTuple

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from jccopt.core import checks
from jccopt.core.errors import InputError


class HSICLassoModel(NamedTuple):
    problem: cp.Problem
    weights: cp.Variable
    penalty: cp.Parameter


def hsic_lasso_model(gram: ArrayLike, relevance: ArrayLike, penalty: float) -> HSICLassoModel:
    """Minimise ½αᵀQα − cᵀα + penalty·Σα over α ≥ 0.

    `gram` (Q) holds the inner products of the features' kernels, and `relevance` (c) theirs with the target's.
    """
    products, pulls = checks.matrix("kernel products", gram), np.asarray(relevance, dtype=float)
    if products.shape != pulls.shape * 2 or not np.isfinite(pulls).all():
        raise InputError("gram must be square, and relevance must hold one finite number for each of its rows.")
    spectrum, directions = np.linalg.eigh((products + products.T) / 2)
    if spectrum[0] < -1e-3 * spectrum[-1]:
        raise InputError("gram must be positive semidefinite.")
    convex = directions * np.maximum(spectrum, 0.0) @ directions.T  # without what rounding has left below zero
    weights = cp.Variable(pulls.size, name="weights", nonneg=True)
    price = cp.Parameter(name="penalty", nonneg=True, value=checks.number("penalty", penalty))
    objective = (
        0.5 * cp.quad_form(weights, cp.psd_wrap((convex + convex.T) / 2)) - pulls @ weights + price * cp.sum(weights)
    )
    return HSICLassoModel(cp.Problem(cp.Minimize(objective)), weights, price)

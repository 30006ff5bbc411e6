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

    Parameters
    ----------
    gram : array-like of shape (n_features, n_features)
        Q, the inner products of the features' kernels. `HSICLasso.kernel_products` gives it and c.
    relevance : array-like of shape (n_features,)
        c, their inner products with the target's kernel.
    penalty : float
        The cost of each unit of weight.

    Returns
    -------
    HSICLassoModel
        The unsolved CVXPY `problem`, with its variable `weights` and its parameter `penalty`.

    Examples
    --------
    >>> from jccopt.formulations import hsic_lasso_model
    >>> model = hsic_lasso_model([[1.0, 0.0], [0.0, 1.0]], [0.6, 0.1], penalty=0.2)
    >>> _ = model.problem.solve(solver="CLARABEL")
    >>> abs(model.weights.value).round(3).tolist()
    [0.4, 0.0]
    """
    products = checks.matrix("kernel products", gram)
    relevances = np.asarray(relevance, dtype=float)
    if products.shape != (*relevances.shape, *relevances.shape) or not np.isfinite(relevances).all():
        raise InputError("gram must be square, and relevance must hold one finite number for each of its rows.")
    spectrum, directions = np.linalg.eigh((products + products.T) / 2)
    if spectrum[0] < -1e-3 * spectrum[-1]:
        raise InputError("gram must be positive semidefinite.")
    convex = directions * np.maximum(spectrum, 0.0) @ directions.T  # without what rounding has left below zero
    weights = cp.Variable(relevances.size, name="weights", nonneg=True)
    price = cp.Parameter(name="penalty", nonneg=True, value=checks.number("penalty", penalty))
    objective = (
        0.5 * cp.quad_form(weights, cp.psd_wrap((convex + convex.T) / 2))
        - relevances @ weights
        + price * cp.sum(weights)
    )
    return HSICLassoModel(cp.Problem(cp.Minimize(objective)), weights, price)

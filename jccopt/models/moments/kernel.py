"""The moment kernel as a transformer."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from jccopt.core import checks
from jccopt.core.checks import Floats
from jccopt.core.errors import InputError
from jccopt.core.scaling import centre_and_scale
from jccopt.models.hsic.estimator import HSICLasso
from jccopt.models.inputs import numeric_rows
from jccopt.models.moments.scaling import UnitScale, powers

# Both are judgements.
MOST_ORDER = 1000  # bounds the memory that a setting can ask for
DEFAULT_FEATURES = 20  # more let weak features in, and make selection slower


def hsic_weights(rows: Floats, y: Any, n_features: int, block_size: int | None) -> Floats:
    """HSIC Lasso's weights. `n_features` is a limit, so fewer are no cause for a warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Only .* requested features")
        return HSICLasso(n_features, block_size=block_size).fit(rows, y).weights_


class MomentKernel(TransformerMixin, BaseEstimator):
    """m_k = Σ_j α_j^k·p_j for k = 1 to `order`, where p is a row scaled to [0, 1] and divided by its sum.

    Use it to reduce a wide table of numbers to a few columns. A row is read as a distribution p over the
    features' weights α, and the m_k are its moments; m_0 is constant and left out. Features of weight zero count
    only in a row's sum, and those of equal weight only through their total. A row at every training minimum has
    p = 0, and so moments of 0. Values outside the training range are clipped.

    Parameters
    ----------
    order : int, default 3
        The number of moments, at most 1,000.
    n_features : int, default 20
        The most features to which HSIC Lasso, run on p, gives a weight.
    block_size : int, optional
        That of `HSICLasso`. By default it uses the full estimator.
    weights : list of float, optional
        A weight of at least 0 for each feature, in place of HSIC Lasso's. Fitting then needs no target.
    standardise : bool, default True
        Give each moment mean 0 and standard deviation 1 on the training rows.

    Attributes
    ----------
    weights_ : ndarray of shape (n_features_in_,)
        α, scaled so that the largest is 1.
    powers_ : ndarray of shape (n_features_in_, order)
        α_j^k.
    scale_ : UnitScale
        Each feature's training range.
    centre_, deviation_ : ndarray of shape (order,)
        The mean and standard deviation of each moment on the training rows.
    n_features_in_, feature_names_in_
        The number of columns, and their names if they had any.

    Examples
    --------
    >>> from jccopt import MomentKernel
    >>> kernel = MomentKernel(order=2, weights=[1, 2], standardise=False)
    >>> kernel.fit_transform([[0, 10], [4, 0], [4, 10]])
    array([[1.   , 1.   ],
           [0.5  , 0.25 ],
           [0.75 , 0.625]])
    """

    def __init__(
        self,
        order: int = 3,
        *,
        n_features: int = DEFAULT_FEATURES,
        block_size: int | None = None,
        weights: Sequence[float] | None = None,
        standardise: bool = True,
    ) -> None:
        self.order = order
        self.n_features = n_features
        self.block_size = block_size
        self.weights = weights
        self.standardise = standardise

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the ranges of the rows `X` and, unless they are given, the weights from the target `y`."""
        rows = numeric_rows(self, X, reset=True)
        order = checks.integer("order", self.order, 1, MOST_ORDER)
        self.scale_ = UnitScale(rows.min(axis=0), rows.max(axis=0) - rows.min(axis=0), as_shares=True)
        shares = self.scale_.apply(rows)
        self.powers_ = powers(self._weights(shares, y), order)
        self.weights_ = self.powers_[:, 0]
        self.centre_, self.deviation_, _ = centre_and_scale(shares @ self.powers_)
        return self

    def _weights(self, shares: Floats, y: Any) -> Floats:
        if self.weights is None:
            return hsic_weights(shares, y, self.n_features, self.block_size)
        weights = np.array([checks.number("A weight", weight) for weight in self.weights])
        if weights.size != shares.shape[1]:
            raise InputError(f"weights has {weights.size} values for {shares.shape[1]} features.")
        return weights

    def transform(self, X: Any) -> Floats:
        """The moments of each row, one column for each order."""
        rows = numeric_rows(self, X, reset=False)
        moments = self.scale_.apply(rows) @ self.powers_
        return (moments - self.centre_) / self.deviation_ if self.standardise else moments

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the output's columns: "moment 1", "moment 2" and so on."""
        return np.array([f"moment {order + 1}" for order in range(self.powers_.shape[1])], object)

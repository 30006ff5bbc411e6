"""The units that classifiers are fitted in, and the way back to the user's."""

import numpy as np
from scipy import sparse

from jccopt.core.checks import Floats, Ints, Matrix, dense, is_sparse
from jccopt.core.errors import InputError
from jccopt.core.scaling import centre_and_scale
from jccopt.models.inputs import row_blocks
from jccopt.models.linear.rule import Planes

# Judgements of what is only rounding, as shares of the whole.
COLLINEAR = 1e-9  # a singular value of the covariates, of their largest
FULLY_EXPLAINED = 1e-7  # what the covariates leave of a feature's standard deviation

MEDIAN_ROWS = 2000  # a median is taken over at most this many evenly spaced rows, since it only sets a scale
MEDIAN_CELLS = 2_000_000  # the columns are taken in blocks of 16 MB, so that a large table is not copied whole


class Basis:
    """Standardised features, less what the covariates predict of them among the negatives.

    Covariates and constant columns are not features. Sparse rows are scaled but not centred. A feature
    that is mostly one value, such as a rare diagnosis, is scaled by half its usual step away from that
    value; its tiny standard deviation would make it the cheapest to use.
    """

    def __init__(self, rows: Matrix, is_positive: np.ndarray, is_covariate: np.ndarray | None = None) -> None:
        if is_covariate is None:
            is_covariate = np.zeros(rows.shape[1], bool)
        if is_sparse(rows) and is_covariate.any():
            raise InputError("Removing covariates would make a sparse matrix dense; pass a dense one.")
        self.centre, self.deviation, varies = centre_and_scale(rows)
        self.features = np.flatnonzero(varies & ~is_covariate)
        self.covariates = np.flatnonzero(varies & is_covariate)
        if not self.features.size:  # the solvers need one feature, even a constant one
            self.features = np.flatnonzero(~is_covariate)[:1]
        if not self.features.size:
            raise InputError("Every column is a covariate, so none is left to learn from.")
        if is_sparse(rows):
            self.centre = np.zeros_like(self.centre)
        self.usual_step = usual_step(rows)
        self.scale = np.maximum(self.deviation, self.usual_step / 2)[self.features]
        self.variance = np.square(self.deviation[self.features] / self.scale)
        self.effects = np.zeros((self.covariates.size, self.features.size))
        if self.covariates.size:
            self._remove_covariates(rows, is_positive)

    def _remove_covariates(self, rows: Floats, is_positive: np.ndarray) -> None:
        """Regress the features on the covariates among the negatives, and rescale what is left of each."""
        negatives = rows[~is_positive]
        negatives -= negatives.mean(axis=0)
        units = self.deviation[self.covariates]
        slopes, *_ = np.linalg.lstsq(
            negatives[:, self.covariates] / units, negatives[:, self.features], rcond=COLLINEAR
        )
        self.effects = slopes / units[:, None]
        share_left = np.sqrt(self.apply(rows).var(axis=0) / self.variance)
        # An infinite scale makes the feature 0, where a tiny one would magnify its rounding errors.
        self.scale = np.where(share_left > FULLY_EXPLAINED, self.scale * share_left, np.inf)

    def apply(self, rows: Matrix, chosen: Ints | None = None) -> Matrix:
        """The features of all rows, or of the `chosen` ones."""
        chosen = np.arange(rows.shape[0]) if chosen is None else chosen
        if is_sparse(rows):
            return sparse.csr_array(rows[chosen][:, self.features] @ sparse.diags_array(1 / self.scale))
        result = np.empty((chosen.size, self.features.size))
        for block in row_blocks(chosen.size, rows.shape[1]):
            centred = rows[chosen[block]] - self.centre
            result[block] = centred[:, self.features]
            if self.covariates.size:
                result[block] -= centred[:, self.covariates] @ self.effects
        result /= self.scale
        return result

    def in_user_units(self, coef: Floats, intercept: Floats) -> Planes:
        """The same scores from the raw rows. A covariate's weight is the adjustment made for it."""
        raw = np.zeros((len(coef), self.centre.size))
        raw[:, self.features] = coef / self.scale
        raw[:, self.covariates] = -raw[:, self.features] @ self.effects.T
        return Planes(raw + 0.0, intercept - raw @ self.centre)  # adding 0 turns -0.0 into 0.0


def usual_step(rows: Matrix) -> Floats:
    """Each column's mean distance from its median, over the values that differ from it. Sparse rows use 0."""
    if is_sparse(rows):
        return dense(abs(rows).sum(axis=0)) / np.maximum((rows != 0).sum(axis=0), 1)
    steps = []
    n_blocks = min(rows.shape[1], 1 + rows.size // MEDIAN_CELLS)
    stride = 1 + len(rows) // MEDIAN_ROWS
    for block in np.array_split(rows, n_blocks, axis=1):
        distances = np.abs(block - np.median(block[::stride], axis=0))
        steps.append(distances.sum(axis=0) / np.maximum(np.count_nonzero(distances, axis=0), 1))
    return np.concatenate(steps)

"""The columns that the likelihood is fitted on, and the way from its weights back to the user's units."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from jccopt.core.checks import Floats, Ints, Mask, Matrix, is_sparse
from jccopt.models.linear.basis import Basis
from jccopt.models.linear.curves import Curve, Knots, feature_values, pieces
from jccopt.models.linear.rule import SHARPNESS, ClusterRule, Planes
from jccopt.optimize.likelihood import SHARED, Labelled
from jccopt.validation.sample import TrainingSample


@dataclass(frozen=True, eq=False)
class Standardised:
    """A sample, with its rows in the units that classifiers are fitted in."""

    sample: TrainingSample
    basis: Basis
    rows: Matrix

    @classmethod
    def of(cls, sample: TrainingSample, is_covariate: Mask | None = None) -> "Standardised":
        basis = Basis(sample.rows, sample.is_positive, is_covariate)
        return cls(sample, basis, basis.apply(sample.rows))


class Design:
    """Its *terms* are first the straight features, and then the pieces of those that bend."""

    def __init__(self, data: Standardised, features: Ints, knots: Knots) -> None:
        """`features` are positions in the user's rows. Those of them that have `knots` bend."""
        sample = data.sample
        self._basis = data.basis
        self.knots = {feature: knots[feature] for feature in features.tolist() if feature in knots}
        self._straight = np.flatnonzero(np.isin(data.basis.features, np.setdiff1d(features, list(self.knots))))
        is_whole = self._straight.size == data.basis.features.size
        rows = data.rows if is_whole else data.rows[:, self._straight]
        self.features = data.basis.features[self._straight]  # the one behind each term
        self.is_bend = np.zeros(self.features.size, bool)  # whether a term is one piece of several
        if self.knots:
            rows = self._with_pieces(rows, sample)
        self.data = Labelled(rows, sample.is_positive, sample.weights)

    def _with_pieces(self, straight: Matrix, sample: TrainingSample) -> Matrix:
        values = [
            piece for feature, own in self.knots.items() for piece in pieces(feature_values(sample.rows, feature), own)
        ]
        owners = np.repeat(list(self.knots), [own.size for own in self.knots.values()])
        is_bend = np.diff(owners, prepend=-1) == 0
        covariates = [feature_values(sample.rows, feature) for feature in self._basis.covariates.tolist()]
        raw = np.array(values + covariates).T
        self._piece_basis = Basis(raw, sample.is_positive, np.arange(raw.shape[1]) >= len(values))
        self.features = np.append(self.features, owners[self._piece_basis.features])
        self.is_bend = np.append(self.is_bend, is_bend[self._piece_basis.features])
        bent = self._piece_basis.apply(raw)
        return sparse.hstack([straight, bent], "csr") if is_sparse(straight) else np.hstack([straight, bent])

    def rule(self, grid: Floats) -> ClusterRule:
        """The same log odds from the user's rows. Those of the class sizes are taken off, so that a sample for
        tuning scores like the whole cohort."""
        weights = (grid[1:] + grid[SHARED] if len(grid) > 1 else grid.copy()) / SHARPNESS
        _, is_positive, row_weights = self.data
        weights[:, 0] -= np.log(row_weights @ is_positive / (row_weights @ ~is_positive)) / SHARPNESS
        coef = np.zeros((len(weights), self._basis.features.size))
        coef[:, self._straight] = weights[:, 1 : 1 + self._straight.size]
        planes = self._basis.in_user_units(coef, weights[:, 0])
        if not self.knots:
            return ClusterRule(planes)
        of_pieces = self._piece_basis.in_user_units(weights[:, 1 + self._straight.size :], planes.intercept)
        return self._with_curves(planes.coef, of_pieces)

    def _with_curves(self, coef: Floats, of_pieces: Planes) -> ClusterRule:
        sizes = [own.size for own in self.knots.values()]
        *by_feature, of_covariates = np.split(of_pieces.coef, np.cumsum(sizes), axis=1)
        coef[:, self._basis.covariates] += of_covariates
        intercept = of_pieces.intercept
        curves = []
        for (feature, knots), own in zip(self.knots.items(), by_feature, strict=True):
            if not own.any():
                continue
            slopes = own[0, 1:]  # which all clusters share
            rises = np.append(0.0, np.cumsum(slopes * np.diff(knots)))
            mean_slope = rises[-1] / (knots[-1] - knots[0])
            coef[:, feature] = own[:, 0] + mean_slope
            intercept = intercept + slopes @ knots[:-1] - mean_slope * knots[0]
            curves.append(Curve(feature, knots, rises - mean_slope * (knots - knots[0])))
        return ClusterRule(Planes(coef, intercept), curves=tuple(curves))

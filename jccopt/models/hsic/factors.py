"""Kernels as factors. Φ stands for K = ΦΦᵀ, so that ⟨K_j, K_k⟩ = ‖Φ_jᵀΦ_k‖² needs no n × n matrix."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from jccopt.core.checks import Floats
from jccopt.models.hsic import gaussian

DROPPED_NORM = 3e-6  # the share of a kernel's norm that its factor may lose: well below the polynomials' error
LEAST_EIGENVALUE = 1e-18  # a judgement: a centred kernel with none larger is a constant's rounding noise
RIDGE = 1e-4  # a judgement: small beside a kernel's norm of 1, and enough to solve for collinear covariates


class Features(NamedTuple):
    """A categorical feature holds codes from 0."""

    rows: Floats
    is_categorical: np.ndarray

    def factor(self, feature: int) -> Floats:
        return kernel_factor(self.rows[:, feature], self.is_categorical[feature])


def class_factor(codes: Floats) -> sparse.csr_array:
    """Of the delta kernel divided by class size: each row has 1/√size in its class's column."""
    classes = codes.astype(np.intp)
    entries = np.bincount(classes)[classes] ** -0.5
    return sparse.csr_array((entries, classes, np.arange(classes.size + 1)))


def kernel_factor(values: Floats, is_categorical: bool) -> Floats:
    """The factor of one column's kernel, centred and of norm 1."""
    return _normalised(class_factor(values).toarray() if is_categorical else gaussian.factor(values))


def without_covariates(target: Floats, covariates: list[Floats]) -> Floats:
    """The target's factor, less whatever smooth functions of the covariates predict of it."""
    predictors = np.hstack(covariates)
    gram = predictors.T @ predictors
    coef = np.linalg.solve(gram + RIDGE * np.eye(len(gram)), predictors.T @ target)
    return _normalised(target - predictors @ coef)


def _normalised(factor: Floats) -> Floats:
    """The narrowest factor of the same kernel, centred and of norm 1; of a constant, one column of zeros."""
    centred = factor - factor.mean(axis=0)
    eigenvalues, directions = np.linalg.eigh(centred.T @ centred)  # rising
    if eigenvalues.max() < LEAST_EIGENVALUE:
        return np.zeros((len(factor), 1))
    norm_up_to = np.sqrt(np.cumsum(eigenvalues**2))
    norm = norm_up_to[-1]
    return centred @ directions[:, norm_up_to > DROPPED_NORM * norm] / np.sqrt(norm)

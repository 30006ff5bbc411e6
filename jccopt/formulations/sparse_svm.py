"""The sparse SVM in CVXPY; see formulations/sparse_svm.md."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from jccopt.core.checks import Matrix
from jccopt.core.svm import SVMProblem, checked_svm


class SparseSVMModel(NamedTuple):
    """The program with its variables and parameters. New parameter values need no rebuilding."""

    problem: cp.Problem
    coef: cp.Variable
    intercept: cp.Variable
    slack: cp.Variable
    cost: cp.Parameter
    l1_penalty: cp.Parameter | None  # None in a plain SVM, without penalty or budget
    l1_budget: cp.Parameter | None
    margins: cp.Constraint


def sparse_svm_model(
    X: Matrix,
    y: ArrayLike,
    cost: ArrayLike = 1.0,
    l1_penalty: float = 0.0,
    l1_budget: float | None = None,
    *,
    increasing: Sequence[int | str] | None = None,
    decreasing: Sequence[int | str] | None = None,
) -> SparseSVMModel:
    """Minimise ½‖β‖² + l1_penalty·‖β‖₁ + Σ cost_i·max(0, 1 − y_i(β·x_i + b)) with ‖β‖₁ ≤ l1_budget.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
        Used as given.
    y : array-like of shape (n_rows,)
        1 for a positive, and 0 or −1 for a negative.
    cost : float or array-like, default 1
        Of the hinge loss: one number, or one for each row.
    l1_penalty : float, default 0
        The cost of each unit of ‖β‖₁.
    l1_budget : float, optional
        The limit on ‖β‖₁.
    increasing, decreasing : list of int or str, optional
        Features, by position or by a data frame's names, whose weight is at least 0, or at most 0.

    Returns
    -------
    SparseSVMModel
        The unsolved CVXPY `problem`, with its variables `coef`, `intercept` and `slack`, its parameters `cost`,
        `l1_penalty` and `l1_budget`, and its constraint `margins`.

    Examples
    --------
    >>> from jccopt.formulations import sparse_svm_model
    >>> model = sparse_svm_model([[2.0], [0.0]], [1, 0], cost=10.0)
    >>> round(float(model.problem.solve(solver="CLARABEL")), 4)
    0.5
    """
    return declared_svm(checked_svm(X, y, cost, l1_penalty, l1_budget, increasing, decreasing))


def declared_svm(svm: SVMProblem) -> SparseSVMModel:
    n_rows, n_features = svm.rows.shape
    coef = cp.Variable(n_features, name="coef")
    intercept = cp.Variable(name="intercept")
    # Explicit slacks: with cp.pos, CVXPY's bound propagation can give a wrong optimum.
    slack = cp.Variable(n_rows, name="slack", nonneg=True)
    costs = cp.Parameter(n_rows, name="cost", nonneg=True, value=svm.cost)

    margins = cp.multiply(svm.signs, svm.rows @ coef + intercept) >= 1 - slack
    objective = 0.5 * cp.sum_squares(coef) + costs @ slack
    constraints = [margins]
    if svm.coef_bounds is not None:
        rising, falling = map(np.flatnonzero, svm.coef_bounds == 0)
        constraints += [side * coef[features] >= 0 for side, features in ((1, rising), (-1, falling)) if features.size]
    size = cp.Variable(n_features, name="size")
    penalty = budget = None
    if svm.l1_penalty or svm.l1_budget < math.inf:
        penalty = cp.Parameter(name="l1_penalty", nonneg=True, value=svm.l1_penalty)
        objective += penalty * cp.sum(size)
        constraints += [coef <= size, -coef <= size]
    if svm.l1_budget < math.inf:
        budget = cp.Parameter(name="l1_budget", nonneg=True, value=svm.l1_budget)
        constraints.append(cp.sum(size) <= budget)
    problem = cp.Problem(cp.Minimize(objective), constraints)
    return SparseSVMModel(problem, coef, intercept, slack, costs, penalty, budget, margins)

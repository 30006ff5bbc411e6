"""The sparse SVM in CVXPY; see formulations/sparse_svm.md."""

import math
from typing import NamedTuple

import cvxpy as cp
from numpy.typing import ArrayLike

from jccopt.core.checks import Matrix
from jccopt.core.svm import checked_svm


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
    X: Matrix, y: ArrayLike, cost: ArrayLike = 1.0, l1_penalty: float = 0.0, l1_budget: float | None = None
) -> SparseSVMModel:
    """Minimise ½‖β‖² + l1_penalty·‖β‖₁ + Σ cost_i·max(0, 1 − y_i(β·x_i + b)) with ‖β‖₁ ≤ l1_budget.

    `y` is 1 for positives and 0 or −1 for negatives; `cost` is one number or one per row.
    """
    svm = checked_svm(X, y, cost, l1_penalty, l1_budget)
    n_rows, n_features = svm.rows.shape
    coef, intercept = cp.Variable(n_features, name="coef"), cp.Variable(name="intercept")
    # Explicit slacks: with cp.pos, CVXPY's bound propagation can give a wrong optimum.
    slack = cp.Variable(n_rows, name="slack", nonneg=True)
    costs = cp.Parameter(n_rows, name="cost", nonneg=True, value=svm.cost)

    margins = cp.multiply(svm.signs, svm.rows @ coef + intercept) >= 1 - slack
    objective, constraints = 0.5 * cp.sum_squares(coef) + costs @ slack, [margins]
    size, penalty, budget = cp.Variable(n_features, name="size"), None, None
    if svm.l1_penalty or svm.l1_budget < math.inf:
        penalty = cp.Parameter(name="l1_penalty", nonneg=True, value=svm.l1_penalty)
        objective += penalty * cp.sum(size)
        constraints += [coef <= size, -coef <= size]
    if svm.l1_budget < math.inf:
        budget = cp.Parameter(name="l1_budget", nonneg=True, value=svm.l1_budget)
        constraints.append(cp.sum(size) <= budget)
    problem = cp.Problem(cp.Minimize(objective), constraints)
    return SparseSVMModel(problem, coef, intercept, slack, costs, penalty, budget, margins)

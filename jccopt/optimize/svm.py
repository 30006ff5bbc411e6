"""The stand-alone sparse SVM."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from jccopt.core.checks import Matrix
from jccopt.core.notices import warn
from jccopt.core.svm import SVMFit, checked_svm
from jccopt.runtime.threads import single_threaded_blas
from jccopt.solvers.svm import ACCEPTED_GAP, TOO_FEW_DIGITS, SVMSolver


def solve_svm(
    X: Matrix,
    y: ArrayLike,
    cost: ArrayLike = 1.0,
    l1_penalty: float = 0.0,
    l1_budget: float | None = None,
    solver: str = "auto",
    options: Mapping[str, Any] | None = None,
) -> SVMFit:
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
    solver : str, default "auto"
        "native", which "auto" means, or any CVXPY solver of quadratic programs.
    options : dict, optional
        Passed to a general solver, under its own names.

    Returns
    -------
    SVMFit
        With `coef`, `intercept`, each row's `scores` and `multipliers`, and an `objective` that `lower_bound` proves.

    Examples
    --------
    >>> from jccopt import solve_svm
    >>> fit = solve_svm([[2.0, 0.3], [0.0, 0.0]], [1, 0], cost=10.0, l1_penalty=1.0)
    >>> fit.coef.round(3).tolist(), round(fit.intercept, 3)
    ([1.0, 0.0], -1.0)
    """
    problem = checked_svm(X, y, cost, l1_penalty, l1_budget)
    with single_threaded_blas(problem.rows):
        fit = SVMSolver(solver, options).solve(problem)
    if not fit.is_within(ACCEPTED_GAP):
        warn(TOO_FEW_DIGITS)
    return fit

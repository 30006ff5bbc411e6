"""The stand-alone sparse SVM."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from jccopt.core.checks import Matrix
from jccopt.core.svm import SVMFit, checked_svm
from jccopt.runtime.threads import single_threaded_blas
from jccopt.solvers.svm import SVMSolver


def solve_svm(
    X: Matrix,
    y: ArrayLike,
    cost: ArrayLike = 1.0,
    l1_penalty: float = 0.0,
    l1_budget: float | None = None,
    solver: str = "auto",
    options: Mapping[str, Any] | None = None,
) -> SVMFit:
    """Solve the program of `sparse_svm_model`. The fit's `lower_bound` proves its `objective`."""
    problem = checked_svm(X, y, cost, l1_penalty, l1_budget)
    with single_threaded_blas(problem.rows):
        return SVMSolver(solver, options).solve(problem)

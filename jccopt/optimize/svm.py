"""The stand-alone sparse SVM."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from jccopt.core import stated
from jccopt.core.checks import Matrix
from jccopt.core.feature_limits import FeatureLimits, binding_limits
from jccopt.core.gap import relative_gap
from jccopt.core.notices import warn
from jccopt.core.settings import ExactSettings
from jccopt.core.svm import SVMFit, SVMProblem, checked_svm
from jccopt.runtime.monitor import Monitor
from jccopt.runtime.pool import ThreadPool
from jccopt.runtime.threads import single_threaded_blas
from jccopt.solvers import registry
from jccopt.solvers.svm import ACCEPTED_GAP, TOO_FEW_DIGITS, SVMSolver, refuse_native_options

SUBSET_SECONDS = 60.0  # by default, since a fit is often one of many


def solve_svm(
    X: Matrix,
    y: ArrayLike,
    cost: ArrayLike = 1.0,
    l1_penalty: float = 0.0,
    l1_budget: float | None = None,
    solver: str = "auto",
    options: Mapping[str, Any] | None = None,
    *,
    increasing: Sequence[int | str] | None = None,
    decreasing: Sequence[int | str] | None = None,
    max_features: int | None = None,
    feature_groups: Sequence[int | str] | None = None,
    time_limit: float | None = None,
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
    increasing, decreasing : list of int or str, optional
        Features, by position or by a DataFrame's names, whose weight is at least 0, or at most 0.
    max_features : int, optional
        The most non-zero weights. The native solver finds the best subset of features, and proves it.
    feature_groups : list of int or str, optional
        A group for each feature. `max_features` then counts groups.
    time_limit : float, optional
        Seconds for the search of subsets, by default 60. If they run out, a warning gives the gap. Also
        those of a general solver, which has no limit by default.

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
    >>> solve_svm([[2.0, 1.0], [0.0, 0.0]], [1, 0], cost=10.0, max_features=1).coef.round(3).tolist()
    [1.0, 0.0]
    """
    problem = checked_svm(X, y, cost, l1_penalty, l1_budget, increasing, decreasing)
    settings = ExactSettings(time_limit=SUBSET_SECONDS if time_limit is None else time_limit)
    n_features = problem.rows.shape[1]
    groups = stated.group_numbers(stated.groups(feature_groups, n_features), n_features)
    limits = binding_limits(groups, 1, stated.count("max_features", max_features), None)
    with single_threaded_blas(problem.rows):
        if limits is not None:
            registry.resolve(solver, registry.SUBSET)
            refuse_native_options(options)
            return _solve_for_subset(problem, limits, settings)
        fit = SVMSolver(solver, options, time_limit).solve(problem)
    if not fit.is_within(ACCEPTED_GAP):
        warn(TOO_FEW_DIGITS)
    return fit


def _solve_for_subset(problem: SVMProblem, limits: FeatureLimits, settings: ExactSettings) -> SVMFit:
    from jccopt.optimize.best_subset import best_subset, load

    load()
    with ThreadPool(Monitor(settings.seconds_allowed), None) as pool:
        found = best_subset(problem, limits, ACCEPTED_GAP, pool)
    fit = replace(found.fit, lower_bound=found.lower_bound)
    if not fit.is_within(ACCEPTED_GAP):
        out_of_time = f"The time limit of {settings.seconds_allowed:g} s ran out."
        cause = " ".join(found.remarks) or (out_of_time if pool.monitor.stop_reason else TOO_FEW_DIGITS)
        gap = relative_gap(fit.objective, fit.lower_bound)
        warn(f"These features are the best that were found, but a gap of {gap:.2%} is open. {cause}")
    return fit

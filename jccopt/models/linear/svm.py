"""The sparse SVM as an estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight

from jccopt.core import checks, stated
from jccopt.core.checks import Floats
from jccopt.core.gap import relative_gap
from jccopt.models.inputs import numeric_rows
from jccopt.models.samples import training_sample
from jccopt.optimize.svm import solve_svm


class SparseLinearSVM(ClassifierMixin, BaseEstimator):
    """A linear SVM whose weights are made sparse by an L1 penalty, an L1 budget, or a limit on their number.

    It minimises ½‖β‖² + l1_penalty·‖β‖₁ + C·Σ w_i·max(0, 1 − y_i(β·x_i + b)) subject to ‖β‖₁ ≤ l1_budget.
    y_i is +1 for `classes_[1]` and −1 for `classes_[0]`, and w_i is the sample weight times the class weight.
    `X` is used as given, dense or sparse. For scaling, tuning and probabilities, use `make_model("slsvm")`.

    Parameters
    ----------
    C : float, default 1.0
        The weight of the hinge losses.
    l1_penalty : float, default 0.0
        The weight of ‖β‖₁ in the objective.
    l1_budget : float, optional
        The limit on ‖β‖₁. By default there is none.
    class_weight : dict or "balanced", optional
        A weight for each class, as in scikit-learn. By default 1.
    solver : str, default "auto"
        A solver of convex programs, such as "native" or "clarabel". `jccopt solvers` lists them.
    max_features : int, optional
        The most non-zero weights. The native solver finds the best subset of features, and proves it.
    feature_groups : list of int or str, optional
        A group for each feature. `max_features` then counts groups.
    increasing, decreasing : list of int or str, optional
        Features, by position or name, whose weight is at least 0, or at most 0.
    time_limit : float, optional
        Seconds for the search of subsets, by default 60. If they run out, a warning gives the gap.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features)
        The weights β.
    intercept_ : ndarray of shape (1,)
        The intercept b.
    classes_ : ndarray of shape (2,)
        The labels, in order.
    objective_ : float
        The objective at `coef_` and `intercept_`.
    lower_bound_ : float
        A bound on the optimum, which proves how near to it `objective_` is.
    gap_ : float
        Their distance, as a share of the objective. Up to 1e-4 the fit is optimal.

    Examples
    --------
    >>> from jccopt import SparseLinearSVM
    >>> rows = [[-2.0, 0.1], [-1.0, -0.2], [1.0, 0.2], [2.0, -0.1]]
    >>> model = SparseLinearSVM(l1_budget=0.5).fit(rows, [0, 0, 1, 1])
    >>> model.coef_.round(2).tolist()
    [[0.5, 0.0]]
    >>> model.predict([[3.0, 0.0]]).tolist()
    [1]
    >>> best = SparseLinearSVM(max_features=1).fit(rows, [0, 0, 1, 1])
    >>> best.coef_.round(2).tolist(), best.gap_ < 1e-4
    ([[1.0, 0.0]], True)
    """

    def __init__(
        self,
        C: float = 1.0,
        l1_penalty: float = 0.0,
        l1_budget: float | None = None,
        class_weight: dict[Any, float] | str | None = None,
        solver: str = "auto",
        max_features: int | None = None,
        feature_groups: Sequence[int | str] | None = None,
        increasing: Sequence[int | str] | None = None,
        decreasing: Sequence[int | str] | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.C = C
        self.l1_penalty = l1_penalty
        self.l1_budget = l1_budget
        self.class_weight = class_weight
        self.solver = solver
        self.max_features = max_features
        self.feature_groups = feature_groups
        self.increasing = increasing
        self.decreasing = decreasing
        self.time_limit = time_limit

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve the program for the rows `X` and their labels `y`, with an optional weight for each row."""
        rows = numeric_rows(self, X, reset=True, sparse=True)
        self.classes_, sample = training_sample(self, X, rows, y, sample_weight)
        codes = sample.outcome
        weights = sample.weights
        by_class = compute_class_weight(
            self.class_weight, classes=self.classes_, y=self.classes_[codes], sample_weight=weights
        )
        cost = checks.number("C", self.C, positive=True) * weights * by_class[codes]
        # The intercept is free, so moving the origin changes nothing but the rounding.
        origin = np.zeros(rows.shape[1]) if checks.is_sparse(rows) else rows[weights.argmax()]
        moved = rows if checks.is_sparse(rows) else rows - origin
        names = list(getattr(self, "feature_names_in_", ()))
        fit = solve_svm(
            moved,
            codes,
            cost,
            self.l1_penalty,
            self.l1_budget,
            self.solver,
            increasing=stated.features("increasing", self.increasing, rows.shape[1], names),
            decreasing=stated.features("decreasing", self.decreasing, rows.shape[1], names),
            max_features=self.max_features,
            feature_groups=self.feature_groups,
            time_limit=self.time_limit,
        )
        self.coef_ = fit.coef[None]
        self.intercept_ = np.array([fit.intercept - fit.coef @ origin])
        self.objective_ = fit.objective
        self.lower_bound_ = fit.lower_bound
        self.gap_ = relative_gap(fit.objective, fit.lower_bound)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Each row's β·x + b, which is positive for `classes_[1]`."""
        return numeric_rows(self, X, reset=False, sparse=True) @ self.coef_[0] + self.intercept_[0]

    def predict(self, X: Any) -> np.ndarray:
        """The class on each row's side of the hyperplane."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

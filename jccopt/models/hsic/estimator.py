"""HSIC Lasso as a feature selector."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from jccopt.core import checks
from jccopt.core.checks import Floats
from jccopt.core.errors import InputError
from jccopt.core.settings import Settings
from jccopt.core.text import listed
from jccopt.models.hsic.factors import Features, kernel_factor, without_covariates
from jccopt.models.hsic.kernels import BlockKernels, FullKernels, Kernels
from jccopt.models.hsic.lasso import select
from jccopt.models.inputs import checked_target, feature_names, has_text, mixed_columns, numeric_rows, seeded
from jccopt.models.levels import Cells, is_discrete, is_numeric, value_levels
from jccopt.runtime.threads import single_threaded_blas
from jccopt.solvers import registry
from jccopt.solvers.svm import refuse_native_options
from jccopt.tables.sources import sources_of

# All of these are judgements.
DEFAULT_FEATURES = 10  # a list that is read at a glance
MOST_CLASSES = 20  # whole numbers with more values than this are a continuous target
LEAST_BLOCK_SIZE = 3  # the normalised kernel of two rows is the same for every feature that varies
MOST_BLOCK_VALUES = 20_000_000  # 80 MB for the blocks' kernels of one feature
MOST_GRAM_FEATURES = 5000  # 200 MB
SHOWN_REDUNDANT = 8  # names in one cell of `table`


class HSICLasso(SelectorMixin, BaseEstimator):
    """Minimise ½‖L − Σ α_j·K_j‖² + penalty·Σ α_j over α ≥ 0, for centred kernels of unit Frobenius norm.

    Use it to select the features that depend most on the target, linearly or not, and least on each other. K_j
    is a Gaussian kernel of width 1 on standardised feature j, and L the target's. Classes and categories get a
    delta kernel divided by class size. Gaps are refused.

    Parameters
    ----------
    n_features : int, optional
        How many features to select; 10 unless `penalty` is given. If a given number cannot be reached, a
        warning says why.
    penalty : float, optional
        The lasso's penalty, in place of `n_features`. From the largest relevance up, nothing is selected.
    block_size : int, optional
        Average the kernels of blocks of this many rows, at least 3, as the paper does. By default the full
        estimator is used, which is exact and here faster.
    n_permutations : int, default 3
        How often the rows are shuffled into blocks.
    target : {"auto", "classes", "continuous"}, default "auto"
        What `y` holds. "auto" takes text, and whole numbers with at most 20 values, for classes.
    categorical : list of str or int, optional
        Columns whose numbers are codes, by name or position. Text columns are categorical anyway.
    covariates : list of str or int, optional
        Columns whose smooth effect on the target is removed first. They are never selected.
    solver : str, default "auto"
        A convex solver, such as "native", "osqp", "clarabel" or "highs".
    time_limit, options : float and dict, optional
        The seconds of a general solver, and its options under its own names.
    n_jobs : int or None, default -1
        The number of threads; −1 uses every core.
    random_state : int or None, default 0
        The seed of the blocks.

    Attributes
    ----------
    weights_ : ndarray of shape (n_features_in_,)
        α. A feature is selected if its weight is positive.
    ranking_ : ndarray of int
        The positions of the selected features, heaviest first.
    relevance_ : ndarray of shape (n_features_in_,)
        Each feature's normalised HSIC with the target, from 0 to 1.
    redundant_ : dict of int to list of int
        For each selected feature, those that it stands for: relevant enough, left out, and most like it.
    penalty_ : float
        The penalty at which the weights are optimal.
    path_penalties_ : ndarray of shape (n_corners,)
        The penalties at which a feature enters or leaves, from the largest down to `penalty_`.
    path_weights_ : ndarray of shape (n_corners, n_features_in_)
        The weights at those penalties.
    n_features_in_, feature_names_in_
        The number of columns, and their names if they had any.

    Examples
    --------
    >>> import numpy as np
    >>> from jccopt import HSICLasso
    >>> X = np.random.default_rng(0).normal(size=(300, 6))
    >>> y = X[:, 1] ** 2 + np.sin(X[:, 4])
    >>> HSICLasso(n_features=2).fit(X, y).get_feature_names_out().tolist()
    ['x1', 'x4']
    """

    def __init__(
        self,
        n_features: int | None = None,
        *,
        penalty: float | None = None,
        block_size: int | None = None,
        n_permutations: int = 3,
        target: str = "auto",
        categorical: Sequence[int | str] | None = None,
        covariates: Sequence[int | str] | None = None,
        solver: str = "auto",
        time_limit: float | None = None,
        options: Mapping[str, Any] | None = None,
        n_jobs: int | None = -1,
        random_state: int | None = 0,
    ) -> None:
        self.n_features = n_features
        self.penalty = penalty
        self.block_size = block_size
        self.n_permutations = n_permutations
        self.target = target
        self.categorical = categorical
        self.covariates = covariates
        self.solver = solver
        self.time_limit = time_limit
        self.options = options
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Select among the columns of `X` for the target `y`."""
        if self.n_features is not None and self.penalty is not None:
            raise InputError("Give n_features or penalty, not both.")
        penalty = 0.0 if self.penalty is None else checks.number("penalty", self.penalty)
        n_wanted = DEFAULT_FEATURES if self.n_features is None else checks.integer("n_features", self.n_features, 1)
        solver = registry.resolve(self.solver, registry.CONVEX)
        settings = Settings(solver=solver, time_limit=self.time_limit, options=self.options or {})
        if solver == "native":
            refuse_native_options(self.options)
        features = self._features(X)
        with single_threaded_blas(features.rows):
            kernels = self._adjusted_kernels(features, X, y)
            selection = select(kernels, n_wanted if self.penalty is None else None, penalty, settings)
        self.weights_ = selection.weights
        self.ranking_ = np.argsort(-selection.weights, kind="stable")[: np.count_nonzero(selection.weights)]
        self.relevance_ = kernels.relevance
        self.redundant_ = selection.redundant
        self.penalty_ = selection.penalty
        self.path_penalties_ = selection.path_penalties
        self.path_weights_ = selection.path_weights
        if self.n_features is not None and self.ranking_.size < n_wanted:
            warnings.warn(self._shortfall(n_wanted), stacklevel=2)
        return self

    def kernel_products(self, X: Any, y: Any) -> tuple[Floats, Floats]:
        """What `jccopt.formulations.hsic_lasso_model` takes, under this selector's settings. Nothing is fitted.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            With up to 5,000 features.
        y : array-like of shape (n_rows,)

        Returns
        -------
        gram : ndarray of shape (n_features, n_features)
            The inner products of the features' kernels.
        relevance : ndarray of shape (n_features,)
            Those with the target's kernel.

        Examples
        --------
        >>> import numpy as np
        >>> from jccopt import HSICLasso
        >>> X = np.random.default_rng(0).normal(size=(100, 3))
        >>> gram, relevance = HSICLasso().kernel_products(X, X[:, 1] > 0)
        >>> gram.diagonal().round(3).tolist(), int(relevance.argmax())
        ([1.0, 1.0, 1.0], 1)
        """
        selector = clone(self)
        features = selector._features(X)
        every = np.arange(features.rows.shape[1])
        if every.size > MOST_GRAM_FEATURES:
            raise InputError(f"A Gram matrix has at most {MOST_GRAM_FEATURES:,} features. Select some first.")
        with single_threaded_blas(features.rows):
            kernels = selector._adjusted_kernels(features, X, y)
            return np.asarray(kernels.products(every, every), float), kernels.relevance

    def _adjusted_kernels(self, features: Features, X: Any, y: Any) -> Kernels:
        """With the covariates' effect taken from the target."""
        is_covariate = self._mask("covariates", self.covariates, X)
        target = self._target_factor(y, len(features.rows))
        if is_covariate.any():
            covariates = [features.factor(feature) for feature in np.flatnonzero(is_covariate).tolist()]
            target = without_covariates(target, covariates)
        kernels = self._kernels(features, target)
        kernels.relevance[is_covariate] = 0.0
        return kernels

    def _shortfall(self, n_wanted: int) -> str:
        if self.ranking_.size == self.weights_.size:
            reason = "the table has no more."
        else:
            reason = "the others are constant, or add nothing to these even without a penalty."
        return f"Only {self.ranking_.size} of the {n_wanted} requested features were selected: {reason}"

    def _mask(self, setting: str, columns: Sequence[int | str] | None, X: Any) -> np.ndarray:
        """Whether each feature comes from one of the `columns` that a setting names."""
        return sources_of(X, feature_names(self)).mask(setting, columns)

    def _features(self, X: Any) -> Features:
        if not has_text(X) and self.categorical is None:
            rows = numeric_rows(self, X, reset=True)
            return Features(rows, np.zeros(rows.shape[1], bool))
        table = mixed_columns(self, X, reset=True, allow_missing=False)
        columns = list(table.cells)
        is_text = [not is_numeric(cells) for cells in columns]
        is_categorical = self._mask("categorical", self.categorical, X) | is_text
        for feature in np.flatnonzero(is_categorical):
            columns[feature] = _category_codes(columns[feature], table.names[feature])
        return Features(np.array(columns, float).T, is_categorical)

    def _target_factor(self, y: Any, n_rows: int) -> Floats:
        labels = pd.Series(checked_target(y, n_rows)).infer_objects().to_numpy()
        kind = checks.choice("target", self.target, ("auto", "classes", "continuous"))
        if (labels == labels[0]).all():
            raise InputError(
                f"The target has only one class or value, {labels.tolist()[0]!r}, in its {n_rows} sample(s)."
            )
        if kind == "auto":
            is_classes = not is_numeric(labels) or is_discrete(labels, MOST_CLASSES)
        else:
            is_classes = kind == "classes"
        if is_classes:
            return kernel_factor(_category_codes(labels, "the target"), is_categorical=True)
        return kernel_factor(checks.matrix("targets", labels[:, None]).ravel(), is_categorical=False)

    def _kernels(self, features: Features, target: Floats) -> Kernels:
        n_threads = effective_n_jobs(checks.jobs(self.n_jobs))
        if self.block_size is None:
            return FullKernels(features, target, n_threads)
        n_rows = len(features.rows)
        block_size = checks.integer("block_size", self.block_size, LEAST_BLOCK_SIZE)
        if n_rows < 2 * block_size:
            return FullKernels(features, target, n_threads)  # one block is the full estimator
        n_permutations = checks.integer("n_permutations", self.n_permutations, 1)
        if n_rows * block_size * n_permutations > MOST_BLOCK_VALUES:
            raise InputError(
                f"Rows × block_size × n_permutations may be at most {MOST_BLOCK_VALUES:,}. "
                "Leave block_size out: the full estimator needs less."
            )
        return BlockKernels(features, target, n_threads, block_size, n_permutations, seeded(self.random_state))

    def summary(self) -> list[dict[str, Any]]:
        """For each selected feature, heaviest first: its `feature` name, `weight`, `relevance` and `stands_for`."""
        check_is_fitted(self)
        names = feature_names(self)
        return [
            {
                "feature": names[feature],
                "weight": float(self.weights_[feature]),
                "relevance": float(self.relevance_[feature]),
                "stands_for": [names[other] for other in self.redundant_[feature]],
            }
            for feature in self.ranking_
        ]

    def table(self) -> list[list[str]]:
        """The summary as text, with its header first."""
        rows = [["feature", "weight", "relevance", "stands for"]]
        for chosen in self.summary():
            stands_for = listed(chosen["stands_for"], SHOWN_REDUNDANT)
            rows.append([chosen["feature"], f"{chosen['weight']:.4f}", f"{chosen['relevance']:.4f}", stands_for])
        return rows

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.weights_ > 0


def _category_codes(cells: Cells, name: str) -> np.ndarray:
    return value_levels(cells, name).encode(cells, name)

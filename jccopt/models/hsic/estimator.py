"""HSIC Lasso as a feature selector."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from jccopt.core import checks
from jccopt.core.checks import Floats
from jccopt.core.errors import InputError
from jccopt.core.text import listed
from jccopt.models.hsic.kernels import BlockKernels, Features, FullKernels, Kernels, adjusted, raw_factor, unit_factor
from jccopt.models.hsic.lasso import select
from jccopt.models.inputs import checked_target, feature_names, has_text, mixed_columns, numeric_rows, seeded
from jccopt.models.levels import is_discrete, is_numeric, value_levels
from jccopt.runtime.threads import single_threaded_blas
from jccopt.solvers import registry
from jccopt.tables.sources import FeatureSources

DEFAULT_FEATURES = 10
MOST_CLASSES = 20  # whole numbers with more values than this are a continuous target
MOST_BLOCK_VALUES = 20_000_000


class HSICLasso(SelectorMixin, BaseEstimator):
    """Minimise ½‖L − Σ α_j·K_j‖² + penalty·Σ α_j over α ≥ 0, for centred kernels of unit Frobenius norm.

    K_j is a Gaussian kernel of width 1 on standardised feature j, and L the target's. Classes and categories
    get a delta kernel divided by class size. Give `n_features` (10 by default) or `penalty`. `block_size=None`
    is the full estimator. `target` is "classes", "continuous" or "auto". `categorical` and `covariates` name
    columns; what the covariates predict of the target is removed first, and they are never selected.

    After `fit`: `weights_` (α), `relevance_` (each feature's normalised HSIC with the target), `ranking_` (the
    chosen features, heaviest first), `redundant_` (for each, the features that it stands for), `penalty_`, and
    the path's corners in `path_penalties_` and `path_weights_`.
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
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any, *, sources: FeatureSources | None = None) -> Self:
        if self.n_features is not None and self.penalty is not None:
            raise InputError("Give n_features or penalty, not both.")
        penalty = 0.0 if self.penalty is None else checks.number("penalty", self.penalty)
        count = DEFAULT_FEATURES if self.n_features is None else checks.integer("n_features", self.n_features, 1)
        solver, features = registry.resolve(self.solver, registry.CONVEX), self._features(X, sources)
        names = feature_names(self)
        is_covariate = (sources or FeatureSources.of_plain(names)).mask("covariates", self.covariates)
        with single_threaded_blas(features.rows):
            target = self._target_factor(y, len(features.rows))
            if is_covariate.any():
                target = adjusted(target, [features.factor(each) for each in np.flatnonzero(is_covariate).tolist()])
            kernels = self._kernels(features, target)
            kernels.relevance[is_covariate] = 0.0
            chosen = select(kernels, count if self.penalty is None else None, penalty, solver)
        self.weights_, self.relevance_, self.penalty_ = chosen.weights, kernels.relevance, chosen.penalty
        self.path_penalties_, self.path_weights_, self.redundant_ = chosen.penalties, chosen.path, chosen.redundant
        self.ranking_ = np.argsort(-chosen.weights, kind="stable")[: np.count_nonzero(chosen.weights)]
        if self.n_features is not None and self.ranking_.size < count:
            warnings.warn(
                f"Only {self.ranking_.size} of the {count} requested features were selected: "
                + (
                    "the table has no more."
                    if self.ranking_.size == len(names)
                    else "the others are constant, or add nothing to these even without a penalty."
                ),
                stacklevel=2,
            )
        return self

    def _features(self, X: Any, sources: FeatureSources | None) -> Features:
        if not (has_text(X) or self.categorical is not None):
            rows = numeric_rows(self, X, reset=True)
            return Features(rows, np.zeros(rows.shape[1], bool))
        columns, names = list(mixed_columns(self, X, reset=True, allow_missing=False).cells), feature_names(self)
        is_categorical = (sources or FeatureSources.of_plain(names)).mask("categorical", self.categorical) | [
            not is_numeric(each) for each in columns
        ]
        for at in np.flatnonzero(is_categorical):
            columns[at] = value_levels(columns[at], names[at]).encode(columns[at], names[at])
        return Features(np.array(columns, float).T, is_categorical)

    def _target_factor(self, y: Any, n_rows: int) -> Floats:
        labels = pd.Series(checked_target(y, n_rows)).infer_objects().to_numpy()
        kind = checks.choice("target", self.target, ("auto", "classes", "continuous"))
        if (labels == labels[0]).all():
            raise InputError(
                f"The target has only one class or value, {labels.tolist()[0]!r}, in its {n_rows} sample(s)."
            )
        if kind == "classes" or (kind == "auto" and (not is_numeric(labels) or is_discrete(labels, MOST_CLASSES))):
            return unit_factor(raw_factor(value_levels(labels, "the target").encode(labels, "the target"), True))
        return unit_factor(raw_factor(checks.matrix("targets", labels[:, None])[:, 0], False))

    def _kernels(self, features: Features, target: Floats) -> Kernels:
        n_threads, n_rows = effective_n_jobs(checks.jobs(self.n_jobs)), len(features.rows)
        if self.block_size is None or checks.integer("block_size", self.block_size, 3) * 2 > n_rows:
            return FullKernels(features, target, n_threads)  # one block is the full estimator
        if n_rows * self.block_size * checks.integer("n_permutations", self.n_permutations, 1) > MOST_BLOCK_VALUES:
            raise InputError(
                f"Rows × block_size × n_permutations may be at most {MOST_BLOCK_VALUES:,}. "
                "Leave block_size out: the full estimator needs less."
            )
        return BlockKernels(
            features, target, n_threads, self.block_size, self.n_permutations, seeded(self.random_state)
        )

    def summary(self) -> list[dict[str, Any]]:
        """The chosen features by name, heaviest first."""
        check_is_fitted(self)
        names = feature_names(self)
        return [
            {
                "feature": names[at],
                "weight": float(self.weights_[at]),
                "relevance": float(self.relevance_[at]),
                "stands_for": [names[each] for each in self.redundant_[at]],
            }
            for at in self.ranking_
        ]

    def table(self) -> list[list[str]]:
        """The summary as text, with its header first."""
        rows = (
            [each["feature"], f"{each['weight']:.4f}", f"{each['relevance']:.4f}", listed(each["stands_for"], 8)]
            for each in self.summary()
        )
        return [["feature", "weight", "relevance", "stands for"], *rows]

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.weights_ > 0

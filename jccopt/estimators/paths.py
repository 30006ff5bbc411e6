"""Decision paths and the entropy tree as estimators."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from jccopt.algorithms.levels import (
    Cells,
    Levels,
    counting_levels,
    encode_all,
    equal_count_levels,
    is_discrete,
    is_numeric,
    value_levels,
)
from jccopt.algorithms.paths.explanations import Outcome
from jccopt.algorithms.paths.model import MOST_PATHS, Paths, fit_paths
from jccopt.algorithms.paths.tree import Tree, fit_tree
from jccopt.core import checks
from jccopt.core.checks import Floats, Ints
from jccopt.estimators.inputs import encode_classes, feature_names, mixed_columns, positive_position, seeded

MOST_CODES = 12  # whole numbers with more values than this are measurements
LEVELS, ENSEMBLE_LEVELS = 3, 16


class _DiscreteClassifier(ClassifierMixin, BaseEstimator):
    """Takes numbers, text and gaps, and any number of classes."""

    n_levels: int | None
    pos_label: Any
    model_: Paths | Tree

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        columns, names = mixed_columns(self, X, reset=True, allow_missing=True), feature_names(self)
        self.classes_, classes = encode_classes(y, len(columns[0]), is_binary=False)
        self.pos_label_ = self.classes_[positive_position(self.classes_, classes, self.pos_label)]
        if self.n_levels is not None:
            checks.integer("n_levels", self.n_levels, 2, 100)
        is_bytes = isinstance(columns, np.ndarray) and columns.dtype == np.int8
        sizes = (np.max(columns, axis=1).astype(int) + 1).tolist() if is_bytes else [np.inf] * len(names)
        most = self._most_codes
        levels = [
            counting_levels(size) if size <= most else self._levels(columns[at], names[at])
            for at, size in enumerate(sizes)
        ]
        self.model_ = self._fit(levels, encode_all(levels, columns, names), classes)
        return self

    @property
    def _is_ensemble(self) -> bool:
        return getattr(self, "n_paths", 1) != 1

    @property
    def _most_codes(self) -> int:
        return 2 if self._is_ensemble else MOST_CODES  # an ensemble makes use of their order

    def _levels(self, cells: Cells, name: str) -> Levels:
        if not is_numeric(cells) or is_discrete(cells, self._most_codes):
            return value_levels(cells, name)
        return equal_count_levels(
            np.asarray(cells, float), self.n_levels or (ENSEMBLE_LEVELS if self._is_ensemble else LEVELS)
        )

    def _fit(self, levels: list[Levels], codes: np.ndarray, classes: Ints) -> Paths | Tree:
        raise NotImplementedError

    def _codes(self, X: Any) -> np.ndarray:
        columns = mixed_columns(self, X, reset=False, allow_missing=True)
        return encode_all(self.model_.levels, columns, feature_names(self))

    def predict_proba(self, X: Any) -> Floats:
        codes = self._codes(X)
        return self.model_.probabilities(codes)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def path_lengths(self, X: Any) -> Floats:
        """The number of conditions in each row's path; of an ensemble, the mean."""
        codes = self._codes(X)
        return self.model_.lengths(codes)

    def explain(self, X: Any = None) -> Any:
        """One explanation for each row of `X`; without `X`, a description of the model."""
        check_is_fitted(self)
        outcome = Outcome([f"the outcome {each}" for each in self.classes_], list(self.classes_).index(self.pos_label_))
        return (
            self.model_.describe(outcome)
            if X is None
            else self.model_.explain(self._codes(X), feature_names(self), outcome)
        )


class DecisionPathClassifier(_DiscreteClassifier):
    """For each patient, add the condition of theirs that most raises the score of the rows that match, until none does.

    With N_k of N such rows in class k of r, `criterion="bayes"` scores ln[(r−1)!·∏N_k! / (N+r−1)!] / N and
    estimates (1 + N_k)/(r + N); `"entropy"` scores Σ (N_k/N)·log₂(N_k/N) and estimates N_k/N. `n_paths=1` is
    the published method; more are averaged over resampled rows, columns and cuts, and calibrated.
    Measurements are cut into `n_levels`. `pos_label` is the class that explanations speak of.
    """

    def __init__(
        self,
        criterion: str = "bayes",
        n_paths: int = 1,
        *,
        n_levels: int | None = None,
        pos_label: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.criterion = criterion
        self.n_paths = n_paths
        self.n_levels = n_levels
        self.pos_label = pos_label
        self.random_state = random_state

    def _fit(self, levels: list[Levels], codes: np.ndarray, classes: Ints) -> Paths:
        criterion = checks.choice("criterion", self.criterion, ("bayes", "entropy"))
        n_paths = checks.integer("n_paths", self.n_paths, 1, MOST_PATHS)
        return fit_paths(levels, codes, classes, criterion, n_paths, seeded(self.random_state))


class EntropyTreeClassifier(_DiscreteClassifier):
    """One unpruned tree for everybody, with a branch for each value; it splits while that lowers the entropy."""

    def __init__(self, *, n_levels: int | None = None, pos_label: Any = None) -> None:
        self.n_levels = n_levels
        self.pos_label = pos_label

    def _fit(self, levels: list[Levels], codes: np.ndarray, classes: Ints) -> Tree:
        return fit_tree(levels, codes, classes)

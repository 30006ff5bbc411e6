"""The base of the two-class estimators."""

from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from jccopt.algorithms.held_out import HeldOut
from jccopt.core.checks import Floats
from jccopt.estimators.inputs import encode_classes, feature_names, numeric_rows, positive_position, source_columns
from jccopt.estimators.preprocessing import Sources


class RiskClassifier(ClassifierMixin, BaseEstimator):
    """A two-class estimator whose fitted `model_` gives calibrated log odds of the positive class."""

    pos_label: Any
    model_: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        rows = self._rows(X, reset=True)
        self.classes_, codes = encode_classes(y, self._n_rows(rows), is_binary=True)
        positive = positive_position(self.classes_, codes, self.pos_label)
        self.pos_label_ = self.classes_[positive]
        self.model_, held_out = self._fit(rows, codes == positive, source_columns(X, feature_names(self)))
        is_positive, scores = held_out.pooled()
        self.negative_risks_ = np.sort(expit(self.model_.calibration.log_odds(scores[~is_positive])))
        return self

    def _rows(self, X: Any, reset: bool = False) -> Any:
        return numeric_rows(self, X, reset=reset, sparse=self.__sklearn_tags__().input_tags.sparse)

    def _n_rows(self, rows: Any) -> int:
        return rows.shape[0]

    def _fit(self, rows: Any, is_positive: np.ndarray, sources: Sources) -> tuple[Any, HeldOut]:
        raise NotImplementedError

    def decision_function(self, X: Any) -> Floats:
        """The log odds of `classes_[1]`."""
        rows = self._rows(X)
        log_odds = self.model_.calibration.log_odds(self.model_.scores(rows))
        return log_odds if self.pos_label_ == self.classes_[1] else -log_odds

    def predict_proba(self, X: Any) -> Floats:
        """One column for each of `classes_`."""
        return expit(np.outer(self.decision_function(X), (-1.0, 1.0)))

    def predict(self, X: Any) -> np.ndarray:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

    def explain(self, X: Any = None) -> Any:
        """One explanation for each row of `X`; without `X`, a description of the model."""
        check_is_fitted(self)
        names = feature_names(self)
        return self.model_.describe(names) if X is None else self.model_.explain(self._rows(X), names)

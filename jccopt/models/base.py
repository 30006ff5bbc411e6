"""The base of every risk model's estimator."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from jccopt.core.checks import Floats
from jccopt.models.fitted import CalibratedModel, FittedModel, Names
from jccopt.models.inputs import feature_names, numeric_rows, training_sample
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample


class RiskClassifier(ClassifierMixin, BaseEstimator):
    """A subclass holds its settings and writes `_fit`. The fitted model in `model_` does the rest."""

    takes_many_classes: ClassVar[bool] = False  # if not, `model_` is a CalibratedModel
    pos_label: Any
    model_: FittedModel

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.takes_many_classes
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the rows `X` and their labels `y`.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)

        Returns
        -------
        self
        """
        rows = self._rows(X, reset=True)
        self.classes_, sample = training_sample(self, X, rows, y, pos_label=self.pos_label)
        self.pos_label_ = self.classes_[sample.positive_class]
        self.model_, held_out = self._fit(sample)
        self.negative_risks_ = None  # of held-out negatives, rising; they set a threshold for a false-alarm rate
        if held_out is not None and isinstance(self.model_, CalibratedModel):
            is_positive, scores = held_out.pooled()
            self.negative_risks_ = np.sort(self.model_.risks(scores[~is_positive]))
        return self

    def restore(self, model: FittedModel, classes: np.ndarray, pos_label: Any, features: list[str]) -> None:
        """Become the fitted estimator that a model file describes."""
        self.model_ = model
        self.classes_ = classes
        self.pos_label_ = pos_label
        self.feature_names_in_ = np.array(features, object)
        self.n_features_in_ = len(features)

    def _rows(self, X: Any, reset: bool = False) -> Any:
        """`X` checked, in the form that the fitted model takes."""
        return numeric_rows(self, X, reset=reset, sparse=self.__sklearn_tags__().input_tags.sparse)

    def _fit(self, sample: TrainingSample) -> tuple[FittedModel, HeldOut | None]:
        """The model, and the held-out scores that calibrated it."""
        raise NotImplementedError

    @property
    def _names(self) -> Names:
        classes = self.classes_.tolist()
        return Names(feature_names(self), [str(label) for label in classes], classes.index(self.pos_label_))

    @property
    def looks_for_subgroups(self) -> bool:
        """Whether a table of predictions gets a column of clusters."""
        return False

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes_`."""
        rows = self._rows(X)
        return self.model_.probabilities(rows, self._names)

    @available_if(lambda self: not self.takes_many_classes)
    def decision_function(self, X: Any) -> Floats:
        """Each row's log odds of `classes_[1]`."""
        rows = self._rows(X)
        assert isinstance(self.model_, CalibratedModel)
        return self.model_.second_class_log_odds(rows, self._names)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def explain(self, X: Any = None) -> Any:
        """One explanation for each row of `X`; without `X`, a description of the model."""
        check_is_fitted(self)
        if X is None:
            return self.model_.describe(self._names)
        return self.model_.explain(self._rows(X), self._names)

    def sizes(self, X: Any) -> dict[str, float]:
        """Measures of the model's complexity on the rows `X`, such as its number of clusters."""
        rows = self._rows(X)
        return self.model_.sizes(rows, self._names)

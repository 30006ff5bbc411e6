"""The one preprocessing step of every pipeline."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from jccopt.tables.encoding import TableEncoding, as_frame, quietly
from jccopt.tables.sources import FeatureFrame


class TablePreprocessor(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn a raw table into features, with everything learnt from the training rows.

    Identifiers, dates and constant columns are left out, and rare categories are pooled. Numeric codes are
    categories if their dtype says so. This is the first step of every pipeline from `make_model`.

    Parameters
    ----------
    output : {"numbers", "columns", "filled columns"}, default "numbers"
        With "numbers", gaps get the median and, if they are common, an indicator; categories are one-hot.
        "columns" leaves one feature for each column, with its gaps, and "filled columns" fills those.
    keep : list of str
        Columns to learn from though they look like identifiers.

    Attributes
    ----------
    encoding_ : TableEncoding
        For each column its median, its common categories, or why it was left out. `report()` puts it in words.
    feature_names_in_ : ndarray of str
        The training table's columns, also those left out.
    n_features_in_ : int
        Their number.

    Examples
    --------
    >>> import pandas as pd
    >>> from jccopt import TablePreprocessor
    >>> table = pd.DataFrame({"age": [71, 64, None, 58, 49], "smoker": ["yes", "no", "no", "yes", "no"]})
    >>> preprocessor = TablePreprocessor().fit(table)
    >>> preprocessor.transform(table[:3])
        age  smoker = yes
    0  71.0           1.0
    1  64.0           0.0
    2  61.0           0.0
    >>> preprocessor.report()
    ['Read as categories: smoker.', 'Filled gaps with the median in: age (1).']
    """

    def __init__(self, output: str = "numbers", keep: Sequence[str] = ()) -> None:
        self.output = output
        self.keep = keep

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what each column of the table `X` is. `y` is ignored."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Learn from the table `X`, and give its features. `y` is ignored."""
        table = as_frame(X)
        self.encoding_ = TableEncoding.learn(table, self.output, self.keep)
        with quietly():
            return self.transform(table)

    def transform(self, X: Any) -> pd.DataFrame:
        """The features of new rows. Columns are found by name, and unseen categories and gaps are logged."""
        check_is_fitted(self)
        features = FeatureFrame(self.encoding_.encode(as_frame(X)), copy=False)
        features.sources = self.encoding_.sources
        return features

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The training table's columns."""
        return np.array([column.name for column in self.encoding_.columns], object)

    @property
    def n_features_in_(self) -> int:
        """The number of the training table's columns."""
        return len(self.encoding_.columns)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the features that `transform` gives. `input_features` is ignored."""
        return np.array(self.encoding_.sources.features, object)

    def set_output(self, *, transform: Any = None) -> Self:
        """The output is always a pandas frame."""
        return self

    def report(self) -> list[str]:
        """What was done to the training table, in sentences."""
        return self.encoding_.report()

"""The one preprocessing step of every pipeline."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from jccopt.tables.encoding import TableEncoding, as_frame, quietly


class TablePreprocessor(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn a raw table into features, with everything learnt from the training rows.

    Identifiers, dates and constant columns are dropped, and rare categories pooled. With `output="numbers"`,
    gaps get the median and an indicator, and categories are one-hot. `"columns"` leaves one
    feature per column, with its gaps, and `"filled columns"` fills those.
    Numeric codes are categories if their dtype says so. `keep` names
    columns that only look like identifiers. `report()` says what was done.
    """

    def __init__(self, output: str = "numbers", keep: Sequence[str] = ()) -> None:
        self.output = output
        self.keep = keep

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        table = as_frame(X)
        self.encoding_ = TableEncoding.learn(table, self.output, self.keep)
        with quietly():
            return self.transform(table)

    def transform(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return self.encoding_.encode(as_frame(X))

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([column.name for column in self.encoding_.columns], object)

    @property
    def n_features_in_(self) -> int:
        return len(self.encoding_.columns)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.encoding_.sources.features, object)

    def set_output(self, *, transform: Any = None) -> Self:
        """The output is always a pandas frame."""
        return self

    def report(self) -> list[str]:
        """What was done to the training table, in sentences."""
        return self.encoding_.report()

"""The one preprocessing step of every pipeline."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from jccopt.core import checks
from jccopt.core.notices import collecting
from jccopt.tables.frames import as_frame
from jccopt.tables.learning import learn_encoding
from jccopt.tables.patients.finding import find_patients
from jccopt.tables.sources import FeatureFrame
from jccopt.tables.surprises import quietly


class TablePreprocessor(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn a raw table into features, with everything learnt from the training rows.

    Identifiers, dates and constant columns are left out, rare categories are pooled, and each number is held
    within limits. Numeric codes are categories if their dtype says so. This is the first step of every pipeline
    from `make_model`.

    Parameters
    ----------
    output : {"numbers", "columns", "filled columns"}, default "numbers"
        With "numbers", gaps get the median and, if they are common, an indicator; categories are one-hot.
        "columns" leaves one feature for each column, with its gaps, and "filled columns" fills those.
    keep : list of str
        Columns to learn from though they look like identifiers, or have many values that predict nothing.
    allow_shift : bool, default False
        Go on, with a warning, where a column of new rows lies wholly elsewhere than in training.
    missing_indicators : bool, default True
        Whether the features may tell that a value was not recorded. If not, every gap is filled.

    Attributes
    ----------
    encoding_ : TableEncoding
        For each column its median and limits, its common categories, or why it was left out.
    notes_ : list of str
        Who was taken for the patient, and the warnings of the fit. `report()` puts both attributes in words.
    feature_names_in_ : ndarray of str
        The training table's columns, also those left out.
    n_features_in_ : int
        Their number.

    Examples
    --------
    >>> import pandas as pd
    >>> from jccopt import TablePreprocessor
    >>> ages = [71, 64, None, 58, 49, 66, 53, 60, 77, 62, 59, 68]
    >>> table = pd.DataFrame({"age": ages, "smoker": ["yes", "no"] * 6})
    >>> preprocessor = TablePreprocessor().fit(table)
    >>> preprocessor.transform(table[:3])
        age  smoker = yes
    0  71.0           1.0
    1  64.0           0.0
    2  60.0           1.0
    >>> preprocessor.report()
    ['Read as categories: smoker.', 'Filled gaps with the median in: age (under 5).']
    """

    notes_: Sequence[str] = ()  # a model file holds none
    needed_columns_: Sequence[str] | None = None  # a fitted pipeline names those that its model uses

    def __init__(
        self,
        output: str = "numbers",
        keep: Sequence[str] = (),
        allow_shift: bool = False,
        missing_indicators: bool = True,
    ) -> None:
        self.output = output
        self.keep = keep
        self.allow_shift = allow_shift
        self.missing_indicators = missing_indicators

    @property
    def encoded_output(self) -> str:
        """`output`, unless that would show gaps which must not show."""
        return "filled columns" if self.output == "columns" and not self.missing_indicators else self.output

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn what each column of the table `X` is.

        `groups` is the patient's column, or each row's patient. The outcome `y` helps to find them without it, and
        shows which text columns with many values are worth keeping.
        """
        table = as_frame(X)
        marks_gaps = checks.switch("missing_indicators", self.missing_indicators)
        patients = find_patients(table, y, groups, self.keep)
        with collecting() as warnings:
            self.encoding_ = learn_encoding(table, patients, y, self.encoded_output, self.keep, marks_gaps=marks_gaps)
        self.notes_ = [patients.found_by, *warnings] if patients.found_by else warnings
        self.needed_columns_ = None
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> pd.DataFrame:
        """`fit`, and then the features of the same rows."""
        table = as_frame(X)
        self.fit(table, y, groups)
        with quietly():
            return self.transform(table)

    def transform(self, X: Any) -> pd.DataFrame:
        """The features of new rows. Columns are found by name, and what training had not seen is logged."""
        check_is_fitted(self)
        needed = None if self.needed_columns_ is None else set(self.needed_columns_)
        features = FeatureFrame(self.encoding_.encode(as_frame(X), needed, self.allow_shift), copy=False)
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
        return [*self.notes_, *self.encoding_.report()]

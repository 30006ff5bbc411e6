"""What makes a model fit for the bedside: few columns, some that must be among them, and signs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from jccopt.core import checks, stated
from jccopt.core.checks import Floats, Ints, Mask
from jccopt.core.errors import InputError
from jccopt.core.text import counted
from jccopt.tables.labels import fold
from jccopt.tables.signs import feature_signs
from jccopt.tables.sources import FeatureSources


@dataclass(frozen=True, eq=False)
class ColumnLimits:
    """The arrays have an entry for each feature."""

    column: Ints  # the number of the table column behind it
    is_required: Mask
    bounds: Floats  # the lowest weights, and the highest
    n_places: int | None  # for columns beside the required ones and the covariates

    @classmethod
    def of(cls, estimator: Any, sources: FeatureSources, is_covariate: Mask | None = None) -> Self:
        """From the estimator's `max_columns`, `required`, `increasing` and `decreasing`."""
        column, _ = pd.factorize(np.array(sources.columns, object))
        is_covariate = np.zeros(column.size, bool) if is_covariate is None else is_covariate
        is_required = sources.mask("required", estimator.required)
        rising = set(map(fold, sources.names("increasing", estimator.increasing)))
        for name in sources.names("decreasing", estimator.decreasing):
            if fold(name) in rising:
                raise InputError(f"{name!r} is named as both increasing and decreasing. To leave it out, drop it.")
        signs = feature_signs(sources, estimator.increasing, estimator.decreasing)
        if (is_signed_covariate := is_covariate & (signs.is_increasing | signs.is_decreasing)).any():
            name = sources.columns[is_signed_covariate.argmax()]
            raise InputError(f"The covariate {name!r} cannot have a sign: its weight is only an adjustment.")
        increasing, decreasing = (np.flatnonzero(marks).tolist() for marks in signs)
        bounds = stated.coef_bounds(increasing, decreasing, column.size)
        if bounds is None:
            bounds = np.repeat([[-np.inf], [np.inf]], column.size, axis=1)
        n_taken = np.unique(column[is_required | is_covariate]).size
        n_places = _places(estimator.max_columns, n_taken)
        if n_places == 0 and not (is_required & ~is_covariate).any():
            raise InputError("The covariates count toward max_columns, and leave no column to learn from.")
        return cls(column, is_required, bounds, n_places)

    @property
    def has_signs(self) -> bool:
        return bool(np.isfinite(self.bounds).any())

    @property
    def required_columns(self) -> Ints:
        return np.unique(self.column[self.is_required])

    @property
    def stated(self) -> list[str]:
        """The names of the settings that are on."""
        is_on = {
            "max_columns": self.n_places is not None,
            "required": self.is_required.any(),
            "increasing or decreasing": self.has_signs,
        }
        return [name for name in is_on if is_on[name]]


def _places(max_columns: Any, n_taken: int) -> int | None:
    if max_columns is None or (isinstance(max_columns, str) and max_columns == "auto"):
        return None
    most = checks.integer("max_columns", max_columns, 1)
    if most < n_taken:
        raise InputError(f"max_columns is {most}, but required and covariates name {counted(n_taken, 'column')}.")
    return most - n_taken

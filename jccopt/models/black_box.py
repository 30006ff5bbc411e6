"""The fitted record of a classifier that is only compared with."""

from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from jccopt.core.checks import Floats
from jccopt.core.errors import InputError
from jccopt.models.fitted import CalibratedModel
from jccopt.models.names import Names
from jccopt.validation.calibration import Calibration

LEAST_PROBABILITY = 1e-9  # keeps the log odds of a certain prediction finite


class RowTransform(Protocol):
    def apply(self, rows: Floats) -> Any:
        """From raw rows to what the classifier was trained on."""


@dataclass(frozen=True)
class BlackBox(CalibratedModel):
    """Any fitted scikit-learn classifier, behind the transform of its `inputs`."""

    remembers_rows: ClassVar[bool] = True

    inputs: RowTransform
    classifier: Any
    calibration: Calibration
    n_features: int

    @property
    def is_used(self) -> NDArray[np.bool_]:
        return np.ones(self.n_features, bool)

    def scores(self, rows: Floats) -> Floats:
        return classifier_scores(self.classifier, self.inputs.apply(rows))

    def explain(self, rows: Floats, names: Names) -> NoReturn:
        self.describe(names)

    def describe(self, names: Names) -> NoReturn:
        raise InputError("This model cannot be explained; it is here to be compared with.")


def classifier_scores(classifier: Any, values: Floats) -> Floats:
    """The decision function of a scikit-learn classifier that has one, else its log odds."""
    if hasattr(classifier, "decision_function"):
        return classifier.decision_function(values)
    probabilities = classifier.predict_proba(values)[:, 1]
    return logit(np.clip(probabilities, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))

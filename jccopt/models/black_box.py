"""The fitted record of a classifier that is only compared with."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from jccopt.core.checks import Floats
from jccopt.core.errors import InputError
from jccopt.models.fitted import CalibratedModel, Names
from jccopt.validation.calibration import Calibration


@dataclass(frozen=True)
class BlackBox(CalibratedModel):
    """Any fitted classifier, behind `inputs`, whose `apply` turns raw rows into what it was trained on."""

    inputs: Any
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
    if hasattr(classifier, "decision_function"):
        return classifier.decision_function(values)
    return logit(np.clip(classifier.predict_proba(values)[:, 1], 1e-9, 1 - 1e-9))

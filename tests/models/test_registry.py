"""A new model needs its fitted record, its estimator and one recipe, and no other change."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from cohorts import clinic
from scipy.special import expit

import jccopt
from jccopt.core.text import Summary
from jccopt.models.base import RiskClassifier
from jccopt.models.fitted import FittedModel
from jccopt.models.registry import RECIPES, Recipe


@dataclass(frozen=True)
class Reading:
    risk: float
    feature: str


@dataclass(frozen=True)
class OneFeatureDescription(Summary):
    feature: str

    def tables(self):
        return {"Model": [["feature"], [self.feature]]}

    def remarks(self):
        return []


@dataclass(frozen=True)
class OneFeatureRisk(FittedModel):
    feature: int
    n_features: int
    centre: float
    kind: Literal["one-feature"] = "one-feature"

    @property
    def is_used(self):
        return np.arange(self.n_features) == self.feature

    def probabilities(self, rows, names):
        risk = expit(rows[:, self.feature] - self.centre)
        return np.column_stack([1 - risk, risk])

    def explain(self, rows, names):
        return [Reading(risk, names.features[self.feature]) for _, risk in self.probabilities(rows, names)]

    def describe(self, names):
        return OneFeatureDescription(names.features[self.feature])


class OneFeatureClassifier(RiskClassifier):
    """The risk rises with the feature that is most correlated with the outcome."""

    def __init__(self, pos_label=None):
        self.pos_label = pos_label

    def _fit(self, sample):
        correlations = [np.corrcoef(column, sample.is_positive)[0, 1] for column in sample.rows.T]
        feature = int(np.argmax(correlations))
        return OneFeatureRisk(
            feature, len(correlations), float(np.average(sample.rows[:, feature], weights=sample.weights))
        ), None


def register_and_use(path):
    RECIPES["one-feature"] = Recipe("The one most telling feature", OneFeatureClassifier, OneFeatureRisk)
    table, y = clinic()
    fitted = jccopt.make_model("one-feature").fit(table, y)
    jccopt.save_model(fitted, path)
    expected = expit(table["creatinine"] - table["creatinine"].mean()).to_numpy()
    for model in (fitted, jccopt.load_model(path)):
        assert model.predict_risk(table) == pytest.approx(expected)
        assert model.used_columns_ == ["creatinine"]
        assert model.explain(table[:1]) == [Reading(pytest.approx(expected[0]), "creatinine")]
        assert "creatinine" in str(model.explain())


def test_a_registered_model_fits_explains_saves_and_loads(tmp_path):
    """In a new process, since the schema of model files is made from the registry when it is first imported."""
    path = tmp_path / "model.json"
    folders = [str(folder) for folder in Path(__file__).parents[:3]]
    script = (
        f"import sys; sys.path[:0] = {folders}; import test_registry; test_registry.register_and_use({str(path)!r})"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert json.loads(path.read_text())["fitted"]["kind"] == "one-feature"

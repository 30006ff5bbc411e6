"""What the file of each model that can be saved tells of single patients."""

import json
import os
import stat
from pathlib import Path

import numpy as np
import pytest
from cohorts import clinic

from jccopt.models.registry import RECIPES

SAVABLE = [name for name, recipe in RECIPES.items() if recipe.fitted]
# The manual's exceptions. They are spelled out, so that a new model cannot excuse itself.
PATH_MODELS = ["path", "path-entropy", "path-ensemble"]
PRIVATE_MODELS = [*PATH_MODELS, "tree"]
SHAREABLE_MODELS = [name for name in SAVABLE if name not in PRIVATE_MODELS]

FEW_ROWS = 240
MANY_ROWS = 2000
# What only one patient has.
OWN_VALUES = {"ward": "Rose Cottage", "creatinine": 1.23456789}
TRACES = ["Quill", "Rose", "1.2345678"]


@pytest.fixture
def fit(jccopt):
    """Fits a model to the clinic, in which `n_sharing` rows, from row 5 on, have OWN_VALUES."""

    def run(flags, n_rows=FEW_ROWS, n_sharing=1):
        table, died = clinic(n_rows)
        table = table.assign(id=[f"P{row:05}" for row in range(n_rows)], died=died)
        table.loc[5 : 4 + n_sharing, list(OWN_VALUES)] = list(OWN_VALUES.values())
        table.loc[5, "id"] = "Ada Quill"
        table.to_csv("clinic.csv", index=False)
        return jccopt(f"fit clinic.csv --target died -o model.json --model {flags}")

    usual_umask = os.umask(0o022)  # under which only a private file is closed to others
    yield run
    os.umask(usual_umask)


def saved():
    return Path("model.json").read_text()


def traces_in(text):
    return [trace for trace in TRACES if trace in text]


def is_private():
    return stat.S_IMODE(Path("model.json").stat().st_mode) == 0o600


@pytest.mark.parametrize("name", SHAREABLE_MODELS)
def test_a_model_file_holds_nothing_of_one_patient(fit, name):
    assert fit(name).code == 0
    small = saved()
    assert traces_in(small) == []
    assert not is_private()
    assert fit(name, MANY_ROWS).code == 0
    assert traces_in(saved()) == []
    assert len(saved()) < 2 * len(small)


@pytest.mark.parametrize("name", PATH_MODELS)
def test_a_path_model_holds_every_row_so_it_needs_consent_and_is_private(fit, name):
    assert fit(name).refused("patient data", "--include-training-data")
    assert not Path("model.json").exists()
    assert fit(f"{name} --include-training-data").code == 0
    small = saved()
    assert is_private()
    assert np.shape(json.loads(small)["fitted"]["codes"]) == (5, FEW_ROWS)
    assert traces_in(small) == []  # it has each row's levels, not its values
    assert fit(f"{name} --include-training-data", MANY_ROWS).code == 0
    assert len(saved()) > 2 * len(small)  # the rows show in the size, by which the other models are checked


def test_a_tree_has_leaves_of_one_patient_so_it_is_private(fit):
    assert fit("tree").code == 0
    assert is_private()
    assert np.sum(json.loads(saved())["fitted"]["counts"], axis=0).min() == 1
    assert traces_in(saved()) == []


def test_values_that_many_patients_share_do_leave_traces(fit):
    """The control: as a common category and as the median, the same values are found."""
    assert fit("logistic", n_sharing=150).code == 0
    assert {"Rose", "1.2345678"} <= set(traces_in(saved()))

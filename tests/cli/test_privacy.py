"""What the file of each model that can be saved tells of single patients."""

import json
import os
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import clinic
from sklearn.linear_model import LogisticRegression

from jccopt import evaluate, make_model
from jccopt.models.registry import RECIPES
from jccopt.reports import write_report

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


def numbers_in(content):
    if isinstance(content, dict):
        content = list(content.values())
    if isinstance(content, list):
        return [number for item in content for number in numbers_in(item)]
    return [content] if isinstance(content, float) else []


@pytest.mark.parametrize("flags", [*SHAREABLE_MODELS, "klrt --set quantiser=paper"])
def test_no_patients_value_is_stored_though_each_has_many_visits(jccopt, flags):
    """Every measurement has twelve digits, so any that is found in the file was taken from a patient."""
    generator = np.random.default_rng(0)
    who = np.repeat(np.arange(81), 5)
    table = pd.DataFrame(generator.lognormal(size=(81, 3))[who]).add_prefix("lab")
    table["town"] = np.where(who == 7, "Rose Cottage", np.where(who % 2, "north", "south"))
    table["rare"] = np.where(who < 2, 1.23456789, 0.0)
    table.assign(Nummer=who * 37, died=(table["lab0"] > 1) ^ (who % 7 == 0)).to_csv("t.csv", index=False)
    ran = jccopt(f"fit t.csv --target died -o model.json --report m.html --false-alarm-rate 0.2 --model {flags}")
    assert traces_in(saved() + ran.out + Path("m.html").read_text()) == []
    assert "Left out rare" in ran.err
    labs = table.filter(like="lab")
    own = np.concatenate([labs.to_numpy().ravel(), np.ptp(labs, axis=0)])
    assert not np.isclose(np.array(numbers_in(json.loads(saved())))[:, None], own, rtol=1e-7, atol=0).any()


@pytest.mark.parametrize("name", ["jcc", "cluster-then-svm"])
def test_no_cluster_describes_under_five_patients(name):
    generator = np.random.default_rng(0)
    rows = generator.random((300, 12)) < 0.05
    y = np.arange(300) < 60
    rows[:50, :3] = True
    rows[50:60, 6:] = True  # ten rows of two patients
    who = np.where(y & (np.arange(300) >= 50), 50 + np.arange(300) % 2, np.arange(300))
    settings = {"n_clusters": 2, "l1_budget": 5.0} if name == "jcc" else {"n_clusters": 2}
    assert make_model(name, **settings).fit(rows, y, groups=np.arange(300))[-1].n_clusters_ == 2  # the control
    fitted = make_model(name, **settings).fit(rows, y, groups=who)
    clusters = fitted.predict_cluster(rows[y])
    assert min(np.unique(who[y][clusters == cluster]).size for cluster in range(fitted[-1].n_clusters_)) >= 5


def test_a_profile_does_not_count_single_patients():
    table, y = clinic(400)
    carriers = np.flatnonzero(y == 0)[:20]
    means = []
    for n_positive_carriers in (0, 1):
        flag = np.isin(np.arange(400), [*carriers, *np.flatnonzero(y)[:n_positive_carriers]])
        means.append(make_model("logistic").fit(table.assign(flag=flag), y).model_.cohort.means[0][-1])
    assert means == [0, 0]


def test_klrt_does_not_tell_the_outcome_of_the_one_patient_with_a_gap():
    table, y = clinic()
    ratios = []
    for outcome in (0, 1):
        table.loc[0, "sodium"] = np.nan
        y[0] = outcome
        ratios.append(make_model("klrt").fit(table, y).model_.log_ratios[2][-1])
    assert ratios == [0, 0]


def test_a_model_of_under_five_cases_is_patient_data(jccopt):
    table, _ = clinic()
    table.assign(died=np.arange(240) < 3).to_csv("t.csv", index=False)
    fit = "fit t.csv --target died --model logistic -o model.json"
    assert jccopt(fit).refused("under 5 patients")
    assert not Path("model.json").exists()
    assert jccopt(f"{fit} --include-training-data").code == 0
    assert is_private()


def test_no_cell_of_an_error_reaches_a_report(tmp_path):
    table, y = clinic()
    table = table.astype({"creatinine": str}).assign(smoker="Ada Quill")
    table.loc[3:8, "creatinine"] = "Rose's Cottage"
    models = {"theirs": LogisticRegression(), "ours": make_model("klrt")}
    evaluation = evaluate(table.fillna(60), y, models, repeats=1)
    assert "Rose" in evaluation.failures["ours"]
    assert traces_in(evaluation.failures["theirs"])
    write_report(evaluation, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "creatinine" in page
    assert traces_in(page + json.dumps(evaluation.to_dict())) == []


def test_no_few_patients_are_the_whole_less_the_parts():
    table, y = clinic()
    by = np.where(np.arange(240) < 2, "Rose Cottage", table["ward"])
    parts = evaluate(table, y, "klrt", by=by, repeats=1).models["klrt"].breakdown
    assert sum(part.n_rows for part in parts) == 240
    assert min(part.n_rows for part in parts) >= 10
    assert "Rose Cottage" not in [part.name for part in parts]

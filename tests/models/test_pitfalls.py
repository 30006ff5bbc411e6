"""Faults of similar tools, each tried on every estimator or pipeline that it can touch."""

import warnings

import numpy as np
import pandas as pd
import pytest
from cohorts import clinic, numbers
from pipelines import quick_pipeline
from sklearn.base import clone

import jccopt
from jccopt.models.registry import RECIPES

NUMERIC = [jccopt.SparseLinearSVM(l1_penalty=0.5), jccopt.JCCClassifier(), jccopt.KLRTClassifier()]
DISCRETE = [jccopt.DecisionPathClassifier(), jccopt.DecisionPathClassifier(n_paths=20), jccopt.EntropyTreeClassifier()]
estimators = pytest.mark.parametrize("estimator", NUMERIC + DISCRETE, ids=repr)
pipelines = pytest.mark.parametrize("name", RECIPES)


def scores(estimator, X, y):
    fitted = clone(estimator).fit(X, y)
    return fitted.predict_proba(X)[:, 1] if hasattr(fitted, "predict_proba") else fitted.decision_function(X)


@pytest.fixture(scope="module", params=RECIPES)
def fitted(request):
    return quick_pipeline(request.param).fit(*clinic())


def test_a_patient_has_one_risk_alone_and_among_others(fitted):
    table, _ = clinic(12, seed=1)
    alone = [fitted.predict_risk(table.iloc[[row]])[0] for row in range(len(table))]
    assert alone == pytest.approx(fitted.predict_risk(table), abs=1e-12)


def test_columns_are_matched_by_name(fitted):
    table, _ = clinic(20, seed=1)
    shuffled = table.iloc[:, ::-1].assign(extra="x").rename(columns=str.upper)
    assert np.array_equal(fitted.predict_proba(shuffled), fitted.predict_proba(table))
    with pytest.raises(jccopt.InputError, match="lacks the model's column 'sodium'"):
        fitted.predict(table.drop(columns="sodium"))


def test_unseen_categories_and_new_gaps_get_a_prediction_and_a_count(fitted, caplog):
    table, _ = clinic(5, seed=1)
    table.loc[:1, "ward"] = "west"
    table.loc[2, "sodium"] = np.nan
    table.loc[3, "smoker"] = None
    assert np.isfinite(fitted.predict_proba(table)).all()
    assert "2 in 'ward'" in caplog.text


@pipelines
def test_fit_is_silent_and_leaves_everything_alone(name, capfd):
    table, y = clinic(120)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    quick_pipeline(name).fit(*clinic(60))  # anything compiled on first use says so
    capfd.readouterr()
    with warnings.catch_warnings(action="error"):
        quick_pipeline(name).fit(table, y)
    assert table.equals(clinic(120)[0])
    assert np.array_equal(y, clinic(120)[1])
    assert np.array_equal(state, np.random.get_state()[1])  # noqa: NPY002
    assert capfd.readouterr() == ("", "")


def test_any_n_jobs_gives_the_same(fitted):
    again = quick_pipeline(fitted.name, n_jobs=2).fit(*clinic())
    assert again.predict_risk(clinic()[0]) == pytest.approx(fitted.predict_risk(clinic()[0]), abs=1e-12)


@pytest.mark.parametrize("labels", [(-1, 1), (False, True), ("well", "ill")], ids=str)
def test_labels_may_be_spelt_any_way(fitted, labels):
    table, y = clinic()
    again = quick_pipeline(fitted.name).fit(table, np.array(labels)[y])
    assert again.pos_label_ == labels[1]
    assert again.predict_risk(table) == pytest.approx(fitted.predict_risk(table), abs=1e-9)


@pipelines
def test_bad_labels_are_named(name):
    table, y = clinic(40)
    with pytest.raises(jccopt.InputError, match="only one class"):
        quick_pipeline(name).fit(table, 0 * y)
    with pytest.raises(jccopt.InputError, match="label is missing"):
        quick_pipeline(name).fit(table, np.where(np.arange(40) == 3, np.nan, y))


@pytest.mark.parametrize("name", sorted(RECIPES.keys() - {"path", "path-entropy", "tree"}))
def test_mean_risk_is_near_the_prevalence(name):
    generator = np.random.default_rng(0)
    y = generator.random(3000) < 0.1
    rows = generator.normal(size=(3000, 3)) + y[:, None] * [1.0, 0.7, 0.0]
    risk = quick_pipeline(name).fit(rows[:1000], y[:1000]).predict_risk(rows[1000:])
    assert risk.mean() == pytest.approx(y[:1000].mean(), abs=0.02)


@estimators
@pytest.mark.parametrize("value", [0.0, 3.0])
def test_a_constant_column_changes_nothing(estimator, value):
    X, y = numbers()
    with warnings.catch_warnings(action="error"):
        assert scores(estimator, X.assign(same=value), y) == pytest.approx(scores(estimator, X, y), abs=1e-7)
    model = clone(estimator).fit(X.assign(same=value), y)
    if hasattr(model, "coef_"):
        assert not model.coef_[:, -1].any()


@estimators
def test_an_offset_changes_nothing(estimator):
    X, y = numbers()
    assert scores(estimator, X.assign(a=X["a"] + 10_000), y) == pytest.approx(scores(estimator, X, y), abs=1e-6)


@estimators
def test_contradictory_and_empty_rows_fit(estimator):
    X, y = numbers()
    X.iloc[:2] = X.iloc[0].to_numpy()
    y[:2] = 0, 1
    X.iloc[2:6] = 0.0
    assert np.corrcoef(scores(estimator, X, y), y)[0, 1] > 0.4


@pytest.mark.parametrize("estimator", NUMERIC, ids=repr)
def test_a_numeric_estimator_names_the_column_with_a_gap(estimator):
    X, y = numbers()
    X.loc[7, "c"] = np.nan
    with pytest.raises(ValueError, match="'c'"):
        clone(estimator).fit(X, y)


@pipelines
def test_a_table_of_one_feature_works(name):
    X, y = numbers()
    assert quick_pipeline(name).fit(X[["a"]], y).predict_proba(X).shape == (len(X), 2)


@pytest.mark.parametrize("later", [1.0, "1", " 1.0", True], ids=repr)
def test_a_category_is_the_same_however_it_is_read(later):
    X, y = numbers()
    model = jccopt.make_model("logistic").fit(X.assign(grade=pd.Categorical(y + (X["c"] > 1))), y)
    assert model.predict_risk(X.assign(grade=later)) == pytest.approx(model.predict_risk(X.assign(grade=1)))
    assert model.predict_risk(X.assign(grade=0)).mean() < model.predict_risk(X.assign(grade=1)).mean() - 0.2

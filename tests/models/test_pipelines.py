"""What users of scikit-learn, Polars and saved files expect of a pipeline."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cohorts import clinic, numbers
from sklearn.linear_model import LogisticRegression

from jccopt import InputError, JCCClassifier, evaluate, load_model, make_model
from jccopt.datasets import make_planted


@pytest.fixture(scope="module")
def model():
    return make_model("logistic").fit(*clinic())


@pytest.mark.parametrize("labels", [("lived", "died"), ("alive", "dead"), (2, 1), (False, True)], ids=str)
def test_fitted_models_are_evaluated_in_their_own_labels(labels):
    X, y = numbers()
    named = np.array(labels)[y]
    models = {"ours": make_model("logistic").fit(X, named), "theirs": LogisticRegression().fit(X, named)}
    for pos_label in (None, labels[0]):
        for score in evaluate(X, named, models, fitted=True, pos_label=pos_label).models.values():
            assert score.auc > 0.85


def test_labels_that_a_fitted_model_does_not_know_need_pos_label(model):
    table, y = clinic()
    named = np.where(y, "died", "lived")
    with pytest.raises(InputError, match="pos_label"):
        evaluate(table, named, {"m": model}, fitted=True)
    assert evaluate(table, named, {"m": model}, fitted=True, pos_label="died").models["m"].auc > 0.9


def test_polars_columns_are_matched_by_name(model):
    table, y = clinic()
    frame = pl.from_pandas(table)
    fitted = make_model("logistic").fit(frame, pl.Series(y))
    assert np.array_equal(fitted.predict_risk(frame.select(frame.columns[::-1])), model.predict_risk(table))


def test_one_patient_may_be_a_dict_or_a_series(model):
    table, _ = clinic()
    for patient in (table.iloc[0], table.iloc[0].to_dict(), table[:1].to_dict("records")):
        assert model.predict_risk(patient) == pytest.approx(model.predict_risk(table[:1]))
        assert model.explain(patient)[0].risk == pytest.approx(model.predict_table(patient)["risk"].item())


def test_features_can_be_written_as_parquet(model, tmp_path):
    features = model[0].transform(clinic()[0])
    features.to_parquet(tmp_path / "features.parquet")
    assert np.array_equal(pd.read_parquet(tmp_path / "features.parquet"), features)


def test_the_score_is_the_accuracy_of_predict():
    table, y = clinic()
    eager = make_model("logistic", threshold=0.01).fit(table, y)
    assert eager.score(table, y) == np.mean(eager.predict(table) == y) < 0.8


def test_a_positive_label_can_be_taken_back():
    table, y = clinic()
    fitted = make_model("klrt", pos_label=0).fit(table, y)
    assert fitted.pos_label_ == fitted[-1].pos_label_ == 0
    fitted.set_params(pos_label=None).fit(table, y)
    assert fitted.pos_label_ == fitted[-1].pos_label_ == 1


def test_klrt_gives_the_prevalence_where_nothing_is_known():
    table, y = clinic()
    fitted = make_model("klrt").fit(table, y)
    blank = dict.fromkeys(table, np.nan)
    assert fitted.predict_risk(blank)[0] == pytest.approx(y.mean())
    assert fitted.explain(blank)[0].risk == pytest.approx(y.mean())


def test_a_table_needs_only_the_columns_that_the_model_uses(jccopt):
    cohort = make_planted(100, 200, n_features=30, shift=4.0)
    table = pd.DataFrame(cohort.rows).add_prefix("x")
    table.assign(y=cohort.outcome).to_csv("t.csv", index=False)
    jccopt("fit t.csv --target y --n-clusters 2 --set max_columns=5 -o m.json")
    fitted = load_model("m.json")
    assert len(fitted.used_columns_) <= 5
    assert fitted.predict_table(table[fitted.used_columns_]).equals(fitted.predict_table(table))
    table[fitted.used_columns_].assign(x29="not measured").to_csv("few.csv", index=False)
    few = jccopt("predict m.json few.csv")
    assert (few.out, few.err) == (jccopt("predict m.json t.csv").out, "")


def test_proved_weights_are_not_moved():
    cohort = make_planted(14, 24, 4, shift=4.0)
    fitted = JCCClassifier(2, l1_budget=0.8, method="exact").fit(cohort.rows, cohort.outcome)
    assert fitted.status_ == "optimal"
    assert np.abs(fitted.coef_ * cohort.rows.std(axis=0)).sum(axis=1) == pytest.approx(0.8)


def test_an_unproved_fit_says_so_everywhere(jccopt):
    jccopt("generate planted --n-positives 400 --n-negatives 400 --shift 1 -o t.csv")
    fit = (
        "fit t.csv --target outcome --n-clusters 2 --set l1_budget=3 --set method=exact --set time_limit=0.2 -o m.json"
    )
    ran = jccopt(f"{fit} --report m.html")
    for text in (ran.out, Path("m.html").read_text(), jccopt("explain m.json").out):
        assert "not proved optimal" in text
        assert "status time_limit" in text
    assert (
        json.loads(jccopt("explain m.json --json").out)["model"]["proof"]["gap"] == load_model("m.json")[-1].gap_ > 0.01
    )


def test_a_setting_given_twice_is_refused(jccopt):
    assert jccopt("fit t.csv --target y -o m.json --n-clusters 2 --set n_clusters=3").refused("n_clusters", "twice")


@pytest.mark.parametrize("name", ["logistic", "klrt", "slsvm"])
def test_the_order_of_rows_and_columns_changes_nothing(name):
    table, y = clinic()
    rows = np.random.default_rng(0).permutation(len(y))
    shuffled = make_model(name).fit(table.iloc[rows, ::-1], y[rows])
    assert shuffled.predict_risk(table) == pytest.approx(make_model(name).fit(table, y).predict_risk(table), abs=1e-6)

"""One impossible cell, and a batch in other units."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import vitals
from pipelines import quick_pipeline
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from jccopt import InputError, JCCClassifier, evaluate, make_model, problem_from_table, solve_acc

NEW, NEW_Y = vitals(2000, seed=1)


def with_slip(table, y, column="pulse", value=1e7):
    """On a patient whose outcome says the opposite."""
    slipped = table.astype(float)
    slipped.loc[np.flatnonzero(y == (value < 0))[0], column] = value
    return slipped


@pytest.mark.parametrize("name", ["jcc", "slsvm", "logistic", "linear-svm", "mlp", "klrt", "rbf-svm"])
@pytest.mark.parametrize(("column", "value"), [("pulse", 1e7), ("age", -999), ("creatinine", 1e15)])
def test_one_slip_does_not_move_a_fit(name, column, value, caplog):
    table, y = vitals()
    clean = roc_auc_score(NEW_Y, quick_pipeline(name).fit(table, y).predict_risk(NEW))
    assert "Wild" not in caplog.text
    slipped = with_slip(table, y, column, value)
    assert roc_auc_score(NEW_Y, quick_pipeline(name).fit(slipped, y).predict_risk(NEW)) == pytest.approx(
        clean, abs=0.01
    )
    assert f"{column!r} in data row {(slipped[column] == value).argmax() + 1}" in caplog.text


def test_nor_does_it_move_an_estimator_or_a_program():
    table, y = vitals()
    slipped = with_slip(table, y)
    clean, moved = (clone(JCCClassifier(1)).fit(rows, y) for rows in (table, slipped))
    assert moved.coef_ == pytest.approx(clean.coef_, rel=0.25)
    assert np.array_equal(*(moved.predict_proba(NEW[:1].assign(pulse=value)) for value in (1e5, 1e7)))
    results = [solve_acc(problem_from_table(rows, y, n_clusters=1)) for rows in (table, slipped)]
    clean_auc, auc = (roc_auc_score(NEW_Y, result.decision_function(NEW)) for result in results)
    assert auc == pytest.approx(clean_auc, abs=0.01)


@pytest.mark.parametrize("every", [200, 40, 5])
def test_a_code_for_unknown_does_not_flatten_a_column(every):
    table, y = vitals()
    table.loc[::every, "pulse"] = 9999
    model = make_model("logistic").fit(table, y)
    assert roc_auc_score(NEW_Y, model.predict_risk(NEW)) > 0.83
    if every < 200:
        assert np.array_equal(*(model.predict_risk(NEW[:1].assign(pulse=value)) for value in (9999, np.nan)))


def test_sparse_rows_are_tamed_too():
    table, y = vitals()
    model = JCCClassifier(1).fit(sparse.csr_array(with_slip(table, y).to_numpy()), y)
    assert roc_auc_score(NEW_Y, model.decision_function(sparse.csr_array(NEW.to_numpy()))) > 0.84


def test_a_gap_gets_the_median_though_visits_repeat():
    table, y = vitals(3000)
    model = make_model("klrt").fit(table, y, groups=np.arange(3000) // 30)
    assert model.encoding_.columns[0].median == pytest.approx(85, abs=2)


@pytest.fixture
def saved(jccopt):
    table, y = vitals()
    table.assign(ward=np.where(y ^ (np.arange(600) % 3 == 0), "north", "south"), died=y).to_csv("t.csv", index=False)
    assert jccopt("fit t.csv --target died --model logistic -o m.json").code == 0
    assert jccopt("solve t.csv --target died --n-clusters 1 -o r.json").code == 0
    return NEW[:200].astype(float).assign(ward="north", died=NEW_Y[:200])


@pytest.mark.parametrize("file", ["m.json", "r.json"])
def test_a_wild_value_has_a_bounded_effect_and_is_marked_on_its_row(jccopt, saved, file):
    saved.to_csv("new.csv", index=False)
    jccopt(f"predict {file} new.csv -o clean.csv")
    clean = pd.read_csv("clean.csv")
    assert "wild" not in clean
    saved.loc[:1] = saved.loc[[0, 0]].to_numpy()
    saved.loc[:1, "pulse"] = 850, 1e7
    saved.to_csv("new.csv", index=False)
    assert "'pulse' in data row 1 and 1 other" in jccopt(f"predict {file} new.csv -o out.csv").err
    out = pd.read_csv("out.csv", keep_default_na=False)
    assert out["wild"].tolist() == ["pulse", "pulse"] + [""] * 198
    assert out.iloc[0, 0] == out.iloc[1, 0]
    assert out.iloc[2:, 0].equals(clean.iloc[2:, 0])
    assert "out of range, taken as 1" in jccopt("explain m.json new.csv --row 1").out


@pytest.mark.parametrize(("column", "factor"), [("creatinine", 88.4), ("pulse", 1 / 60), ("age", 12)])
def test_a_batch_in_other_units_is_refused_by_name(jccopt, saved, column, factor):
    saved.assign(**{column: saved[column] * factor}).to_csv("new.csv", index=False)
    commands = ["predict m.json new.csv", "predict r.json new.csv", "explain m.json new.csv --row 0"]
    for command in [*commands, "evaluate new.csv --model-file m.json"]:
        assert jccopt(command).refused(column, "other units", "--allow-shift")
        assert "cannot be trusted" in jccopt(f"{command} --allow-shift").err


def test_python_refuses_it_too_but_takes_a_sicker_cohort():
    model = make_model("logistic").fit(*vitals())
    with pytest.raises(InputError, match="'creatinine' lies above"):
        model.predict(NEW.assign(creatinine=NEW["creatinine"] * 88.4))
    assert model.predict_risk(NEW.assign(pulse=NEW["pulse"] + 25)).mean() > 0.5


def test_other_codes_and_a_bare_estimator_are_refused_too():
    table, y = vitals()
    model = make_model("logistic").fit(table.assign(sex=y ^ (table.index % 3 == 0)), y)
    with pytest.raises(InputError, match="'sex' lies above"):
        model.predict(NEW.assign(sex=1 + NEW_Y))
    with pytest.raises(InputError, match="'creatinine' lies above"):
        JCCClassifier(1).fit(table, y).predict(NEW.assign(creatinine=NEW["creatinine"] * 88.4))


def test_a_rare_flag_is_not_taken_for_other_codes():
    table, y = vitals(3000)
    table["rare"] = np.isin(np.arange(3000), np.flatnonzero(y)[:20]).astype(int)
    assert "wild" not in make_model("logistic").fit(table, y).predict_table(table)


def test_a_small_table_does_not_refuse_its_own_kind():
    for seed in range(20):
        make_model("logistic").fit(*vitals(20, seed)).predict(NEW[10 * seed :][:10])


def test_one_sites_other_units_are_noted():
    table, y = vitals()
    site = np.arange(600) % 3
    table.loc[site == 2, "pulse"] /= 60
    notes = evaluate(table, y, "logistic", split_by=site).notes
    assert any("'pulse' lies below" in note for note in notes)


def test_every_warning_reaches_the_report_and_the_json_without_its_cell(jccopt, saved):
    saved.loc[3, "pulse"] = 7654321
    saved.assign(ward="Rose Cottage").to_csv("new.csv", index=False)
    for command, words in [
        ("evaluate new.csv --model-file m.json", ["unseen or rare", "Wild values"]),
        ("evaluate new.csv --target died --model klrt", ["Wild values"]),
        ("fit new.csv --target died --model klrt -o new.json", ["Wild values"]),
        ("select new.csv --target died --n-features 9", ["Wild values", "requested features"]),
        ("compare new.csv --target died --n-clusters 1", ["Wild values"]),
    ]:
        ran = jccopt(f"{command} --json --report r.html")
        assert "7654321" in ran.err
        for text in (json.dumps(json.loads(ran.out)), Path("r.html").read_text()):
            assert all(word in text for word in words), command
            assert "7654321" not in text
            assert "Rose" not in text


def test_an_evaluation_in_python_holds_the_warnings():
    table, y = vitals()
    assert any("Wild values" in note for note in evaluate(with_slip(table, y), y, "klrt", repeats=1).notes)

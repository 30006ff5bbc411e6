import json

import numpy as np
import pandas as pd
import pytest
from cohorts import clinic, numbers
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from jccopt import evaluate, make_model
from jccopt.studies.results import across_tables

PLAIN = {"plain": LogisticRegression()}


def test_more_repeats_do_not_narrow_the_interval():
    once, often = (evaluate(*numbers(400), PLAIN, repeats=repeats).models["plain"] for repeats in (1, 6))
    assert np.ptp(often.auc_interval) == pytest.approx(np.ptp(once.auc_interval), rel=0.2)


def test_the_measures_equal_their_definitions():
    model = LogisticRegression(C=0.05).fit(*numbers())
    X, y = numbers(800, seed=1)
    risk = model.predict_proba(X)[:, 1]
    score = evaluate(X, y, {"m": model}, fitted=True, false_alarm_rates=[0.2], by="c").models["m"]
    bins = pd.DataFrame({"gap": risk - y}).groupby(pd.cut(risk, np.linspace(0, 1, 11)), observed=True)["gap"]
    assert score.ece == pytest.approx((bins.mean().abs() * bins.size()).sum() / 800)
    assert (score.auc, score.brier) == pytest.approx((roc_auc_score(y, risk), brier_score_loss(y, risk)))
    assert score.average_precision == pytest.approx(average_precision_score(y, risk))
    assert score.detection_rates == [max((risk[y == 1] >= t).mean() for t in risk if (risk[y == 0] >= t).mean() <= 0.2)]
    assert score.net_benefit[19] == pytest.approx((y[risk >= 0.2].sum() - (1 - y)[risk >= 0.2].sum() / 4) / 800)
    slope = LogisticRegression(C=1e9, tol=1e-9).fit(model.decision_function(X)[:, None], y).coef_[0, 0]
    assert score.calibration_slope == pytest.approx(slope, rel=1e-3)
    is_low = X["c"].rank(method="max") <= score.breakdown[0].n_rows
    assert score.breakdown[0].auc == pytest.approx(roc_auc_score(y[is_low], risk[is_low]))


def test_one_failure_loses_nothing_else():
    result = evaluate(*clinic(), {"raw": LogisticRegression(), "klrt": make_model("klrt")}, repeats=1)
    assert list(result.failures) == ["raw"]
    assert result.models["klrt"].auc > 0.85
    assert "raw failed: ValueError" in str(result)


def test_wilcoxon_over_tables():
    results = [evaluate(*numbers(seed=seed), PLAIN | {"blind": DummyClassifier()}, repeats=1) for seed in range(7)]
    [difference] = across_tables(results)
    assert difference.p_value == 2 / 2**7
    assert "clearly ahead of blind" in results[0].conclusion


def test_the_command(jccopt):
    table, y = clinic()
    table.assign(visit=np.arange(240) // 2, died=y, year=2010 + np.arange(240) % 4).to_csv("t.csv", index=False)
    result = json.loads(
        jccopt("evaluate t.csv --target died --model klrt --model path --group visit --by ward --json").out
    )
    assert (result["n_patients"], len(result["differences"])) == (120, 1)
    assert [part["name"] for part in result["models"]["klrt"]["breakdown"]] == ["east", "north", "south"]
    assert 1 < result["models"]["path"]["path_length"] < 4
    assert "left out in turn" in jccopt("evaluate t.csv --target died --model klrt --split-by ward").out
    assert "before year 2012" in jccopt("evaluate t.csv --target died --model klrt --split-by year --split-at 2012").out
    assert jccopt("evaluate t.csv --target died --model klrt --set n_paths=3").refused("n_paths")
    assert jccopt("evaluate t.csv --target died --folds 100").refused("rarer class")


def test_a_saved_model_is_tested_on_another_table(jccopt):
    for name, seed in (("here", 0), ("there", 1)):
        table, y = clinic(seed=seed)
        table.assign(outcome=np.where(y, "died", "lived")).to_csv(f"{name}.csv", index=False)
    jccopt("fit here.csv --target outcome --model logistic -o m.json")
    result = json.loads(jccopt("evaluate there.csv --model-file m.json --json").out)
    expected = roc_auc_score(y, make_model("logistic").fit(*clinic()).predict_risk(table))
    assert result["models"]["m.json"]["auc"] == pytest.approx(expected)
    both = json.loads(jccopt("evaluate here.csv there.csv --target outcome --model klrt --model tree --json").out)
    assert (len(both["tables"]), len(both["across"])) == (2, 1)

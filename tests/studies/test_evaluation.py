import json

import numpy as np
import pandas as pd
import pytest
from cohorts import clinic, numbers
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from jccopt import InputError, evaluate, make_model
from jccopt.studies.results import across_tables
from jccopt.validation.auc import delong, estimate_auc
from jccopt.validation.plans import random_plan, time_plan

PLAIN = {"plain": LogisticRegression()}


def test_delong_equals_the_direct_computation():
    generator = np.random.default_rng(0)
    y = generator.random(150) < 0.3
    risks = (generator.normal(size=(2, 150)) + y).round(1)
    wins = np.array([(np.sign(each[y][:, None] - each[~y]) + 1) / 2 for each in risks])
    covariance = np.cov(wins.mean(axis=2)) / y.sum() + np.cov(wins.mean(axis=1)) / (~y).sum()
    first, second = (delong(y, each) for each in risks)
    assert (first.value, first.error**2) == pytest.approx((wins[0].mean(), covariance[0, 0]))
    z = (wins[0].mean() - wins[1].mean()) / np.sqrt([1, -1] @ covariance @ [1, -1])
    assert first.minus(second).p_value == pytest.approx(2 * stats.norm.sf(abs(z)))


def test_delongs_interval_covers_95_in_100():
    generator, y, truth = np.random.default_rng(0), np.arange(400) < 120, stats.norm.cdf(1 / np.sqrt(2))
    intervals = [delong(y, generator.normal(size=400) + y).interval() for _ in range(2000)]
    assert np.mean([low < truth < high for low, high in intervals]) == pytest.approx(0.95, abs=0.015)


def test_repeating_a_patient_does_not_narrow_the_interval():
    y = np.arange(300) < 100
    risk = np.random.default_rng(0).normal(size=300) + y
    repeated = estimate_auc(np.tile(y, 6), [np.arange(1800)], [np.tile(risk, 6)], np.tile(np.arange(300), 6), 0)
    assert (repeated.value, repeated.error) == pytest.approx((delong(y, risk).value, delong(y, risk).error), rel=0.08)
    once, often = (evaluate(*numbers(400), PLAIN, repeats=each).models["plain"] for each in (1, 6))
    assert np.ptp(often.auc_interval) == pytest.approx(np.ptp(once.auc_interval), rel=0.2)


def test_the_measures_equal_their_definitions():
    model, (X, y) = LogisticRegression(C=0.05).fit(*numbers()), numbers(800, seed=1)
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


def test_grouping_keeps_a_model_from_recognising_patients():
    generator = np.random.default_rng(0)
    X, y = pd.DataFrame(generator.normal(size=(200, 5))).assign(who=range(200)), generator.integers(2, size=200)
    X, y, memory = pd.concat([X] * 3), np.tile(y, 3), {"memory": KNeighborsClassifier(1)}
    assert evaluate(X, y, memory).models["memory"].auc > 0.9
    grouped = evaluate(X, y, memory, group="who")
    assert grouped.models["memory"].auc < 0.6
    assert (
        evaluate(X.rename(columns={"who": "patient_id"}), y, memory).models["memory"].auc
        == grouped.models["memory"].auc
    )
    assert (grouped.n_patients, grouped.intervals) == (200, "by a bootstrap of patients")


def test_splits_are_stratified_and_keep_patients_apart():
    y = np.arange(200) < 50
    [[holdout]] = random_plan(y, np.arange(200), 5, 1, 0.4, 0).repeats
    assert (holdout.test.size, y[holdout.test].sum()) == (80, 20)
    dates = pd.Series(["31/01/2015", "01/06/2015", "01/06/2015", "02/01/2016"], name="seen")
    [[later]] = time_plan(dates, "2016-01-01", np.array([0, 1, 2, 2]), None).repeats
    assert (list(later.train), list(later.test)) == ([0, 1], [3])
    with pytest.raises(InputError, match="day or its month first"):
        time_plan(dates[1:], "2016-01-01", np.arange(3), None)


def test_shuffled_labels_give_chance_unless_selection_leaks():
    """The benchmark `shuffles` does this for every pipeline."""
    generator, aucs = np.random.default_rng(0), []
    X = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 300))).add_prefix("gene ")
    for _ in range(30):
        y = generator.permutation(60) % 2
        leaky = make_pipeline(FrozenEstimator(SelectKBest(k=10).fit(X, y)), LogisticRegression())
        honest = make_pipeline(SelectKBest(k=10), LogisticRegression())
        models = evaluate(X, y, {"leaky": leaky, "honest": honest}, repeats=1).models
        aucs.append([each.auc for each in models.values()])
    leaky, honest = np.mean(aucs, axis=0)
    assert 0.45 < honest < 0.55 < 0.7 < leaky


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


def test_one_positive_gives_no_interval():
    assert delong(np.arange(50) < 1, -np.arange(50)).interval() == (0, 1)

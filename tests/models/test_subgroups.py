import numpy as np
import pandas as pd
import pytest
from cohorts import clinic, numbers, vitals
from sklearn.linear_model import LogisticRegression

from jccopt import InputError, evaluate, load_model, make_model, save_model
from jccopt.datasets import make_planted


def bent(n_rows=1200, seed=0):
    """Sodium is dangerous at both ends, and age throughout."""
    generator = np.random.default_rng(seed)
    table = pd.DataFrame({"sodium": generator.normal(139, 6, n_rows), "age": generator.normal(60, 15, n_rows)}).round(1)
    log_odds = np.abs(table["sodium"] - 139) / 3 + (table["age"] - 60) / 20 - 2.5
    return table, generator.logistic(size=n_rows) < log_odds


@pytest.mark.parametrize("cohort", [vitals, bent])
def test_one_classifier_straight_or_curved_gives_no_subgroups(cohort):
    models = [make_model().fit(*cohort(seed=seed)) for seed in range(8)]
    assert [model[-1].n_clusters_ for model in models] == [1] * 8
    assert "do not support subgroups" in str(models[0].explain())


def test_a_bend_is_not_subgroups_even_where_curves_are_forbidden():
    model = make_model(curves=False).fit(*bent())
    assert model[-1].n_clusters_ == 1
    assert not model.explain().clusters[0].shapes


def test_a_curve_has_round_knots_and_flat_ends():
    model = make_model().fit(*bent())
    [shape] = [shape for shape in model.explain().clusters[0].shapes if shape.column == "sodium"]
    assert shape.knots == np.round(shape.knots).tolist()
    ends = [shape.knots[0] - 3, shape.knots[0], 139, shape.knots[-1], shape.knots[-1] + 3]
    lower, low, usual, high, higher = model.predict_risk(pd.DataFrame({"sodium": ends, "age": 60}))
    assert (lower, higher) == pytest.approx((low, high))
    assert usual < 0.2 < 0.7 < min(low, high)


def test_the_evidence_is_shown_for_a_fixed_number_of_subgroups():
    assert "Held-out patients support subgroups" in str(make_model(n_clusters=2).fit(*clinic(1500)).explain())
    forced = make_model(n_clusters=2).fit(*vitals())
    assert forced[-1].n_clusters_ == 2
    assert "do not support subgroups" in str(forced.explain())


def test_a_subgroups_rule_and_figures_can_be_checked_on_the_table():
    table, is_ill = clinic(1500)
    model = make_model().fit(table, is_ill)
    clusters = model.predict_cluster(table)
    portraits = [cluster.portrait for cluster in model.explain().clusters]
    assert len(portraits) == 2
    for label, portrait in enumerate(portraits):
        assert {"creatinine", "sodium"} & set(portrait.rule.split())
        is_met = table.eval(portrait.rule.replace("at least", ">=").replace("at most", "<="))
        is_routed = clusters == label
        assert portrait.own_match == pytest.approx(is_met[is_routed & (is_ill == 1)].mean(), abs=0.03)
        assert portrait.other_match == pytest.approx(is_met[~is_routed & (is_ill == 1)].mean(), abs=0.03)
        assert portrait.own_match - portrait.other_match > 0.7
        assert portrait.n_routed == pytest.approx(is_routed.sum(), abs=3)
        assert portrait.event_rate == pytest.approx(is_ill[is_routed].mean(), abs=0.01)


def with_telling_gaps():
    table, is_ill = clinic(1500)
    generator = np.random.default_rng(1)
    is_unrecorded = generator.random((2, 1500)) < 0.15 + 0.4 * is_ill
    table["urea"] = np.where(is_unrecorded[0], np.nan, generator.normal(7, 2, 1500).round(1))
    table["ward"] = table["ward"].mask(is_unrecorded[1])
    return table, is_ill


def test_a_gap_shifts_every_subgroups_risk_alike_and_routes_nobody():
    table, is_ill = with_telling_gaps()
    model = make_model(n_clusters=2).fit(table, is_ill)
    shifts = model.coefficients().query("feature == 'urea is missing'")["log_odds"]
    assert shifts.tolist() == pytest.approx([shifts.max()] * 2)
    assert shifts.max() > 1
    [urea] = [column for column in model.encoding_.columns if column.name == "urea"]
    assert np.array_equal(model.predict_cluster(table), model.predict_cluster(table.fillna({"urea": urea.median})))


@pytest.mark.parametrize("name", ["jcc", "logistic", "klrt"])
def test_without_indicators_a_gap_tells_nothing(name, tmp_path):
    table, is_ill = with_telling_gaps()
    table = table[["urea", "ward"]]
    assert np.ptp(make_model(name).fit(table, is_ill).predict_risk(table)) > 0.4
    model = make_model(name, missing_indicators=False).fit(table, is_ill)
    risks = model.predict_risk(table)
    if name != "klrt":  # it has a level for the median alone
        assert risks[table.isna().all(axis=1)].mean() == pytest.approx(is_ill.mean(), abs=0.03)
    assert "missing" not in "".join(model[0].get_feature_names_out())
    save_model(model, tmp_path / "model.json")
    assert np.array_equal(load_model(tmp_path / "model.json").predict_risk(table), risks)


def test_an_evaluation_is_broken_down_by_subgroup():
    table, is_ill = clinic(900)
    model = make_model(n_clusters=2).fit(table, is_ill)
    sizes = np.bincount(model.predict_cluster(table)).tolist()
    for models, is_fitted in (({"own": model}, True), ({"plain": make_model("logistic"), "own": model}, False)):
        evaluation = evaluate(table, is_ill, models, by="cluster", fitted=is_fitted, repeats=1)
        for score in evaluation.models.values():
            assert [part.n_rows for part in score.breakdown] == sizes


def test_a_column_named_cluster_comes_first_and_a_model_without_subgroups_is_refused():
    table, is_ill = numbers()
    with pytest.raises(InputError, match="looks for subgroups"):
        evaluate(table, is_ill, "klrt", by="cluster")
    evaluation = evaluate(table.assign(Cluster=["a", "b"] * 80), is_ill, "klrt", by="cluster", repeats=1)
    assert [part.name for part in evaluation.models["klrt"].breakdown] == ["a", "b"]


def test_risks_are_calibrated_though_a_large_table_is_tuned_on_part_of_its_rows():
    train, test = (make_planted(1500, 6000, 20, 1, shift=4.0, random_state=seed) for seed in range(2))
    log_odds = make_model().fit(train.rows, train.outcome).decision_function(test.rows)
    line = LogisticRegression(C=np.inf).fit(log_odds[:, None], test.outcome)
    assert line.coef_.item() == pytest.approx(1.0, abs=0.08)


@pytest.mark.parametrize("missing_indicators", [True, False])
def test_clusters_may_not_surround_the_value_that_fills_a_gap(missing_indicators):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(4000, 2)), columns=["stay", "drugs"])
    is_unrecorded = generator.random(4000) < 0.7
    table["test"] = np.where(is_unrecorded, None, generator.choice(["low", "usual", "high"], 4000))
    is_ill = generator.logistic(size=4000) < np.where(is_unrecorded, 2 * table["drugs"] - 3, 2 * table["stay"])
    clusters = make_model(missing_indicators=missing_indicators).fit(table, is_ill).predict_cluster(table)[is_ill]
    for cluster in np.unique(clusters):
        assert 0.1 < is_unrecorded[is_ill][clusters == cluster].mean() < 0.9


def test_whoever_fixes_one_cluster_learns_that_there_are_more():
    model = make_model(n_clusters=1).fit(*clinic(1500))
    assert model[-1].n_clusters_ == 1
    assert model.explain().evidence.supports_subgroups

import re

import numpy as np
import pandas as pd
import pytest
from cohorts import clinic, numbers, vitals
from matplotlib.figure import Figure
from scipy.special import logit, logsumexp

from jccopt import InputError, load_model, make_model, save_model
from jccopt.reports import plot_curve, write_report

MODELS = [
    ("jcc", {"n_clusters": 1}),
    ("jcc", {"n_clusters": 2}),
    ("jcc", {"n_clusters": 2, "risk_score": "paper"}),
    ("jcc", {"covariates": ["age"]}),
    ("slsvm", {}),
    ("logistic", {}),
    ("cluster-then-svm", {}),
]


@pytest.mark.parametrize(("name", "settings"), MODELS)
def test_the_contributions_add_up_to_the_log_odds_of_the_risk(name, settings):
    table, is_ill = clinic(600)
    model = make_model(name, **settings).fit(table, is_ill)
    for told, risk in zip(model.explain(table[:40]), model.predict_risk(table[:40]), strict=True):
        amounts = [term.contribution for term in told.contributions]
        assert told.baseline + sum(amounts) == pytest.approx(logit(risk))
        assert amounts == sorted(amounts, key=abs, reverse=True)
        lines = str(told).splitlines()
        *shown, total = (float(line.split()[-1]) for line in lines if re.fullmatch(r"  .*\d", line))
        assert sum(shown) == pytest.approx(total, abs=0.005)
    assert sum(cluster.size for cluster in model.explain().clusters) == is_ill.sum()


def test_a_contribution_is_what_the_usual_value_would_take_away():
    table, is_ill = clinic(600)
    model = make_model(n_clusters=1).fit(table, is_ill)
    [told] = model.explain(table[:1])
    by_column = {term.feature: term for term in told.contributions}
    for name in ("sodium", "creatinine"):
        [usual_risk] = model.predict_risk(table[:1].assign(**{name: by_column[name].reference}))
        assert by_column[name].contribution == pytest.approx(logit(told.risk) - logit(usual_risk))
    assert by_column["smoker"].value == table["smoker"][0]


def by_hand(weights, patient, medians):
    """One cluster's log odds, as a reader of `coefficients()` would work them out."""
    total = 0.0
    for weight in weights.itertuples():
        cell = patient.get(weight.column)
        if weight.column == "(intercept)":
            total += weight.log_odds
        elif weight.change == "missing":
            total += weight.log_odds * pd.isna(cell)
        elif "against" in weight.change:
            total += weight.log_odds * (cell == weight.change.split()[0])
        else:
            value = medians[weight.column] if pd.isna(cell) else cell
            amount = value if np.isnan(weight.start) else np.clip(value, weight.start, weight.end) - weight.start
            total += weight.log_odds * amount / weight.unit
    return total


@pytest.mark.parametrize(("name", "settings"), [pair for pair in MODELS if "risk_score" not in pair[1]])
def test_the_coefficients_give_the_risk(name, settings):
    table, is_ill = clinic(600)
    model = make_model(name, **settings).fit(table, is_ill)
    weights = model.coefficients()
    medians = {column.name: getattr(column, "median", None) for column in model.encoding_.columns}
    sharpness = model.explain().sharpness or 1.0
    for (_, patient), risk in zip(table[:30].iterrows(), model.predict_risk(table[:30]), strict=True):
        log_odds = np.array([by_hand(own, patient, medians) for _, own in weights.groupby("cluster")])
        assert logsumexp(sharpness * log_odds) / sharpness == pytest.approx(logit(risk))
    assert weights["odds_ratio"].dropna().tolist() == pytest.approx(np.exp(weights.query("change != ''")["log_odds"]))


def test_weights_are_per_a_natural_unit():
    weights = make_model("logistic").fit(*vitals()).coefficients().set_index("column")
    assert weights["change"][["pulse", "age"]].tolist() == ["per 10", "per 10"]
    assert weights["log_odds"]["pulse"] == pytest.approx(1.0, abs=0.2)


def test_the_text_names_the_outcome_also_after_saving(tmp_path):
    table, is_ill = numbers()
    words = np.array(["lived", "died"])[is_ill]
    for outcome, name in ((words, '"died"'), (pd.Series(is_ill, name="death"), '"death = 1"')):
        save_model(make_model().fit(table, outcome), tmp_path / "model.json")
        model = load_model(tmp_path / "model.json")
        for text in map(str, [model.explain(), *model.explain(table[:1])]):
            assert name in text
            assert "positives" not in text


@pytest.mark.parametrize(
    ("name", "settings", "is_covered"),
    [("slsvm", {}, True), ("jcc", {"risk_score": "paper"}, True), ("jcc", {}, False), ("logistic", {}, False)],
)
def test_theorems_stand_in_an_appendix_of_the_models_that_they_cover(name, settings, is_covered):
    body, _, appendix = str(make_model(name, **settings).fit(*numbers()).explain()).partition("Appendix")
    assert "Theorem" not in body
    assert ("Theorem 4.2" in appendix) == is_covered


def test_a_curve_is_drawn_as_the_model_predicts(tmp_path):
    table = pd.DataFrame({"sodium": list(range(120, 160)) * 5})
    model = make_model().fit(table, abs(table["sodium"] - 140) > 12)
    values, heights = plot_curve(model, "sodium", Figure().add_subplot()).lines[0].get_data()
    log_odds = model.decision_function(pd.DataFrame({"sodium": values}))
    assert heights == pytest.approx(log_odds - log_odds[0])
    with pytest.raises(InputError, match="sodium"):
        plot_curve(model, "sodum", Figure().add_subplot())
    write_report(model, tmp_path / "model.html")
    assert "The log odds by sodium" in (tmp_path / "model.html").read_text("utf-8")


def test_every_patient_has_the_baseline_of_the_usual_values():
    table, is_ill = clinic(600)
    table = table[["creatinine", "sodium"]]
    model = make_model(n_clusters=2).fit(table, is_ill)
    explanations = model.explain(table)
    usual = {term.feature: term.reference for term in explanations[0].contributions}
    assert [told.baseline for told in explanations] == pytest.approx([logit(model.predict_risk(usual)[0])] * 600)


def test_a_model_of_categories_alone_is_explained():
    table, is_ill = clinic()
    [told] = make_model("logistic").fit(table[["smoker"]], is_ill).explain(table[:1])
    assert [term.value for term in told.contributions] == [table["smoker"][0]]

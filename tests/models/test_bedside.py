from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from cohorts import clinic, numbers
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from jccopt import InputError, make_model

MODELS = [("logistic", {}), ("jcc", {}), ("jcc", {"n_clusters": 2})]


@pytest.mark.parametrize(("name", "settings"), MODELS)
def test_the_limit_counts_columns_and_the_required_ones_are_among_them(name, settings):
    table, is_ill = clinic(600)
    model = make_model(name, max_columns=3, required=["ward"], **settings).fit(table, is_ill)
    assert sorted(model.used_columns_) == ["creatinine", "sodium", "ward"]
    assert np.array_equal(model.predict_risk(table[model.used_columns_]), model.predict_risk(table))


@pytest.mark.parametrize(("name", "settings"), MODELS)
def test_signs_hold_for_the_final_risk_even_against_the_data(name, settings):
    table, is_ill = clinic(600)
    signs = {"increasing": ["sodium", "creatinine"], "decreasing": ["smoker", "age"]}
    model = make_model(name, **signs, **settings).fit(table, is_ill)
    for column, sign in {"sodium": 1, "creatinine": 1, "age": -1}.items():
        values = np.linspace(table[column].min(), table[column].max(), 30)
        risks = [model.predict_risk(table[:1].assign(**{column: value})) for value in values]
        assert (sign * np.diff(risks, axis=0) >= -1e-12).all()
    smoking, not_smoking = (model.predict_risk(table.assign(smoker=level)) for level in ("yes", "no"))
    assert (smoking <= not_smoking + 1e-12).all()
    assert "creatinine" in model.used_columns_


def test_a_required_column_stays_though_its_sign_holds_it_at_zero():
    model = make_model(required=["b"], increasing=["b"], max_columns=2, curves=False).fit(*numbers())
    assert model.used_columns_ == ["a", "b"]
    assert model.coefficients().set_index("column")["log_odds"]["b"] == 0


@pytest.mark.parametrize("name", ["logistic", "jcc"])
def test_the_columns_are_those_that_enumeration_finds(name):
    """The best single column is a noisy sum of two others, so that greedy selection fails."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(1500, 6))).add_prefix("lab")
    truth = table["lab0"] + table["lab1"]
    table["summary"] = truth + 0.8 * generator.normal(size=1500)
    is_ill = generator.logistic(size=1500) < 1.5 * truth

    def loss(columns):
        rows = table[list(columns)]
        return log_loss(is_ill, LogisticRegression().fit(rows, is_ill).predict_proba(rows))

    assert min(combinations(table, 1), key=loss) == ("summary",)
    best = min(combinations(table, 2), key=loss)
    assert make_model(name, max_columns=2).fit(table, is_ill).used_columns_ == list(best)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("slsvm", {"max_columns": 2}, "can honour max_columns"),
        ("logistic", {"max_columns": 1, "required": ["age", "ward"]}, "name 2 columns"),
        ("jcc", {"required": ["wart"]}, "Did you mean 'ward'"),
        ("jcc", {"increasing": ["ward"]}, "no order"),
        ("jcc", {"increasing": ["age"], "risk_score": "paper"}, "cannot honour signs"),
    ],
)
def test_a_limit_that_cannot_be_kept_is_refused(name, settings, message):
    with pytest.raises(InputError, match=message):
        make_model(name, **settings).fit(*clinic())


@pytest.mark.parametrize("cut", [-0.7, 0.7])
def test_a_sign_holds_for_a_column_of_ticks_whichever_is_commoner(cut):
    table, is_ill = numbers(400)
    ticks = table[["c"]].assign(treated=np.where(table["b"] > cut, "yes", None))
    model = make_model(increasing=["treated = yes"]).fit(ticks, is_ill)
    assert (model.predict_risk(ticks.assign(treated="yes")) >= model.predict_risk(ticks.assign(treated=None))).all()

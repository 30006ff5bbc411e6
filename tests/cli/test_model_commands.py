import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import clinic

from jccopt import load_model, make_model
from jccopt.models.registry import RECIPES, fitted_kinds

FIXTURES = Path(__file__).parents[1] / "released"
SAVABLE = [name for name, recipe in RECIPES.items() if recipe.fitted]


@pytest.fixture
def table(jccopt):
    features, y = clinic()
    ids = [f"{at:05}" for at in range(len(y))]
    whole = features.assign(id=ids, outcome=np.where(y, "died", "survived"))
    whole.to_csv("clinic.csv", index=False)
    return whole


@pytest.mark.parametrize("name", SAVABLE)
def test_the_commands_give_what_python_gives(jccopt, table, name):
    fitted = jccopt(f"fit clinic.csv --target outcome --model {name} -o new/m.json --include-training-data")
    assert fitted.code == 0
    assert "Positive: outcome = died" in fitted.err
    assert "Left out id" in fitted.err
    assert jccopt("predict new/m.json clinic.csv -o out.csv --id id").code == 0
    written, model = pd.read_csv("out.csv", dtype={"id": str}), make_model(name).fit(clinic()[0], table["outcome"])
    assert written["risk"].to_numpy() == pytest.approx(model.predict_risk(table), abs=1e-9)
    assert list(written["prediction"]) == list(model.predict(table))
    assert list(written["id"]) == list(table["id"])
    assert jccopt("explain new/m.json clinic.csv --row 3").out == f"Row 3. {model.explain(table[3:4])[0]}\n"
    assert jccopt("explain new/m.json").out == f"{model.explain()}\n" == fitted.out
    assert len(json.loads(jccopt("explain new/m.json clinic.csv --json").out)["patients"]) == 3


@pytest.mark.parametrize("kind", sorted(record.kind for record in fitted_kinds()))
def test_a_file_of_format_1_still_predicts_the_same(kind):
    expected = pd.read_csv(FIXTURES / "expected.csv")
    model = load_model(FIXTURES / f"format-1-{kind}.json")
    assert model.predict_risk(expected) == pytest.approx(expected[kind], abs=1e-9)


def test_the_threshold_is_stored_and_can_be_overridden(jccopt, table):
    jccopt("fit clinic.csv --target outcome --model logistic --false-alarm-rate 0.3 -o m.json")
    jccopt("predict m.json clinic.csv -o out.csv")
    is_flagged = pd.read_csv("out.csv")["prediction"] == "died"
    assert is_flagged[table["outcome"] == "survived"].mean() == pytest.approx(0.3, abs=0.08)
    assert jccopt("predict m.json clinic.csv --threshold 0.999999").out.count("died") < 10


def test_formulas_stay_text(jccopt, table):
    jccopt("fit clinic.csv --target outcome --model klrt -o m.json")
    table[:2].assign(id=["=1+1", "@cmd"]).to_csv("new.csv", index=False)
    assert [line[:5] for line in jccopt("predict m.json new.csv --id id").out.splitlines()[1:]] == ["'=1+1", "'@cmd"]


def test_later_tables_are_read_as_the_training_table_was(jccopt, table):
    plain = table[["outcome", "age", "sodium", "ward"]].fillna(-99)
    plain.to_csv("bare.csv", index=False, header=False)
    plain.drop(columns="outcome").to_csv("new.csv", index=False, header=False)
    plain[["age", "sodium"]].to_csv("short.csv", index=False, header=False)
    assert "Filled gaps" in jccopt("fit bare.csv --no-header --target 0 --missing -99 --model logistic -o m.json").err
    risks = [float(line.split(",")[0]) for line in jccopt("predict m.json new.csv").out.splitlines()[1:]]
    assert risks == pytest.approx(load_model("m.json").predict_risk(plain.replace(-99, np.nan).to_numpy()))
    assert jccopt("predict m.json short.csv").refused("needs the same 4")


def test_bad_requests_are_refused_before_any_work(jccopt, table):
    assert jccopt("fit absent.csv --target outcome --model forest -o m.json").refused("forest", "evaluate")
    assert jccopt("fit clinic.csv --target outcome --model jc -o m.json").refused("Did you mean 'jcc'")
    assert jccopt("fit clinic.csv --target outcome -o clinic.csv").refused("overwritten")
    assert jccopt("fit clinic.csv --target outcome -o m.json --threshold 2").refused("below 1")
    assert jccopt("fit clinic.csv --target outcome -o m.json --set l1_budgt=2").refused("'l1_budget'")
    assert jccopt("fit clinic.csv --target ward -o m.json").refused("--positive")
    assert not Path("m.json").exists()
    jccopt("fit clinic.csv --target outcome --model klrt -o m.json")
    table.drop(columns="age").to_csv("less.csv", index=False)
    assert jccopt("predict m.json less.csv -o out.csv").refused("'age'")
    assert jccopt("explain m.json clinic.csv --row 240").refused("0 to 239")
    Path("m.json").write_text(Path("m.json").read_text().replace('"format": 2', '"format": 3'))
    assert jccopt("predict m.json clinic.csv").refused("upgrade")

"""From a raw table to a problem."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from reference import ROOT

from jccopt import InputError, load_result, make_model, problem_from_table, read_table, solve_exact

HEART = ROOT / "examples/cleveland.csv"


@pytest.fixture
def heart():
    return read_table(HEART)


def test_a_numeric_complete_table_is_only_standardised():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(50, 9, (40, 3)), columns=["a", "b", "c"]).assign(d=np.arange(40) % 3)
    outcome = generator.random(40) < 0.4
    problem = problem_from_table(table, outcome, n_clusters=4)
    expected = ((table - table.mean()) / table.std(ddof=0)).to_numpy()
    assert problem.rows == pytest.approx(np.vstack([expected[outcome], expected[~outcome]]))
    assert (problem.feature_names, problem.negative_weight) == (("a", "b", "c", "d"), 0.25)


def test_the_features_are_those_of_fit(heart):
    table = heart.assign(patient_id=np.arange(303))
    model = make_model("logistic").fit(table.drop(columns="disease"), table["disease"])
    for outcome in ("Disease", table["disease"]):
        assert list(problem_from_table(table, outcome).feature_names) == list(model[0].get_feature_names_out())


def test_a_sample_is_seeded_stratified_and_part_of_the_whole(heart):
    whole = problem_from_table(heart, "disease")
    first, again, other = (problem_from_table(heart, "disease", sample=60, random_state=seed) for seed in (1, 1, 2))
    assert (first.n_positives, first.n_negatives) == (round(60 * 139 / 303), 60 - round(60 * 139 / 303))
    assert np.array_equal(first.rows, again.rows)
    assert not np.array_equal(first.rows, other.rows)
    assert {row.tobytes() for row in first.positives} < {row.tobytes() for row in whole.positives}
    assert np.array_equal(problem_from_table(heart, "disease", sample=1000).rows, whole.rows)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outcome": "diseas"}, "disease"),
        ({"outcome": [0, 1]}, "each of the 303"),
        ({"outcome": "chest_pain"}, "pos_label"),
        ({"outcome": "disease", "sample": 1}, "sample"),
        ({"outcome": "disease", "n_cluster": 2}, "n_clusters"),
    ],
)
def test_bad_arguments_are_refused(heart, arguments, message):
    with pytest.raises(InputError, match=message):
        problem_from_table(heart, **arguments)


def test_the_commands_go_from_a_raw_table_to_predictions(jccopt, heart):
    shutil.copy(HEART, "heart.csv")
    assert jccopt("solve heart.csv --target disease --sample 50 --seed 3 -o sample.json").code == 0
    expected = solve_exact(problem_from_table(heart, "disease", sample=50, random_state=3), random_state=3)
    assert load_result("sample.json").objective == pytest.approx(expected.objective)

    assert jccopt("predict sample.json heart.csv --id age -o out.csv").code == 0
    written = pd.read_csv("out.csv")
    assert list(written) == ["age", "score", "prediction", "cluster"]
    assert written["score"].to_numpy() == pytest.approx(expected.decision_function(heart))
    assert written["prediction"].tolist() == expected.predict(heart).tolist()
    assert written["cluster"].tolist() == expected.predict_cluster(heart).tolist()

    cold, warm = (
        json.loads(jccopt(f"solve heart.csv --target disease --time-limit 0 --json {start}").out)["objective"]
        for start in ("", "--start sample.json")
    )
    assert warm < 0.8 * cold
    assert jccopt("export heart.csv --target disease --sample 20 --categorical vessels -o heart.mps").code == 0
    assert jccopt("solve tiny-plain --sample 4").refused("--sample")
    assert jccopt("solve sample.json").refused("result")
    assert jccopt("explain sample.json").refused("result")
    assert jccopt("predict sample.json heart.csv --threshold 0.2").refused("--threshold")

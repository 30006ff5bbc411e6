"""From a raw table to a problem, to a saved result, and back to new rows."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from reference import ROOT, instance

from jccopt import (
    InputError,
    load_result,
    make_model,
    problem_from_table,
    read_table,
    save_result,
    solve_acc,
    solve_exact,
)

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


@pytest.mark.parametrize("solve", [solve_exact, lambda problem: solve_acc(problem, routing_features=["age"])])
def test_a_saved_result_predicts_from_raw_rows_and_holds_none(heart, solve, tmp_path):
    heart.loc[:, "cholesterol"] += np.arange(303) / 1024 + 1 / 4096  # values that would be recognised
    problem = problem_from_table(heart, "disease", sample=50)
    result = solve(problem)
    save_result(result, tmp_path / "r.json")
    loaded = load_result(tmp_path / "r.json")
    assert loaded.to_dict() == result.to_dict()

    whole = problem_from_table(heart, "disease")
    expected = result.decision_function(whole.positives)
    shuffled = heart[heart["disease"] == 1].iloc[:, ::-1]
    assert loaded.decision_function(shuffled) == pytest.approx(expected)
    assert loaded.decision_function(shuffled[:1]) == pytest.approx(expected[:1])

    text = (tmp_path / "r.json").read_text()
    column = problem.feature_names.index("cholesterol")
    private = {*heart["cholesterol"], *whole.rows[:, column].tolist()} - {heart["cholesterol"].median()}
    assert not [value for value in private if repr(value) in text]
    save_result(loaded, tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == text


def test_a_result_of_format_1_opens(heart):
    result = load_result(ROOT / "tests/released/format-1-result.json")
    content = json.loads((ROOT / "tests/released/format-1-result.json").read_text())
    problem = problem_from_table(heart, "disease", sample=40)
    assert problem.objective(*result.solution) == pytest.approx(content["objective"])
    assert result.decision_function(heart[heart["disease"] == 1]) == pytest.approx(
        result.decision_function(problem_from_table(heart, "disease").positives)
    )


@pytest.mark.parametrize(
    "change",
    [
        {"format": 2},
        {"coef": [[1.0], [1.0]]},
        {"coef": [[1.0], [1.0, 2.0]]},
        {"labels": [7]},
        {"intercept": None},
        {"terms": {}},
        {"feature_names": ["a"]},
        {"routing_features": [99]},
        {"n_negatives": 0},
        {"settings": {}},
        {"preprocessing": {"origin": None, "columns": [], "centre": [], "scale": []}},
    ],
    ids=str,
)
def test_a_damaged_result_is_refused(jccopt, change):
    content = json.loads((ROOT / "tests/released/format-1-result.json").read_text())
    for name, written in (("whole.json", content), ("damaged.json", content | change)):
        with open(name, "w") as file:
            json.dump(written, file)
    assert jccopt(f"predict whole.json {HEART}").code == 0
    assert jccopt(f"predict damaged.json {HEART}").refused("damaged.json")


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


def test_the_result_of_an_instance_predicts_from_its_features(jccopt):
    problem = instance("tiny-plain")
    pd.DataFrame(problem.rows).add_prefix("x").iloc[:, ::-1].to_csv("rows.csv", index=False)
    assert jccopt("solve tiny-plain -o r.json").code == jccopt("predict r.json rows.csv -o out.csv").code == 0
    expected = solve_exact(problem).decision_function(problem.rows)
    assert pd.read_csv("out.csv")["score"].to_numpy() == pytest.approx(expected)


def test_a_result_file_names_no_patient(heart, tmp_path):
    patients = np.arange(303) // 10
    table = heart.assign(id=patients + 70_000, fake_last_name=[f"Surname{patient % 6}x" for patient in patients])
    save_result(solve_acc(problem_from_table(table, "disease"), n_starts=1), tmp_path / "r.json")
    text = (tmp_path / "r.json").read_text()
    assert "Surname" not in text
    assert "id = " not in text

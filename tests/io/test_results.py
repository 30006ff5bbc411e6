"""Result files: what they hold, and how they are read back."""

import json

import numpy as np
import pandas as pd
import pytest
from reference import ROOT, instance

from jccopt import InputError, load_result, problem_from_table, read_table, save_result, solve_acc, solve_exact

HEART = ROOT / "examples/cleveland.csv"
RELEASED = ROOT / "tests/released/format-1-result.json"


@pytest.fixture
def heart():
    return read_table(HEART)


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
    result = load_result(RELEASED)
    content = json.loads(RELEASED.read_text())
    problem = problem_from_table(heart, "disease", sample=40)
    assert problem.objective(*result.solution) == pytest.approx(content["objective"])
    assert result.decision_function(heart[heart["disease"] == 1]) == pytest.approx(
        result.decision_function(problem_from_table(heart, "disease").positives)
    )


@pytest.mark.parametrize(
    "change",
    [
        {"format": 3},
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
    content = json.loads(RELEASED.read_text())
    for name, written in (("whole.json", content), ("damaged.json", content | change)):
        with open(name, "w") as file:
            json.dump(written, file)
    assert jccopt(f"predict whole.json {HEART}").code == 0
    assert jccopt(f"predict damaged.json {HEART}").refused("damaged.json")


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


def test_a_result_that_another_json_tool_rewrote_is_the_same(tmp_path):
    content = json.loads(RELEASED.read_text(), parse_int=float)
    (tmp_path / "rewritten.json").write_text(json.dumps(content, sort_keys=True))
    save_result(load_result(tmp_path / "rewritten.json"), tmp_path / "again.json")
    save_result(load_result(RELEASED), tmp_path / "original.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "original.json").read_text()


def test_a_format_in_quotes_is_not_blamed_on_the_release(tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(json.loads(RELEASED.read_text()) | {"format": "1"}))
    with pytest.raises(InputError, match="without quotes"):
        load_result(tmp_path / "r.json")

"""Constraints in instance and result files."""

import json
from pathlib import Path

import numpy as np
import pytest
from reference import OPTIMA, ROOT, instance

from jccopt import InputError, load_instance, load_result, save_instance, save_result, solve_acc
from jccopt.core.constraints import CONSTRAINTS

EVERYTHING = {
    "max_features": 2,
    "max_total_features": 3,
    "increasing": [0, 2],
    "decreasing": [1],
    "min_cluster_size": 2,
    "together": [[0, 7], [5, 6]],
    "apart": [[2, 3]],
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def content_of(path):
    return json.loads(Path(path).read_text())


@pytest.mark.parametrize("name", ["tiny-plain", *(name for name in OPTIMA if name.startswith("constrained-"))])
def test_a_reference_instance_is_written_as_it_was_read(name):
    save_instance(instance(name), "again.json")
    assert content_of("again.json") == content_of(ROOT / f"instances/{name}.json")


@pytest.mark.parametrize(
    "setting",
    [
        *EVERYTHING.items(),
        ("max_features", 0),
        ("feature_groups", [0, "0", "a", "a"]),
        ("negative_weight", np.linspace(0.1, 1 / 3, 10).tolist()),
    ],
    ids=lambda setting: setting[0],
)
def test_anything_new_makes_format_2_and_comes_back(setting):
    name, value = setting
    problem = instance("tiny-plain").replace(**{name: value})
    save_instance(problem, "p.json")
    assert content_of("p.json") == content_of(ROOT / "instances/tiny-plain.json") | {"format": 2, name: value}
    np.testing.assert_equal(getattr(load_instance("p.json"), name), getattr(problem, name))


def test_a_result_keeps_the_constraints_but_no_pair_or_row_weight():
    assert tuple(EVERYTHING) == CONSTRAINTS
    result = solve_acc(instance("tiny-plain").replace(**EVERYTHING, positive_weight=[1.2345] * 8), n_starts=1)
    save_result(result, "r.json")
    content = content_of("r.json")
    assert content["format"] == 2
    assert content["settings"].items() >= (EVERYTHING | {"together": 2, "apart": 1}).items()
    assert content["settings"]["positive_weight"] == "per row"

    Path("rewritten.json").write_text(json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True))
    loaded = load_result("rewritten.json")
    assert (loaded.to_dict(), loaded.outline.summary) == (result.to_dict(), result.outline.summary)
    save_result(loaded, "again.json")
    assert Path("again.json").read_text() == Path("r.json").read_text()


def test_an_infeasible_result_keeps_its_cause():
    save_result(solve_acc(instance("tiny-plain").replace(min_cluster_size=5)), "r.json")
    loaded = load_result("r.json")
    assert (loaded.status, loaded.solution) == ("infeasible", None)
    assert "needs 10 positives" in loaded.notes[0]


@pytest.mark.parametrize(
    "damage", [{"increasing": [99]}, {"increasing": 1}, {"apart": [[0, 1]]}, {"max_features": -1}, {"most": 1}], ids=str
)
def test_damaged_constraints_in_a_result_are_refused(damage):
    content = content_of(ROOT / "tests/released/format-1-result.json")
    content["settings"] |= damage
    Path("r.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="damaged"):
        load_result("r.json")

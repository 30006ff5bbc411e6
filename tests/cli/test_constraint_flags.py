"""Constraints and weights as flags and as keys of [problem]."""

import json
from pathlib import Path

import numpy as np
import pytest
from reference import ROOT, instance

from jccopt import problem_from_table, read_table, save_instance

HEART = ROOT / "examples/cleveland.csv"
QUICK = "--method acc --n-starts 1"
FLAGS = """--max-features 1 --max-total-features 2 --feature-groups a,a,b,c --increasing 0 --increasing x2
    --decreasing 1 --min-cluster-size 3 --together 0,1 --together 1,2 --apart 2,3"""
TOML = """[problem]
max_features = 1
max_total_features = 2
feature_groups = ["a", "a", "b", "c"]
increasing = [0, 2]
decreasing = [1]
min_cluster_size = 3
together = [[0, 1], [1, 2]]
apart = [[2, 3]]
"""


def test_flags_and_keys_give_one_solution_that_keeps_them_all(jccopt):
    Path("c.toml").write_text(TOML)
    flagged, configured = (
        json.loads(jccopt(f"solve tiny-plain {QUICK} --json {way}").out) for way in (FLAGS, "--config c.toml")
    )
    assert (flagged["settings"], flagged["coef"]) == (configured["settings"], configured["coef"])
    labels = flagged["labels"]
    coef = np.array(flagged["coef"])
    assert labels[0] == labels[1] == labels[2] != labels[3]
    assert np.bincount(labels).min() >= 3
    assert (coef * [1, -1, 1, 0] >= 0).all()
    assert all(len({"aabc"[at] for at in np.flatnonzero(weights)}) <= 1 for weights in coef)


def test_a_name_comes_before_a_position(jccopt):
    save_instance(instance("tiny-plain").replace(feature_names=["3", "a", "b", "c"]), "p.json")
    settings = json.loads(jccopt(f"solve p.json {QUICK} --json --increasing 3 --decreasing 2").out)["settings"]
    assert (settings["increasing"], settings["decreasing"]) == ([0], [2])


def test_without_a_header_the_target_is_no_position(jccopt):
    read_table(HEART).iloc[:, ::-1].to_csv("t.csv", header=False, index=False)
    command = f"solve t.csv --no-header --target 0 --sample 30 {QUICK} --increasing"
    assert "increasing (13)" in jccopt(f"{command} 13").out
    assert jccopt(f"{command} 0").refused("unknown column '0'")


def test_a_weighted_table_is_the_problem_that_python_makes(jccopt):
    table = read_table(HEART).assign(w=np.arange(303) % 4 / 2)
    table.to_csv("t.csv", index=False)
    ran = jccopt(f"solve t.csv --target disease --weight W --sample 40 --increasing sex=male {QUICK} --json")
    result = json.loads(ran.out)
    problem = problem_from_table(table, "disease", sample=40, sample_weight="w", increasing=["sex = male"])
    assert "Left out 76 rows of weight 0" in ran.err
    assert result["feature_names"] == list(problem.feature_names)
    assert result["settings"]["decreasing"] == [result["feature_names"].index("sex = female")]
    assert result["objective"] == pytest.approx(
        problem.objective(result["labels"], result["coef"], result["intercept"])
    )


def test_a_small_limit_shows_every_weight(jccopt):
    ran = jccopt(f"solve {HEART} --target disease --sample 80 --n-clusters 1 --max-features 8 {QUICK} -o r.json")
    result = json.loads(Path("r.json").read_text())
    used = np.array(result["feature_names"])[np.flatnonzero(result["coef"])]
    assert len(used) > 6
    assert all(name in ran.out for name in used)


@pytest.mark.parametrize("method", ["exact", "acc"])
def test_an_infeasible_problem_prints_its_cause(jccopt, method):
    ran = jccopt(f"solve tiny-plain --method {method} --together 0,1 --apart 1,0 -o r.json")
    assert ran.code == 1
    assert "both together and apart" in ran.out
    assert jccopt(f"predict r.json {HEART} -o out.csv").refused("infeasible")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("tiny-plain --together 1", "--together takes"),
        ("tiny-plain --apart a,b", "--apart takes"),
        ("tiny-plain --apart 0,8", "from 0 to 7"),
        ("tiny-plain --increasing 4", "from 0 to 3"),
        ("tiny-plain --increasing age", "by position"),
        ("tiny-plain --feature-groups a,,b,c", "--feature-groups"),
        ("tiny-plain --feature-groups a,b", "4 features"),
        ("tiny-plain --weight w", "--target"),
        ("tiny-plain --method acc --search paper --max-features 1", "max_features"),
        (f"{HEART} --target disease --feature-groups a", "columns"),
        (f"{HEART} --target disease --weight vessels", "missing"),
    ],
)
def test_a_bad_flag_gets_one_line(jccopt, arguments, words):
    assert jccopt(f"solve {arguments}").refused(words)

import json
import signal
import subprocess
import sys
from pathlib import Path

import highspy
import pytest
from reference import OPTIMA, ROOT, near

from jccopt import load_instance
from jccopt.solvers import registry

TINY = json.loads((ROOT / "instances/tiny-plain.json").read_text())


def test_solve_prints_and_writes_the_fields(jccopt):
    ran = jccopt("solve tiny-plain --json -o new/result.json")
    result = json.loads(ran.out)
    assert result == json.loads(Path("new/result.json").read_text())
    assert (ran.code, result["status"], result["objective"]) == (0, "optimal", near(OPTIMA["tiny-plain"]))
    assert (
        load_instance("tiny-plain").objective(result["labels"], result["coef"], result["intercept"])
        == result["objective"]
    )
    assert {"terms", "lower_bound", "gap", "solver", "seconds", "trace"} <= result.keys()


def test_flags_override_the_file_which_overrides_the_instance(jccopt):
    Path("run.toml").write_text(
        '[problem]\nn_clusters = 3\n[exact]\nsolver = "highs"\noptions = { presolve = "off" }\n'
    )
    by_file = json.loads(jccopt("solve tiny-plain --config run.toml --json").out)
    by_flag = json.loads(jccopt("solve tiny-plain --config run.toml --json --solver native --n-clusters 4").out)
    assert [(result["solver"], len(result["coef"])) for result in (by_file, by_flag)] == [("highs", 3), ("native", 4)]


def test_compare(jccopt):
    first, second = json.loads(jccopt("compare tiny-plain small-wine --json --acc-solver native").out)
    assert (first["instance"], list(second["results"])) == ("tiny-plain", ["exact", "acc", "acc-paper"])
    text = jccopt("compare small-wine").out
    assert all(word in text for word in ("optimal", "7.89939", "negative loss", "above optimum", "same clusters"))
    assert "only bracketed" in jccopt(f"compare {ROOT}/instances/open-wdbc.json --time-limit 0.1").out


def test_a_generated_table_is_standardised_and_solved(jccopt):
    assert jccopt("generate planted --n-positives 12 --n-features 4 --seed 3 -o t.csv").code == 0
    ran = jccopt("solve t.csv --target OUTCOME --drop x3 --json")
    assert "Standardised the 3 features" in ran.err
    assert "outcome = 1 (12 of 72" in ran.err
    assert json.loads(ran.out)["feature_names"] == ["x0", "x1", "x2"]
    assert jccopt("solve t.csv").refused("--target")
    Path("gap.csv").write_text("a,b,y\n1,,1\n2,3,0\n4,5,0\n")
    assert "Filled gaps with the median in: b (under 5)." in jccopt("compare gap.csv --target y").err


def test_the_export_is_a_quadratic_mip(jccopt):
    assert jccopt("export tiny-plain --formulation printed -o model.mps").code == 0
    highs = highspy.Highs()
    highs.readModel("model.mps")
    model = highs.getModel()
    assert sum(kind == highspy.HighsVarType.kInteger for kind in model.lp_.integrality_) == 16
    assert sum(model.hessian_.value_) == 8


def test_bounds_and_solvers(jccopt):
    assert "vacuous" in jccopt("bounds --n-features 212 --n-clusters 3 --n-samples 27000").out
    names = [solver["name"] for solver in json.loads(jccopt("solvers --json").out)]
    assert names[: len(registry.SOLVERS)] == list(registry.SOLVERS)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"positives": [[float("nan")] * 4]}, "NaN"),
        ({"negatives": [[1, 2, 3, 4], [1]]}, "ragged"),
        ({"positives": []}, "no positives"),
        ({"l1_budget": -1}, "l1_budget"),
        ({"format": 3}, "format"),
        ({"cohesian": 0}, "'cohesion'"),
    ],
)
def test_a_bad_instance(jccopt, change, words):
    Path("bad.json").write_text(json.dumps(TINY | change))
    assert jccopt("solve bad.json").refused("bad.json", words)


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("[exact]\ntime_limt = 3", "'time_limit'"),
        ("[exakt]\ngap = 0.1", "'exact'"),
        ("gap = 0.1", "[exact]"),
        ('[exact]\ngap = "small"', "gap"),
        ("[exact", "TOML"),
        ('[exact]\nsolver = "osqp"', "osqp cannot solve"),
        ('[acc]\nsolver = "clarabell"', "'clarabel'"),
    ],
)
def test_a_bad_configuration(jccopt, toml, words):
    Path("bad.toml").write_text(toml)
    assert jccopt("compare tiny-plain --config bad.toml").refused(words)


def test_other_refusals(jccopt, monkeypatch):
    Path("mine.json").write_text(json.dumps(TINY))
    assert jccopt("solve mine.json -o mine.json").refused("overwritten")
    assert jccopt("solve small-win").refused("'small-wine'")
    assert jccopt("solve absent.json").refused("absent.json")
    assert jccopt("solve tiny-plain --time-limit soon").refused("--time-limit")
    assert jccopt("solve tiny-plain --method acc --gap 0.1").refused("--gap")
    monkeypatch.setattr(registry, "find_spec", lambda module: None if module == "pyscipopt" else True)
    assert jccopt("solve tiny-plain --solver scip").refused("pip install pyscipopt", "highs")


def test_a_long_solve_shows_progress_and_ctrl_c_prints_the_best():
    command = [sys.executable, "-m", "jccopt", "solve", ROOT / "instances/open-wdbc.json", "--json", "--threads", "1"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert "incumbent" in next(line for line in process.stderr if "gap" in line)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate()[0])
    assert (process.returncode, result["status"]) == (130, "interrupted")
    assert result["lower_bound"] < OPTIMA["open-wdbc"] <= result["objective"] * (1 + 1e-4)


def test_starting_loads_no_heavy_library():
    script = "import sys, jccopt.cli; jccopt.cli.run(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "matplotlib", "pyomo", "cvxpy", "sklearn", "numba", "pandas"} & set(loaded)

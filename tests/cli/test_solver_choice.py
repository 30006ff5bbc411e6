import json
import time
from pathlib import Path

import numpy as np
import pytest
from cohorts import numbers

from jccopt import SolverError, cli, load_model, solve_svm
from jccopt.solvers import convex

COMMANDS = ["fit t.csv --target y -o m.json", "fit t.csv --target y --model slsvm -o m.json", "select t.csv --target y"]


@pytest.fixture
def calls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, outcome = numbers()
    table.assign(y=outcome).to_csv("t.csv", index=False)
    Path("c.toml").write_text('[convex]\nsolver = "clarabel"\ntime_limit = 40\noptions = { max_iter = 150 }')
    seen = []
    real = convex.run
    monkeypatch.setattr(convex, "run", lambda program, *settings: (seen.append(settings), real(program, *settings)))
    return seen


@pytest.mark.parametrize("command", COMMANDS)
def test_the_file_chooses_the_solver_and_a_flag_overrides_it(command, calls):
    assert cli.run(f"{command} --config c.toml".split()) == 0
    assert calls[-1] == ("clarabel", {"max_iter": 150}, 40)
    assert cli.run(f"{command} --config c.toml --solver osqp".split()) == 0
    assert calls[-1] == ("osqp", {}, 40)


def test_another_solver_gives_the_same_model(calls):
    risks = []
    for solver in ("native", "highs"):
        assert cli.run(f"{COMMANDS[1]} --solver {solver}".split()) == 0
        assert json.loads(Path("m.json").read_text())["settings"]["solver"] == solver
        risks.append(load_model("m.json").predict_risk(numbers()[0]))
    assert np.abs(risks[0] - risks[1]).max() < 1e-3


def test_a_time_limit_holds_for_a_solver_whose_own_we_do_not_know(monkeypatch):
    table, outcome = numbers()
    monkeypatch.delitem(convex._TIME_LIMIT, "clarabel")
    fit = solve_svm(table, outcome, solver="clarabel", time_limit=60)
    assert fit.objective == pytest.approx(solve_svm(table, outcome).objective)
    monkeypatch.setattr(convex.cp.Problem, "solve", lambda *_, **__: time.sleep(3600))
    with pytest.raises(SolverError, match="within the time limit"):
        solve_svm(table, outcome, solver="clarabel", time_limit=0.2)

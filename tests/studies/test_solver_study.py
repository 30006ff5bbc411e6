import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference import OPTIMA, ROOT
from sklearn.metrics import roc_auc_score

from jccopt import InputError, cli, on_cluster, solve_exact, solver_study
from jccopt.studies import runs
from jccopt.studies.instances import study_instances
from jccopt.studies.study_file import read_study

SOLVERS = """
title = "A & B_1"
shift = 0.5
instances = [{ files = ["tiny-p*", "*-wide.json"], time_limit = 7 }]
runs = [{ solver = ["native", "highs", "absent"] }, { method = "acc" }]
"""
SAMPLES = """
title = "Samples"
tables.heart = { path = "cleveland.csv", target = "disease" }
instances = [{ table = "heart", samples = [40], seeds = 2 }]
problem.l1_budget = [1.0, 2.0]
"""


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("examples/cleveland.csv", "instances/tiny-wide.json"):
        shutil.copy(ROOT / name, tmp_path)

    def write(text):
        Path("study.toml").write_text(text)
        return "study.toml"

    return write


def test_each_run_is_a_row_and_a_failure_ends_nothing(written):
    study = solver_study(written(SOLVERS))
    rows = study.runs
    assert rows["status"].tolist() == ["optimal", "optimal", "failed", "converged"] * 2
    for row in rows[rows["status"] == "optimal"].itertuples():
        assert row.lower_bound <= row.objective == pytest.approx(OPTIMA[row.source.removesuffix(".json")], rel=1e-4)
    first, second = rows["seconds"][rows["solver"] == "highs"]
    seconds = study.summary()["seconds"]
    assert seconds["exact, highs"] == pytest.approx(np.sqrt((first + 0.5) * (second + 0.5)) - 0.5)
    assert seconds["exact, absent"] == pytest.approx(7)
    assert r"\caption{A \& B\_1" in study.to_latex()


def test_the_command_writes_the_rows_and_a_report_and_resumes(written, monkeypatch):
    command = ["study", written(SOLVERS), "-o", "runs.csv", "--report", "study.html", "--checkpoint", "kept"]
    assert cli.run(command) == 0
    first = pd.read_csv("runs.csv")
    assert Path("study.html").read_text("utf-8").count("<figure>") == 2
    monkeypatch.setattr(runs, "METHODS", {name: (None, kind) for name, (_, kind) in runs.METHODS.items()})
    assert cli.run(command) == 0
    pd.testing.assert_frame_equal(pd.read_csv("runs.csv").drop(columns="error"), first.drop(columns="error"))


def test_a_sample_is_tested_on_the_other_patients(written):
    path = written(SAMPLES)
    rows = solver_study(path).runs
    assert len(rows) == 2 * 2 * 3
    instances, sources = study_instances(read_study(path), Path())
    problem, unseen = instances[0].draw(sources)
    assert (problem.rows.shape[0], len(unseen.table)) == (40, 263)
    scores = solve_exact(problem).decision_function(unseen.table)
    assert rows["test_auc"][0] == pytest.approx(roc_auc_score(unseen.outcome, scores), abs=1e-3)


def test_a_study_runs_on_dask(written):
    pytest.importorskip("distributed")
    with on_cluster("local"):
        rows = solver_study(written(SOLVERS.replace('"highs"', '"appsi_highs"'))).runs
    assert rows["status"].tolist() == ["optimal", "optimal", "failed", "converged"] * 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("solver =", "solvr =", "Did you mean 'solver'"),
        ("*-wide.json", "nothing-*", "matches no file"),
        ("shift = 0.5", "problem.n_clusters = [0]", "n_clusters"),
        ("time_limit = 7", "samples = [7]", "needs files"),
    ],
)
def test_a_mistake_in_the_file_is_found_first(written, old, new, message):
    with pytest.raises(InputError, match=message):
        solver_study(written(SOLVERS.replace(old, new)))

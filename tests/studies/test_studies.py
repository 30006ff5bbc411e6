import os
import signal
from pathlib import Path

import numpy as np
import pytest
from cohorts import clinic, numbers
from sklearn.linear_model import LogisticRegression

from jccopt import JCCClassifier, evaluate, load_instance, on_cluster, solve_acc
from jccopt.io.config import read_toml
from jccopt.io.files import validated
from jccopt.runtime.workers import Workers
from jccopt.studies.comparison import compare_many
from jccopt.studies.study_file import Study

STUDY = """
title = "Trial"
metrics = ["auc", "path_length"]
repeats = 1
instances = [{ grid = { n_positives = [8, 10], shift = [4.0] }, seeds = 2 }]
tables.clinic = { path = "t.csv", target = "died", exclude = { ward = ["east"] } }
tables.drawn = { generate = { kind = "causal", n_rows = 100, n_features = 6 } }
models = { tree = {}, five = { model = "path", n_paths = 5 } }
"""


def test_a_study_gives_what_evaluate_gives(jccopt):
    table, y = clinic()
    table.assign(died=y).to_csv("t.csv", index=False)
    Path("s.toml").write_text(STUDY)
    out = jccopt("study s.toml").out
    is_kept = table["ward"] != "east"
    assert f"| clinic | {evaluate(table[is_kept], y[is_kept], 'tree', repeats=1).models['tree'].auc:.3f} |" in out
    assert "| 10 | 4 | 2 of 2 |" in out
    Path("s.toml").write_text(STUDY.replace("exclude", "exlude"))
    assert jccopt("study s.toml").refused("Did you mean 'exclude'")


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("studies/*.toml")), ids=lambda path: path.name)
def test_the_papers_studies_are_valid(path):
    assert validated(Study, read_toml(path)).title


class Counting(LogisticRegression):
    fits = 0
    limit = np.inf

    def fit(self, X, y):
        if Counting.fits >= Counting.limit:
            raise KeyboardInterrupt
        Counting.fits += 1
        return super().fit(X, y)


def test_an_interrupted_run_goes_on_and_reuses_nothing_else(tmp_path, monkeypatch):
    def run(X, y, **settings):
        monkeypatch.setattr(Counting, "fits", 0)
        evaluation = evaluate(X, y, {"m": Counting(**settings)}, repeats=1, checkpoint=tmp_path)
        return evaluation.models["m"].auc, Counting.fits

    X, y = numbers()
    monkeypatch.setattr(Counting, "limit", 3)
    with pytest.raises(KeyboardInterrupt):
        run(X, y)
    monkeypatch.setattr(Counting, "limit", np.inf)
    assert run(X, y) == (evaluate(X, y, {"m": LogisticRegression()}, repeats=1).models["m"].auc, 2)
    next(tmp_path.iterdir()).write_text('{"risk": [0.')
    assert [run(X, y)[1], run(X, y)[1], run(X, y, C=2.0)[1], run(X.replace(X.iloc[5, 2], 0.0), y)[1]] == [1, 0, 5, 5]


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        yield client


def test_a_cluster_gives_the_same_results(client, jccopt):
    def results():
        acc = solve_acc(load_instance("small-40x60-l2"), n_starts=3)
        tuned = JCCClassifier([1, 2], l1_budget=2.0).fit(*numbers())
        scores = evaluate(*clinic(), ["klrt", "slsvm"], repeats=1).models.values()
        optima = [comparison.best.objective for comparison in compare_many([load_instance("tiny-plain")] * 2)]
        return [acc.objective, *acc.labels, *tuned.coef_.ravel(), *(score.auc for score in scores), *optima]

    from distributed import get_task_stream

    with on_cluster(client), get_task_stream(client) as stream:
        spread = results()
    assert spread == results()
    assert len(stream.data) > 40
    Path("c.toml").write_text(f'[parallel]\ncluster = "{client.scheduler.address}"')
    assert "converged" in jccopt("solve tiny-plain --method acc --config c.toml").out


def test_data_goes_once_to_each_worker_and_a_killed_worker_loses_nothing(client, tmp_path):
    class Tracked:
        def __init__(self):
            self.values = np.arange(100_000)

        def __setstate__(self, state):
            vars(self).update(state)
            with open(tmp_path / f"arrivals-{os.getpid()}", "a") as log:
                log.write("x")

    def work(data, number, own_process):
        if number == 7 and os.getpid() != own_process and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return int(data.values[number])

    with on_cluster(client), Workers(Tracked(), None) as workers:
        assert workers.map(work, [(number, os.getpid()) for number in range(30)]) == list(range(30))
    assert (tmp_path / "killed").exists()
    assert {path.read_text() for path in tmp_path.glob("arrivals-*")} == {"x"}

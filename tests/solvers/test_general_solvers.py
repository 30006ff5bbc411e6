"""What an outside solver may not change: the selection, standard output and Ctrl-C."""

import json
import signal
import subprocess
import sys
import threading
import time

import highspy
import pytest
from reference import ROOT, instance, solvers_for

from jccopt import solve_acc, solve_exact
from jccopt.solvers.registry import CONVEX, SOLVERS

SELECT = f"select {ROOT / 'examples/cleveland.csv'} --target disease --n-features 4 --json --solver"


@pytest.mark.parametrize("solver", solvers_for(CONVEX))
def test_every_solver_selects_as_many_features_as_asked_and_prints_only_json(jccopt, solver):
    selected = json.loads(jccopt(f"{SELECT} {solver}").out)["selected"]
    assert [chosen["feature"] for chosen in selected] == ["vessels", "thallium", "exercise_angina", "st_depression"]


@pytest.mark.skipif(not SOLVERS["gurobi"].is_installed, reason="gurobi is absent")
def test_gurobis_licence_is_not_among_the_results():
    # It is printed once in a process.
    command = [sys.executable, "-m", "jccopt", "solve", "tiny-plain", "--method=acc", "--solver=gurobi", "--json"]
    printed = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout
    assert json.loads(printed)["solver"] == "gurobi"


@pytest.mark.skipif(sys.platform == "win32", reason="it signals a thread")
def test_ctrl_c_is_acknowledged_while_highs_gives_no_callback(monkeypatch, caplog):
    heard = []

    def run_deaf(_):
        """Like compiled code, which runs no signal handler on its own thread."""
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        deadline = time.monotonic() + 5
        while "Stopping" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.01)
        heard.append("Stopping" in caplog.text)
        monkeypatch.undo()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])

    monkeypatch.setattr(highspy.Highs, "run", run_deaf)
    assert solve_exact(instance("tiny-plain"), "highs").status == "interrupted"
    assert heard == [True]


def test_ctrl_c_on_osqp_is_an_interruption_not_a_failure():
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    endless = {"eps_abs": 1e-30, "eps_rel": 1e-30, "max_iter": 10**9}
    problem = instance("small-wine")
    solve_acc(instance("tiny-one-cluster"), "osqp")  # loads what it needs
    timer.start()
    assert solve_acc(problem, "osqp", options=endless, time_limit=20).status == "interrupted"

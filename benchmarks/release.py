"""This checkout beside release 0.1.0, each in a process of its own, in turn."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

from benchmarks.common import INSTANCES, OPTIMA, check_agreement, header, row

HERE = Path(__file__).parent.parent
# It uses only what both versions have.
SCRIPT = """
import json, statistics, sys, time
from jccopt import load_instance, solve_acc, solve_exact
from jccopt.datasets import make_counts

kind, *arguments = sys.argv[1:]
if kind == "exact":
    problem, solve = load_instance(arguments[0]), solve_exact
    solve_exact(load_instance("small-wine"))
else:
    factor, seed = map(int, arguments)
    problem = make_counts(1890 * factor, 25110 * factor, random_state=seed).problem()
    solve = lambda problem: solve_acc(problem, n_starts=1)
    solve(make_counts(300, 5000).problem())
times = []
while len(times) < 25 and sum(times) < 1:
    started = time.perf_counter()
    result = solve(problem)
    times.append(time.perf_counter() - started)
print(json.dumps([result.objective, statistics.median(times)]))
"""


def run_in(checkout, script, *arguments):
    """What the script prints as JSON, with that checkout's package."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    return json.loads(subprocess.run(command, cwd=checkout, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def _run(checkout, *arguments):
    """The objective and the seconds."""
    return run_in(checkout, SCRIPT, *arguments)


def overlap(arguments):
    if arguments.release is None:
        print("This suite needs --release.")
        return
    for prefix in ("overlap-", "small-"):
        header("Instance", "Now, s", "0.1.0, s", "Ratio")
        ratios = []
        for name in (name for name in OPTIMA if name.startswith(prefix)):
            path = (INSTANCES / f"{name}.json").resolve()
            objective, seconds = _run(HERE, "exact", path)
            check_agreement(name, objective, OPTIMA[name], 2e-4)
            _, released_seconds = _run(arguments.release, "exact", path)
            ratios.append(released_seconds / seconds)
            row(f"`{name}`", seconds, released_seconds, ratios[-1])
        print(f"\nGeometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x.\n")


def starts(arguments):
    """One default start of ACC on the count cohort, and on ten times its rows."""
    if arguments.release is None:
        print("This suite needs --release.")
        return
    header("Seed", "Now, s", "0.1.0, s", "Ratio", "Objective against 0.1.0", "Ten times the rows, s", "Growth")
    for seed in range(arguments.seed, arguments.seed + 3):
        objective, seconds = _run(HERE, "acc", 1, seed)
        released_objective, released_seconds = _run(arguments.release, "acc", 1, seed)
        _, larger_seconds = _run(HERE, "acc", 10, seed)
        excess = f"{objective / released_objective - 1:+.3%}"
        row(
            seed,
            seconds,
            released_seconds,
            released_seconds / seconds,
            excess,
            larger_seconds,
            larger_seconds / seconds,
        )

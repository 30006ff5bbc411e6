"""How near ACC comes to certified optima, and how soon a command answers."""

import json
import subprocess
import sys
from itertools import count

import numpy as np

from benchmarks.common import header, row, timed
from benchmarks.fresh import fresh_instance
from jccopt import solve_acc, solve_exact

INSTANCES = 200


def quality(arguments):
    print_quality(fresh_instance, arguments.seed, ["improved", "paper"])


def print_quality(draw, first_seed, searches):
    runs = {search: [] for search in searches}
    skipped = 0
    for seed in count(first_seed):
        problem = draw(seed)
        exact = solve_exact(problem, time_limit=10)
        if exact.status != "optimal":
            skipped += 1
            continue
        for search, outcomes in runs.items():
            result = solve_acc(problem, search=search, random_state=seed)
            outcomes.append((result.objective / exact.objective - 1, result.seconds))
        if len(runs["improved"]) == INSTANCES:
            break
    header("Search", "At the optimum", "Within 2%", "Worst", "Median time, s")
    for search, outcomes in runs.items():
        excess, seconds = np.array(outcomes).T
        row(
            search,
            f"{np.mean(excess <= 1e-4):.1%}",
            f"{np.mean(excess <= 0.02):.1%}",
            f"+{excess.max():.1%}",
            np.median(seconds),
        )
    print(f"\n{skipped} further instances were not certified in 10 s and are left out.")


def startup(_):
    def run(*arguments):
        return timed(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True)

    run("-m", "jccopt", "solve", "tiny-plain")  # compiles, if that is still to do
    _, baseline = run("-c", "import scipy.linalg")
    done, seconds = run("-m", "jccopt", "compare", "small-wine", "--json")
    solving = sum(result["seconds"] for result in json.loads(done.stdout)[0]["results"].values())
    header(
        "`import scipy.linalg`, s",
        "`jccopt compare small-wine`, s",
        "Of which solving, s",
        "The rest, in imports of SciPy",
    )
    row(baseline, seconds, solving, (seconds - solving) / baseline)

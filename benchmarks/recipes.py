"""How far the recipes of the manual reach."""

import re
from pathlib import Path

import numpy as np

from benchmarks.common import header, row, timed
from jccopt import solve_convex, solve_model
from jccopt.datasets import make_planted

PAGE = Path(__file__).parent.parent / "docs/recipes.md"
SECONDS = 10


def recipes(arguments):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        exec(example, names)
    edits = {
        "Disjoint features": names["disjoint"],
        "Integer weights": names["in_points"],
        "Costs of features": lambda problem: names["with_prices"](problem, [0.5] * problem.n_features),
    }
    header("Recipe", "Most positives proved", "Seconds")
    for title, edit in edits.items():
        reached = "-", "-"
        for n_positives in (10, 20, 40, 80, 160):
            problem = make_planted(n_positives, 2 * n_positives, 6, shift=4.0, random_state=arguments.seed).problem()
            result = solve_model(edit(problem), time_limit=SECONDS)
            if result.status != "optimal":
                break
            reached = n_positives, result.seconds
        row(title, *reached)
    tall = make_planted(2000, 8000, 50, random_state=arguments.seed)
    model = names["near_prior"](tall.rows, tall.outcome, np.zeros(50))
    print(f"\nThe SVM on 10,000 × 50: {timed(solve_convex, model)[1]:.1f} s.")
    wide = make_planted(500, 500, 500, random_state=arguments.seed)
    _, seconds = timed(lambda: solve_convex(names["within_budget"](wide.rows, wide.outcome, np.ones(500), 0.2)))
    print(f"HSIC Lasso on 1,000 × 500: {seconds:.1f} s.")

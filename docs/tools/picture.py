"""Draws docs/jcc.png from two exact solves. Run `python docs/tools/picture.py` to draw it again."""

import re
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jccopt import JCCProblem, solve_exact

DOCS = Path(__file__).parents[1]
COLOURS = ["#D55E00", "#0072B2"]  # colour-blind readers can tell these apart
MARKERS = ["^", "s"]
LIMITS = (-4.0, 6.5)  # of both axes; they take in every point


def problem_of_the_page() -> JCCProblem:
    """The first example of index.md defines it, so the picture shows what the reader runs."""
    example = re.search(r"```python\n(.*?)```", (DOCS / "index.md").read_text("utf-8"), re.DOTALL)
    names = {}
    exec(example[1], names)
    return names["problem"]


def draw(ax: Axes, problem: JCCProblem, title: str) -> None:
    """The patients, and the half-plane that each optimal classifier flags."""
    result = solve_exact(problem)
    assert result.status == "optimal"
    glucose, pressure = np.meshgrid(LIMITS, LIMITS)
    ax.scatter(*problem.negatives.T, s=12, color="0.55", label="negatives")
    for cluster in range(problem.n_clusters):
        glucose_weight, pressure_weight = result.coef[cluster]
        scores = glucose_weight * glucose + pressure_weight * pressure + result.intercept[cluster]
        ax.contourf(glucose, pressure, scores, levels=[0, scores.max()], colors=COLOURS[cluster], alpha=0.1)
        ax.contour(glucose, pressure, scores, levels=[0], colors=COLOURS[cluster])
        members = problem.positives[result.labels == cluster]
        label = f"positives, cluster {cluster}" if problem.n_clusters > 1 else "positives"
        ax.scatter(*members.T, s=26, color=COLOURS[cluster], marker=MARKERS[cluster], label=label)

    missed = np.count_nonzero(result.predict(problem.positives) == 0)
    false_alarms = np.count_nonzero(result.predict(problem.negatives) == 1)
    ax.set_title(f"{title}: {missed} missed, {false_alarms} false alarms")
    ax.set(xlabel="glucose", ylabel="blood pressure", xlim=LIMITS, ylim=LIMITS)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=3, frameon=False, fontsize=9, handletextpad=0)


def main() -> None:
    problem = problem_of_the_page()
    figure = Figure(figsize=(9.6, 5.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw(left, problem.replace(n_clusters=1, l1_budget=3.0), "One classifier")
    draw(right, problem, "JCC")
    figure.savefig(DOCS / "jcc.png", dpi=110)


if __name__ == "__main__":
    main()

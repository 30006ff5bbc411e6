"""The table of a study that lists no runs of its own: the exact solver against both searches of ACC."""

import pandas as pd

from jccopt.studies.runs import FAILED
from jccopt.studies.solver_study import SolverStudy

HEADINGS = [
    "proved",
    "exact, s",
    "improved, s",
    "published, s",
    "improved, above the best",
    "published, above the best",
]


def against_acc(study: SolverStudy) -> list[list[str]]:
    """A row for each instance: median times and mean excesses over its seeds."""
    runs = study.runs.assign(excess=study.excesses)
    first = 1 if runs["source"].nunique() > 1 or runs.columns[2] == "seed" else 2
    keys = list(runs.columns[first : runs.columns.get_loc("seed")])
    table = [[*keys, *HEADINGS]]
    for _, own in runs.groupby("instance", sort=False):
        table.append([*(_cell(own[key].iloc[0]) for key in keys), *_figures(own)])
    return table


def _cell(value: object) -> str:
    return f"{value:g}".replace("nan", "-") if isinstance(value, float) else str(value)


def _figures(runs: pd.DataFrame) -> list[str]:
    exact, *searches = (own for _, own in runs.groupby("run", sort=False))
    n_failed = runs[runs["status"] == FAILED]["seed"].nunique()
    proved = f"{(exact['status'] == 'optimal').sum()} of {len(exact)}"
    figures = [f"{own['seconds'].median():.3f}" for own in (exact, *searches)]
    figures += [f"{own['excess'].mean():.2%}" for own in searches]
    shown = ["-" if "nan" in figure else figure for figure in figures]
    return [f"{proved}, {n_failed} failed" if n_failed else proved, *shown]

"""A computational study: its runs, and what a paper says of them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import t as student

from jccopt.core.errors import InputError
from jccopt.core.files import reading
from jccopt.core.gap import FLOOR
from jccopt.core.text import latex_table, markdown_table, number
from jccopt.studies.instances import study_instances
from jccopt.studies.runs import FAILED, expanded_runs, run_all
from jccopt.studies.study_file import Study, read_study
from jccopt.tables.surprises import quietly

DEFAULT_RUNS = ({"method": "exact"}, {"method": "acc"}, {"method": "acc", "search": "paper"})
NODE_SHIFT = 100  # as is usual
INSTANCE = ["instance", "seed"]  # the columns that tell one from another


@dataclass(frozen=True, eq=False, repr=False)
class SolverStudy:
    """What `solver_study` returns.

    Attributes
    ----------
    title : str
    runs : DataFrame
        A row for each run on each instance.
    traces : Series
        For each of those rows, the seconds, objective and bound at each change.
    shift : float
        That of the geometric mean of the seconds.
    """

    title: str
    runs: pd.DataFrame
    traces: pd.Series
    shift: float

    def __repr__(self) -> str:
        return f"SolverStudy({self.title!r}, {len(self.runs):,} runs)"

    @property
    def best_objectives(self) -> pd.Series:
        """For each row, the lowest of any run on its instance."""
        return self.runs.groupby(INSTANCE)["objective"].transform("min")

    @property
    def excesses(self) -> pd.Series:
        """For each row, how far its objective is above that, as a share."""
        return (self.runs["objective"] - self.best_objectives) / self.best_objectives.abs().clip(lower=FLOOR)

    @property
    def is_proved(self) -> pd.Series:
        return self.runs["status"].isin(["optimal", "infeasible"])

    def summary(self) -> pd.DataFrame:
        """A row for each way of solving. Seconds and nodes are shifted geometric means; a failure takes its limit."""
        runs = self.runs
        has_failed = runs["status"] == FAILED
        figures = pd.DataFrame(
            {
                "proved": self.is_proved,
                "failed": has_failed,
                "seconds": np.log(runs["seconds"].where(~has_failed, runs["time_limit"]) + self.shift),
                "nodes": np.log(runs["nodes"].astype(float) + NODE_SHIFT),
                "gap": runs["gap"],
                "above_best": self.excesses,
                "test_auc": runs["test_auc"],
            }
        ).groupby(runs["run"], sort=False)
        summary = figures.mean().assign(**figures[["proved", "failed"]].sum())
        summary["seconds"] = np.exp(summary["seconds"]) - self.shift
        summary["nodes"] = np.exp(summary["nodes"]) - NODE_SHIFT
        summary.insert(0, "runs", figures.size())
        return summary

    def tables(self) -> dict[str, list[list[str]]]:
        """By title, each with its header first."""
        styles = {"runs": ",.0f", "proved": ",.0f", "failed": ",.0f", "seconds": ".3g", "nodes": ",.0f"}
        styles |= {"gap": ".2%", "above_best": ".2%", "test_auc": ".3f"}
        summary = self.summary().dropna(axis=1, how="all")
        rows = [["run", *(name.replace("_auc", " AUC").replace("_", " ") for name in summary)]]
        for run, figures in summary.iterrows():
            rows.append(
                [str(run), *(number(None if pd.isna(own) else own, styles[name]) for name, own in figures.items())]
            )
        tables = {f"{self.title}: geometric means, shifted by {self.shift:g} s and {NODE_SHIFT} nodes": rows}
        if differences := self._auc_differences():
            header = ["run", "instances", "difference", "95% interval"]
            tables[f"Test AUC less that of {summary.index[0]}, where that is not cut short"] = [header, *differences]
        errors = self.runs.dropna(subset="error").groupby(["run", "error"], sort=False).size()
        if errors.size:
            tables["Failures"] = [["run", "error", "times"], *([*key, f"{count:,}"] for key, count in errors.items())]
        return tables

    def _auc_differences(self) -> list[list[str]]:
        runs = self.runs
        first, *others = runs["run"].unique()
        is_cut_short = (runs["run"] == first) & ~runs["status"].isin(["optimal", "converged"])
        aucs = runs[~is_cut_short].pivot_table("test_auc", INSTANCE, "run")
        rows = []
        for other in others:
            if {first, other} <= set(aucs) and (gaps := (aucs[other] - aucs[first]).dropna()).size > 1:
                reach = student.ppf(0.975, gaps.size - 1) * gaps.sem()
                interval = f"{gaps.mean() - reach:+.3f} to {gaps.mean() + reach:+.3f}"
                rows.append([other, f"{gaps.size:,}", f"{gaps.mean():+.3f}", interval])
        return rows

    def to_markdown(self) -> str:
        """The tables, each under its title."""
        return "\n".join(markdown_table(title, table) for title, table in self.tables().items())

    def to_latex(self) -> str:
        """The tables, each as a `table` environment."""
        return "\n".join(latex_table(title, table) for title, table in self.tables().items())


def solver_study(
    path: str | Path, data: str | Path | None = None, *, n_jobs: int | None = None, checkpoint: str | Path | None = None
) -> SolverStudy:
    """Solve every instance of a study's TOML file in every way that it lists.

    A solver that fails gives a row with the status "failed", and the others go on. Inside `on_cluster`, the runs go
    to Dask.

    Parameters
    ----------
    path : str or Path
        The file, with `[[instances]]`, and if wanted `[problem]` and `[[runs]]`.
    data : str or Path, optional
        The folder of its tables and instance files. By default the file's own.
    n_jobs : int, optional
        How many runs go at once, which slows each of them.
    checkpoint : str or Path, optional
        A folder that keeps each finished run, so that an interrupted study goes on from there.

    Returns
    -------
    SolverStudy
        With the DataFrame `runs`, and `summary`, `to_markdown` and `to_latex`. `write_report` takes it.

    Examples
    --------
    >>> from pathlib import Path
    >>> from jccopt import solver_study
    >>> lines = ['title = "Two solvers"', 'instances = [{files = ["tiny-plain"]}]']
    >>> _ = Path("study.toml").write_text("\\n".join([*lines, 'runs = [{solver = ["native", "highs"]}]']))
    >>> solver_study("study.toml").runs[["solver", "status", "objective"]].round(3)
       solver   status  objective
    0  native  optimal      2.978
    1   highs  optimal      2.978
    """
    with reading(path):
        study = read_study(path)
        if not study.instances:
            raise InputError("A solver study needs [[instances]].")
    return run_solvers(study, path, Path(data or Path(path).parent), n_jobs, checkpoint)


def run_solvers(
    study: Study, path: str | Path, folder: Path, n_jobs: int | None, checkpoint: str | Path | None
) -> SolverStudy:
    with reading(path):  # every mistake in the file is found before any long work starts
        runs = expanded_runs(study.runs or DEFAULT_RUNS)
        instances, sources = study_instances(study, folder)
        for instance in {instance.name: instance for instance in instances}.values():
            with quietly():
                instance.draw(sources)
    table = run_all(instances, sources, runs, n_jobs, checkpoint)
    return SolverStudy(study.title, table.drop(columns="trace"), table["trace"], study.shift)

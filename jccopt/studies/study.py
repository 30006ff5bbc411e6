"""Studies: experiments written down in TOML, so that anyone can run them again."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from jccopt.core.errors import SolverError
from jccopt.core.files import reading
from jccopt.core.text import number
from jccopt.studies.against_acc import against_acc
from jccopt.studies.evaluation import evaluate
from jccopt.studies.results import Evaluation, across_tables, difference_table
from jccopt.studies.solver_study import SolverStudy, run_solvers
from jccopt.studies.study_file import METRIC_FORMATS, Study, load_table, read_study, study_model

# The smallest two-sided p of n tables is 2 / 2**n, so on fewer than six no difference can reach p < 0.05.
FEWEST_TESTED_TABLES = 6


class Section(NamedTuple):
    title: str
    table: list[list[str]]  # with its header first


class Findings(NamedTuple):
    sections: list[Section]
    solvers: SolverStudy | None


def run_study(
    path: str | Path, data: str | Path | None = None, n_jobs: int | None = None, checkpoint: str | Path | None = None
) -> Findings:
    """The study's tables of results. Its files are looked for under `data`, by default beside it."""
    folder = Path(data or Path(path).parent)
    with reading(path):  # every mistake in the file is found before any long work starts
        study = read_study(path)
        models = {name: study_model(name, settings, study.random_state) for name, settings in study.models.items()}
        entries = study.tables if models else {}
        tables = {name: load_table(entry, folder, study.random_state) for name, entry in entries.items()}
    solvers = run_solvers(study, path, folder, n_jobs, checkpoint) if study.instances else None
    sections = [] if solvers is None else _solver_sections(study, solvers)
    settings = study.model_dump(include={"folds", "repeats", "test_share", "random_state"})
    evaluations = {}
    for name, (table, outcome) in tables.items():
        entry = study.tables[name]
        roles: dict[str, Any] = {"group": entry.group, "sample_weight": entry.weight, "keep": entry.keep}
        evaluations[name] = evaluate(table, outcome, models, n_jobs=n_jobs, checkpoint=checkpoint, **roles, **settings)
    if evaluations:
        sections += _evaluation_sections(study, evaluations)
    return Findings(sections, solvers)


def _solver_sections(study: Study, solvers: SolverStudy) -> list[Section]:
    summary, *others = (Section(*titled) for titled in solvers.tables().items())
    return [summary if study.runs else Section(study.title, against_acc(solvers)), *others]


def _evaluation_sections(study: Study, evaluations: dict[str, Evaluation]) -> Iterator[Section]:
    for metric in study.metrics:
        yield Section(f"{study.title}: {metric}", _metric_table(evaluations, list(study.models), metric))
    if len(evaluations) >= FEWEST_TESTED_TABLES:
        differences = across_tables(list(evaluations.values()))
        yield Section("AUC over the tables, by Wilcoxon's signed-rank test", difference_table(differences))
    remarks = [[table, remark] for table, evaluation in evaluations.items() for remark in evaluation.remarks()]
    if not any(evaluation.models for evaluation in evaluations.values()):
        _, last_failure = remarks[-1]
        raise SolverError(f"No model could be evaluated. {last_failure}")
    if remarks:
        yield Section("Notes", [["table", "note"], *remarks])


def _metric_table(evaluations: dict[str, Evaluation], models: list[str], metric: str) -> list[list[str]]:
    """A row for each table and one for their mean. Of a single table, a row for each model instead."""
    values = {}
    for table, evaluation in evaluations.items():
        scores = evaluation.models
        values[table] = [getattr(scores[model], metric) if model in scores else None for model in models]
    if len(evaluations) > 1:
        values["mean"] = [None if None in column else fmean(column) for column in zip(*values.values(), strict=True)]
    rows = [["", *models]]
    for table, row in values.items():
        rows.append([table, *(number(value, METRIC_FORMATS[metric]) for value in row)])
    if len(evaluations) == 1:
        return [list(column) for column in zip(*rows, strict=True)]
    return rows

"""Studies: experiments written down in TOML, so that anyone can run them again."""

from collections.abc import Iterator
from inspect import signature
from itertools import product
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from jccopt.core import checks
from jccopt.core.errors import InputError, SolverError
from jccopt.core.files import reading
from jccopt.core.text import number
from jccopt.datasets import GENERATORS, Cohort
from jccopt.io.config import read_toml
from jccopt.io.files import validated
from jccopt.models.pipeline import make_model
from jccopt.studies.comparison import compare
from jccopt.studies.evaluation import evaluate
from jccopt.studies.pieces import Piece, run_pieces
from jccopt.studies.results import Evaluation, across_tables, difference_table
from jccopt.tables.labels import category_key, find_columns
from jccopt.tables.reading.reader import read_table
from jccopt.tables.stored import STRICT
from jccopt.tables.target import binary_target

Section = tuple[str, list[list[str]]]  # a title, and a table with its header first


class TableEntry(BaseModel):
    """A file under the data folder, or a generator's `kind` with its settings."""

    model_config = STRICT
    path: str | None = None
    generate: dict[str, Any] | None = None
    target: str = "outcome"
    positive: list[str | float] = []
    header: bool = True
    drop: list[str] = []
    categorical: list[str] = []
    exclude: dict[str, list[str | float]] = {}  # rows with these values
    group: str | None = None
    sample: int | None = Field(None, gt=0)  # rows


class InstanceGrid(BaseModel):
    """Every combination of the listed settings of a generator, for each of `seeds` seeds."""

    model_config = STRICT
    kind: str = "planted"
    grid: dict[str, list[int | float]]
    seeds: int = Field(5, gt=0, le=10_000)
    time_limit: float = 60.0


class Study(BaseModel):
    model_config = STRICT
    title: str
    instances: list[InstanceGrid] = []
    tables: dict[str, TableEntry] = {}
    models: dict[str, dict[str, Any]] = {}  # `model` is its name for make_model, by default the key
    metrics: list[str] = ["auc"]
    folds: int = 5
    repeats: int | None = None
    test_share: float | None = None
    random_state: int = Field(0, ge=0)


def run_study(
    path: str | Path, data: str | Path | None = None, n_jobs: int | None = None, checkpoint: str | Path | None = None
) -> Iterator[Section]:
    """The study's tables of results. Its files are looked for under `data`, by default beside it."""
    with reading(path):
        study = validated(Study, read_toml(path))
        if bool(study.tables) != bool(study.models) or not (study.tables or study.instances):
            raise InputError("A study needs [[instances]], or both [tables] and [models].")
        for metric in study.metrics:
            checks.choice(
                "metric",
                metric,
                ("auc", "average_precision", "brier", "ece", "path_length", "features_used", "n_clusters", "seconds"),
            )
        models = {
            name: make_model(
                **{"random_state": study.random_state}
                | {"name" if key == "model" else key: value for key, value in ({"model": name} | settings).items()}
            )
            for name, settings in study.models.items()
        }
        tables = {
            name: _load(entry, Path(data or Path(path).parent), study.random_state)
            for name, entry in study.tables.items()
        }
    for grid in study.instances:
        yield study.title, _compare_grid(grid, study.random_state, n_jobs, checkpoint)
    settings = study.model_dump(include={"folds", "repeats", "test_share", "random_state"})
    evaluations = {
        name: evaluate(*table, models, group=study.tables[name].group, n_jobs=n_jobs, checkpoint=checkpoint, **settings)
        for name, table in tables.items()
    }
    for metric in study.metrics if evaluations else ():
        yield f"{study.title}: {metric}", _metric_table(evaluations, list(models), metric)
    if len(evaluations) >= 6:  # on fewer, no difference can reach p < 0.05
        yield (
            "AUC over the tables, by Wilcoxon's signed-rank test",
            difference_table(across_tables(list(evaluations.values()))),
        )
    remarks = [[table, remark] for table, each in evaluations.items() for remark in each.remarks()]
    if evaluations and not any(each.models for each in evaluations.values()):
        raise SolverError(f"No model could be evaluated. {remarks[-1][1]}")
    if remarks:
        yield "Notes", [["table", "note"], *remarks]


def _generated(kind: Any, settings: dict[str, Any]) -> Any:
    make = GENERATORS[checks.choice("kind of cohort", kind, GENERATORS)]
    for name in settings:
        checks.choice(f"setting of {kind}", name, signature(make).parameters)
    return make(**settings)


def _load(entry: TableEntry, folder: Path, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    if entry.generate is not None:
        if others := entry.model_fields_set - {"generate"}:
            raise InputError(f"A generated table takes no {others.pop()}.")
        settings = {"random_state": seed} | entry.generate
        drawn = _generated(settings.pop("kind", None), settings)
        return pd.DataFrame(drawn.rows), drawn.outcome
    if entry.path is None:
        raise InputError("Each table needs path or generate.")
    table = read_table(folder / entry.path, header=entry.header, drop=entry.drop, categorical=entry.categorical)
    for column, values in zip(find_columns(entry.exclude, list(table.columns)), entry.exclude.values(), strict=True):
        table = table[~table[column].map(category_key).isin([category_key(each) for each in values])]
    if entry.sample is not None:
        table = table.sample(min(entry.sample, len(table)), random_state=seed)
    target = table.pop(*find_columns([entry.target], list(table.columns)))
    return table, binary_target(target, [*map(str, entry.positive)])[0]


def _metric_table(evaluations: dict[str, Evaluation], models: list[str], metric: str) -> list[list[str]]:
    values = {
        table: [getattr(each.models.get(name), metric, None) for name in models] for table, each in evaluations.items()
    }
    if len(values) > 1:
        values["mean"] = [None if None in column else fmean(column) for column in zip(*values.values(), strict=True)]
    style = ".3f" if metric in ("auc", "average_precision", "brier", "ece") else ".1f"
    rows = [["", *models], *([table, *(number(each, style) for each in row)] for table, row in values.items())]
    return rows if len(rows) > 2 else [list(row) for row in zip(*rows, strict=True)]


def _compare_grid(grid: InstanceGrid, seed: int, n_jobs: int | None, checkpoint: str | Path | None) -> list[list[str]]:
    cells = [dict(zip(grid.grid, values, strict=True)) for values in product(*grid.grid.values())]
    jobs = [
        (grid.kind, cell | {"random_state": seed + at}, grid.time_limit) for cell in cells for at in range(grid.seeds)
    ]
    pieces, rows = run_pieces(_compare_one, None, jobs, n_jobs, checkpoint), []
    for at, cell in enumerate(cells):
        own = pieces[at * grid.seeds : (at + 1) * grid.seeds]
        rows.append(
            [
                *(f"{value:g}" for value in cell.values()),
                f"{sum(each['is_proved'] for each in own)} of {len(own)}",
                *(f"{median(each['seconds'][method] for each in own):.3f}" for method in ("exact", "acc", "acc-paper")),
                *(f"{fmean(each['excess'][method] for each in own):.2%}" for method in ("acc", "acc-paper")),
            ]
        )
    return [
        [
            *grid.grid,
            "proved",
            "exact, s",
            "improved, s",
            "published, s",
            "improved, above the best",
            "published, above the best",
        ],
        *rows,
    ]


def _compare_one(_: None, kind: str, settings: dict[str, Any], time_limit: float) -> Piece:
    cohort = _generated(kind, settings)
    if not isinstance(cohort, Cohort):
        raise InputError(f"{kind} gives a table, not an instance.")
    comparison = compare(cohort.problem(), time_limit=time_limit)
    if any(result.status == "interrupted" for result in comparison.results.values()):
        raise KeyboardInterrupt
    return {
        "is_proved": comparison.is_proved,
        "seconds": {method: result.seconds for method, result in comparison.results.items()},
        "excess": {method: (comparison.distance(method) or (0.0,))[0] for method in comparison.results},
    }

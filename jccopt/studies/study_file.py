"""What a study's TOML file may hold, and making the models and tables that it names."""

from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, PositiveInt

from jccopt.core import checks
from jccopt.core.errors import InputError
from jccopt.datasets import GENERATORS
from jccopt.io.config import read_toml
from jccopt.io.files import validated
from jccopt.models.named import make_model
from jccopt.models.pipeline import RiskPipeline
from jccopt.tables.cells import spellings_of
from jccopt.tables.labels import category_keys, find_columns
from jccopt.tables.reading.reader import read_table
from jccopt.tables.stored import STRICT
from jccopt.tables.target import binary_target

# The fields of a Score that a study can tabulate, and how each is printed.
METRIC_FORMATS = {
    "auc": ".3f",
    "average_precision": ".3f",
    "brier": ".3f",
    "ece": ".3f",
    "path_length": ".1f",
    "features_used": ".1f",
    "n_clusters": ".1f",
    "seconds": ".1f",
}
READING_KEYS = {"header", "sheet", "encoding", "missing", "drop", "categorical"}  # those of `read_table`


class TableEntry(BaseModel):
    """A file under the data folder, or a generator's `kind` with its settings."""

    model_config = STRICT
    path: str | None = None
    generate: dict[str, Any] | None = None
    target: str = "outcome"
    positive: list[str | float] = []
    header: bool = True
    sheet: str | None = None
    encoding: str | None = None
    missing: list[str] = []
    drop: list[str] = []
    categorical: list[str] = []
    exclude: dict[str, list[str | float]] = {}  # rows with these values
    keep: list[str] = []
    group: str | None = None
    weight: str | None = None
    sample: int | None = Field(None, gt=0)  # rows


class InstanceSet(BaseModel):
    """Instance files, samples of a table, or every combination of a generator's listed settings."""

    model_config = STRICT
    files: list[str] = []
    table: str | None = None
    samples: list[PositiveInt] = []  # rows
    kind: str = "planted"
    grid: dict[str, list[int | float]] | None = None
    seeds: int | None = Field(None, gt=0, le=10_000)  # by default 5, or 1 for files
    time_limit: float = Field(60.0, gt=0)


class Study(BaseModel):
    """Solvers compared on grids of instances, models compared on tables, or both."""

    model_config = STRICT
    title: str
    instances: list[InstanceSet] = []
    problem: dict[str, list[Any]] = {}  # the values that each setting takes in turn
    runs: list[dict[str, Any]] = []
    shift: float = Field(1.0, gt=0)  # seconds, of the shifted geometric means
    tables: dict[str, TableEntry] = {}
    models: dict[str, dict[str, Any]] = {}  # `model` is its name for make_model, by default the key
    metrics: list[str] = ["auc"]
    folds: int = 5
    repeats: int | None = None
    test_share: float | None = None
    random_state: int = Field(0, ge=0)


def read_study(path: str | Path) -> Study:
    """The file's content, checked."""
    study = validated(Study, read_toml(path))
    if not (study.tables if study.models else study.instances):
        raise InputError("A study needs [[instances]], or both [tables] and [models].")
    if (study.runs or study.problem) and not study.instances:
        raise InputError("[[runs]] and [problem] need [[instances]].")
    for metric in study.metrics:
        checks.choice("metric", metric, METRIC_FORMATS)
    return study


def study_model(title: str, settings: dict[str, Any], seed: int) -> RiskPipeline:
    """The pipeline of one entry of [models]. Its own `model` and `random_state` come before the title and seed."""
    arguments: dict[str, Any] = {"name": title, "random_state": seed} | settings
    if "model" in arguments:
        arguments["name"] = arguments.pop("model")
    return make_model(**arguments)


def generated(kind: Any, settings: dict[str, Any]) -> Any:
    """What the generator `kind` draws with these settings."""
    make = GENERATORS[checks.choice("kind of cohort", kind, GENERATORS)]
    for name in settings:
        checks.choice(f"setting of {kind}", name, signature(make).parameters)
    return make(**settings)


def _holds_any(column: pd.Series, values: list[str | float]) -> np.ndarray:
    codes, spellings = spellings_of(column)
    keys = category_keys([*values, *spellings])
    return np.isin(keys[len(values) :], keys[: len(values)])[codes]


def load_table(entry: TableEntry, folder: Path, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The table of one entry of [tables], and its outcome."""
    if entry.generate is not None:
        others = entry.model_fields_set - {"generate"}
        if others:
            raise InputError(f"A generated table takes no {others.pop()}.")
        settings = {"random_state": seed} | entry.generate
        drawn = generated(settings.pop("kind", None), settings)
        return pd.DataFrame(drawn.rows), drawn.outcome
    if entry.path is None:
        raise InputError("Each table needs path or generate.")
    table = read_table(folder / entry.path, **entry.model_dump(include=READING_KEYS))
    for column, values in zip(find_columns(entry.exclude, list(table.columns)), entry.exclude.values(), strict=True):
        is_excluded = _holds_any(table[column], values)
        table = table[~is_excluded]
    if entry.sample is not None:
        table = table.sample(min(entry.sample, len(table)), random_state=seed)
    [target] = find_columns([entry.target], list(table.columns))
    is_positive, _ = binary_target(table.pop(target), [str(label) for label in entry.positive])
    return table, is_positive

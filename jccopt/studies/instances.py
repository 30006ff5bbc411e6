"""The instances of a solver study. Each is made when its run begins, so that a large grid takes no memory."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from jccopt.core import checks
from jccopt.core.errors import InputError
from jccopt.core.problem import JCCProblem
from jccopt.datasets import Cohort as Generated
from jccopt.datasets import bundled_instances
from jccopt.io.config import KEYS
from jccopt.io.instances import load_instance
from jccopt.models.cohort import Cohort
from jccopt.studies.study_file import InstanceSet, Study, generated, load_table
from jccopt.tables.problems import problem_from_table

DRAWN_SEEDS = 5  # by default, of a generator or a table
type Sources = dict[str, JCCProblem | Cohort]  # what the instances are made from, by name


class Drawn(NamedTuple):
    problem: JCCProblem
    unseen: Cohort | None = None  # the patients of its table who are not in it


@dataclass(frozen=True)
class Instance:
    source: str  # a file, a table or a generator
    seed: int = 0
    drawing: Mapping[str, Any] = field(default_factory=dict)  # a generator's settings, or a table's `sample`
    settings: Mapping[str, Any] = field(default_factory=dict)  # of the problem
    time_limit: float = 60.0

    @property
    def name(self) -> str:
        settings = {**self.drawing, **self.settings}
        return ", ".join([self.source, *(f"{key} = {value}" for key, value in settings.items())])

    def draw(self, sources: Sources) -> Drawn:
        source = sources.get(self.source)
        if isinstance(source, Cohort):
            return self._sample(source)
        if source is None:
            cohort = generated(self.source, {**self.drawing, "random_state": self.seed})
            if not isinstance(cohort, Generated):
                raise InputError(f"{self.source} gives a table, not an instance.")
            source = cohort.problem()
        return Drawn(source.replace(**self.settings) if self.settings else source)

    def _sample(self, cohort: Cohort) -> Drawn:
        """Even its preprocessing sees only the sample, so that the others are a fair test."""
        n_rows = checks.integer(f"A sample of {self.source}", self.drawing["sample"], 4, cohort.outcome.size - 2)
        every = np.arange(cohort.outcome.size)
        rows, _ = train_test_split(every, train_size=n_rows, stratify=cohort.outcome, random_state=self.seed)
        seen = cohort.take(np.sort(rows))
        roles: dict[str, Any] = {"groups": seen.patients, "sample_weight": seen.weights}
        problem = problem_from_table(seen.table, seen.outcome, **roles, **self.settings)
        return Drawn(problem, cohort.take(np.flatnonzero(~np.isin(cohort.patients.codes, cohort.patients.codes[rows]))))


def combinations(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    for key, values in grid.items():
        if not values:
            raise InputError(f"{key} lists no value.")
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def study_instances(study: Study, folder: Path) -> tuple[list[Instance], Sources]:
    for key in study.problem:
        checks.choice("[problem] key", key, KEYS["problem"])
    sources: Sources = {}
    instances = []
    for entry in study.instances:
        n_seeds = entry.seeds or (1 if entry.files else DRAWN_SEEDS)
        seeds = range(study.random_state, study.random_state + n_seeds)
        grid = product(_drawings(entry, study, folder, sources), combinations(study.problem), seeds)
        for (source, drawing), settings, seed in grid:
            instances.append(Instance(source, seed, drawing, settings, entry.time_limit))
    for (name, _), count in Counter((instance.name, instance.seed) for instance in instances).items():
        if count > 1:
            raise InputError(f"The instance {name!r} is listed twice. To vary the time limit, list it under [[runs]].")
    return instances, sources


def _drawings(entry: InstanceSet, study: Study, folder: Path, sources: Sources) -> Iterator[tuple[str, dict[str, Any]]]:
    """Reads what they need into `sources`."""
    has_table = entry.table is not None
    if sum([bool(entry.files), has_table, entry.grid is not None]) != 1 or has_table != bool(entry.samples):
        raise InputError("Each entry of [[instances]] needs files, or a generator's grid, or a table with samples.")
    for pattern in entry.files:
        for name, path in _matches(pattern, folder).items():
            sources[name] = load_instance(path)
            yield name, {}
    if entry.table is not None:
        described = study.tables[checks.choice("table", entry.table, study.tables)]
        table, outcome = load_table(described, folder, study.random_state)
        roles = described.weight, described.group, described.keep
        sources[entry.table] = Cohort.of(pd.DataFrame(table), np.asarray(outcome, int), *roles, is_binary=True)
        yield from ((entry.table, {"sample": n_rows}) for n_rows in entry.samples)
    if entry.grid is not None:
        yield from ((entry.kind, drawing) for drawing in combinations(entry.grid))


def _matches(pattern: str, folder: Path) -> dict[str, str | Path]:
    """Files under the folder, or else bundled instances."""
    paths = [Path(pattern)] if Path(pattern).is_absolute() or not Path(pattern).parts else sorted(folder.glob(pattern))
    found: dict[str, str | Path] = {
        str(path.relative_to(folder) if folder in path.parents else path): path for path in paths
    }
    found = found or {name: name for name in bundled_instances() if fnmatch(name, pattern)}
    if not found:
        raise InputError(f"{pattern!r} matches no file under {folder}, and no bundled instance.")
    return found

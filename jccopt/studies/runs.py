"""Every way of solving on every instance: the one loop of all solver studies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from jccopt.core import checks
from jccopt.core.errors import JCCError
from jccopt.core.notices import collecting
from jccopt.core.problem import JCCProblem
from jccopt.core.result import Progress, Result
from jccopt.core.settings import ACCSettings, ExactSettings, Settings
from jccopt.optimize.acc.starts import solve_acc
from jccopt.optimize.exact import solve_exact
from jccopt.studies.checkpoints import JobResult, run_jobs
from jccopt.studies.folds import without_cells
from jccopt.studies.instances import Drawn, Instance, Sources, combinations
from jccopt.tables.surprises import quietly
from jccopt.validation.auc import auc

METHODS: dict[str, tuple[Callable[..., Result], type[Settings]]] = {
    "exact": (solve_exact, ExactSettings),
    "acc": (solve_acc, ACCSettings),
}
FIGURES = ("objective", "lower_bound", "gap", "root_bound", "nodes", "seconds", "test_auc")
FAILED = "failed"


@dataclass(frozen=True)
class Run:
    """One way of solving. `solve` stands in for the method's own function, and may return figures by their names."""

    name: str
    method: str
    settings: Mapping[str, Any]
    solve: Callable[[JCCProblem], Result | JobResult] | None = None


def expanded_runs(entries: Sequence[Mapping[str, Any]]) -> list[Run]:
    """Each combination of an entry's lists is a run."""
    runs: dict[str, Run] = {}
    for entry in entries:
        # routing_features is the one setting whose single value is a list.
        grid = {
            key: own if isinstance(own, list) and key != "routing_features" else [own] for key, own in entry.items()
        }
        for settings in combinations(grid):
            method = checks.choice("method", settings.pop("method", "exact"), METHODS)
            _, kind = METHODS[method]
            kind.of(settings)
            words = [value if isinstance(value, str) else f"{key} = {value}" for key, value in settings.items()]
            name = ", ".join([method, *words])
            runs[name] = Run(name, method, settings)
    return list(runs.values())


def run_all(
    instances: Sequence[Instance],
    sources: Sources,
    runs: Sequence[Run],
    n_jobs: int | None = None,
    checkpoint: str | Path | None = None,
) -> pd.DataFrame:
    """A row for each run on each instance. `trace` holds its objective and bound over time."""
    jobs = [(instance, run) for instance in instances for run in runs]
    results = run_jobs(_run_one, sources, jobs, n_jobs, checkpoint)
    keys = list(dict.fromkeys(key for instance in instances for key in (*instance.drawing, *instance.settings)))
    rows = [_described(*job) | result for job, result in zip(jobs, results, strict=True)]
    columns = ["instance", "source", *keys, "seed", "run", "method", "solver", "formulation", "time_limit", "status"]
    table = pd.DataFrame(rows, columns=[*columns, *FIGURES, "error", "trace"])
    return table.astype(dict.fromkeys(FIGURES, float) | {"nodes": "Int64"})


def _described(instance: Instance, run: Run) -> dict[str, Any]:
    solver = run.settings.get("solver", "auto")
    is_mip = run.method == "exact" and solver.lower() not in ("auto", "native")
    return {
        "instance": instance.name,
        "source": instance.source,
        **instance.drawing,
        **instance.settings,
        "seed": instance.seed,
        "run": run.name,
        "method": run.method,
        "solver": solver,
        "formulation": run.settings.get("formulation", "strong") if is_mip else None,
        "time_limit": run.settings.get("time_limit", instance.time_limit),
        "status": FAILED,
        "trace": [],
    }


def _run_one(sources: Sources, instance: Instance, run: Run) -> JobResult:
    """A failure is recorded, not raised, since it must not lose the other runs."""
    try:
        with collecting(), quietly():
            drawn = instance.draw(sources)
            solve, _ = METHODS[run.method]
            settings = {"time_limit": instance.time_limit, "random_state": instance.seed, **run.settings}
            result = solve(drawn.problem, **settings) if run.solve is None else run.solve(drawn.problem)
            return _figures(result, drawn) if isinstance(result, Result) else result
    except JCCError as error:
        columns = getattr(sources.get(instance.source), "table", None)
        return {
            "error": str(error)
            if columns is None
            else without_cells(str(error), {*columns, str(run.settings.get("solver"))})
        }
    except Exception as error:  # another library's message may hold a cell of the table
        return {"error": type(error).__name__}


def _figures(result: Result, drawn: Drawn) -> JobResult:
    if result.status == "interrupted":
        raise KeyboardInterrupt  # an unfinished run must not be saved
    figures = {name: getattr(result, name) for name in ("solver", "status", *FIGURES[:-1])}
    unseen = drawn.unseen
    if unseen is not None and unseen.outcome.size and result.solution is not None:
        figures["test_auc"] = auc(unseen.outcome == 1, result.decision_function(unseen.table), unseen.weights)
    steps = [list(point) for point in result.trace if isinstance(point, Progress)]
    return figures | {"trace": [*steps, [result.seconds, result.objective, result.lower_bound]]}

"""The exact solver against ACC, on a grid of generated instances."""

from itertools import product
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

from jccopt.core.errors import InputError
from jccopt.core.notices import warn
from jccopt.datasets import Cohort
from jccopt.runtime.errors import WorkerError
from jccopt.studies.checkpoints import JobResult, run_jobs
from jccopt.studies.comparison import compare
from jccopt.studies.study_file import InstanceGrid, generated

TIMED = {"exact": "exact, s", "acc": "improved, s", "acc-paper": "published, s"}  # methods and their headings
HEURISTICS = {"acc": "improved, above the best", "acc-paper": "published, above the best"}


class _InstanceResult(NamedTuple):
    is_proved: bool
    seconds: dict[str, float]  # by method
    excess: dict[str, float]  # of each method's objective, as a share of the best


def compare_grid(grid: InstanceGrid, seed: int, n_jobs: int | None, checkpoint: str | Path | None) -> list[list[str]]:
    """A header, then a row for each combination of settings: median times and mean excesses over its seeds."""
    combinations = [dict(zip(grid.grid, values, strict=True)) for values in product(*grid.grid.values())]
    seeds = range(seed, seed + grid.seeds)
    jobs = [
        (grid.kind, settings | {"random_state": own}, grid.time_limit) for settings in combinations for own in seeds
    ]
    results = run_jobs(_compare_one, None, jobs, n_jobs, checkpoint)
    errors = [result["error"] for result in results if "error" in result]
    if len(errors) == len(results):
        raise WorkerError(f"No instance could be solved. {errors[0]}")
    if errors:
        warn(f"{len(errors):,} of {len(results):,} instances failed, and are left out of the figures. {errors[0]}")
    finished = iter(results)
    table = [[*grid.grid, "proved", *TIMED.values(), *HEURISTICS.values()]]
    for settings in combinations:
        table.append(_row(settings, [next(finished) for _ in seeds]))
    return table


def _row(settings: dict[str, float], of_seeds: list[JobResult]) -> list[str]:
    results = [_InstanceResult(**result) for result in of_seeds if "error" not in result]
    n_failed = len(of_seeds) - len(results)
    proved = f"{sum(result.is_proved for result in results)} of {len(of_seeds)}"
    row = [f"{value:g}" for value in settings.values()]
    row.append(f"{proved}, {n_failed} failed" if n_failed else proved)
    if not results:
        return row + ["-"] * (len(TIMED) + len(HEURISTICS))
    row += [f"{median(result.seconds[method] for result in results):.3f}" for method in TIMED]
    row += [f"{fmean(result.excess[method] for result in results):.2%}" for method in HEURISTICS]
    return row


def _compare_one(_: None, kind: str, settings: dict[str, Any], time_limit: float) -> JobResult:
    cohort = generated(kind, settings)
    if not isinstance(cohort, Cohort):
        raise InputError(f"{kind} gives a table, not an instance.")
    comparison = compare(cohort.problem(), time_limit=time_limit)
    if comparison.is_interrupted:
        raise KeyboardInterrupt  # an unfinished comparison must not be saved
    seconds = {method: result.seconds for method, result in comparison.results.items()}
    excess = dict.fromkeys(comparison.results, 0.0)
    for method in comparison.results:
        distance = comparison.distance(method)
        if distance is not None:
            at_least, _at_most = distance
            excess[method] = at_least
    return _InstanceResult(comparison.is_proved, seconds, excess)._asdict()

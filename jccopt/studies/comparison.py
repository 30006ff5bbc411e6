"""Exact JCC beside ACC."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from jccopt.core import checks
from jccopt.core.checks import Ints
from jccopt.core.gap import FLOOR, is_closed
from jccopt.core.problem import TERMS, JCCProblem
from jccopt.core.result import Progress, Result
from jccopt.core.settings import ACCSettings, ExactSettings
from jccopt.core.text import number
from jccopt.optimize.acc.starts import solve_acc
from jccopt.optimize.exact import solve_exact
from jccopt.runtime.monitor import ProgressCallback
from jccopt.runtime.workers import Workers
from jccopt.solvers import registry

LARGEST_DISTANCE = 10  # a bound that allows more than this many times the optimum says nothing
METHOD_NAMES = {"exact": "exact", "acc": "improved ACC", "acc-paper": "published ACC"}


@dataclass(frozen=True)
class Comparison:
    """`results` holds "exact", "acc" (the improved search) and "acc-paper"; after Ctrl-C, those that ran."""

    results: dict[str, Result]

    @property
    def is_proved(self) -> bool:
        return "exact" in self.results and self.results["exact"].status == "optimal"

    @property
    def best(self) -> Result:
        """The exact result if it is proved, else the one with the lowest objective."""
        if self.is_proved:
            return self.results["exact"]
        return min(self.results.values(), key=lambda result: np.inf if result.objective is None else result.objective)

    @property
    def bracket(self) -> tuple[float, float]:
        """The optimum lies between these."""
        bound = self.results["exact"].lower_bound if "exact" in self.results else None
        return bound or 0.0, self.best.objective or 0.0

    def distance(self, method: str) -> tuple[float, float] | None:
        """How far the method is above the optimum, as a share of it: at least and at most."""
        objective = self.results[method].objective
        if objective is None:
            return None
        lower, upper = self.bracket
        least, most = (max(0.0, objective - each) / max(each, FLOOR) for each in (upper, lower))
        return least, least if self.is_proved else most

    def agreement(self, method: str) -> float | None:
        """The share of positives that the method clusters as the best result does, up to relabelling."""
        labels, reference = self.results[method].labels, self.best.labels
        return None if labels is None or reference is None else agreement(labels, reference)

    @property
    def conclusion(self) -> str:
        lower, upper = self.bracket
        if not self.is_proved:
            bracket = f"The optimum is only bracketed, from {lower:.6g} to {upper:.6g}."
            distance = self.distance("acc") if lower >= FLOOR else None
            if distance is None or distance[1] > LARGEST_DISTANCE:
                return bracket
            rounded_up = math.ceil(1000 * distance[1]) / 1000
            return f"{bracket} ACC's solution is within {rounded_up:.1%} of the optimum, proved."
        verdicts = [
            f"{METHOD_NAMES[method]} "
            + (
                "reached it"
                if is_closed(result.objective or 0.0, upper, 1e-4)
                else f"ended {(self.distance(method) or (0,))[0]:.2%} above it"
            )
            for method, result in self.results.items()
            if method != "exact"
        ]
        return "; ".join([f"The optimum is {upper:.6g}, proved by {self.best.solver}", *verdicts]) + "."

    def table(self) -> list[list[str]]:
        return [
            ["", *(METHOD_NAMES[method] for method in self.results)],
            *result_rows(list(self.results.values())),
            ["above optimum", *(_span(self.distance(method)) for method in self.results)],
            ["same clusters", *(number(self.agreement(method), ".1%") for method in self.results)],
        ]

    def remarks(self) -> list[str]:
        return [f"{METHOD_NAMES[method]}: {note}" for method, result in self.results.items() for note in result.notes]

    def to_dict(self) -> dict[str, Any]:
        results = {
            method: result.to_dict() | {"distance": self.distance(method), "agreement": self.agreement(method)}
            for method, result in self.results.items()
        }
        return {"conclusion": self.conclusion, "bracket": self.bracket, "results": results}


def compare(
    problem: JCCProblem,
    exact_solver: str | None = None,
    acc_solver: str | None = None,
    *,
    exact: Mapping[str, Any] | None = None,
    acc: Mapping[str, Any] | None = None,
    progress: Callable[[str, Progress], object] | None = None,
    **shared: Any,
) -> Comparison:
    """Solve the problem with both searches of ACC, and then exactly, from the better of their solutions.

    `exact` and `acc` hold settings for `solve_exact` and `solve_acc`. Any other keyword, such as
    `time_limit` or `random_state`, goes to each of the two that has such a setting.
    """
    exact_settings, acc_settings = dict(exact or {}), dict(acc or {})
    for key, value in shared.items():
        checks.choice("setting", key, dict.fromkeys(ExactSettings.names() + ACCSettings.names()))
        for settings, kind in ((exact_settings, ExactSettings), (acc_settings, ACCSettings)):
            if key in kind.names():
                settings[key] = value
    # Refuse a bad choice for either method before any of them runs.
    exact_settings["solver"] = registry.resolve(exact_solver or ExactSettings.of(exact_settings).solver, registry.JCC)
    acc_settings["solver"] = registry.resolve(acc_solver or ACCSettings.of(acc_settings).solver, registry.CONVEX)
    problem.columns(ACCSettings.of(acc_settings).routing_features)

    def progress_of(method: str) -> ProgressCallback | None:
        return progress and partial(progress, METHOD_NAMES[method])

    results = {}
    for method, search in (("acc", "improved"), ("acc-paper", "paper")):
        results[method] = solve_acc(problem, progress=progress_of(method), **acc_settings | {"search": search})
        if results[method].status == "interrupted":
            return Comparison(results)
    if exact_settings.get("warm_start", True):
        # The exact solver would spend its own time on the same starts.
        exact_settings |= {"start": Comparison(results).best, "warm_start": False}
    return Comparison({"exact": solve_exact(problem, progress=progress_of("exact"), **exact_settings), **results})


def compare_many(problems: Sequence[JCCProblem], n_jobs: int | None = None, **settings: Any) -> Iterator[Comparison]:
    """`compare` for each problem in order, spread over processes or a cluster."""
    finished, n_given = dict[int, Comparison](), 0
    with Workers(settings, n_jobs, prefer="processes") as workers:
        for at, comparison in workers.as_finished(_compare_with, [(problem,) for problem in problems]):
            finished[at] = comparison
            while n_given in finished:
                yield finished.pop(n_given)
                n_given += 1


def _compare_with(settings: dict[str, Any], problem: JCCProblem) -> Comparison:
    return compare(problem, **settings)


def agreement(labels: Ints, reference: Ints) -> float:
    """The largest share of equal labels under any renumbering of the clusters."""
    size = int(max(labels.max(), reference.max())) + 1
    shared = np.bincount(labels * size + reference, minlength=size * size).reshape(size, size)
    if size <= 6:  # quicker than loading SciPy's solver
        orders = np.array(list(permutations(range(size))))
        return float(shared[np.arange(size), orders].sum(axis=1).max() / labels.size)
    from scipy.optimize import linear_sum_assignment

    return float(shared[linear_sum_assignment(shared, maximize=True)].sum() / labels.size)


def result_rows(results: Sequence[Result]) -> list[list[str]]:
    """One row per field, with a column for each result."""
    return [
        ["solver", *(result.solver for result in results)],
        ["status", *(result.status for result in results)],
        ["objective", *(number(result.objective) for result in results)],
        *(
            [
                f"  {term.replace('_', ' ')}",
                *(number(result.terms[term] if result.terms else None) for result in results),
            ]
            for term in TERMS
        ),
        ["lower bound", *(number(result.lower_bound) for result in results)],
        ["gap", *(number(result.gap, ".4%") for result in results)],
        ["seconds", *(number(result.seconds, ".3f") for result in results)],
    ]


def _span(distance: tuple[float, float] | None) -> str:
    if distance is None:
        return "-"
    least, most = distance
    if most > LARGEST_DISTANCE and most != least:
        return f"{least:.2%} or more"
    return f"{least:.2%}" if least == most else f"{least:.2%} to {most:.2%}"

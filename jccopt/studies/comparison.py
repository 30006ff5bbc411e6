"""Exact JCC beside ACC."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from jccopt.algorithms.acc import solve_acc
from jccopt.algorithms.exact import solve_exact
from jccopt.core import checks
from jccopt.core.checks import Ints
from jccopt.core.gap import FLOOR, is_closed
from jccopt.core.monitor import Progress
from jccopt.core.problem import JCCProblem
from jccopt.core.result import Result
from jccopt.core.settings import ACCSettings, ExactSettings
from jccopt.solvers import registry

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
        objective, (lower, upper) = self.results[method].objective, self.bracket
        if objective is None:
            return None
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
            return f"The exact run stopped early: the optimum is only bracketed, from {lower:.6g} to {upper:.6g}."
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
    """Solve the problem exactly and with both searches of ACC, each on its own.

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

    runs = {
        "exact": partial(solve_exact, **exact_settings),
        "acc": partial(solve_acc, **dict[str, Any](acc_settings, search="improved")),
        "acc-paper": partial(solve_acc, **dict[str, Any](acc_settings, search="paper")),
    }
    results = {}
    for method, run in runs.items():
        results[method] = run(problem, progress=progress and partial(progress, METHOD_NAMES[method]))
        if results[method].status == "interrupted":
            break
    return Comparison(results)


def agreement(labels: Ints, reference: Ints) -> float:
    """The largest share of equal labels under any renumbering of the clusters."""
    size = int(max(labels.max(), reference.max())) + 1
    shared = np.bincount(labels * size + reference, minlength=size * size).reshape(size, size)
    if size <= 6:  # quicker than loading SciPy's solver
        orders = np.array(list(permutations(range(size))))
        return float(shared[np.arange(size), orders].sum(axis=1).max() / labels.size)
    from scipy.optimize import linear_sum_assignment

    return float(shared[linear_sum_assignment(shared, maximize=True)].sum() / labels.size)

"""The best few solutions that really differ; see formulations/jcc.md."""

from collections.abc import Iterator
from itertools import permutations, product
from typing import Any

import numpy as np

from jccopt.core import checks
from jccopt.core.checks import Mask
from jccopt.core.gap import is_closed
from jccopt.core.notices import warn
from jccopt.core.problem import JCCProblem
from jccopt.core.result import Result
from jccopt.core.settings import ExactSettings
from jccopt.optimize.arguments import as_model
from jccopt.optimize.exact import DEFAULT_SECONDS, solve_model
from jccopt.runtime.monitor import Monitor

GAP = 1e-6  # tighter than usual, since neighbours in the list can be close
SAME_LOSS = 1e-7


def solve_k_best(problem: Any, k: int, solver: str = "auto", *, time_limit: float = DEFAULT_SECONDS) -> list[Result]:
    """The `k` best clusterings, each with its best classifiers, that differ by more than renumbering or a tie.

    Parameters
    ----------
    problem : JCCProblem or pyomo.environ.ConcreteModel
        A problem, or a model from `jcc_model`, edited or not. The model is not changed.
    k : int
        How many are wanted.
    solver : str, default "auto"
        As for `solve_model`. Each solution takes it one solve or more.
    time_limit : float, default 600
        Seconds for all of them.

    Returns
    -------
    list of Result
        With rising objectives. Each one's status and bound are about the clusterings that were left. The list is
        shorter if there are no more, or if a solve ended unproved, which a warning then says.

    Examples
    --------
    >>> from jccopt import load_instance, solve_k_best
    >>> best, second = solve_k_best(load_instance("tiny-plain"), 2)
    >>> round(best.objective, 3), second.objective > best.objective
    (2.978, True)
    """
    from jccopt.formulations.exclusions import exclude

    checks.integer("k", k, 1)
    monitor = Monitor(ExactSettings(time_limit=time_limit).seconds_allowed)
    model = as_model(problem, break_symmetry=True).clone()
    found: list[Result] = []
    while len(found) < k:
        result = solve_model(model, solver, time_limit=monitor.remaining, gap=GAP)
        if result.objective is not None and not (
            found and is_closed(result.objective, found[-1].objective or 0.0, 2 * GAP)
        ):
            found.append(result)
        if result.status != "optimal":
            if result.status != "infeasible":
                warn(f"A solve ended with the status {result.status}, so the list may lack a better solution.")
            break
        for places in _renumberings(model.declaration.problem, _tied_places(result)):
            exclude(model, places)
    return found


def _tied_places(result: Result) -> Mask:
    """For each positive, the clusters in which these classifiers serve it as well as in its own."""
    assert result.problem is not None
    assert result.solution is not None
    labels, coef, intercept = result.solution
    is_own = labels[:, None] == np.arange(len(coef))
    if result.problem.cohesion or result.added is not None:  # a move could cost more than its loss
        return is_own
    losses = np.maximum(0.0, 1.0 - (result.problem.positives @ coef.T + intercept))
    return losses <= losses[is_own][:, None] + SAME_LOSS


def _renumberings(problem: JCCProblem, places: Mask) -> Iterator[Mask]:
    twins = problem.constraints.interchangeable
    for orders in product(*map(permutations, twins)):
        numbers = np.arange(problem.n_clusters)
        for own, order in zip(twins, orders, strict=True):
            numbers[own] = order
        yield places[:, numbers]

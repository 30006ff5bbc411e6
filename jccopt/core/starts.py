"""Where a solve starts from: an earlier result, or labels."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.core.problem import JCCProblem, Solution
from jccopt.core.result import Result

type Start = Result | ArrayLike


class StartingPoint(NamedTuple):
    """What a solve takes from a start. It need not keep the constraints."""

    labels: Ints
    coef: Floats | None = None  # under a limit on features, it says which to use


def starting_point(problem: JCCProblem, start: Start | None) -> StartingPoint | None:
    if isinstance(start, Result):
        labels, coef, _ = starting_solution(problem, start)
        return StartingPoint(labels, coef)
    if isinstance(start, str | Path):
        raise InputError("start takes a result or labels; read a saved result with load_result.")
    return None if start is None else StartingPoint(problem.checked_labels(start))


def starting_solution(problem: JCCProblem, start: Result) -> Solution:
    """The result's classifiers as a solution of this problem, which may have other rows or more clusters."""
    if start.solution is None:
        raise InputError(f"The start has no solution: its status is {start.status}.")
    own_labels, own_coef, own_intercept = start.solution
    _check_features(problem, start)
    n_own = len(own_coef)
    if n_own > problem.n_clusters:
        raise InputError(f"The start has {n_own} clusters, more than the problem's {problem.n_clusters}.")
    n_empty = problem.n_clusters - n_own
    coef = np.pad(own_coef, [(0, n_empty), (0, 0)])
    intercept = np.pad(own_intercept, (0, n_empty), constant_values=-1.0)
    # Its labels mean something only for the same rows, which a saved result cannot show. So the better ones win.
    candidates = [own_labels] if own_labels.size == problem.n_positives else []
    candidates.append((problem.positives @ own_coef.T + own_intercept).argmax(axis=1))

    def rank(labels: Ints) -> tuple[bool, float]:
        membership = problem.constraints.membership
        return membership is not None and not membership.allows(labels), problem.objective(labels, coef, intercept)

    return Solution(min(candidates, key=rank), coef, intercept)


def _check_features(problem: JCCProblem, start: Result) -> None:
    if start.outline.n_features != problem.n_features:
        raise InputError(f"The start has {start.outline.n_features} features and the problem {problem.n_features}.")
    for theirs, ours in zip(start.outline.feature_names or (), problem.feature_names or (), strict=False):
        if theirs != ours:
            raise InputError(f"The start has the feature {theirs!r} where the problem has {ours!r}.")

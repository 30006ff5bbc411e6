"""What each constraint of a problem costs in objective."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from jccopt.core.constraints import SIGNS
from jccopt.core.gap import FLOOR, is_closed
from jccopt.core.problem import JCCProblem
from jccopt.core.result import Progress, Result
from jccopt.core.settings import ExactSettings
from jccopt.core.text import number
from jccopt.optimize.acc.starts import DEFAULT_STARTS, solve_acc
from jccopt.optimize.exact import solve_exact

ALL = "all"
MODEST_SECONDS = 10.0  # a judgement: there are up to seven lifted problems, and they are a side question
PROVED, PROVED_RANGE, ESTIMATE = "proved", "proved range", "ACC's estimate"
EXPLANATIONS = {
    PROVED_RANGE: "A cost is a range where the optimum without the constraint was not proved in the time.",
    ESTIMATE: "The costs are ACC's estimates, since the optimum is not proved. They may be too high or too low.",
}
MEANING = "A constraint's cost is how far the objective falls without it; its share is of the constrained objective."
INTERRUPTED = "The run was interrupted before the cost of every constraint was known."
Solve = Callable[..., Result]


@dataclass(frozen=True)
class ConstraintCost:
    lifted: str  # a constraint's name, "signs" or ALL
    objective: float  # the best that was found without it
    cost: float
    share: float
    basis: str  # PROVED, PROVED_RANGE or ESTIMATE
    highest_cost: float | None = None  # these two are the upper end of a proved range
    highest_share: float | None = None

    def row(self) -> list[str]:
        cost = _span(self.cost, self.highest_cost, ".4g")
        return [self.lifted, number(self.objective), cost, _span(self.share, self.highest_share, ".2%"), self.basis]


@dataclass(frozen=True)
class ConstraintCosts:
    costs: list[ConstraintCost]
    is_interrupted: bool

    def table(self) -> list[list[str]]:
        return [["without", "objective", "cost", "share", "basis"], *(cost.row() for cost in self.costs)]

    def remarks(self) -> list[str]:
        bases = {cost.basis for cost in self.costs}
        remarks = [MEANING] if self.costs else []
        remarks += [explanation for basis, explanation in EXPLANATIONS.items() if basis in bases]
        return [*remarks, INTERRUPTED] if self.is_interrupted else remarks

    def to_list(self) -> list[dict[str, Any]]:
        return [asdict(cost) for cost in self.costs]


def price_constraints(
    problem: JCCProblem,
    best: Result,
    exact: Mapping[str, Any],
    acc: Mapping[str, Any],
    acc_seconds: float,
    progress: Callable[[str, Progress], object] | None = None,
) -> ConstraintCosts:
    """Solve the problem again without each constraint, and without all: exactly if `best` is proved, else by ACC.

    `exact` and `acc` are the user's settings. Each solve gets MODEST_SECONDS, or the `acc_seconds` that ACC took
    on the problem itself if that is longer, and never more than the user's limit.
    """
    solve: Solve
    if best.status == "optimal":
        solve = solve_exact
        settings = dict(exact)
    else:
        solve = solve_acc
        # From a start ACC would try no other, and would miss clusters that only the constraints forbade.
        settings = {**acc, "search": "improved", "n_starts": acc.get("n_starts") or DEFAULT_STARTS}
    limits = [max(MODEST_SECONDS, acc_seconds), settings.get("time_limit")]
    settings |= {"start": best, "time_limit": min(limit for limit in limits if limit is not None)}

    costs: list[ConstraintCost] = []
    with suppress(KeyboardInterrupt):  # between two solves, where neither hears it
        for lifted, names in _liftings(problem):
            report = None if progress is None else partial(progress, f"without {lifted}")
            result = solve(problem.replace(**dict.fromkeys(names)), progress=report, **settings)
            if result.status == "interrupted":
                break
            # A solution without one constraint is also one without all.
            known = [cost.objective for cost in costs] if lifted == ALL else []
            costs.append(_cost(lifted, problem, best, result, known))
        else:
            return ConstraintCosts(costs, is_interrupted=False)
    return ConstraintCosts(costs, is_interrupted=True)


def _liftings(problem: JCCProblem) -> Iterator[tuple[str, list[str]]]:
    """The signs go together, since one sign on a table's level can put features in both lists."""
    liftings: dict[str, list[str]] = {}
    for name in problem.stated_constraints:
        liftings.setdefault("signs" if name in SIGNS else name, []).append(name)
    yield from liftings.items()
    if len(liftings) > 1:
        yield ALL, list(problem.stated_constraints)


def _cost(lifted: str, problem: JCCProblem, best: Result, result: Result, known: list[float]) -> ConstraintCost:
    assert best.objective is not None
    constrained = best.objective
    objectives = [constrained, *known]
    # A solution that keeps the lifted constraints anyway shows a better search, and no cost.
    if result.solution is not None and problem.violations(*result.solution):
        objectives.append(problem.objective(*result.solution))
    objective = min(objectives)
    cost = 0.0 if is_closed(constrained, objective, ExactSettings.gap) else constrained - objective
    scale = max(constrained, FLOOR)
    if best.status != "optimal":
        return ConstraintCost(lifted, objective, cost, cost / scale, ESTIMATE)
    if result.status == "optimal":
        return ConstraintCost(lifted, objective, cost, cost / scale, PROVED)
    highest = max(cost, constrained - (result.lower_bound or 0.0))
    return ConstraintCost(lifted, objective, cost, cost / scale, PROVED_RANGE, highest, highest / scale)


def _span(least: float, most: float | None, style: str) -> str:
    return format(least, style) if most is None else f"{least:{style}} to {most:{style}}"

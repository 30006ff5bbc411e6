"""The JCC mixed-integer program in Pyomo; see formulations/jcc.md.

The paper's z, β, β₀, ξ, ζ and σ are assign, coef, intercept, positive_slack, negative_slack and same_cluster.
"""

from dataclasses import dataclass
from itertools import combinations, pairwise, permutations
from typing import Any, Self

import numpy as np
import pyomo.environ as pyo

from jccopt.core import checks
from jccopt.core.checks import Floats
from jccopt.core.errors import InputError
from jccopt.core.problem import JCCProblem
from jccopt.core.settings import FORMULATIONS
from jccopt.formulations.constraints import add_constraints

MOST_TERMS = 2_000_000  # Pyomo needs several seconds for these, and no general solver would end
TERMS_PER_PAIR = 8  # a constraint on a pair takes as long to build as this many terms of a margin


@dataclass(frozen=True, eq=False)
class Declaration:
    """What a model was built from, kept as `model.declaration`."""

    problem: JCCProblem
    formulation: str
    constraints: dict[str, int]  # how many of each name
    order: list[int]  # of the positives in symmetry breaking; empty without it

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def jcc_model(problem: JCCProblem, formulation: str = "strong", break_symmetry: bool = False) -> pyo.ConcreteModel:
    """Declare a JCC problem as an unsolved mixed-integer program.

    Add constraints, variables and terms of the objective, then call `solve_model`.

    Parameters
    ----------
    problem : JCCProblem
        What to declare, with all its constraints.
    formulation : {"strong", "printed"}, default "strong"
        The program as the paper prints it, or an equivalent one that solvers find easier.
    break_symmetry : bool, default False
        Whether to order clusters of equal budget. Added constraints must then treat those clusters alike, or the
        optimum may be cut off.

    Returns
    -------
    pyomo.environ.ConcreteModel
        `assign[i, l]` puts positive i in cluster l, and `coef[l, d]` and `intercept[l]` are its classifier.

    Examples
    --------
    >>> import pyomo.environ as pyo
    >>> from jccopt import load_instance
    >>> from jccopt.formulations import jcc_model
    >>> model = jcc_model(load_instance("tiny-plain"))
    >>> model.together = pyo.Constraint(expr=model.assign[0, 0] == model.assign[1, 0])
    >>> len(model.assign)
    16
    """
    is_strong = checks.choice("formulation", formulation, FORMULATIONS) == "strong"
    _check_size(problem)
    model = pyo.ConcreteModel(name="jcc")
    model.positives = pyo.RangeSet(0, problem.n_positives - 1)
    model.negatives = pyo.RangeSet(0, problem.n_negatives - 1)
    model.clusters = pyo.RangeSet(0, problem.n_clusters - 1)
    model.features = pyo.RangeSet(0, problem.n_features - 1)
    _add_classifiers(model, problem)
    _add_assignment(model, problem, is_strong)
    if problem.cohesion:
        _add_pairs(model, is_strong)
    add_constraints(model, problem)
    order = _add_symmetry_breaking(model, problem) if break_symmetry else []
    model.objective = pyo.Objective(expr=objective_expression(model, problem, formulation))
    constraints = {constraint.name: len(constraint) for constraint in model.component_objects(pyo.Constraint)}
    model.declaration = Declaration(problem, formulation, constraints, order)
    return model


def _check_size(problem: JCCProblem) -> None:
    n_rows, n_features = problem.rows.shape
    pairs = problem.n_positives**2 if problem.cohesion else 0
    pairs += len(problem.together or ()) + len(problem.apart or ())
    terms = problem.n_clusters * (n_rows * (n_features + 2) + TERMS_PER_PAIR * pairs)
    if terms > MOST_TERMS:
        raise InputError(
            f"The MIP would have about {terms:,} terms, and at most {MOST_TERMS:,} are built. "
            "Use ACC (solve_acc, --method acc), or the native solver for a bounded run."
        )


def _score(model: pyo.ConcreteModel, cluster: int, row: Floats) -> Any:
    weighted = pyo.quicksum(value * model.coef[cluster, d] for d, value in enumerate(row.tolist()) if value)
    return weighted + model.intercept[cluster]


def _add_classifiers(model: pyo.ConcreteModel, problem: JCCProblem) -> None:
    budgets = problem.budgets.tolist()
    negatives = checks.dense(problem.negatives)
    weights = (model.clusters, model.features)
    model.coef = pyo.Var(*weights)
    model.coef_size = pyo.Var(*weights, within=pyo.NonNegativeReals)
    model.intercept = pyo.Var(model.clusters)
    model.negative_slack = pyo.Var(model.negatives, model.clusters, within=pyo.NonNegativeReals)

    model.size_above = pyo.Constraint(*weights, rule=lambda m, c, d: m.coef[c, d] <= m.coef_size[c, d])
    model.size_below = pyo.Constraint(*weights, rule=lambda m, c, d: -m.coef[c, d] <= m.coef_size[c, d])
    model.l1_budget = pyo.Constraint(model.clusters, rule=lambda m, c: sum(m.coef_size[c, :]) <= budgets[c])
    model.negative_margin = pyo.Constraint(
        model.negatives, model.clusters, rule=lambda m, j, c: m.negative_slack[j, c] >= 1 + _score(m, c, negatives[j])
    )


def _add_assignment(model: pyo.ConcreteModel, problem: JCCProblem, is_strong: bool) -> None:
    positives = checks.dense(problem.positives)
    big_m = _big_m(problem, is_strong)
    places = (model.positives, model.clusters)
    model.assign = pyo.Var(*places, within=pyo.Binary)
    model.big_m = pyo.Param(*places, mutable=True, initialize=lambda _, i, c: float(big_m[i, c]))
    # A positive pays in one cluster only, so the strong formulation gives it one slack.
    slack_indices = (model.positives,) if is_strong else places
    model.positive_slack = pyo.Var(*slack_indices, within=pyo.NonNegativeReals)

    def positive_margin(m: pyo.ConcreteModel, i: int, c: int) -> Any:
        slack = m.positive_slack[i] if is_strong else m.positive_slack[i, c]
        elsewhere = 1 - m.assign[i, c] if is_strong else sum(m.assign[i, k] for k in m.clusters if k != c)
        return slack >= 1 - _score(m, c, positives[i]) - m.big_m[i, c] * elsewhere

    model.one_cluster = pyo.Constraint(model.positives, rule=lambda m, i: sum(m.assign[i, c] for c in m.clusters) == 1)
    model.positive_margin = pyo.Constraint(*places, rule=positive_margin)


def _big_m(problem: JCCProblem, is_strong: bool) -> Floats:
    """A bound on every positive's hinge loss in every cluster, at some optimum.

    Raising an intercept costs nothing until a negative x_j reaches its margin. There the loss of x_i is
    2 + β·(x_j − x_i), at most 2 + T·‖x_j − x_i‖∞. The printed M bounds that norm by 2·max|x|.
    No constraint of a problem holds an intercept down, so the argument covers them all.
    """
    positives = checks.dense(problem.positives)
    negatives = checks.dense(problem.negatives)
    if is_strong:
        reach = np.maximum(negatives.max(axis=0) - positives, positives - negatives.min(axis=0)).max(axis=1)
        return 2 + np.outer(reach, problem.budgets)
    printed = 2 + 2 * problem.budgets.max() * abs(problem.rows).max()
    return np.full((problem.n_positives, problem.n_clusters), printed)


def _add_pairs(model: pyo.ConcreteModel, is_strong: bool) -> None:
    """The objective pushes same_cluster down to 0 or 1, so the strong formulation leaves it continuous."""
    pairs = combinations(model.positives, 2) if is_strong else permutations(model.positives, 2)
    model.pairs = pyo.Set(dimen=2, initialize=list(pairs))
    model.same_cluster = pyo.Var(model.pairs, within=pyo.UnitInterval if is_strong else pyo.Binary)
    model.pair_link = pyo.Constraint(
        model.pairs, model.clusters, rule=lambda m, i, k, c: m.assign[i, c] + m.assign[k, c] - m.same_cluster[i, k] <= 1
    )


def _add_symmetry_breaking(model: pyo.ConcreteModel, problem: JCCProblem) -> list[int]:
    """Number twin clusters by their first member among a few positives that are hard to fit."""
    order = _hard_positives(problem, 3 * problem.n_clusters)
    model.first_member = pyo.ConstraintList()
    for twins in problem.constraints.interchangeable:
        for earlier, later in pairwise(twins):
            for rank, i in enumerate(order):
                model.first_member.add(model.assign[i, later] <= sum(model.assign[k, earlier] for k in order[:rank]))
    return order


def _hard_positives(problem: JCCProblem, count: int) -> list[int]:
    """Those least far from the negatives along the other positives' directions: they raise the bound most."""
    offsets = checks.dense(problem.positives) - problem.negatives.mean(axis=0)
    alignments = ((offsets @ (offsets.T @ offsets)) * offsets).sum(axis=1)
    return np.argsort(alignments, kind="stable")[:count].tolist()


def _weighted_sum(slacks: pyo.Var, costs: Floats) -> Any:
    """A row has one slack, or one in each cluster."""
    slack_costs = np.repeat(costs, len(slacks) // costs.size).tolist()
    return pyo.quicksum(cost * slack for cost, slack in zip(slack_costs, slacks.values(), strict=True))


def objective_expression(model: pyo.ConcreteModel, problem: JCCProblem, formulation: str) -> Any:
    expression = (
        0.5 * pyo.quicksum(coef**2 for coef in model.coef.values())
        + _weighted_sum(model.positive_slack, problem.positive_costs)
        + _weighted_sum(model.negative_slack, problem.negative_costs)
    )
    if not problem.cohesion:
        return expression
    points = checks.dense(problem.positives)
    weight = problem.cohesion * (2 if formulation == "strong" else 1)  # there a pair stands for both orders
    return expression + pyo.quicksum(
        weight * float(np.square(points[i] - points[k]).sum()) * model.same_cluster[i, k] for i, k in model.pairs
    )

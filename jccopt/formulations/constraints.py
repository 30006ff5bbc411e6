"""A problem's constraints as rows of its JCC model, the same in both formulations; see formulations/jcc.md.

That page's y and w are cluster_uses and any_uses. Every row treats all clusters alike, but for their budgets, and
none mentions an intercept. So symmetry breaking and the big-M stay valid.
"""

from typing import Any

import pyomo.environ as pyo

from jccopt.core.feature_limits import FeatureLimits
from jccopt.core.problem import JCCProblem


def add_constraints(model: pyo.ConcreteModel, problem: JCCProblem) -> None:
    """A constraint that is off, or that limits nothing, adds no component."""
    if limits := problem.constraints.features:
        _add_feature_counts(model, limits)
        _add_supports(model, limits, problem.budgets.tolist())
    _add_signs(model, problem)
    _add_membership(model, problem)


def feature_binaries(model: pyo.ConcreteModel) -> tuple[pyo.Var | None, pyo.Var | None]:
    """cluster_uses and any_uses, where they are ours: without the limit, a user may take the name."""
    limits = model.declaration.problem.constraints.features
    if limits is None:
        return None, None
    cluster_uses = None if limits.per_cluster is None else model.cluster_uses
    any_uses = None if limits.in_total is None else model.any_uses
    return cluster_uses, any_uses


def _add_feature_counts(model: pyo.ConcreteModel, limits: FeatureLimits) -> None:
    groups = model.feature_groups = pyo.RangeSet(0, limits.n_groups - 1)
    if limits.per_cluster is not None:
        model.cluster_uses = pyo.Var(model.clusters, groups, within=pyo.Binary)
        model.max_features = pyo.Constraint(
            model.clusters, rule=lambda m, c: sum(m.cluster_uses[c, g] for g in groups) <= limits.per_cluster
        )
    if limits.in_total is not None:
        model.any_uses = pyo.Var(groups, within=pyo.Binary)
        model.max_total_features = pyo.Constraint(expr=sum(model.any_uses.values()) <= limits.in_total)
    if limits.per_cluster is not None and limits.in_total is not None:
        model.use_link = pyo.Constraint(
            model.clusters, groups, rule=lambda m, c, g: m.cluster_uses[c, g] <= m.any_uses[g]
        )


def _add_supports(model: pyo.ConcreteModel, limits: FeatureLimits, budgets: list[float]) -> None:
    """A group whose binary is 0 gets no weight. One whose binary is 1 may take the whole budget."""

    # One row for a group's summed sizes is tighter, but neither HiGHS nor SCIP was quicker with it.
    def size_if_used(m: pyo.ConcreteModel, c: int, d: int) -> Any:
        g = int(limits.groups[d])
        uses = m.any_uses[g] if limits.per_cluster is None else m.cluster_uses[c, g]
        return m.coef_size[c, d] <= budgets[c] * uses

    model.size_if_used = pyo.Constraint(model.clusters, model.features, rule=size_if_used)


def _add_signs(model: pyo.ConcreteModel, problem: JCCProblem) -> None:
    """Rows and not bounds, so that a bound which a user sets on a weight cannot replace one."""
    if problem.increasing:
        model.sign_increasing = pyo.Constraint(
            model.clusters, problem.increasing, rule=lambda m, c, d: m.coef[c, d] >= 0
        )
    if problem.decreasing:
        model.sign_decreasing = pyo.Constraint(
            model.clusters, problem.decreasing, rule=lambda m, c, d: m.coef[c, d] <= 0
        )


def _add_membership(model: pyo.ConcreteModel, problem: JCCProblem) -> None:
    if problem.min_cluster_size:
        model.min_cluster_size = pyo.Constraint(
            model.clusters, rule=lambda m, c: sum(m.assign[i, c] for i in m.positives) >= problem.min_cluster_size
        )
    # A pair that is stated twice gets one row, and a positive is always together with itself.
    if together := list(dict.fromkeys((i, k) for i, k in problem.together or () if i != k)):
        model.pair_together = pyo.Constraint(
            together, model.clusters, rule=lambda m, i, k, c: m.assign[i, c] == m.assign[k, c]
        )
    if apart := list(dict.fromkeys(problem.apart or ())):
        model.pair_apart = pyo.Constraint(
            apart, model.clusters, rule=lambda m, i, k, c: m.assign[i, c] + m.assign[k, c] <= 1
        )

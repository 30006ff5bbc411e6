"""A problem as the tree's kernels take it."""

from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints, dense
from jccopt.core.constraints import Constraints
from jccopt.core.feature_limits import FeatureLimits
from jccopt.core.membership import Membership
from jccopt.core.svm import SVMProblem
from jccopt.solvers.native.cohesion import coordinates_of
from jccopt.solvers.native.lanes import aligned_zeros
from jccopt.solvers.native.state import Data, padded_bounds, prepare


class Limits(NamedTuple):
    """On the groups of features in use. One that is absent is the number of groups."""

    n_groups: int  # 0 if there is neither
    per_cluster: int
    in_total: int
    groups: Ints  # [feature], numbered as in a state's weights
    variances: Floats  # [feature]


class Rules(NamedTuple):
    """On the members of the clusters."""

    are_stated: bool
    least_size: int
    next_mate: Ints  # [positive]: leads round its unit, the positives that must be together
    first_rival: Ints  # [positive]: where those that it must be apart from begin in `rivals`
    rivals: Ints


class Instance(NamedTuple):
    """The positives that are to be clustered are the first rows."""

    data: Data
    cost: Floats  # of every row, were it in the cluster
    l1_penalty: float
    budgets: Floats
    bounds: Floats  # on the weights, as a state holds them
    kinds: Ints  # of the clusters; see Constraints
    n_positives: int
    cohesion: float
    coordinates: Floats  # of the positives, if there is cohesion
    limits: Limits
    rules: Rules


def new_instance(
    rows: Floats, cost: Floats, n_positives: int, constraints: Constraints, cohesion: float = 0.0
) -> Instance:
    """Of a JCC problem."""
    signs = np.where(np.arange(len(rows)) < n_positives, 1.0, -1.0)
    return _instance(SVMProblem(rows, signs, cost), n_positives, constraints, cohesion)


def best_subset_instance(svm: SVMProblem, limits: FeatureLimits) -> Instance:
    """One cluster that holds every row already, so that only its features are left to choose."""
    return _instance(svm, 0, Constraints(np.array([svm.l1_budget]), svm.coef_bounds, limits), 0.0)


def _instance(svm: SVMProblem, n_positives: int, constraints: Constraints, cohesion: float) -> Instance:
    rows = dense(svm.rows)
    data = prepare(rows, svm.signs)
    cost = aligned_zeros(data.target.size)
    cost[: svm.cost.size] = svm.cost
    limits = _limits(constraints.features, rows)
    bounds = padded_bounds(data, constraints.coef_bounds)
    if limits.n_groups and 0 in (limits.per_cluster, limits.in_total):
        bounds[:] = 0.0  # the tree drops groups when a decision reaches a limit, and this one needs none
    return Instance(
        data,
        cost,
        svm.l1_penalty,
        constraints.budgets,
        bounds,
        constraints.kinds,
        n_positives,
        cohesion,
        coordinates_of(rows[: n_positives if cohesion else 0]),
        limits,
        _rules(constraints.membership, n_positives),
    )


def _limits(limits: FeatureLimits | None, rows: Floats) -> Limits:
    if limits is None:
        return Limits(0, 0, 0, np.zeros(0, np.intp), np.zeros(0))
    per_cluster = limits.n_groups if limits.per_cluster is None else limits.per_cluster
    in_total = limits.n_groups if limits.in_total is None else limits.in_total
    groups = np.append(0, limits.groups)
    return Limits(limits.n_groups, per_cluster, in_total, groups, np.append(0.0, rows.var(axis=0)))


def _rules(membership: Membership | None, n_positives: int) -> Rules:
    next_mate = np.arange(n_positives)
    if membership is None:
        return Rules(False, 0, next_mate, np.zeros(n_positives + 1, np.intp), np.zeros(0, np.intp))
    by_unit = np.argsort(membership.units, kind="stable")
    ends = membership.unit_sizes.cumsum()
    next_mate[by_unit[:-1]] = by_unit[1:]
    next_mate[by_unit[ends - 1]] = by_unit[ends - membership.unit_sizes]
    owners, rivals = np.unique(np.vstack([membership.apart, membership.apart[:, ::-1]]), axis=0).T.copy()
    return Rules(True, membership.least_size, next_mate, np.searchsorted(owners, np.arange(n_positives + 1)), rivals)

"""Features and costs so far from 1 that tolerances and rounding decide whether a bound is true."""

from fractions import Fraction
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from reference import OPTIMA, instance, near, solvers_for

from jccopt import JCCProblem, SolverError, load_instance, solve_acc, solve_exact, solve_svm
from jccopt.core.svm import SVMProblem
from jccopt.runtime.monitor import Monitor
from jccopt.runtime.pool import InlinePool
from jccopt.solvers import registry
from jccopt.solvers.mip import highs
from jccopt.solvers.mip.job import Answer
from jccopt.solvers.native import svm as native_svm
from jccopt.solvers.native.instance import new_instance
from jccopt.solvers.native.search import Search

GENERAL = solvers_for(registry.MODEL)


def stored(name):
    return load_instance(Path(__file__).parent / "extreme" / f"{name}.json")


def extreme(seed, digits=6):
    """Scales, offsets, costs and budgets that lie up to `digits` powers of ten from 1."""
    generator = np.random.default_rng(seed)

    def factor(size=None):
        return 10 ** generator.uniform(-digits, digits, size)

    n_positives, n_negatives, n_features = generator.integers([3, 3, 1], [6, 9, 5])
    rows = generator.normal(size=(n_positives + n_negatives, n_features))
    scale = factor(n_features if seed % 2 else None)
    rows = scale * (rows + (1e4 if seed % 3 == 0 else 0))
    return JCCProblem(
        rows[:n_positives],
        rows[n_positives:],
        l1_budget=generator.choice([3, factor()]),
        positive_weight=generator.choice([1, factor()]),
        negative_weight=generator.choice([1, factor()]),
        cohesion=generator.choice([0, min(1e12, 1 / np.max(scale) ** 2)]),
    )


def rational_cost(problem, members, coef):
    """One cluster's objective with these weights and their best intercept, without rounding."""
    rational = np.vectorize(Fraction, otypes=[object])
    points = rational(problem.positives[list(members)])
    weights = rational(coef)
    positives = points @ weights
    negatives = rational(problem.negatives) @ weights
    loss = min(
        Fraction(problem.positive_weight) * sum(max(0, 1 - score - intercept) for score in positives)
        + Fraction(problem.negative_weight) * sum(max(0, 1 + score + intercept) for score in negatives)
        for intercept in [*(1 - positives), *(-1 - negatives)]
    )
    distances = sum((x - z) @ (x - z) for x in points for z in points)
    return float(weights @ weights / 2 + loss + Fraction(problem.cohesion) * distances)


def best_enumerated(problem):
    """The objective of a real solution, whatever the accuracy of the solver that proposes its weights."""

    @cache
    def cluster_cost(members, budget):
        rows = np.vstack([problem.positives[list(members)], problem.negatives])
        sizes = [len(members), problem.n_negatives]
        cost = np.repeat([problem.positive_weight, problem.negative_weight], sizes)
        return rational_cost(problem, members, solve_svm(rows, np.repeat([1, 0], sizes), cost, 0, budget).coef)

    return min(
        sum(
            cluster_cost(tuple(i for i, label in enumerate(labels) if label == cluster), budget)
            for cluster, budget in enumerate(problem.budgets.tolist())
        )
        for labels in product(range(problem.n_clusters), repeat=problem.n_positives)
    )


def assert_bounds_hold(result, best):
    bounds = [result.lower_bound, result.root_bound, *(point.lower_bound for point in result.trace)]
    assert max(bound or 0 for bound in bounds) <= best * (1 + 1e-8)
    if result.status == "optimal":
        assert result.objective == near(best)
    else:
        assert result.remarks


@pytest.mark.parametrize("seed", range(40))
def test_native_proves_the_enumerated_optimum(seed):
    problem = extreme(seed)
    result = solve_exact(problem)
    assert result.status == "optimal"
    assert_bounds_hold(result, best_enumerated(problem))


def test_tiny_distances_at_a_huge_cohesion_are_proved():
    problem = stored("cohesion")
    result = solve_exact(problem)
    assert result.status == "optimal"
    assert_bounds_hold(result, best_enumerated(problem))


@pytest.mark.parametrize("seed", range(4))
def test_the_tree_keeps_the_digits_of_tight_clusters_far_apart(seed):
    generator = np.random.default_rng(seed)
    positives = 1e-7 * generator.normal(size=(6, 2)) + generator.normal(size=(2, 2))[np.arange(6) % 2]
    problem = JCCProblem(positives, generator.normal(size=(4, 2)), l1_budget=0, cohesion=1e12)
    cost = problem.cluster_svm(0, 1.0).cost
    search = Search(new_instance(problem.rows, cost, 6, problem.constraints, 1e12), 0.0, InlinePool(Monitor()))
    search.run_pass(np.inf)
    assert search.lower_bound == pytest.approx(best_enumerated(problem), rel=1e-7)


def test_costs_twelve_powers_of_ten_apart_are_solved():
    problem = stored("svm-gap")
    for result in (solve_exact(problem), solve_acc(problem, n_starts=1)):
        assert result.status in ("optimal", "converged")
        assert result.objective < 1e-8  # giving up one positive costs 2e-6


@pytest.mark.parametrize("costs", [(1e-7, 1e7), (1e7, 1e-7)])
def test_a_light_class_still_places_the_intercept(costs):
    fit = solve_svm([[3.0], [2.0], [1.0], [-1.0], [-2.0]], [1, 1, 1, 0, 0], np.repeat(costs, [3, 2]), l1_budget=0)
    assert fit.intercept == (1 if costs[0] > costs[1] else -1)


@pytest.mark.parametrize("seed", range(10))
def test_a_pull_that_dwarfs_the_budget_gives_no_false_bound(seed):
    rows = np.random.default_rng(seed).normal(size=(8, 3)) * 1e4
    problem = JCCProblem(rows[:4], rows[4:], 1, l1_budget=1e-5, positive_weight=1e5, negative_weight=1e5)
    result = solve_exact(problem)
    assert result.lower_bound <= rational_cost(problem, range(4), result.coef[0]) * (1 + 1e-8)


def test_a_gap_that_rounding_leaves_is_reported_with_its_cause(monkeypatch, caplog):
    ascend = native_svm._ascend_from

    def inexact(*arguments):
        coef, multipliers = ascend(*arguments)
        return coef, 0.9 * multipliers

    monkeypatch.setattr(native_svm, "_ascend_from", inexact)
    problem = instance("tiny-one-cluster")
    result = solve_exact(problem)
    assert result.status == "iteration_limit"
    assert result.lower_bound < result.objective == near(OPTIMA["tiny-one-cluster"])
    assert "Rounding" in result.notes[-1]
    assert "Rounding" in solve_acc(problem).notes[-1]
    solve_svm(problem.rows, problem.signs)
    assert "Rounding" in caplog.text


def test_an_svm_bound_above_its_objective_is_a_solver_failure(monkeypatch):
    monkeypatch.setattr(SVMProblem, "dual_bound", lambda *_: 1e3)
    with pytest.raises(SolverError, match="above a solution"):
        solve_exact(instance("tiny-one-cluster"))


@pytest.mark.parametrize("solver", GENERAL)
def test_an_optimum_below_the_tolerance_gets_no_false_bound(solver):
    assert_bounds_hold(solve_exact(stored("scip-bound"), solver, warm_start=False), 1.84566e-7)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("solver", GENERAL)
def test_general_solvers_report_only_true_bounds(solver, seed):
    problem = extreme(seed, digits=4)
    result = solve_exact(problem, solver, warm_start=False, options={"limits/nodes": 200} if solver == "scip" else {})
    assert_bounds_hold(result, best_enumerated(problem))


@pytest.mark.parametrize("solver", GENERAL)
def test_a_small_objective_is_still_proved(solver):
    base = instance("tiny-plain")  # scaling the features by s and the costs by 1 / s² divides the objective by s²
    problem = JCCProblem(
        30 * base.positives[:5], 30 * base.negatives, l1_budget=0.1, positive_weight=1 / 900, negative_weight=0.5 / 900
    )
    result = solve_exact(problem, solver, warm_start=False)
    assert result.status == "optimal"
    assert_bounds_hold(result, best_enumerated(problem))


def test_beyond_its_tolerances_a_general_solver_gives_a_solution_and_the_cause():
    problem = instance("tiny-plain").replace(negative_weight=1e6)
    result = solve_exact(problem, "highs")
    assert (result.status, result.lower_bound) == ("iteration_limit", 0)
    assert "tolerances" in result.notes[-1]
    assert result.objective == near(solve_exact(problem).objective)


@pytest.mark.parametrize("claim", [50.0, np.inf])
def test_a_false_claim_is_caught_without_a_warm_start(claim, monkeypatch):
    monkeypatch.setattr(highs, "solve", lambda job: Answer(None, claim))
    with pytest.raises(SolverError, match="above a solution"):
        solve_exact(instance("tiny-plain"), "highs", warm_start=False)

"""The native solver and ACC under constraints."""

import math
from itertools import combinations

import numpy as np
import pytest
from constrained import CONSTRAINED, KINDS, enumerated, is_feasible, random_constrained
from reference import OPTIMA, instance, near

from jccopt import InputError, JCCProblem, solve_acc, solve_exact
from jccopt.datasets import make_planted
from jccopt.optimize import native_exact
from jccopt.optimize.blocks.bound import BlockBound
from jccopt.runtime import linking
from jccopt.runtime.monitor import Monitor
from jccopt.runtime.pool import ThreadPool
from jccopt.runtime.workers import Workers
from jccopt.solvers.native import search

PLANTED = make_planted(12, 16, 4, shift=2.0).problem()


@pytest.mark.parametrize("seed", range(4 * len(KINDS)))
def test_the_bound_the_enumerated_optimum_and_acc_are_in_order(seed):
    problem = random_constrained(seed)
    optimum = enumerated(problem)
    exact = solve_exact(problem, warm_start=seed % 2 == 0)
    acc = solve_acc(problem, n_starts=2)
    if optimum == math.inf:
        assert exact.status == acc.status == "infeasible"
        assert exact.labels is acc.labels is None
        assert exact.remarks == acc.remarks != []
        return
    assert exact.status == "optimal"
    assert exact.objective == near(optimum)
    assert exact.lower_bound <= optimum * (1 + 1e-6) + 1e-6
    assert acc.objective >= optimum * (1 - 1e-6) - 1e-6
    assert is_feasible(problem, exact.labels, exact.coef)
    assert is_feasible(problem, acc.labels, acc.coef)


def test_the_random_problems_include_infeasible_ones():
    assert any(enumerated(random_constrained(seed)) == math.inf for seed in range(4 * len(KINDS)))


@pytest.mark.parametrize("name", CONSTRAINED)
def test_the_reference_optima_are_proved_in_tasks_of_any_size(name, monkeypatch):
    problem = instance(name)
    assert solve_exact(problem).objective == near(OPTIMA[name])
    monkeypatch.setattr(search, "TASK_CELLS", 0)
    result = solve_exact(problem, warm_start=False)
    assert (result.status, result.objective) == ("optimal", near(OPTIMA[name]))
    assert is_feasible(problem, result.labels, result.coef)


@pytest.mark.parametrize("name", CONSTRAINED)
def test_blocks_never_prove_more_than_a_constrained_optimum(name):
    problem = instance(name)
    guide = solve_acc(problem, n_starts=1).solution
    with ThreadPool(Monitor(), 1) as pool, Workers(problem.rows, None) as workers:
        blocks = BlockBound(problem, guide, pool, workers, np.random.default_rng(0))
        for _ in range(20):
            blocks.advance()
    assert 0.3 * OPTIMA[name] < blocks.lower_bound <= OPTIMA[name] * (1 + 2e-5)


def test_blocks_take_up_a_costly_limit_on_features(monkeypatch):
    problem = instance("small-40x60-l2").replace(max_features=1)
    unlimited = OPTIMA["small-40x60-l2"]
    optimum = solve_exact(problem).objective

    def stop_past_the_unlimited_optimum(progress):
        if (progress.lower_bound or 0) > 1.2 * unlimited:
            raise KeyboardInterrupt

    monkeypatch.setattr(native_exact, "TREE_CELLS", 0)
    result = solve_exact(problem, time_limit=30, progress=stop_past_the_unlimited_optimum)
    assert 1.2 * unlimited < result.lower_bound <= optimum * (1 + 2e-5)


@pytest.mark.parametrize("solve", [solve_exact, solve_acc])
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"together": [(0, 1), (1, 2)], "apart": [(0, 2)]}, "0 and 2 must be both together and apart"),
        ({"min_cluster_size": 7}, "needs 14 positives, and there are 12"),
        ({"min_cluster_size": 5, "together": [(0, other) for other in range(1, 8)]}, "leave only 9"),
        ({"apart": [(0, 1)], "n_clusters": 1}, "there is one cluster"),
        ({"apart": [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]}, "apart"),
        ({"apart": list(combinations(range(4), 2)), "n_clusters": 3}, "apart"),
        ({"min_cluster_size": 6, "together": [(i, i + 1) for i in range(11) if i % 4 != 3]}, "min_cluster_size"),
    ],
)
def test_a_contradiction_is_infeasible_with_its_cause(solve, settings, cause):
    result = solve(PLANTED.replace(**settings))
    assert result.status == "infeasible"
    assert cause in " ".join(result.notes)


def test_links_that_defeat_a_greedy_labelling_are_still_kept():
    # Units of 3, 3, 2, 2 and 2 fill two clusters of 6 in one way only.
    together = [(0, 1), (1, 2), (3, 4), (4, 5), (6, 7), (8, 9), (10, 11)]
    problem = PLANTED.replace(together=together, min_cluster_size=6)
    for result in solve_exact(problem), solve_acc(problem):
        assert (result.labels == result.labels[0]).tolist() == [True] * 6 + [False] * 6


@pytest.mark.parametrize("solve", [solve_exact, solve_acc])
def test_a_start_that_breaks_the_constraints_is_repaired(solve):
    problem = instance("constrained-all")
    lifted = solve_acc(problem.replace(**dict.fromkeys(problem.stated_constraints)))
    assert problem.violations(*lifted.solution)
    result = solve(problem, start=lifted)
    assert is_feasible(problem, result.labels, result.coef)


@pytest.mark.parametrize("solve", [solve_exact, solve_acc])
def test_a_run_without_time_still_keeps_the_constraints(solve):
    cohort = make_planted(300, 500, 20, n_clusters=3, shift=1.0)
    problem = cohort.problem(max_features=2, decreasing=[0], min_cluster_size=95, together=[(0, 1)], apart=[(1, 2)])
    result = solve(problem, time_limit=0.01)
    assert is_feasible(problem, result.labels, result.coef)


def test_acc_keeps_the_constraints_on_a_general_solver():
    problem = instance("constrained-all")
    result = solve_acc(problem, solver="clarabel", n_starts=1, max_rounds=2)
    assert is_feasible(problem, result.labels, result.coef)


def test_the_published_search_keeps_signs_and_refuses_the_rest_by_name():
    problem = JCCProblem(PLANTED.positives, PLANTED.negatives, decreasing=[0, 2])
    assert (solve_acc(problem, search="paper").coef[:, [0, 2]] <= 0).all()
    with pytest.raises(InputError, match="cannot honour max_features, apart"):
        solve_acc(problem.replace(max_features=1, apart=[(0, 1)]), search="paper")


def test_signs_hold_for_the_scores_of_new_samples():
    problem = JCCProblem([[4.0, 0.0], [5.0, 0.0], [0.0, 1.0]], [[3.0, 0.0], [0.0, 0.0]], increasing=[0, 1])
    result = solve_exact(problem.replace(positive_weight=10.0, negative_weight=10.0, max_features=1))
    rising = np.column_stack([np.linspace(0, 6, 25), np.ones(25)])
    assert len(set(result.predict_cluster(rising))) == 2
    assert np.diff(result.decision_function(rising)).min() >= 0
    with pytest.raises(InputError, match="routing_features cannot honour signs"):
        solve_acc(problem, routing_features=[0])


def test_every_linked_kernel_gets_its_address():
    search.load_kernels(has_limits=True, has_rules=True)
    assert [link.symbol for link in linking._LINKS.values() if not link.address[0]] == []


def test_a_positive_kept_apart_from_itself_is_a_slip():
    with pytest.raises(InputError, match="apart pairs positive 1 with itself"):
        make_planted(6, 6).problem(apart=[(1, 1)])

import re
from itertools import pairwise, permutations

import numpy as np
import pytest
from reference import OPTIMA, instance, near, plain_objective, random_problem
from scipy import sparse

from jccopt import InputError, SolverError, compare, solve_acc, solve_svm
from jccopt.datasets import make_planted
from jccopt.optimize.acc import improved as acc_improved
from jccopt.optimize.acc import paper as acc_paper
from jccopt.optimize.acc import starts as acc
from jccopt.solvers import convex
from jccopt.studies.comparison import agreement


def published_acc(problem, labels, routing):
    """Algorithms 1 and 2, one positive at a time."""
    while True:
        fits = []
        for cluster, budget in enumerate(problem.budgets):
            members = problem.positives[np.array(labels) == cluster]
            y = np.repeat([1, -1], [len(members), problem.n_negatives])
            cost = np.where(y > 0, problem.positive_weight, problem.negative_weight)
            fits.append(solve_svm(np.vstack([members, problem.negatives]), y, cost, l1_budget=budget))
        moved = list(labels)
        for i, x in enumerate(problem.positives):
            scores = [x @ fit.coef + fit.intercept for fit in fits]
            projections = [x[routing] @ fit.coef[routing] for fit in fits]
            for cluster in range(len(fits)):
                if scores[cluster] >= scores[labels[i]] - 1e-6 and projections[cluster] > projections[moved[i]] + 1e-6:
                    moved[i] = cluster
        if moved == labels:
            return labels
        labels = moved


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("routing", [list(range(6)), [0, 2]])
def test_the_paper_search_is_the_published_algorithm(seed, routing):
    problem = make_planted(24, 30, 6, 3, random_state=seed).problem()
    start = np.random.default_rng(seed).integers(3, size=24).tolist()
    result = solve_acc(problem, search="paper", initial_labels=start, routing_features=routing, stopping="labels")
    assert result.labels.tolist() == published_acc(problem, start, routing) != start
    assert all(later.objective <= earlier.objective + 1e-9 for earlier, later in pairwise(result.trace))
    assert (result.status, result.lower_bound, result.gap) == ("converged", None, None)


def test_the_paper_search_minimises_without_cohesion_and_is_scored_with_it():
    result = solve_acc(instance("small-cohesion-20x30-l2"), search="paper")
    assert result.objective == pytest.approx(plain_objective(result.problem, *result.solution))
    assert result.trace[-1].objective == pytest.approx(result.objective - result.terms["cohesion"])


def test_a_rising_objective_is_caught(monkeypatch):
    monkeypatch.setattr(acc_paper, "recluster", lambda problem, fitted, routing: np.arange(40) % 2)
    cohort = make_planted()
    with pytest.raises(SolverError, match="rose"):
        solve_acc(cohort.problem(), search="paper", initial_labels=cohort.labels)


@pytest.mark.parametrize("solver", ["osqp", "clarabel", "highs"])
@pytest.mark.parametrize("name", ["small-30x40-l3", "tiny-empty-cluster", "tiny-unequal-budgets"])
def test_the_path_does_not_depend_on_the_solver_and_one_model_serves(solver, name, monkeypatch):
    built, build = [], convex.declared_svm
    monkeypatch.setattr(convex, "declared_svm", lambda *arguments: built.append(1) or build(*arguments))
    ours, theirs = (solve_acc(instance(name), each, search="paper", n_starts=3) for each in ("native", solver))
    assert theirs.objective == pytest.approx(ours.objective, rel=1e-5)
    assert agreement(theirs.labels, ours.labels) == 1
    assert (theirs.solver, len(built)) == (solver, 1)


@pytest.mark.parametrize("seed", range(14))
def test_improved_never_ends_above_the_paper(seed):
    improved, paper = (
        solve_acc(random_problem(seed), search=each, n_starts=1, random_state=seed) for each in ("improved", "paper")
    )
    assert improved.objective <= paper.objective * (1 + 1e-9)
    assert improved.trace[-1].objective == pytest.approx(improved.objective, abs=1e-9)


@pytest.mark.parametrize("name", [name for name in OPTIMA if name.startswith("small-")])
def test_improved_finds_the_small_optima(name):
    assert solve_acc(instance(name)).objective == near(OPTIMA[name])


@pytest.mark.parametrize(("solver", "search"), [("native", "improved"), ("osqp", "paper")])
def test_n_jobs_does_not_change_the_result(solver, search):
    one, two = (solve_acc(instance("small-45x60-l3"), solver, search=search, n_starts=3, n_jobs=n) for n in (1, 2))
    assert np.array_equal(one.labels, two.labels)
    assert np.array_equal(one.coef, two.coef)


def test_sparse_rows_give_the_same_result():
    problem = make_planted(300, 900, shift=4).problem(cohesion=1e-5)
    compressed = problem.replace(positives=sparse.csr_array(problem.positives))
    dense_result, sparse_result = (solve_acc(each, n_starts=1) for each in (problem, compressed))
    assert sparse_result.objective == pytest.approx(dense_result.objective)


def test_limits_and_interrupts_return_a_solution():
    problem = instance("small-45x60-l3")

    def interrupt(progress):
        raise KeyboardInterrupt

    for status, settings in {
        "time_limit": {"time_limit": 0},
        "iteration_limit": {"max_rounds": 1, "search": "paper"},
        "interrupted": {"progress": interrupt},
    }.items():
        result = solve_acc(problem, **settings)
        assert result.status == status
        assert result.objective == pytest.approx(plain_objective(problem, *result.solution))


def test_an_empty_cluster_has_intercept_minus_one_and_is_noted():
    result = solve_acc(instance("tiny-more-clusters-than-positives"))
    empty = next(cluster for cluster in range(3) if cluster not in result.labels)
    assert (result.intercept[empty], result.coef[empty].any()) == (-1, False)
    assert f"Cluster {empty} is empty." in result.notes


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_start": 3}, "n_starts"),
        ({"search": "papr"}, "paper"),
        ({"initial_labels": [0]}, "each of the 8"),
        ({"routing_features": [9]}, "from 0 to 3"),
        ({"solver": "scip"}, "scip cannot solve"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        solve_acc(instance("tiny-plain"), **settings)


@pytest.mark.parametrize("n_clusters", [3, 7])
def test_agreement_is_the_best_over_all_relabellings(n_clusters):
    labels, reference = np.random.default_rng(0).integers(n_clusters, size=(2, 40))
    best = max((np.array(order)[labels] == reference).mean() for order in permutations(range(n_clusters)))
    assert agreement(labels, reference) == pytest.approx(best)


def test_compare_brackets_an_unproved_optimum():
    comparison = compare(instance("open-wdbc"), exact={"time_limit": 0.2}, n_starts=1)
    assert list(comparison.results) == ["exact", "acc", "acc-paper"]
    assert comparison.bracket[0] < OPTIMA["open-wdbc"] <= comparison.bracket[1] * (1 + 1e-4)
    assert "only bracketed" in comparison.conclusion


def test_a_large_table_skips_the_published_search_unless_labels_are_given(monkeypatch):
    cohort = make_planted(200, 300, shift=4)
    expected = solve_acc(cohort.problem(), n_starts=1).objective
    calls = []
    monkeypatch.setattr(acc_improved, "LARGE_CELLS", 0)
    monkeypatch.setattr(acc, "alternate", lambda *arguments: calls.append(1) or acc_paper.alternate(*arguments))
    assert solve_acc(cohort.problem(), n_starts=1).objective == pytest.approx(expected, rel=0.05)
    assert not calls
    solve_acc(cohort.problem(), start=cohort.labels)
    assert calls == [1]


def test_compare_states_a_true_distance_and_shares_its_best_solution():
    comparison = compare(instance("open-wdbc"), exact={"time_limit": 1}, n_starts=2)
    exact, improved = comparison.results["exact"], comparison.results["acc"]
    assert exact.objective <= improved.objective * (1 + 1e-9)
    stated = float(re.search(r"within ([\d.]+)% of the optimum, proved", comparison.conclusion)[1]) / 100
    assert improved.objective <= (1 + stated) * exact.lower_bound <= (1 + stated) * OPTIMA["open-wdbc"]
    assert stated - 0.001 < improved.objective / exact.lower_bound - 1


def test_a_start_is_kept_when_there_is_no_time():
    best = solve_acc(instance("small-45x60-l3"))
    assert solve_acc(best.problem, start=best, time_limit=0).objective == pytest.approx(best.objective)

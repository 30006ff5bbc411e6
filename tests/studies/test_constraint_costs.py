"""`compare` on constrained problems."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from reference import enumerated_optimum

from jccopt import InputError, JCCProblem, compare, reports, save_instance, solve_acc, solve_exact
from jccopt.studies import comparison as comparing
from jccopt.studies import constraint_costs

GENERATOR = np.random.default_rng(3)
POSITIVES = np.array([[2, 0], [-2, 0], [2, 1], [-2, 1]]) + GENERATOR.normal(0, 0.2, (4, 2))
PROBLEM = JCCProblem(POSITIVES, GENERATOR.normal(0, 0.4, (6, 2)), increasing=[1], together=[(0, 1)])


@pytest.fixture(scope="module")
def optima():
    """By what is lifted."""
    signs = {"restrict": lambda coef, _: [coef[1] >= 0]}
    links = {"allowed": lambda labels: labels[0] == labels[1]}
    kept = {None: signs | links, "signs": links, "together": signs, "all": {}}
    return {lifted: enumerated_optimum(PROBLEM, **rules) for lifted, rules in kept.items()}


def unproved(problem, **settings):
    result = solve_exact(problem, **settings)
    return replace(result, status="time_limit", lower_bound=result.lower_bound / 2)


def test_the_costs_are_those_of_enumeration(optima):
    comparison = compare(PROBLEM, n_starts=2)
    assert list(comparison.results) == ["exact", "acc"]
    assert "published ACC: Left out, since it cannot honour together." in comparison.remarks()
    costs = comparison.to_dict()["constraint_costs"]
    assert [cost["lifted"] for cost in costs] == ["signs", "together", "all"]
    assert costs[-1]["cost"] > 0.5
    for cost in costs:
        expected = optima[None] - optima[cost["lifted"]]
        assert cost["basis"] == "proved"
        assert (cost["cost"], cost["share"]) == pytest.approx((expected, expected / optima[None]), abs=1e-3)


def test_the_published_search_stays_under_signs_and_costs_can_be_skipped():
    comparison = compare(PROBLEM.replace(together=None), n_starts=1, constraint_costs=False)
    assert (list(comparison.results), comparison.cost_table()) == (["exact", "acc", "acc-paper"], [])


def test_a_constraint_that_does_not_bind_costs_nothing():
    [cost] = compare(PROBLEM.replace(together=None, increasing=None, max_features=2), n_starts=1).constraint_costs.costs
    assert (cost.cost, cost.share) == (0, 0)


@pytest.mark.parametrize(("asked", "allowed"), [(None, 10), (3, 3), (500, 10)])
def test_an_unproved_lifted_problem_gives_a_range_within_a_modest_time(monkeypatch, optima, asked, allowed):
    def solve(problem, **settings):
        assert (settings["time_limit"], settings["start"].problem) == (allowed, PROBLEM)
        return unproved(problem, **settings)

    monkeypatch.setattr(constraint_costs, "solve_exact", solve)
    monkeypatch.setattr(comparing, "solve_acc", lambda *given, **named: replace(solve_acc(*given, **named), seconds=1))
    for cost in compare(PROBLEM, n_starts=1, time_limit=asked).constraint_costs.costs:
        assert cost.basis == "proved range"
        assert cost.cost - 1e-3 <= optima[None] - optima[cost.lifted] <= cost.highest_cost


def test_without_a_proof_the_costs_are_called_estimates(monkeypatch):
    monkeypatch.setattr(comparing, "solve_exact", unproved)
    comparison = compare(PROBLEM, n_starts=2)
    assert {row[-1] for row in comparison.cost_table()[1:]} == {"ACC's estimate"}
    assert all(cost.cost >= 0 for cost in comparison.constraint_costs.costs)
    assert any("estimates" in remark for remark in comparison.remarks())


@pytest.mark.parametrize("is_heard", [True, False])
def test_after_ctrl_c_the_finished_costs_are_shown(jccopt, monkeypatch, is_heard):
    def solve(problem, **settings):
        result = solve_exact(problem, **settings)
        if problem.together:
            return result
        if is_heard:
            return replace(result, status="interrupted")
        raise KeyboardInterrupt

    monkeypatch.setattr(constraint_costs, "solve_exact", solve)
    save_instance(PROBLEM, "p.json")
    ran = jccopt("compare p.json tiny-plain --n-starts 1 --json")
    [printed] = json.loads(ran.out)
    assert (ran.code, [cost["lifted"] for cost in printed["constraint_costs"]]) == (130, ["signs"])
    assert "interrupted" in printed["remarks"][-1]


def test_an_infeasible_problem_has_its_chapter_beside_the_others(jccopt):
    save_instance(PROBLEM.replace(apart=[(0, 1)]), "none.json")
    save_instance(PROBLEM, "some.json")
    ran = jccopt("compare none.json some.json --n-starts 1 --json --report r.html")
    infeasible, feasible = json.loads(ran.out)
    conclusion = "The problem is infeasible. Positives 0 and 1 must be both together and apart."
    assert (ran.code, infeasible["conclusion"], infeasible["bracket"]) == (1, conclusion, [None, None])
    assert feasible["results"]["exact"]["status"] == "optimal"
    page = Path("r.html").read_text("utf-8")
    assert conclusion in page
    assert (page.count("<figure>"), page.count("What each constraint costs")) == (2, 1)


@pytest.mark.parametrize("plot", [reports.plot_acc_trace, reports.plot_exact_trace])
def test_an_infeasible_comparison_has_no_plot(plot):
    with pytest.raises(InputError, match="infeasible"):
        plot(compare(PROBLEM.replace(min_cluster_size=3)))

import math
from itertools import product

import numpy as np
import pyomo.environ as pyo
import pytest
from constrained import KINDS, enumerated, is_feasible, random_constrained
from reference import OPTIMA, enumerated_optimum, instance, near, solvers_for, svm_optimum

from jccopt import InputError, solve_exact, solve_model
from jccopt.core.problem import Solution
from jccopt.formulations import jcc_model, sparse_svm_model, write_mps
from jccopt.formulations.values import in_declared_order, variables, write_solution
from jccopt.runtime.monitor import Monitor
from jccopt.solvers.mip.incumbent import Incumbent
from jccopt.solvers.registry import MODEL, SOLVERS

FREE = [solver for solver in solvers_for(MODEL) if solver.values[0] in ("highs", "scip")]
FORMULATIONS = ["strong", "printed"]
SETTINGS = list(product(FORMULATIONS, [True, False], [True, False]))  # with warm_start and break_symmetry

PLAIN = instance("tiny-plain").replace(
    positives=[[3, 2, 0, 0], [0, 0, 2, 3], [2, 3, 1, 0], [-1, -2, 3, 2]], l1_budget=1.0
)
EVERYTHING = PLAIN.replace(
    max_features=2,
    max_total_features=3,
    increasing=[0, 1],
    decreasing=[1],
    min_cluster_size=1,
    together=[(0, 2)],
    apart=[(1, 3)],
)
OWN_ROWS = [
    "max_features",
    "max_total_features",
    "use_link",
    "size_if_used",
    "sign_increasing",
    "sign_decreasing",
    "min_cluster_size",
    "pair_together",
    "pair_apart",
]


def assert_optimal(result, optimum):
    if optimum == math.inf:
        assert (result.status, result.labels) == ("infeasible", None)
        return
    assert result.status == "optimal"
    assert result.objective == near(optimum)
    assert result.lower_bound <= optimum * (1 + 1e-6) + 1e-6
    assert is_feasible(result.problem, result.labels, result.coef)


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_each_constraint_and_mixture_gets_the_enumerated_optimum(seed):
    solver = "scip" if seed % 2 and SOLVERS["scip"].is_installed else "highs"
    problem = random_constrained(seed)
    formulation, warm_start, break_symmetry = SETTINGS[seed // 2 % len(SETTINGS)]
    result = solve_exact(problem, solver, formulation=formulation, warm_start=warm_start, break_symmetry=break_symmetry)
    assert_optimal(result, enumerated(problem))


@pytest.mark.parametrize("solver", FREE)
@pytest.mark.parametrize(("formulation", "warm_start", "break_symmetry"), SETTINGS)
def test_all_constraints_at_once_under_every_setting(solver, formulation, warm_start, break_symmetry):
    model = jcc_model(EVERYTHING, formulation, break_symmetry)
    result = solve_model(model, solver, warm_start=warm_start)
    assert_optimal(result, enumerated(EVERYTHING))
    assert pyo.value(model.objective) == pytest.approx(result.objective)


@pytest.mark.parametrize("solver", solvers_for(MODEL))
def test_every_solver_takes_the_printed_rows(solver):
    assert_optimal(solve_exact(EVERYTHING, solver, formulation="printed"), enumerated(EVERYTHING))


@pytest.mark.parametrize("name", [f"constrained-{name}" for name in ("size", "all")])
def test_a_reference_optimum(name):
    pytest.importorskip("pyscipopt")
    result = solve_exact(instance(name), "scip")
    assert (result.status, result.objective) == ("optimal", near(OPTIMA[name]))
    assert is_feasible(result.problem, result.labels, result.coef)


@pytest.mark.parametrize(
    "rules",
    [{"together": [(0, 1), (1, 2)], "apart": [(0, 2)]}, {"apart": [(0, 1), (1, 2), (0, 2)]}, {"min_cluster_size": 3}],
)
def test_contradictory_rules_are_infeasible_in_the_file_too(rules, tmp_path):
    pyscipopt = pytest.importorskip("pyscipopt")
    model = jcc_model(PLAIN.replace(**rules))
    assert solve_model(model).status == "infeasible"
    write_mps(model, tmp_path / "model.mps")
    scip = pyscipopt.Model()
    scip.hideOutput()
    scip.readProblem(str(tmp_path / "model.mps"))
    scip.optimize()
    assert scip.getStatus() == "infeasible"


@pytest.mark.parametrize(
    "rules",
    [
        {"max_features": 0},
        {"max_total_features": 0},
        {"max_features": 1, "l1_budget": [0, 1], "together": [(0, 2)]},
        {"max_features": 1, "feature_groups": ["b", "a", "a", "b"], "n_clusters": 1},
        {"together": [(0, 1), (0, 1), (1, 0), (2, 2)], "apart": [(2, 3), (2, 3)]},
    ],
)
def test_edge_cases(rules):
    problem = PLAIN.replace(**rules)
    assert_optimal(solve_exact(problem, "highs", warm_start=False), enumerated(problem))


def test_a_component_exists_only_with_its_constraint():
    def added(problem):
        return set(jcc_model(problem).component_map()) - set(jcc_model(PLAIN).component_map())

    assert added(EVERYTHING) == {*OWN_ROWS, "feature_groups", "cluster_uses", "any_uses"}
    assert added(PLAIN.replace(max_features=1)) == {"feature_groups", "cluster_uses", "max_features", "size_if_used"}
    assert added(PLAIN.replace(max_features=4, feature_groups=[0, 0, 1, 1])) == set()


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_a_start_gives_every_variable_a_value(formulation):
    model = jcc_model(EVERYTHING, formulation, break_symmetry=True)
    model.cluster_uses[:, 1].fix(1)
    start = Solution(np.array([1, 0, 1, 1]), np.array([[0, 0, 0, 0.5], [0.5, 0, 0, 0]]), np.array([-1.0, -1.0]))
    assert write_solution(model, in_declared_order(model, start))
    assert None not in [variable.value for variable in variables(model)]
    assert [binary.value for binary in model.any_uses.values()] == [1, 1, 0, 1]


@pytest.mark.parametrize("weights", [[0.5, 0, 1e-9, 0.4], [-1e-9, 0, 0, 0.4]])
def test_a_tolerance_does_not_excuse_a_third_weight_or_a_wrong_sign(weights):
    solution = Solution(np.array([1, 0, 1, 1]), np.array([weights, weights]), np.array([-1.0, -1.0]))
    assert not write_solution(jcc_model(EVERYTHING), solution)


def test_a_solvers_point_is_rounded_to_its_binaries_and_signs():
    model = jcc_model(PLAIN.replace(max_features=2, increasing=[1]))
    model.coef[:, 0].setub(0.1)  # the refit breaks this, so the point itself must be repaired
    point = {variable.name: 0.0 for variable in variables(model)}
    point.update({f"assign[{i},0]": 1.0 for i in model.positives})
    point.update({"cluster_uses[0,0]": 1.0, "cluster_uses[0,1]": 1.0, "cluster_uses[0,2]": 1e-6})
    point.update({"coef[0,0]": 0.1, "coef[0,1]": -1e-7, "coef[0,2]": 1e-6})
    incumbent = Incumbent(model, Monitor())
    incumbent.offer_values({variable.name: variable for variable in variables(model)}, point)
    assert incumbent.solution.coef.tolist() == [[0.1, 0, 0, 0], [0, 0, 0, 0]]


def by_fixing(model):
    model.cluster_uses[:, 1].fix(1)


def by_a_bound(model):
    model.cluster_uses[:, 1].setlb(1)


def by_a_row(model):
    model.required = pyo.Constraint(expr=sum(model.cluster_uses[:, 1]) == 2)


def by_a_variable(model):
    model.count = pyo.Var(bounds=(2, None))
    model.required = pyo.Constraint(expr=sum(model.cluster_uses[:, 1]) == model.count)


@pytest.mark.parametrize("require", [by_fixing, by_a_bound, by_a_row, by_a_variable])
def test_a_binary_forced_to_one_takes_a_place_though_its_weight_is_zero(require):
    model = jcc_model(EVERYTHING)
    require(model)
    result = solve_model(model)
    assert_optimal(result, enumerated(EVERYTHING.replace(max_features=1)))
    assert result.objective > enumerated(EVERYTHING) * 1.001
    assert [binary.value for binary in model.cluster_uses[:, 1]] == [1, 1]


@pytest.mark.parametrize("solver", FREE)
def test_edits_on_top_of_constraints(solver):
    model = jcc_model(PLAIN.replace(max_total_features=3, increasing=[2], apart=[(0, 2)]))
    model.any_uses[3].fix(0)
    model.together = pyo.Constraint(model.clusters, rule=lambda m, c: m.assign[0, c] == m.assign[1, c])
    model.low = pyo.Constraint(model.clusters, rule=lambda m, c: m.intercept[c] == -30)
    optimum = enumerated_optimum(
        PLAIN,
        allowed=lambda labels: labels[0] == labels[1] != labels[2],
        restrict=lambda coef, intercept: [coef[3] == 0, coef[2] >= 0, intercept == -30],
    )
    assert_optimal(solve_model(model, solver), optimum)


@pytest.mark.parametrize("solver", FREE)
@pytest.mark.parametrize(
    "edit", [lambda m: m.any_uses.fix(1), lambda m: m.coef[0, 0].fix(-0.5), lambda m: m.assign[:, 0].fix(1)]
)
def test_an_edit_against_a_constraint_is_infeasible(edit, solver):
    model = jcc_model(EVERYTHING)
    edit(model)
    assert_optimal(solve_model(model, solver), math.inf)


@pytest.mark.parametrize("name", OWN_ROWS)
def test_removing_a_row_is_refused(name):
    model = jcc_model(EVERYTHING)
    next(iter(model.component(name).values())).deactivate()
    with pytest.raises(InputError, match=f"{name} was removed"):
        solve_model(model)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.max_features[0].set_value(sum(m.cluster_uses[0, :]) <= 3), "loosen max_features"),
        (lambda m: m.max_total_features.set_value(sum(m.any_uses[:]) <= 4), "loosen max_total_features"),
        (lambda m: m.min_cluster_size[1].set_value(sum(m.assign[:, 1]) >= 0), "loosen min_cluster_size"),
        (lambda m: setattr(m.cluster_uses, "domain", pyo.UnitInterval), "cluster_uses must stay binary"),
        (lambda m: setattr(m.any_uses, "domain", pyo.UnitInterval), "any_uses must stay binary"),
    ],
)
def test_loosening_is_refused(edit, message):
    model = jcc_model(EVERYTHING)
    edit(model)
    with pytest.raises(InputError, match=message):
        solve_model(model)


@pytest.mark.parametrize(("l1_penalty", "l1_budget"), [(0.0, None), (0.3, None), (0.0, 0.8)])
def test_signs_in_the_sparse_svm(l1_penalty, l1_budget):
    signs = np.repeat([1, -1], 12)
    rows = np.random.default_rng(0).normal(size=(24, 5)) + np.outer(signs, [-0.8, 0.5, 0.8, -0.5, 0.6])
    model = sparse_svm_model(rows, signs, 1.0, l1_penalty, l1_budget, increasing=[0, 1, 4], decreasing=[2, 3, 4])

    def restrict(coef, intercept):
        return [coef[0] >= 0, coef[1] >= 0, coef[2] <= 0, coef[3] <= 0, coef[4] == 0]

    optimum = svm_optimum(rows, signs, np.ones(24), l1_penalty, l1_budget, restrict)
    assert optimum > 1.1 * svm_optimum(rows, signs, np.ones(24), l1_penalty, l1_budget)
    assert model.problem.solve(solver="CLARABEL") == near(optimum)
    assert model.coef.value[1] > 0.01 > -0.01 > model.coef.value[3]

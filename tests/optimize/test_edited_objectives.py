from itertools import product

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest

from jccopt import (
    InputError,
    JCCProblem,
    load_instance,
    load_result,
    relaxation_bound,
    save_result,
    solve_k_best,
    solve_model,
)
from jccopt.formulations import jcc_model
from jccopt.solvers.pyomo_solvers import create
from jccopt.solvers.registry import SOLVERS

DIRECT = [name for name in ("highs", "scip", "gurobi", "cplex") if SOLVERS[name].is_installed]
EVERY = DIRECT + [name for name in ("cbc", "glpk", "xpress") if create(name) is not None]


def tiny(seed=0, **settings):
    generator = np.random.default_rng(seed)
    return JCCProblem(generator.normal(size=(4, 2)) * 2, generator.normal(size=(5, 2)), 2, 2.0, **settings)


def by_enumeration(problem, term=lambda *_: 0, least_intercept=-100):
    """The optimum of each assignment."""
    optima = {}
    for labels in product(range(2), repeat=problem.n_positives):
        coef = cp.Variable((2, 2))
        intercept = cp.Variable(2)
        objective = cp.sum_squares(coef) / 2 + term(np.array(labels), coef, intercept)
        for row, cluster, cost in zip(problem.positives, labels, problem.positive_costs, strict=True):
            objective += cost * cp.pos(1 - row @ coef[cluster] - intercept[cluster])
        for cluster in range(2):
            objective += problem.negative_costs @ cp.pos(1 + problem.negatives @ coef[cluster] + intercept[cluster])
        limits = [cp.norm1(coef, axis=1) <= problem.budgets, intercept >= least_intercept]
        optima[labels] = cp.Problem(cp.Minimize(objective), limits).solve(cp.CLARABEL)
    return optima


TERMS = {
    "linear": lambda size, coef, intercept: -6 * coef[0, 0] - 0.7 * size - 20,
    "coupled": lambda size, coef, intercept: 2 * (coef[0, 0] - coef[1, 0] - 0.5) ** 2 + 0.2 * (size - 3) ** 2,
    "intercept": lambda size, coef, intercept: 9 * intercept[1] + intercept[0] ** 2,
}


@pytest.mark.parametrize("kind", TERMS)
def test_an_added_term_gives_the_enumerated_optimum_on_every_solver(kind):
    problem = tiny()
    term = TERMS[kind]
    optimum = min(by_enumeration(problem, lambda labels, *own: term(labels.sum(), *own), -12).values())
    for solver in EVERY:
        model = jcc_model(problem)
        model.intercept.setlb(-12)
        model.objective.expr += term(sum(model.assign[:, 1]), model.coef, model.intercept)
        result = solve_model(model, solver)
        assert (solver, result.status) == (solver, "optimal")
        assert result.objective == pytest.approx(optimum, rel=2e-4)
        assert result.lower_bound <= optimum + 1e-6
        assert result.terms["added"] == pytest.approx(term(result.labels.sum(), result.coef, result.intercept))


@pytest.mark.parametrize("solver", EVERY)
def test_squares_of_a_free_variable_and_of_a_large_weight(solver):
    """The two squares come to 1.5·(coef − 3)², which the enumeration can state without the variable."""
    problem = tiny()
    model = jcc_model(problem)
    model.own = pyo.Var()
    model.objective.expr += 3 * (model.own - 3) ** 2 + 3 * (model.own - model.coef[0, 0]) ** 2
    model.objective.expr += 1e5 * model.coef[1, 1] ** 2
    optima = by_enumeration(problem, lambda _, coef, __: 1.5 * (coef[0, 0] - 3) ** 2 + 1e5 * coef[1, 1] ** 2)
    result = solve_model(model, solver)
    assert (result.status, result.objective) == ("optimal", pytest.approx(min(optima.values()), rel=2e-4))


@pytest.mark.parametrize("solver", EVERY)
def test_a_steep_square_is_solved_and_an_unbounded_objective_is_not_called_infeasible(solver):
    model = jcc_model(load_instance("tiny-plain"))
    model.own = pyo.Var()
    model.objective.expr += -20 * model.own
    result = solve_model(model.clone(), solver)
    assert (result.status, result.lower_bound) == ("iteration_limit", None)
    model.objective.expr += model.own**2 + 100
    assert solve_model(model, solver).objective == pytest.approx(2.97826, rel=1e-4)


def test_a_slack_cannot_be_rewarded_through_a_constraint():
    model = jcc_model(tiny())
    model.own = pyo.Var(bounds=(0, 5))
    model.link = pyo.Constraint(expr=model.own <= model.positive_slack[0])
    model.objective.expr += -2 * model.own
    with pytest.raises(InputError, match="link eases"):
        solve_model(model)


def test_a_result_keeps_its_added_term_in_a_file(tmp_path):
    model = jcc_model(tiny())
    model.objective.expr += -30
    result = solve_model(model)
    save_result(result, tmp_path / "result.json")
    assert load_result(tmp_path / "result.json").objective == result.objective < 0


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (lambda m: -2 * m.coef[0, 0] ** 2, r"not convex in coef\[0,0\]"),
        (lambda m: m.assign[0, 0] * m.assign[1, 0], "not convex"),
        (lambda m: -m.coef_size[0, 1], r"as coef_size\[0,1\] rises"),
        (lambda m: m.coef[0, 0] ** 3, "linear or quadratic"),
        (lambda m: m.intercept[1], r"intercept\[1\].setlb"),
    ],
)
def test_a_term_that_would_spoil_the_proof_is_refused_by_name(term, message):
    model = jcc_model(tiny())
    model.objective.expr += term(model)
    with pytest.raises(InputError, match=message):
        solve_model(model)


@pytest.mark.parametrize("seed", range(3))
def test_the_k_best_are_the_lowest_distinct_optima(seed):
    problem = tiny(seed)
    optima = np.sort(list(by_enumeration(problem).values()))
    distinct = optima[np.diff(optima, prepend=-1) > 1e-5]
    found = solve_k_best(problem, 20)
    assert [result.objective for result in found] == pytest.approx(distinct, abs=1e-4)


@pytest.mark.parametrize("formulation", ["strong", "printed"])
def test_the_relaxation_is_that_which_the_solver_finds_by_itself(formulation):
    model = jcc_model(load_instance("tiny-plain"), formulation)
    model.assign[0, 0].fix(1)
    model.assign[1, 0].fix(1)
    bound = relaxation_bound(model, solver="highs")
    assert bound < solve_model(model).objective
    pyo.TransformationFactory("core.relax_integer_vars").apply_to(model)
    pyo.SolverFactory("highs").solve(model)
    assert 0.1 < bound == pytest.approx(pyo.value(model.objective), rel=1e-4)


@pytest.mark.parametrize("solver", [name for name in DIRECT if name != "highs"])
def test_several_sos_sets(solver):
    model = jcc_model(load_instance("tiny-plain"))
    model.one_owner = pyo.SOSConstraint(model.features, rule=lambda m, d: list(m.coef_size[:, d]), sos=1)
    assert solve_model(model, solver).objective == pytest.approx(3.07647, rel=1e-4)


@pytest.mark.parametrize("solver", EVERY)
def test_names_that_an_mps_file_cannot_hold(solver):
    model = jcc_model(tiny())
    model.own = pyo.Var(["Größe", "年龄", "体重"], bounds=(0, 1))
    model.rule = pyo.Constraint(["age<65", "age>65"], rule=lambda m, _: sum(m.own.values()) >= 3)
    assert solve_model(model, solver).status == "optimal"
    assert [variable.value for variable in model.own.values()] == pytest.approx([1, 1, 1])


def test_solving_again_starts_from_the_models_own_values():
    model = jcc_model(tiny())
    model.own = pyo.Var(within=pyo.Binary)
    model.rule = pyo.Constraint(expr=model.coef_size[0, 0] + model.coef_size[1, 0] <= 0.1 * model.own)
    first = solve_model(model)
    assert solve_model(model, time_limit=0).objective == pytest.approx(first.objective)

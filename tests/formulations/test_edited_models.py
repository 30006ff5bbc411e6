from functools import cache

import pyomo.environ as pyo
import pytest
from pyomo.gdp import Disjunction
from reference import ROOT, enumerated_optimum, instance, near, solvers_for

from jccopt import InputError, load_instance, solve_exact, solve_model
from jccopt.formulations import jcc_model, write_mps
from jccopt.solvers.registry import MODEL, NONLINEAR_MODEL

BASE = instance("tiny-plain")
PROBLEM = BASE.replace(
    positives=[[3, 2, 0, 0], [0, 0, 2, 3], [2, 3, 1, 0], [-1, -2, 3, 2], [2, 3, -1, -2]], l1_budget=1.0
)


def together(model):
    model.together = pyo.Constraint(model.clusters, rule=lambda m, c: m.assign[0, c] == m.assign[1, c])


def pinned(model):
    model.assign[0, 1].fix(1)
    model.assign[2, 0].fix(1)


def least_size(model):
    model.lopsided = pyo.Constraint(expr=sum(model.assign[:, 1]) >= 4)
    model.nonempty = pyo.Constraint(expr=sum(model.assign[:, 0]) >= 1)


def forbidden_feature(model):
    model.forbidden = pyo.Constraint(model.clusters, rule=lambda m, c: m.coef[c, 1] == 0)


def fixed_feature(model):
    model.coef[:, 1].fix(0)


def low_intercept(model):
    model.low = pyo.Constraint(model.clusters, rule=lambda m, c: m.intercept[c] == -30)


EDITS = {
    together: {"allowed": lambda labels: labels[0] == labels[1]},
    pinned: {"allowed": lambda labels: (labels[0], labels[2]) == (1, 0)},
    least_size: {"allowed": lambda labels: sum(labels) == 4},
    forbidden_feature: {"restrict": lambda coef, intercept: [coef[1] == 0]},
    fixed_feature: {"restrict": lambda coef, intercept: [coef[1] == 0]},
    low_intercept: {"restrict": lambda coef, intercept: [intercept == -30]},
}


@cache
def optimum_with(edit):
    return enumerated_optimum(PROBLEM, **EDITS[edit])


@pytest.mark.parametrize("solver", solvers_for(MODEL))
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_gets_the_enumerated_optimum(edit, solver):
    assert optimum_with(edit) > solve_exact(PROBLEM).objective * 1.001
    model = jcc_model(PROBLEM)
    edit(model)
    result = solve_model(model, solver)
    assert result.status == "optimal"
    assert result.objective == near(optimum_with(edit))
    assert pyo.value(model.objective) == pytest.approx(result.objective)


@pytest.mark.parametrize("solver", solvers_for(MODEL))
def test_added_binaries_limit_the_features(solver):
    model = jcc_model(PROBLEM)
    model.used = pyo.Var(model.features, within=pyo.Binary)
    model.link = pyo.Constraint(model.clusters, model.features, rule=lambda m, c, d: m.coef_size[c, d] <= m.used[d])
    model.one = pyo.Constraint(expr=sum(model.used.values()) <= 1)
    result = solve_model(model, solver)
    alone = [
        PROBLEM.replace(positives=PROBLEM.positives[:, [d]], negatives=PROBLEM.negatives[:, [d]]) for d in range(4)
    ]
    assert result.status == "optimal"
    assert result.objective == near(min(solve_exact(each).objective for each in alone))
    assert [model.used[d].value for d in range(4)] == result.coef.any(axis=0).tolist()


@pytest.mark.parametrize("solver", solvers_for(NONLINEAR_MODEL))
def test_a_quadratic_constraint(solver):
    model = jcc_model(PROBLEM)
    model.small = pyo.Constraint(model.clusters, rule=lambda m, c: m.coef[c, 0] ** 2 + m.coef[c, 1] ** 2 <= 0.04)
    optimum = enumerated_optimum(PROBLEM, restrict=lambda coef, intercept: [coef[0] ** 2 + coef[1] ** 2 <= 0.04])
    assert solve_model(model, solver).objective == near(optimum)
    with pytest.raises(InputError, match="highs cannot solve"):
        solve_model(model, "highs")


@pytest.mark.parametrize("solver", solvers_for(MODEL))
@pytest.mark.parametrize("by_fixing", [False, True])
def test_an_infeasible_model_says_so(solver, by_fixing):
    model = jcc_model(PROBLEM)
    if by_fixing:
        model.assign[0, :].fix(0)
    else:
        model.too_many = pyo.Constraint(expr=sum(model.assign[:, 0]) >= 6)
    result = solve_model(model, solver)
    assert (result.status, result.objective, result.labels) == ("infeasible", None, None)


def test_a_model_can_be_edited_and_solved_again():
    model = jcc_model(PROBLEM)
    assert solve_model(model).objective == near(solve_exact(PROBLEM).objective)
    together(model)
    assert solve_model(model.clone()).objective == near(optimum_with(together))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.objective.set_sense(pyo.maximize), "to be minimised"),
        (lambda m: m.l1_budget[0].deactivate(), "l1_budget"),
        (lambda m: m.intercept[0].setub(-50), "setlb"),
        (lambda m: m.add_component("curved", pyo.Constraint(expr=pyo.exp(m.coef[0, 0]) <= 2)), "curved"),
    ],
)
def test_edits_that_would_spoil_the_proof_are_refused(edit, message):
    model = jcc_model(PROBLEM)
    edit(model)
    with pytest.raises(InputError, match=message):
        solve_model(model)


def test_native_refuses_a_model():
    with pytest.raises(InputError, match="native cannot solve an edited"):
        solve_model(jcc_model(PROBLEM), "native")


def test_the_example_beside_the_formulation_is_current(tmp_path):
    example = BASE.replace(positives=[[2, 0], [0, 1]], negatives=[[0, 0]], cohesion=0.125)
    write_mps(jcc_model(example), tmp_path / "jcc.mps")
    assert (tmp_path / "jcc.mps").read_text().split() == (ROOT / "formulations/jcc.mps").read_text().split()


def test_a_disjunction_is_refused_until_it_is_transformed():
    model = jcc_model(load_instance("tiny-plain"))
    model.together = Disjunction(expr=[[model.assign[0, c] == 1, model.assign[1, c] == 1] for c in (0, 1)])
    with pytest.raises(InputError, match="Disjunct"):
        solve_model(model)
    pyo.TransformationFactory("gdp.bigm").apply_to(model)
    labels = solve_model(model).labels
    assert labels[0] == labels[1]


def test_integer_weights_stay_whole_and_a_loosened_budget_is_refused():
    model = jcc_model(load_instance("tiny-plain"))
    model.coef.domain = pyo.Integers
    result = solve_model(model, "highs", gap=0.2)
    assert result.status == "optimal"
    assert result.coef == pytest.approx(result.coef.round(), abs=1e-6)
    model.l1_budget[0].set_value(sum(model.coef_size[0, :]) <= 100)
    with pytest.raises(InputError, match="loosen"):
        solve_model(model)

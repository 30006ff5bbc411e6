"""The recipes of the manual, taken from its page."""

from functools import cache
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize

from jccopt import InputError, JCCProblem, SolverError, solve_convex, solve_model
from jccopt.formulations import edited, sparse_svm_model
from jccopt.solvers.pyomo_solvers import create
from jccopt.solvers.registry import SOLVERS
from jccopt.solvers.svm import SVMSolver

MIP_SOLVERS = [name for name in ("highs", "scip", "gurobi", "cplex") if SOLVERS[name].is_installed]
MIP_SOLVERS += [name for name in ("cbc", "glpk", "xpress") if create(name) is not None]
CONVEX_SOLVERS = [
    "scs",
    *(name for name in ("clarabel", "osqp", "highs", "gurobi", "cplex") if SOLVERS[name].is_installed),
]
GENERATOR = np.random.default_rng(3)
PROBLEM = JCCProblem(GENERATOR.normal(size=(5, 3)) * 2, GENERATOR.normal(size=(6, 3)) / 2, 2, 1.5)
MEMBERSHIPS = [np.array(members) for members in product([False, True], repeat=5)]
SUPPORTS = [set(support) for size in range(4) for support in combinations(range(3), size)]


@cache
def recipes():
    names = {}
    for block in (Path(__file__).parent.parent / "docs/recipes.md").read_text("utf-8").split("```python\n")[1:]:
        exec(block.partition("```")[0], names)
    return names


def on_supports(first, second):
    def cluster(members, support):
        return SVMSolver().solve_on(np.array(sorted(support), np.intp), PROBLEM.cluster_svm(0, members)).objective

    return min(cluster(members, first) + cluster(~members, second) for members in MEMBERSHIPS)


def in_half_points():
    grid = np.array([coef for coef in product(np.arange(-3, 4) / 2, repeat=3) if np.abs(coef).sum() <= 1.5])
    projections = grid @ PROBLEM.rows.T
    scores = projections[:, None, :] + (PROBLEM.signs - projections)[:, :, None]  # with the intercept at each kink
    losses = np.maximum(0, 1 - PROBLEM.signs * scores) * PROBLEM.costs

    def cluster(members):
        return (np.square(grid).sum(axis=1)[:, None] / 2 + losses @ np.append(members, np.ones(6))).min()

    return min(cluster(members) + cluster(~members) for members in MEMBERSHIPS)


PRICES = np.array([0.9, 0.2, 0.5])
CASES = {
    "disjoint": ((), lambda: min(on_supports(own, {0, 1, 2} - own) for own in SUPPORTS)),
    "in_points": ((), in_half_points),
    "with_prices": ((PRICES,), lambda: min(on_supports(own, own) + PRICES[list(own)].sum() for own in SUPPORTS)),
}


@pytest.mark.parametrize("name", CASES)
def test_a_recipe_agrees_with_enumeration_on_every_solver(name):
    arguments, enumerated = CASES[name]
    optimum = enumerated()
    assert optimum > on_supports({0, 1, 2}, {0, 1, 2}) + 0.01  # so the edit matters
    for solver in MIP_SOLVERS:
        result = solve_model(recipes()[name](PROBLEM, *arguments), solver)
        assert (solver, result.status, result.objective) == (solver, "optimal", pytest.approx(optimum, rel=2e-4))


def agrees_everywhere(model, optimum):
    for solver in CONVEX_SOLVERS:
        result = solve_convex(model, solver)
        assert (solver, result.status, result.objective) == (solver, "optimal", pytest.approx(optimum, rel=1e-4))
        assert result.lower_bound == pytest.approx(optimum, rel=1e-4)


def test_the_edited_svm():
    prior = np.array([0.0, 1.0, 0.0])
    margins = np.column_stack([PROBLEM.signs[:, None] * PROBLEM.rows, PROBLEM.signs, np.eye(11)])
    plain = minimize(
        lambda x: x[:3] @ x[:3] / 2 + x[4:].sum() + 2 * np.square(x[:3] - prior).sum(),
        np.zeros(15),
        bounds=[(None, None)] * 4 + [(0, None)] * 11,
        constraints={"type": "ineq", "fun": lambda x: np.append(margins @ x - 1, x[0] - x[1])},
        tol=1e-10,
    )
    agrees_everywhere(recipes()["near_prior"](PROBLEM.rows, PROBLEM.signs, prior), plain.fun)


def test_the_edited_hsic_lasso():
    def kernel(values, is_class):
        plain = np.equal.outer(values, values) / np.equal.outer(values, values).sum(axis=0)
        plain = plain if is_class else np.exp(-np.square(np.subtract.outer(values, values) / values.std()) / 2)
        centred = (np.eye(11) - 1 / 11) @ plain @ (np.eye(11) - 1 / 11)
        return centred.ravel() / np.linalg.norm(centred)

    kernels = np.array([kernel(values, False) for values in PROBLEM.rows.T])
    plain = minimize(
        lambda x: (np.square(kernel(PROBLEM.signs, True) - x @ kernels).sum() - 1) / 2 + 0.01 * x.sum(),
        np.zeros(3),
        bounds=[(0, None)] * 3,
        constraints={"type": "ineq", "fun": lambda x: 0.1 - PRICES @ x},
        tol=1e-12,
    )
    assert PRICES @ plain.x == pytest.approx(0.1)
    agrees_everywhere(recipes()["within_budget"](PROBLEM.rows, PROBLEM.signs, PRICES, 0.1), plain.fun)


def test_an_edit_that_cannot_be_solved_is_told():
    model = sparse_svm_model(PROBLEM.rows, PROBLEM.signs)
    assert solve_convex(edited(model, [model.coef >= 1, model.coef[0] <= 0])).status == "infeasible"
    with pytest.raises(InputError, match="not convex"):
        solve_convex(edited(model, [model.coef[0] ** 2 >= 1]))
    with pytest.raises(SolverError, match=r"breaks a constraint|below the bound"):
        solve_convex(model, "scs", options={"eps_abs": 0.3, "eps_rel": 0.3, "max_iters": 3})

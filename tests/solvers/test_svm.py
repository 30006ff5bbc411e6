import tracemalloc

import cvxpy as cp
import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import solvers_for, svm_optimum
from scipy import sparse

from jccopt import InputError, SolverError, solve_svm
from jccopt.core.svm import checked_svm, onto_budget
from jccopt.datasets import make_counts
from jccopt.formulations import sparse_svm_model
from jccopt.solvers.native import basis
from jccopt.solvers.native import svm as native_svm
from jccopt.solvers.registry import CONVEX

FORMS = {
    "plain": lambda X: X,
    "binary": lambda X: (X > 0.5) * 1.0,
    "unscaled": lambda X: X * np.geomspace(1e-2, 1e3, X.shape[1]) + 100,
    "duplicated": lambda X: X[np.arange(len(X)) // 2][:, np.arange(X.shape[1]) // 2],
    "constant": lambda X: np.column_stack([np.round(X), np.full(len(X), 3.0)]),
}


def draw(seed, n_rows, n_features, shift=1.0):
    generator = np.random.default_rng(seed)
    signs = np.where(np.arange(n_rows) % 3 == 0, 1.0, -1.0)
    X = generator.normal(size=(n_rows, n_features))
    X[signs > 0, :2] += shift
    return X, signs, generator.choice([0.0, 0.3, 1.0, 2.0], n_rows, p=[0.1, 0.3, 0.3, 0.3])


def check_against_clarabel(X, signs, cost, penalty, budget):
    fit = solve_svm(X, signs, cost, penalty, budget)
    optimum = svm_optimum(X, signs, cost, penalty, budget)
    hinge = np.maximum(0, 1 - signs * (X @ fit.coef + fit.intercept))
    assert fit.objective == pytest.approx(fit.coef @ fit.coef / 2 + penalty * np.abs(fit.coef).sum() + cost @ hinge)
    assert fit.objective == pytest.approx(optimum, rel=1e-6, abs=1e-7)
    assert fit.lower_bound == pytest.approx(optimum, rel=1e-6, abs=1e-7)
    assert budget is None or np.abs(fit.coef).sum() <= budget * (1 + 1e-9)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(2, 60), st.integers(1, 25)),
    form=st.sampled_from(list(FORMS)),
    shift=st.sampled_from([0, 1, 8]),
    penalty=st.sampled_from([0.0, 0.1, 2.0]),
    budget=st.sampled_from([None, 0.0, 0.3, 3.0]),
)
def test_small_problems_match_clarabel(seed, shape, form, shift, penalty, budget):
    X, signs, cost = draw(seed, *shape, shift)
    check_against_clarabel(FORMS[form](X), signs, cost, penalty, budget)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(2500, 12), (30, 400)])
@pytest.mark.parametrize(("penalty", "budget"), [(0.0, 0.8), (1.0, None), (0.0, None)])
def test_tall_and_wide_problems_match_clarabel(form, shape, penalty, budget):
    X, signs, cost = draw(1, *shape)
    check_against_clarabel(FORMS[form](X), signs, cost, penalty, budget)


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_any_multipliers_give_a_true_bound(seed):
    X, signs, cost = draw(seed, 12, 3)
    problem, generator = checked_svm(X, signs, cost, 0.2, 1.0), np.random.default_rng(seed)
    best = solve_svm(X, signs, cost, 0.2, 1.0)
    multipliers = problem.feasible_multipliers(best.multipliers + generator.normal(scale=0.1, size=12))
    assert problem.dual_bound(multipliers) <= svm_optimum(X, signs, cost, 0.2, 1.0) + 1e-7


@pytest.mark.parametrize("solver", [*solvers_for(CONVEX), "scs"])
def test_every_solver_gives_the_same_classifier_with_exact_zeros(solver):
    X, signs, cost = draw(3, 40, 12, shift=2)
    expected, fit = (solve_svm(X, signs, cost, l1_budget=1.0, solver=name) for name in ("native", solver))
    assert 0 < np.count_nonzero(expected.coef) < 12
    assert np.array_equal(fit.coef == 0, expected.coef == 0)
    assert [*fit.coef, fit.intercept] == pytest.approx([*expected.coef, expected.intercept], abs=1e-4)


def test_a_solver_cut_short_is_not_believed():
    X, signs, cost = draw(0, 80, 6)
    with pytest.raises(SolverError, match="osqp"):
        solve_svm(FORMS["unscaled"](X), signs, cost, l1_budget=3, solver="osqp", options={"max_iter": 30})


def test_options_are_checked():
    X, signs, _ = draw(0, 10, 2)
    for solver in ("native", "clarabel"):
        with pytest.raises(InputError, match="no_such"):
            solve_svm(X, signs, solver=solver, options={"no_such": 1})


def test_the_declared_model_is_parametrised_and_right_on_highs():
    X, signs, cost = draw(0, 30, 4)
    model = sparse_svm_model(X, signs, cost, l1_penalty=0.1, l1_budget=2.0)
    assert model.problem.is_dpp()
    model.cost.value, model.l1_budget.value = 2 * cost, 0.5
    assert model.problem.solve(solver=cp.HIGHS) == pytest.approx(svm_optimum(X, signs, 2 * cost, 0.1, 0.5), rel=1e-5)


def test_sparse_input_stays_sparse():
    generator = np.random.default_rng(0)
    X = sparse.random_array((20_000, 5_000), density=0.002, rng=generator, format="csr")
    y = X[:, :20].sum(axis=1) > 0
    solve_svm(X[:2000], y[:2000], l1_budget=20)  # loads what it needs
    tracemalloc.start()
    fit = solve_svm(X, y, l1_budget=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.05 * 8 * 20_000 * 5_000
    assert fit.is_within(1e-7)
    assert 0 < np.count_nonzero(fit.coef[:20]) == np.count_nonzero(fit.coef)


def test_sparse_and_dense_agree():
    problem = make_counts(150, 1500, 30, standardise=False).problem()
    dense, compressed = (
        solve_svm(rows, problem.signs, l1_budget=3) for rows in (problem.rows, sparse.csc_matrix(problem.rows))
    )
    assert compressed.coef == pytest.approx(dense.coef, abs=1e-6)


def test_the_basis_stays_orthogonal_when_constraints_are_much_alike():
    @numba.njit
    def append(rows, size):
        basis.orthogonalise(rows, 40, size, np.zeros(48))
        basis.normalise(rows, 40, size)

    generator = np.random.default_rng(0)
    rows = np.zeros((48, 88))
    q = rows[:, :40]
    for size in range(40):
        q[size] = generator.normal(size=40) / 40 + q[size - 1] + q[size - 2] / 2 + q[size - 3] / 2
        append(rows, size)
    assert q[:40] @ q[:40].T == pytest.approx(np.eye(40), abs=1e-13)


def test_rows_set_aside_on_a_tall_table_do_not_change_the_optimum(monkeypatch):
    X, signs, cost = draw(2, 6000, 8, shift=2)
    X[::5] = 0  # repeated rows, which reach the margin together
    monkeypatch.setattr(native_svm, "SCREENED_CELLS", 0)
    for reach in (8.0, 0.6):  # the second is so short that rows cross the margin unseen
        monkeypatch.setattr(native_svm, "REACH", reach)
        check_against_clarabel(X, signs, cost, 0.0, 1.5)


def test_weights_on_the_budget_keep_their_zeros():
    generator = np.random.default_rng(0)
    for _ in range(300):
        coef = generator.normal(size=60) * (generator.random(60) < 0.5)
        budget = np.nextafter(np.abs(coef).sum(), 0)
        assert np.array_equal(onto_budget(coef, budget) == 0, coef == 0)


@pytest.mark.parametrize("seed", range(5))
def test_a_classifier_that_gives_up_its_positives_has_no_weights_at_all(seed):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(6000, 6)) * [1, 1, 1, 30, 30, 30]
    fit = solve_svm(X, np.arange(6000) < 300, cost=40.0, l1_budget=3)
    assert not fit.coef.any()


@pytest.mark.parametrize("seed", range(3))
def test_a_tall_flat_optimum_is_proved_without_the_active_set(seed, monkeypatch):
    monkeypatch.setattr(native_svm, "_solve_by_working_sets", None)
    X = np.random.default_rng(seed).normal(size=(20_000, 30))
    fit = solve_svm(X, np.arange(20_000) < 2000, cost=np.where(np.arange(20_000) < 2000, 1.0, 0.3), l1_budget=3)
    assert (fit.coef.any(), fit.intercept) == (False, -1)
    assert fit.lower_bound == pytest.approx(2 * 2000, rel=1e-8)

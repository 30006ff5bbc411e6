"""The sparse SVM with signs and a limit on its features."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from reference import near, svm_optimum
from scipy import sparse

from jccopt import InputError, JCCProblem, SparseLinearSVM, solve_exact, solve_svm


def draw(seed, n_rows, n_features):
    """Correlated features, so that the largest weights are often not the best subset."""
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(n_rows, n_features)) + generator.normal(size=(n_rows, 1))
    signs = np.where(X @ generator.normal(size=n_features) + generator.normal(size=n_rows) > 0, 1.0, -1.0)
    signs[:2] = 1.0, -1.0
    return X, signs, generator.uniform(0.2, 2.0, n_rows)


def signed(increasing, decreasing):
    return lambda coef, _: [coef[increasing] >= 0, coef[decreasing] <= 0]


@pytest.mark.parametrize("solver", ["native", "clarabel"])
@pytest.mark.parametrize("shape", [(30, 6), (3000, 30), (40, 600)])
@pytest.mark.parametrize("budget", [None, 1.5])
def test_signs_match_a_plain_model(solver, shape, budget):
    X, signs, cost = draw(0, *shape)
    increasing = np.arange(0, shape[1], 2)
    decreasing = np.arange(0, shape[1], 3)
    fit = solve_svm(X, signs, cost, 0.1, budget, solver, increasing=increasing, decreasing=decreasing)
    assert fit.objective == near(svm_optimum(X, signs, cost, 0.1, budget, signed(increasing, decreasing)))
    assert fit.coef[increasing].min() >= 0 >= fit.coef[decreasing].max()


@pytest.mark.parametrize("seed", range(12))
def test_the_best_subset_is_that_of_enumeration(seed):
    X, signs, cost = draw(seed, 40, 7)
    groups = np.array([0, 0, 1, 2, 3, 3, 4] if seed % 3 == 0 else range(7))
    size = 1 + seed % 3
    penalty = seed % 2 * 0.5
    budget = 1.5 if seed % 4 < 2 else None
    optimum = min(
        svm_optimum(X * np.isin(groups, subset), signs, cost, penalty, budget, signed([1], [2]))
        for subset in combinations(set(groups), size)
    )
    rows = sparse.csr_array(X) if seed % 5 == 0 else X
    fit = solve_svm(
        rows, signs, cost, penalty, budget, increasing=[1], decreasing=[2], max_features=size, feature_groups=groups
    )
    assert fit.objective == near(optimum)
    assert optimum * (1 - 2e-4) <= fit.lower_bound <= optimum * (1 + 1e-6)
    assert len(set(groups[fit.coef != 0])) <= size


def test_the_estimator_and_jcc_with_one_cluster_agree():
    X, signs, _ = draw(1, 200, 12)
    table = pd.DataFrame(X, columns=list("abcdefghijkl"))
    model = SparseLinearSVM(l1_budget=3.0, max_features=3, decreasing=["c"]).fit(table, signs)
    problem = JCCProblem(X[signs > 0], X[signs < 0], 1, negative_weight=1.0, max_features=3, decreasing=[2])
    assert model.gap_ <= 1e-4
    assert model.objective_ == near(solve_exact(problem).objective)
    assert np.count_nonzero(model.coef_) == 3


def test_an_unfinished_search_warns_and_keeps_a_true_bound(caplog):
    X, signs, cost = draw(2, 300, 60)
    fit = solve_svm(X, signs, cost, max_features=10, time_limit=0.05)
    assert "is open. The time limit" in caplog.text
    assert np.count_nonzero(fit.coef) <= 10
    assert solve_svm(X, signs, cost).objective * (1 - 1e-4) <= fit.lower_bound < fit.objective


@pytest.mark.parametrize("solver", ["clarabel", "scs"])
def test_a_convex_solver_refuses_a_limit_by_name(solver):
    X, signs, _ = draw(0, 20, 4)
    with pytest.raises(InputError, match=f"{solver} cannot solve a sparse SVM with max_features. Choose from: native"):
        SparseLinearSVM(max_features=2, solver=solver).fit(X, signs)

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from cohorts import clinic, numbers
from scipy.optimize import nnls
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from jccopt import HSICLasso, InputError, MomentKernel, make_model
from jccopt.datasets import make_causal
from jccopt.formulations import hsic_lasso_model


@parametrize_with_checks([HSICLasso(), HSICLasso(block_size=5), MomentKernel()])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def kernel(values, is_categorical, rows=slice(None)):
    """The definition, with its n × n matrices."""
    if is_categorical:
        same = values[:, None] == values
        gram = (same / same.sum(axis=0))[rows][:, rows]
    else:
        standard = ((values - values.mean()) / values.std())[rows]
        gram = np.exp(-np.square(standard[:, None] - standard) / 2)
    centring = np.eye(len(gram)) - 1 / len(gram)
    centred = centring @ gram @ centring
    return centred.ravel() / np.linalg.norm(centred)


def awkward(seed, n_rows=300):
    generator = np.random.default_rng(seed)
    signal = generator.normal(size=n_rows)
    noisy = signal[:, None] + generator.normal(size=(n_rows, 8))
    columns = [
        noisy[:, 0],
        noisy[:, 1] / generator.normal(size=n_rows),  # Cauchy tails
        np.exp(3 * noisy[:, 2]),
        noisy[:, 3] > 0,
        np.maximum(noisy[:, 4] - 2.8, 0),  # mostly zero
        np.square(noisy[:, 5]),
        np.where(np.arange(n_rows) == 7, 1e6, noisy[:, 6]),
        np.digitize(noisy[:, 7], [-1, 0, 1]),  # categories
        *generator.normal(size=(4, n_rows)),
    ]
    return np.column_stack(columns), signal


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_classes", [2, 3, None])
def test_the_full_estimator_equals_the_definition(seed, n_classes):
    X, signal = awkward(seed)
    y = np.digitize(signal, [0.3, 1][: n_classes - 1]) if n_classes else signal
    kernels = np.column_stack([kernel(column, at == 7) for at, column in enumerate(X.T)])
    gram = kernels.T @ kernels
    relevance = kernels.T @ kernel(y, n_classes)
    for selector in (HSICLasso(5, categorical=[7]), HSICLasso(penalty=0.002, categorical=[7])):
        assert selector.fit(X, y).relevance_ == pytest.approx(relevance, abs=2e-5)
        root = np.linalg.cholesky(gram)
        for penalty, weights in zip(selector.path_penalties_, selector.path_weights_, strict=True):
            expected = nnls(root.T, np.linalg.solve(root, relevance - penalty))[0]
            assert weights == pytest.approx(expected, abs=5e-5)
    assert np.array_equal(selector.get_support(), expected > 0)
    assert HSICLasso(5).fit(X, y).transform(X).shape == (300, 5)


def test_the_block_estimator_equals_the_definition_and_uses_every_row():
    X, signal = awkward(0, 107)
    X = X[:, [0, 1, 5, 8]]
    generator = np.random.default_rng(0)
    blocks = [block for _ in range(3) for block in np.array_split(generator.permutation(107), 5)]
    expected = [np.mean([kernel(x, False, rows) @ kernel(signal, False, rows) for rows in blocks]) for x in X.T]
    assert HSICLasso(2, block_size=20).fit(X, signal).relevance_ == pytest.approx(expected, abs=1e-4)
    few = HSICLasso(2, block_size=20).fit(X[:15], signal[:15])
    assert few.relevance_ == pytest.approx(HSICLasso(2).fit(X[:15], signal[:15]).relevance_)


@pytest.mark.parametrize("solver", ["osqp", "clarabel", "highs"])
def test_every_solver_agrees(solver):
    X, signal = awkward(1)
    native, other = (HSICLasso(6, solver=name).fit(X, signal > 0) for name in ("native", solver))
    assert other.weights_ == pytest.approx(native.weights_, abs=2e-5)
    assert np.array_equal(other.get_support(), native.get_support())


def test_the_declared_program():
    model = hsic_lasso_model([[1, 0.5], [0.5, 1]], [0.6, 0.2], 0.1)
    model.problem.solve()
    assert model.weights.value == pytest.approx([0.5, 0], abs=1e-4)


@pytest.mark.parametrize("block_size", [None, 20])
def test_copies_constants_and_offsets_change_nothing(block_size):
    X, signal = awkward(2)
    plain = HSICLasso(4, block_size=block_size).fit(X, signal > 0)
    wider = np.column_stack([X + 10_000, 3 - 2 * X[:, 0], X[:, 0], np.zeros(300), np.full(300, 3.0), np.full(300, 0.1)])
    with warnings.catch_warnings(action="error"):
        padded = HSICLasso(4, block_size=block_size).fit(wider, signal > 0)
    assert padded.weights_ == pytest.approx(np.pad(plain.weights_, (0, 5)), abs=1e-5)
    assert sorted(padded.redundant_[0]) == [12, 13]


def test_counts():
    X, y = numbers()
    assert HSICLasso(2).fit(X[["a", "b"]], y).get_support().all()
    with pytest.warns(UserWarning, match="Only 2 of the 3 requested.*add nothing"):
        HSICLasso(3).fit(X[["a", "b"]].assign(again=X["a"]), y)
    with pytest.raises(InputError, match="not both"):
        HSICLasso(2, penalty=0.1).fit(X, y)
    with pytest.raises(InputError, match="'c'"):
        HSICLasso().fit(X.assign(c=X["c"].where(X.index != 4)), y)


def test_a_covariate_takes_its_confounding_with_it():
    generator = np.random.default_rng(0)
    age, marker = generator.normal(size=(2, 1500))
    X = pd.DataFrame({"age": age, "grey hair": age + 0.3 * generator.normal(size=1500), "marker": marker})
    y = 2 * age + 0.7 * marker + generator.normal(size=1500) > 0
    assert list(HSICLasso(1).fit(X[["grey hair", "marker"]], y).get_feature_names_out()) == ["grey hair"]
    adjusted = HSICLasso(1, covariates=["age"]).fit(X, y)
    assert list(adjusted.get_feature_names_out()) == ["marker"]
    assert adjusted.relevance_[1] < adjusted.relevance_[2] / 20


def test_the_causal_features_rank_first_among_many():
    rows, outcome = make_causal(2000, 300)
    assert list(HSICLasso().fit(rows, outcome).ranking_[:5]) == [4, 3, 2, 1, 0]
    assert np.isnan(make_causal(500, 8, 20, 0.3).rows).mean(axis=0) == pytest.approx([0.3] * 5 + [0] * 3, abs=0.06)


def test_the_select_command(jccopt):
    table, y = clinic(600)
    table.assign(salt=table["sodium"] * 2, id=range(600), died=y).to_csv("t.csv", index=False)
    ran = jccopt("select t.csv --target died --n-features 3 --json")
    chosen = {entry["feature"]: entry["stands_for"] for entry in json.loads(ran.out)["selected"]}
    assert chosen == {"sodium": ["salt"], "creatinine": [], "smoker": []}
    assert "Left out id" in ran.err
    assert "Only" in jccopt("select t.csv --target salt --n-features 9").err


ROWS = np.array([[0, 0, 0], [1, 2, 4], [1, 1, 1], [0.5, 0, 2]])
SHARES = np.array([[0, 0, 0], [1 / 3, 1 / 3, 1 / 3], [4 / 7, 2 / 7, 1 / 7], [0.5, 0, 0.5]])


def moments(weights, order=3):
    return MomentKernel(order, weights=weights, standardise=False).fit(ROWS).transform(ROWS)


def test_distinct_weights_and_full_order_give_the_shares_back():
    vandermonde = np.array([0.25, 0.5, 1])[:, None] ** [1, 2, 3]
    assert moments([1, 2, 4]) @ np.linalg.inv(vandermonde) == pytest.approx(SHARES)


def test_zero_and_tied_weights():
    assert moments([0, 0, 2], 1)[:, 0] == pytest.approx(SHARES[:, 2])
    assert moments([3, 3, 0], 2) == pytest.approx(np.outer(SHARES[:, 0] + SHARES[:, 1], [1, 1]))
    assert not MomentKernel(2, weights=[0, 0, 0]).fit_transform(ROWS).any()


@pytest.mark.parametrize("features", ["all", "selected", "moments"])
@pytest.mark.parametrize("head", ["logistic", "mlp", "rusboost"])
def test_every_head_learns_on_every_feature_set(head, features):
    rows, outcome = make_causal(700, 20)
    model = make_model(f"moment-{head}", features=features, order=2).fit(rows[:300], outcome[:300])
    assert roc_auc_score(outcome[300:], model.predict_risk(rows[300:])) > 0.9
    if head == "logistic":
        [explanation] = model.explain(rows[:1])
        assert explanation.baseline + sum(term.contribution for term in explanation.contributions) == pytest.approx(
            np.log(explanation.risk / (1 - explanation.risk))
        )
        assert explanation.risk == pytest.approx(model.predict_risk(rows[:1])[0])

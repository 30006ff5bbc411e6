import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from cohorts import clinic, numbers
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from jccopt import InputError, JCCClassifier, KLRTClassifier, SparseLinearSVM, make_model
from jccopt.datasets import make_planted
from jccopt.models.levels import equal_count_levels


@parametrize_with_checks([SparseLinearSVM(), JCCClassifier(), KLRTClassifier()])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def planted(n_clusters, seed=0, sizes=(150, 400, 10)):
    cohort = make_planted(*sizes, n_clusters, shift=4.0, random_state=seed)
    problem = cohort.problem()
    return np.array(problem.rows), (problem.signs > 0).astype(int), cohort.labels


def test_svm_without_l1_is_scikit_learns():
    X, y = numbers()
    weights = np.linspace(0.5, 2, len(y))
    ours = SparseLinearSVM(C=0.3, class_weight={1: 2.0}).fit(X, y, sample_weight=weights)
    theirs = SVC(kernel="linear", C=0.3, class_weight={1: 2.0}, tol=1e-9).fit(X, y, sample_weight=weights)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-4)
    assert np.abs(ours.coef_).max() > 0.5


@pytest.mark.parametrize("solver", ["native", "clarabel"])
def test_svm_solves_its_stated_objective(solver):
    X, y = numbers()
    rows = X.to_numpy() + 7
    signs = 2 * y - 1
    coef = cp.Variable(4)
    intercept = cp.Variable()
    slack = cp.Variable(len(y), nonneg=True)
    objective = cp.sum_squares(coef) / 2 + 2 * cp.norm1(coef) + 0.5 * cp.sum(slack)
    limits = [cp.multiply(signs, rows @ coef + intercept) >= 1 - slack, cp.norm1(coef) <= 1.5]
    cp.Problem(cp.Minimize(objective), limits).solve(cp.CLARABEL)
    model = SparseLinearSVM(C=0.5, l1_penalty=2, l1_budget=1.5, solver=solver).fit(rows, y)
    hinge = np.maximum(0, 1 - signs * model.decision_function(rows)).sum()
    assert np.square(model.coef_).sum() / 2 + 2 * np.abs(model.coef_).sum() + hinge / 2 == pytest.approx(
        objective.value
    )


@pytest.mark.parametrize("n_clusters", [1, 2, 3])
def test_the_planted_clusters_are_found(n_clusters):
    X, y, labels = planted(n_clusters)
    model = JCCClassifier().fit(X, y)
    assert model.n_clusters_ == n_clusters
    assert adjusted_rand_score(labels, model.predict_cluster(X[y == 1])) > 0.9
    assert model.stability_[n_clusters] > 0.9
    new_X, new_y, _ = planted(n_clusters, seed=1)
    assert roc_auc_score(new_y, model.predict_proba(new_X)[:, 1]) > 0.98


def test_weights_are_in_the_users_units():
    X, y, _ = planted(2)
    units = np.geomspace(0.01, 1000, 10)
    plain, scaled = JCCClassifier(2).fit(X, y), JCCClassifier(2).fit(X * units + 5, y)
    assert scaled.coef_ * units == pytest.approx(plain.coef_, abs=1e-5)
    assert plain.coef_.any()


def test_sparse_rows_give_the_same_risks():
    X, y, _ = planted(2)
    X = np.maximum(X, 0) * (np.abs(X) > 0.8)
    dense, compressed = (JCCClassifier(2, l1_budget=2.0).fit(rows, y) for rows in (X, sparse.csr_array(X)))
    assert compressed.predict_proba(sparse.csr_array(X)) == pytest.approx(dense.predict_proba(X), abs=1e-3)


def test_the_positive_class_is_one_else_the_rarer_else_the_named():
    X, y = numbers()
    for estimator in (JCCClassifier(1), KLRTClassifier()):
        assert estimator.fit(X, 1 - y).pos_label_ == 1
        assert estimator.fit(X, np.array(["well", "ill"])[y]).pos_label_ == "ill"
        assert roc_auc_score(y, estimator.predict_proba(X)[:, 0]) > 0.8
        assert estimator.set_params(pos_label="well").fit(X, np.array(["well", "ill"])[y]).pos_label_ == "well"


@pytest.mark.parametrize("solver", ["native", "highs"])
def test_the_exact_method_proves_its_last_fit(solver):
    X, y, labels = planted(2, sizes=(14, 24, 4))
    model = JCCClassifier(2, l1_budget=2.0, method="exact", solver=solver).fit(X, y)
    assert (model.status_, model.n_clusters_) == ("optimal", 2)
    assert adjusted_rand_score(labels, model.labels_) > 0.7


def test_algorithm_3_routes_by_the_named_columns_alone():
    X, y, _ = planted(2)
    frame = pd.DataFrame(X).add_prefix("lab ")
    model = JCCClassifier(2, l1_budget=3.0, risk_score="paper", routing_features=["lab 0", "LAB 2"]).fit(frame, y)
    clusters = ((X - X.mean(axis=0))[:, [0, 2]] @ model.coef_[:, [0, 2]].T).argmax(axis=1)
    assert np.array_equal(model.predict_cluster(frame), clusters)
    own = (X @ model.coef_.T + model.intercept_)[np.arange(len(X)), clusters]
    assert model.decision_function(frame) == pytest.approx(model.model_.calibration.log_odds(own))
    assert "Theorem 4.4" in str(model.explain())
    assert "(vacuous)" in str(model.explain())
    assert "Theorem 4.4" not in str(JCCClassifier(2, l1_budget=3.0).fit(X, y).explain())


def test_covariates_are_removed_as_fitted_on_the_negatives():
    X, y, _ = planted(2)
    age = np.random.default_rng(0).normal(60 + 10 * y, 10)
    aged = np.column_stack([X + np.outer(age, np.arange(10)), age])
    model = JCCClassifier(2, l1_budget=3.0, covariates=[10]).fit(aged, y)
    slopes = np.polyfit(age[y == 0], aged[y == 0, :10], 1)[0]
    older = aged + 20 * np.append(slopes, 1)
    assert model.predict_proba(older) == pytest.approx(model.predict_proba(aged), abs=1e-8)
    assert roc_auc_score(y, model.decision_function(aged)) > 0.97


def test_a_text_covariate_is_named_by_its_column():
    model = make_model("jcc", covariates=["ward"]).fit(*clinic())
    assert model.classifier.covariates == ["ward"]
    assert "sodium" in model.used_columns_
    with pytest.raises(InputError, match="Did you mean 'ward'"):
        make_model("jcc", covariates=["wart"]).fit(*clinic())


def test_a_wide_table_is_narrowed():
    X, y, _ = planted(2, sizes=(200, 500, 80))
    used = np.flatnonzero(JCCClassifier(2).fit(X, y).coef_.any(axis=0))
    assert {0, 1, 2, 3} <= set(used)
    assert used.size <= 40
    assert JCCClassifier(2, max_columns=3).fit(X, y).coef_.any(axis=0).sum() <= 3


@pytest.mark.parametrize("k", [1, 2, 4])
def test_klrt_equals_its_definition(k):
    generator = np.random.default_rng(k)
    y = generator.random(300) < 0.3
    X = pd.DataFrame(generator.binomial(2, 0.3 + 0.3 * y[:, None], (300, 4))).astype(str).add_prefix("v")
    model = KLRTClassifier(k).fit(X, y)

    def log_ratio(column, value):
        has = X[column] == value
        return np.log((has[y].sum() + 1) / y.sum() / ((has[~y].sum() + (~y).sum() / y.sum()) / (~y).sum()))

    for (_, row), told in zip(X[:25].iterrows(), model.explain(X[:25]), strict=True):
        largest = sorted((log_ratio(*cell) for cell in row.items()), reverse=True)[:k]
        assert [finding.log_ratio for finding in told.findings] == pytest.approx(largest)
        assert told.score == pytest.approx(sum(largest))
    assert [told.risk for told in model.explain(X)] == pytest.approx(model.predict_proba(X)[:, 1])


def test_klrt_takes_the_published_levels():
    X, y = numbers()
    X = X.assign(a=(X["a"] - X["a"].min()) / np.ptp(X["a"]) * 100, b=60 + 10 * X["b"])
    levels = KLRTClassifier(quantiser="paper", cuts={"b": [40, 55, 65, 75, 85]}).fit(X, y).model_.levels
    assert levels[0].cuts == pytest.approx([0.01, 5, 10, 20, 40, 70])
    assert levels[1].cuts == [40, 55, 65, 75, 85]


def test_levels_do_not_collapse_on_counts_that_are_mostly_zero():
    counts = np.r_[np.zeros(950), np.arange(1, 51)]
    assert equal_count_levels(counts, 6).cuts == [1, 11, 21, 31, 41]


def test_a_false_alarm_rate_holds_on_new_patients():
    model = make_model("jcc", false_alarm_rate=0.2, n_clusters=2).fit(*clinic(1500))
    table, y = clinic(4000, seed=1)
    assert model.predict(table)[y == 0].mean() == pytest.approx(0.2, abs=0.04)
    strict = make_model("logistic", threshold=0.9).fit(*clinic())
    assert np.array_equal(strict.predict(table), strict.predict_risk(table) >= 0.9)


def test_pipelines_work_in_a_grid_search():
    search = GridSearchCV(make_model("jcc", l1_budget=2.0), {"model__n_clusters": [1, 2]}, scoring="roc_auc", cv=3)
    assert search.fit(*clinic()).best_score_ > 0.9


def test_positions_count_the_tables_columns():
    table, y = clinic()
    table.insert(0, "id", range(len(y)))
    assert make_model("klrt", cuts={1: [50, 70]}).fit(table, y).model_.levels[0].cuts == [50, 70]


def test_a_filled_value_is_not_shown_as_the_patients_own(caplog):
    table, y = clinic()
    [told] = make_model("logistic").fit(table, y).explain(table[:1].assign(sodium=np.nan))
    assert [term.feature for term in told.contributions if term.is_filled] == ["sodium"]
    assert "a gap where training had none: 1 in 'sodium'" in caplog.text


def test_a_false_alarm_rate_out_of_reach_is_refused():
    with pytest.raises(InputError, match="No threshold"):
        make_model("tree", false_alarm_rate=0.01).fit(*numbers())


@pytest.mark.parametrize("rule", ["likelihood", "softmax"])
def test_risks_are_honest_when_tuning_sees_a_sample(monkeypatch, rule):
    monkeypatch.setattr("jccopt.validation.splits.TUNED_NEGATIVES", 400)
    cohort = make_planted(300, 2700, shift=1.5)
    risk = JCCClassifier(1, risk_score=rule).fit(cohort.rows, cohort.outcome).predict_proba(cohort.rows)[:, 1]
    assert risk.mean() == pytest.approx(0.1, abs=0.015)


def test_a_plain_pipeline_of_the_same_steps_gives_the_same_model():
    table, y = clinic()
    text_column = table.select_dtypes(exclude="number").columns[0]
    ours = make_model("jcc", n_clusters=1, max_columns=2, covariates=[text_column])
    plain = Pipeline(clone(ours).steps).fit(table, y)
    assert np.array_equal(plain.predict_proba(table), ours.fit(table, y).predict_proba(table))


def test_a_pipeline_takes_an_inserted_step():
    table, y = clinic()
    model = make_model("logistic")
    model.steps.insert(1, ("select", SelectKBest(k=2)))
    assert model.fit(table, y)[-1].coef_.shape == (1, 2)
    assert model.predict_table(table)["risk"].to_numpy() == pytest.approx(model.predict_risk(table))

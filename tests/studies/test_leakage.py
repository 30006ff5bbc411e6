"""Nothing about a tested row may reach the model that is tested on it."""

import numpy as np
import pandas as pd
import pytest
from cohorts import clinic
from pipelines import quick_pipeline
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from jccopt import evaluate
from jccopt.models.registry import RECIPES


@pytest.mark.parametrize("name", RECIPES)
def test_a_risk_depends_on_no_tested_outcome_and_no_other_tested_row(name):
    table, y = clinic(180)
    day = np.arange(180)
    is_tested = day >= 100
    is_distorted = day >= 140

    def undistorted_part(table, y):
        part_names = np.where(is_distorted, "distorted", "kept")
        evaluation = evaluate(table, y, {name: quick_pipeline(name)}, split_by=day, split_at=100, by=part_names)
        [part] = [part for part in evaluation.models[name].breakdown if part.name == "kept"]
        return part

    before = undistorted_part(table, y)
    table.loc[is_distorted, ["age", "sodium", "creatinine"]] *= 3
    after = undistorted_part(table, np.where(is_tested, 1 - y, y))
    assert before.auc > 0.6
    assert after.mean_risk == pytest.approx(before.mean_risk, abs=1e-12)
    assert after.auc == pytest.approx(1 - before.auc)


@pytest.mark.parametrize("name", ["jcc", "slsvm", "sparse-logistic", "klrt", "path"])
def test_our_models_that_select_columns_find_nothing_in_noise(name):
    """The benchmark `shuffles` does this for every pipeline, on real tables."""
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(200, 50))).add_prefix("gene ")
    models = {name: quick_pipeline(name, n_clusters=2) if name == "jcc" else quick_pipeline(name)}
    evaluations = [evaluate(X, generator.permutation(200) % 2, models, test_share=0.5) for _ in range(4)]
    # The mean of four AUCs on 100 rows each has a standard error of 0.03.
    assert np.mean([evaluation.models[name].auc for evaluation in evaluations]) == pytest.approx(0.5, abs=0.08)


def test_shuffled_labels_give_chance_unless_selection_leaks():
    generator = np.random.default_rng(0)
    aucs = []
    X = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 300))).add_prefix("gene ")
    for _ in range(30):
        y = generator.permutation(60) % 2
        leaky = make_pipeline(FrozenEstimator(SelectKBest(k=10).fit(X, y)), LogisticRegression())
        honest = make_pipeline(SelectKBest(k=10), LogisticRegression())
        models = evaluate(X, y, {"leaky": leaky, "honest": honest}, repeats=1).models
        aucs.append([score.auc for score in models.values()])
    leaky, honest = np.mean(aucs, axis=0)
    assert 0.45 < honest < 0.55 < 0.7 < leaky


def test_grouping_keeps_a_model_from_recognising_patients():
    generator = np.random.default_rng(0)
    patients = pd.DataFrame(generator.normal(size=(200, 5))).assign(who=range(200))
    X = pd.concat([patients] * 3)
    y = np.tile(generator.integers(2, size=200), 3)
    memory = {"memory": KNeighborsClassifier(1)}
    assert evaluate(X, y, memory, group=np.arange(600)).models["memory"].auc > 0.9  # the control
    grouped = evaluate(X, y, memory, group="who")
    assert grouped.models["memory"].auc < 0.6
    assert (grouped.n_patients, grouped.intervals) == (200, "by a bootstrap of patients")
    for unasked in (X.rename(columns={"who": "patient_id"}), X.drop(columns="who")):
        assert evaluate(unasked, y, memory).models["memory"].auc == grouped.models["memory"].auc

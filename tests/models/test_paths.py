import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import path_reference as reference
import pytest
from cohorts import clinic
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from jccopt import DecisionPathClassifier, EntropyTreeClassifier, make_model, save_model
from jccopt.datasets import make_variants
from jccopt.models.levels import Columns, Intervals, Values
from jccopt.models.paths.fitted import Paths


@parametrize_with_checks([DecisionPathClassifier(), DecisionPathClassifier(n_paths=10), EntropyTreeClassifier()])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("method", ["bayes", "entropy", "tree"])
def test_paths_equal_the_papers(method, seed):
    generator = np.random.default_rng(seed)
    rows = generator.integers(generator.integers(2, 5, 7), size=(generator.integers(40, 260), 7))
    rows[:, 2] = 1  # a constant column
    rows[:, 5] = rows[:, 1]  # one that ties with another
    labels = (rows[:, 0] + rows[:, 1] * generator.integers(2, size=len(rows))) % (2 + seed % 2)
    rows[-1, 0] = 9  # unseen
    train = rows[:-25].tolist(), labels[:-25].tolist()
    patients = rows[-25:]
    model = (EntropyTreeClassifier() if method == "tree" else DecisionPathClassifier(method)).fit(*train)
    ours = zip(model.predict_proba(patients), model.explain(patients), model.path_lengths(patients), strict=True)
    for patient, (probabilities, explanation, length) in zip(patients.tolist(), ours, strict=True):
        columns, expected = (
            reference.tree_path(*train, patient) if method == "tree" else reference.path(*train, patient, method)
        )
        assert explanation.conditions == [f"x{column} = {patient[column]}" for column in columns]
        assert (list(probabilities), length) == (pytest.approx(expected), len(columns))


def test_a_case_worked_out_by_hand():
    # Equation 6 as P(data)^(1/N). Everyone, 4 of 8 died: (4!4!/9!)^(1/8) = 0.447.
    # Fever, 3 of 4: (3!1!/5!)^(1/4) = 0.473. Cough, 3 of 5: (3!2!/6!)^(1/5) = 0.441. So fever comes first.
    # Fever and cough, 3 of 3: (3!/4!)^(1/3) = 0.630, which is better. Equation 1: (1 + 3) / (2 + 3).
    table = pd.DataFrame({"cough": list("yyynyynn"), "fever": list("yyyynnnn")})
    model = DecisionPathClassifier().fit(table, [1, 1, 1, 0, 0, 0, 1, 0])
    assert model.predict_proba(table[:1])[0] == pytest.approx([0.2, 0.8])
    assert (
        str(model.explain(table[:1])[0]) == "fever = y and cough = y: 3 of 3 such patients had the outcome 1; risk 0.80"
    )


@pytest.mark.parametrize("name", ["path", "tree"])
def test_the_counts_are_those_of_the_rule_in_words(name):
    table, y = clinic()
    patients = clinic(40, seed=1)[0]
    for explanation in make_model(name).fit(table, y).explain(patients):
        rule = " and ".join(explanation.conditions) or "age != -1"
        for words, code in (
            (r"(\w+) at least (\S+) but", r"\1 >= \2 and \1"),
            (" at least", " >="),
            (" below", " <"),
            (r" = (\w+)", r" == '\1'"),
            (r"(\w+) missing", r"\1 != \1"),
        ):
            rule = re.sub(words, code, rule)
        matching = table.eval(rule)
        assert (explanation.n_with_outcome, explanation.n_matching) == (y[matching].sum(), matching.sum())


def test_an_ensemble_predicts_better_and_its_explanation_adds_up():
    test, y = clinic(500, seed=1)
    single, ensemble = (make_model(name).fit(*clinic()) for name in ("path", "path-ensemble"))
    assert roc_auc_score(y, ensemble.predict_risk(test)) > roc_auc_score(y, single.predict_risk(test)) + 0.1
    cases = test[y == 1][:6]
    for explanation, risk in zip(ensemble.explain(cases), ensemble.predict_risk(cases), strict=True):
        assert explanation.baseline + sum(condition.weight for condition in explanation.conditions) == pytest.approx(
            explanation.average
        )
        assert explanation.risk == pytest.approx(risk)
        assert explanation.conditions[0].feature in ("sodium", "creatinine")


@pytest.mark.parametrize("name", ["path", "path-ensemble"])
def test_a_saved_path_model_hides_the_order_and_the_exact_values(tmp_path, name):
    table, y = clinic()
    order = np.random.default_rng(0).permutation(len(y))
    save_model(make_model(name).fit(table, y), tmp_path / "a.json", include_training_data=True)
    save_model(make_model(name).fit(table.iloc[order], y[order]), tmp_path / "b.json", include_training_data=True)
    assert (tmp_path / "a.json").read_text() == (tmp_path / "b.json").read_text()
    assert (tmp_path / "a.json").stat().st_mode & 0o777 == 0o600
    assert np.max(json.loads((tmp_path / "a.json").read_text())["fitted"]["codes"]) <= 16


@pytest.mark.parametrize(
    ("n_rows", "recorded"), [(200, [0.469094039, 0.0557834573]), (20000, [0.4348876009, 0.0574692232])]
)
def test_a_seed_draws_the_ensemble_that_it_always_drew(n_rows, recorded):
    """A file holds only the seed, so any other draw changes what saved models predict. Large tables draw otherwise."""
    row = np.arange(n_rows)
    is_case = row >= n_rows * 3 // 4
    codes = np.array([row % 5 + 2 * is_case, row % 3, row % 7 // (1 + is_case), row % 11 // 4 + is_case], np.int8)
    seven_levels = Intervals([1, 2, 3, 4, 5, 6])
    levels = [seven_levels, Values(["0", "1", "2"]), seven_levels, Intervals([1, 2, 3])]
    class_sizes = [n_rows * 3 // 4, n_rows // 4]
    model = Paths("bayes", n_paths=5, seed=3, levels=levels, class_sizes=class_sizes, calibrations=[], codes=codes)
    patients = Columns(np.array([[2.0, 4], [0, 2], [1, 4], [2, 0]]), list("abcd"))
    assert model.probabilities(patients, names=None)[:, 1] == pytest.approx(recorded, abs=1e-9)


def test_the_commands_guard_the_rows_and_take_three_classes(jccopt):
    clinic()[0].to_csv("t.csv", index=False)
    assert jccopt("fit t.csv --target ward --model path -o m.json").refused("--include-training-data")
    assert not Path("m.json").exists()
    assert jccopt("fit t.csv --target ward --model path -o m.json --include-training-data").code == 0
    assert jccopt("predict m.json t.csv").out.startswith("prediction,probability of east,probability of north,")


def test_the_variant_generator(jccopt):
    rows, outcome = make_variants()
    assert (rows.shape, set(np.unique(rows))) == ((10_000, 1000), {0, 1, 2})
    assert outcome.mean() == pytest.approx(0.127, abs=0.01)
    assert rows[:, :25].mean() < 0.02 < rows[:, 25:35].mean()
    assert roc_auc_score(outcome, rows[:, :35] @ np.repeat([1.7, 0.25], [25, 10])) > 0.7
    assert jccopt("generate variants --n-features 35 -o v.csv").code == 0
    assert np.array_equal(pd.read_csv("v.csv"), np.column_stack([rows[:, :35], outcome]))

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold

from jccopt import InputError
from jccopt.validation.plans import random_plan, time_plan
from jccopt.validation.splits import stratified_folds, tuning_splits


def visits(seed):
    """Rows of 83 patients in no order. A patient has one to five, and they may differ in class."""
    generator = np.random.default_rng(seed)
    patients = generator.permutation(np.repeat(np.arange(83), generator.integers(1, 6, size=83)))
    return generator.random(patients.size) < 0.15, patients


@pytest.mark.parametrize("n_folds", [2, 3, 5])
def test_each_row_is_tested_once_by_a_model_of_all_other_patients(n_folds):
    y, patients = visits(n_folds)
    splits = stratified_folds(y, patients, n_folds, np.random.default_rng(0))
    assert sorted(row for split in splits for row in split.test) == list(range(y.size))
    for train, test in splits:
        assert not set(patients[train]) & set(patients[test])
        assert train.size + test.size == y.size


@pytest.mark.parametrize("n_folds", [2, 3, 5])
def test_the_folds_have_equal_shares_of_each_kind_of_patient(n_folds):
    y, patients = visits(n_folds)
    splits = stratified_folds(y, patients, n_folds, np.random.default_rng(0))
    ever_positive = set(patients[y])
    assert np.ptp([len(set(patients[split.test]) & ever_positive) for split in splits]) <= 1
    assert np.ptp([len(set(patients[split.test]) - ever_positive) for split in splits]) <= 1


@pytest.mark.parametrize("n_folds", [2, 3, 5])
def test_with_a_row_for_each_patient_the_class_counts_are_scikit_learns(n_folds):
    y = np.random.default_rng(0).permutation(203) < 47
    ours = stratified_folds(y, np.arange(203), n_folds, np.random.default_rng(0))
    theirs = list(StratifiedKFold(n_folds).split(y, y))
    for in_class in (y, ~y):
        assert sorted(in_class[test].sum() for _, test in ours) == sorted(in_class[test].sum() for _, test in theirs)


def test_tuning_and_holding_out_keep_patients_apart():
    y, patients = visits(0)
    splits = tuning_splits(y, patients, np.random.default_rng(0)) + random_plan(y, patients, 5, 2, 0.3, 0).splits
    assert len({tuple(split.test) for split in splits}) == 2 * 5 + 2
    for train, test in splits:
        assert not set(patients[train]) & set(patients[test])


def test_splits_are_stratified_and_keep_patients_apart():
    y = np.arange(200) < 50
    [[holdout]] = random_plan(y, np.arange(200), 5, 1, 0.4, 0).repeats
    assert (holdout.test.size, y[holdout.test].sum()) == (80, 20)
    dates = pd.Series(["31/01/2015", "01/06/2015", "01/06/2015", "02/01/2016"], name="seen")
    [[later]] = time_plan(dates, "2016-01-01", np.array([0, 1, 2, 2]), None).repeats
    assert (list(later.train), list(later.test)) == ([0, 1], [3])
    with pytest.raises(InputError, match="day or its month first"):
        time_plan(dates[1:], "2016-01-01", np.arange(3), None)

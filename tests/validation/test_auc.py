import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from jccopt.validation.auc import auc, delong, estimate_auc


@pytest.mark.parametrize("decimals", [-2, 0, 1, 8], ids=["all tied", "many ties", "some ties", "no ties"])
@pytest.mark.parametrize("n_positives", [1, 60, 199])
def test_the_auc_is_scikit_learns(decimals, n_positives):
    generator = np.random.default_rng(0)
    y = generator.permutation(200) < n_positives
    scores = (generator.normal(size=200) + y).round(decimals)
    assert auc(y, scores) == pytest.approx(roc_auc_score(y, scores))


def test_only_pairs_within_one_test_set_count():
    y = np.array([True, False, True, False, False])
    tests = [np.array([0, 1]), np.array([2, 3, 4])]
    risks = [np.array([0.2, 0.1]), np.array([0.8, 0.7, 0.9])]
    assert estimate_auc(y, tests, risks, None, 0).value == pytest.approx(2 / 3)


def test_delong_equals_the_direct_computation():
    generator = np.random.default_rng(0)
    y = generator.random(150) < 0.3
    risks = (generator.normal(size=(2, 150)) + y).round(1)
    wins = np.array([(np.sign(risk[y][:, None] - risk[~y]) + 1) / 2 for risk in risks])
    covariance = np.cov(wins.mean(axis=2)) / y.sum() + np.cov(wins.mean(axis=1)) / (~y).sum()
    first, second = (delong(y, risk) for risk in risks)
    assert (first.value, first.error**2) == pytest.approx((wins[0].mean(), covariance[0, 0]))
    z = (wins[0].mean() - wins[1].mean()) / np.sqrt([1, -1] @ covariance @ [1, -1])
    assert first.minus(second).p_value == pytest.approx(2 * stats.norm.sf(abs(z)))


def test_delongs_interval_covers_95_in_100():
    generator = np.random.default_rng(0)
    y = np.arange(400) < 120
    truth = stats.norm.cdf(1 / np.sqrt(2))
    intervals = [delong(y, generator.normal(size=400) + y).interval() for _ in range(2000)]
    assert np.mean([low < truth < high for low, high in intervals]) == pytest.approx(0.95, abs=0.015)


def test_repeating_a_patient_does_not_narrow_the_interval():
    y = np.arange(300) < 100
    risk = np.random.default_rng(0).normal(size=300) + y
    repeated = estimate_auc(np.tile(y, 6), [np.arange(1800)], [np.tile(risk, 6)], np.tile(np.arange(300), 6), 0)
    assert (repeated.value, repeated.error) == pytest.approx((delong(y, risk).value, delong(y, risk).error), rel=0.08)


def test_one_positive_gives_no_interval():
    assert delong(np.arange(50) < 1, -np.arange(50)).interval() == (0, 1)

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import logsumexp
from scipy.stats import ttest_rel

from jccopt.optimize.likelihood import Labelled, Likelihood, Penalty
from jccopt.validation.evidence import PatientLosses


def labelled(seed, n_rows=200, n_features=5):
    generator = np.random.default_rng(seed)
    rows = generator.normal(size=(n_rows, n_features))
    is_positive = np.maximum(rows[:, 0], -rows[:, 1]) + generator.logistic(size=n_rows) / 2 > 1
    return Labelled(rows, is_positive, generator.uniform(0.5, 2, n_rows))


@pytest.mark.parametrize("seed", range(3))
def test_one_classifier_is_the_elastic_net_within_its_bounds(seed):
    data = labelled(seed)
    bounds = np.repeat([[-np.inf], [np.inf]], 6, axis=1)
    bounds[0, 2] = 0.0  # against the truth
    is_weight = np.arange(6)[None] > 0
    fit = Likelihood(data, np.zeros((1, 6)), np.ones((1, 6), bool), bounds)
    objective = fit.minimise(Penalty(3.0 * is_weight, 2.0 * is_weight), 1e-10)

    coef = cp.Variable(5)
    log_odds = data.rows @ coef + cp.Variable()
    loss = data.weights @ (cp.logistic(log_odds) - cp.multiply(data.is_positive, log_odds))
    reference = cp.Problem(cp.Minimize(loss + 3 * cp.norm1(coef) + cp.sum_squares(coef)), [coef[1] >= 0])
    assert objective == pytest.approx(reference.solve(cp.CLARABEL), rel=1e-6)
    assert fit.grid[0, 1:] == pytest.approx(coef.value, abs=1e-3)
    assert fit.grid[0, 1] > 0.3
    assert fit.grid[0, 2] == 0


def test_a_soft_maximum_ends_where_its_plain_formula_is_flat():
    data = labelled(0)
    start = np.zeros((3, 6))
    start[1, 1] = 1.0
    start[2, 2] = -1.0
    ridge = np.ones((3, 6))
    fit = Likelihood(data, start, np.ones((3, 6), bool), np.repeat([[-np.inf], [np.inf]], 6, axis=1))
    reached = fit.minimise(Penalty(0 * ridge, ridge), 1e-10)

    def objective(flat):
        scores = np.column_stack([np.ones(200), data.rows]) @ flat.reshape(3, 6).T
        log_odds = scores[:, 0] + logsumexp(scores[:, 1:], axis=1)
        return data.weights @ (np.logaddexp(0, log_odds) - data.is_positive * log_odds) + flat @ flat / 2

    assert reached == pytest.approx(objective(fit.grid.ravel()))
    assert reached < objective(start.ravel()) - 10
    assert approx_fprime(fit.grid.ravel(), objective) == pytest.approx(np.zeros(18), abs=1e-3)


def test_the_lead_is_a_paired_t_statistic():
    first, second = np.random.default_rng(0).exponential(size=(2, 400)) * [[1.0], [1.2]]
    lead = PatientLosses(first, np.ones(400)).lead_over(PatientLosses(second, np.ones(400)))
    assert lead.z == pytest.approx(ttest_rel(second, first).statistic * np.sqrt(400 / 399))
    assert lead.gain == pytest.approx(second.sum() - first.sum())

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from jccopt.validation.calibration import calibrate, logistic_line
from jccopt.validation.held_out import HeldOut, Scored


def scored_rows():
    generator = np.random.default_rng(0)
    scores = generator.normal(3, 2, size=200).round(1)
    return generator.random(200) < expit(scores - 4), scores


def test_the_logistic_line_is_scikit_learns():
    y, scores = scored_rows()
    line = logistic_line(scores, y.astype(float), np.ones(200))
    theirs = LogisticRegression(C=1e9, tol=1e-9).fit(scores[:, None], y)
    assert (line.slope, line.offset) == pytest.approx((theirs.coef_[0, 0], theirs.intercept_[0]), abs=1e-4)


def test_calibration_minimises_platts_loss():
    y, scores = scored_rows()
    n_positives = y.sum()
    n_negatives = (~y).sum()
    targets = np.where(y, (n_positives + 1) / (n_positives + 2), 1 / (n_negatives + 2))

    def loss(line):
        log_odds = np.polyval(line, scores)
        return np.sum(np.logaddexp(0, log_odds) - targets * log_odds)

    ours = calibrate(HeldOut([Scored(y, scores, np.ones(200))]), n_positives, n_negatives)
    assert [ours.slope, ours.offset] == pytest.approx(minimize(loss, [0.0, 0.0]).x, abs=1e-4)


def test_scores_that_point_the_wrong_way_keep_their_order_and_give_the_prevalence():
    y, scores = scored_rows()
    line = calibrate(HeldOut([Scored(y, -scores, np.ones(200))]), n_positives=1000, n_negatives=9000)
    assert line.slope > 0
    assert expit(line.log_odds(-scores)) == pytest.approx(0.1, abs=0.002)

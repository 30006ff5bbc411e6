"""Which columns bend, by what a model without their curves gets wrong."""

import math

import numpy as np
from scipy.special import chdtrc, expit

from jccopt.core.checks import Floats, is_sparse
from jccopt.models.linear.curves import Knots, feature_values, pieces
from jccopt.models.linear.rule import SHARPNESS
from jccopt.validation.sample import TrainingSample

MOST_CURVES = 10  # that one fit is offered; more add time and reading, and on clinical tables no AUC
FALSE_BENDS = 0.05  # the chance that any straight column passes for a clear bend
COLLINEAR = 1e-9  # an eigenvalue, as a share of the largest


def likeliest_bends(sample: TrainingSample, scores: Floats, knots: Knots) -> Knots:
    """As many as a fit is offered. `scores` are polished ones, of the sample's rows."""
    p_values = _p_values(sample, scores, knots)
    return {feature: knots[feature] for feature in sorted(knots, key=p_values.__getitem__)[:MOST_CURVES]}


def clear_bends(sample: TrainingSample, scores: Floats, knots: Knots) -> Knots:
    """Those that pass a test of their own, with Bonferroni's correction."""
    p_values = _p_values(sample, scores, knots)
    return {feature: knots[feature] for feature in knots if p_values[feature] * len(knots) < FALSE_BENDS}


def _p_values(sample: TrainingSample, scores: Floats, knots: Knots) -> dict[int, float]:
    """Rao's score test of each column's pieces beside its line. The variance is that among patients."""
    risks = expit(SHARPNESS * scores + math.log(sample.positive_total / sample.negative_total))
    residuals = sample.weights * (sample.is_positive - risks)
    curvatures = sample.weights * risks * (1 - risks) + np.finfo(float).tiny
    by_feature = sample.rows if is_sparse(sample.rows) else np.asfortranarray(sample.rows)
    p_values = {}
    for feature, own in knots.items():
        values = feature_values(by_feature, feature)
        pulls = _beyond_line(np.array(pieces(values, own)[1:]), values, curvatures) * residuals
        if sample.patients.have_repeats:
            pulls = np.array([np.bincount(sample.patients.codes, by_row) for by_row in pulls])
        variances, directions = np.linalg.eigh(pulls @ pulls.T)
        is_real = variances > COLLINEAR * variances.max()
        statistic = np.square(pulls.sum(axis=1) @ directions[:, is_real]) @ (1 / variances[is_real])
        p_values[feature] = float(chdtrc(is_real.sum(), statistic)) if is_real.any() else 1.0
    return p_values


def _beyond_line(terms: Floats, values: Floats, weights: Floats) -> Floats:
    """Each row of `terms`, less its weighted regression on `values`."""
    shares = weights / weights.sum()
    terms = terms - (terms @ shares)[:, None]
    line = values - values @ shares
    spread = shares @ np.square(line)
    return terms - np.outer(terms @ (shares * line) / spread, line) if spread > 0 else terms

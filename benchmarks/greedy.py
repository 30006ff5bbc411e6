"""The peer of a bedside model: greedy forward selection of columns, in logistic regression on curves."""

from itertools import pairwise

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from jccopt import TablePreprocessor

KNOTS = (0.01, 0.33, 0.67, 0.99)  # quantiles
MOST_ROWS = 10_000  # that choose the columns; the last fit has all


class GreedyCurves(ClassifierMixin, BaseEstimator):
    """Each step adds the column with the best Akaike criterion. Every number is three straight pieces."""

    def __init__(self, n_columns):
        self.n_columns = n_columns

    def fit(self, table, outcome):
        self.preprocessor_ = TablePreprocessor().fit(table, outcome)
        features = self.preprocessor_.transform(table).to_numpy()
        self.knots_ = [
            np.unique(np.quantile(values, KNOTS)) if np.unique(values).size > 2 else [] for values in features.T
        ]
        terms, owners = self._terms(table)
        self.centre_ = terms.mean(axis=0)
        self.scale_ = np.maximum(terms.std(axis=0), np.ptp(terms, axis=0) / 4) + 1e-12
        terms = (terms - self.centre_) / self.scale_
        chosen = []
        some = slice(None, None, 1 + len(terms) // MOST_ROWS)
        while len(chosen) < self.n_columns and (others := sorted(set(owners) - set(chosen))):
            costs = [_akaike(terms[some][:, np.isin(owners, [*chosen, other])], outcome[some]) for other in others]
            chosen.append(others[np.argmin(costs)])
        self.is_chosen_ = np.isin(owners, chosen)
        self.regression_ = _regression(terms[:, self.is_chosen_], outcome)
        return self

    def predict_proba(self, table):
        terms = (self._terms(table)[0] - self.centre_) / self.scale_
        return self.regression_.predict_proba(terms[:, self.is_chosen_])

    def _terms(self, table):
        features = self.preprocessor_.transform(table).to_numpy()
        terms = []
        owners = []
        for values, knots, column in zip(
            features.T, self.knots_, self.preprocessor_.encoding_.sources.columns, strict=True
        ):
            pieces = [np.clip(values, low, high) for low, high in pairwise(knots)] or [values]
            terms += pieces
            owners += [column] * len(pieces)
        return np.array(terms).T, owners


def _regression(terms, outcome):
    return LogisticRegression(solver="newton-cholesky").fit(terms, outcome)


def _akaike(terms, outcome):
    return log_loss(outcome, _regression(terms, outcome).predict_proba(terms), normalize=False) + terms.shape[1]

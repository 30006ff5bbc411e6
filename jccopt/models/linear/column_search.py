"""The best few columns for one classifier, by adding and exchanging them while the penalised likelihood rises."""

from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints, dense
from jccopt.optimize.likelihood import Labelled, Likelihood, Penalty

SHORTLIST = 3  # of the columns that promise most, so many are fitted
TOLERANCE = 0.05  # of a fit, in log likelihood
LEAST_GAIN = 0.1  # of an exchange, which is more than the fits' own error
WEIGHT_PRICE = 0.5  # of each weight that is not zero, or a column of many levels would win by chance


class _Choice(NamedTuple):
    columns: frozenset[int]
    cost: float
    weights: Floats  # the intercept, and then every term's
    fit: Likelihood


def best_columns(
    data: Labelled, columns: Ints, penalty: Penalty, bounds: Floats, required: Ints, first: Ints, n_places: int
) -> list[int]:
    """The `required` columns and up to `n_places` others, starting from the `first`. `columns` has each term's."""
    search = _Search(data, columns, penalty, bounds)
    kept = frozenset(required.tolist())
    others = [column for column in first.tolist() if column not in kept]
    best = search.fitted(kept.union(others[:n_places]), np.zeros(1 + columns.size))
    while True:
        before = best
        if len(best.columns - kept) < n_places:
            best = search.better(best, search.extended(best))
        if best is before:
            for column in sorted(before.columns - kept):
                without = search.fitted(best.columns - {column}, best.weights)
                best = search.better(best, search.extended(without, barred=column))
        if best is before:
            return sorted(best.columns)


class _Search:
    def __init__(self, data: Labelled, columns: Ints, penalty: Penalty, bounds: Floats) -> None:
        self._data = data
        self._squares = data.rows * data.rows
        self._columns = columns
        self._penalty = penalty
        self._bounds = bounds

    @staticmethod
    def better(best: _Choice, other: _Choice) -> _Choice:
        return other if other.cost < best.cost - LEAST_GAIN else best

    def _terms(self, columns: frozenset[int]) -> Ints:
        return np.flatnonzero(np.isin(self._columns, list(columns)))

    def fitted(self, columns: frozenset[int], start: Floats) -> _Choice:
        terms = self._terms(columns)
        places = np.append(0, 1 + terms)
        data = self._data._replace(rows=self._data.rows[:, terms])
        fit = Likelihood(data, start[None, places], np.ones((1, places.size), bool), self._bounds[:, places])
        cost = fit.minimise(Penalty(*(part[:, places] for part in self._penalty)), TOLERANCE)
        weights = np.zeros_like(start)
        weights[places] = fit.grid[0]
        return _Choice(columns, cost + WEIGHT_PRICE * np.count_nonzero(weights), weights, fit)

    def extended(self, choice: _Choice, barred: int = -1) -> _Choice:
        """With the best further column, or as it is if none promises anything."""
        promises = np.bincount(self._columns, self._promises(choice))
        ranked = np.argsort(-promises.round(6), kind="stable").tolist()
        newcomers = [column for column in ranked if promises[column] > 0 and column not in {barred, *choice.columns}]
        tried = [self.fitted(choice.columns | {column}, choice.weights) for column in newcomers[:SHORTLIST]]
        return min(tried, key=lambda extended: extended.cost, default=choice)

    def _promises(self, choice: _Choice) -> Floats:
        """What each term would gain in one Newton step, if the chosen ones could adjust to it: Rao's score test."""
        rows = self._data.rows
        curvatures = choice.fit.curvatures
        chosen = np.column_stack([np.ones(rows.shape[0]), dense(rows[:, self._terms(choice.columns)])])
        weighted = chosen.T * curvatures
        overlaps = np.asarray(weighted @ rows)
        ridge = self._penalty.ridge[0]
        own = weighted @ chosen + np.diag(ridge[np.append(0, 1 + self._terms(choice.columns))])
        unexplained = curvatures @ self._squares - (overlaps * np.linalg.solve(own, overlaps)).sum(axis=0)
        pulls = np.abs(np.clip(-choice.fit.residuals @ rows, *self._bounds[:, 1:]))
        return np.maximum(pulls - self._penalty.lasso[0, 1:], 0.0) ** 2 / (2 * (unexplained + ridge[1:]))

"""The features that the lasso has to look at, and the kernel products among them that it has asked for."""

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.models.hsic.kernels import Kernels

NEGLIGIBLE = 1e-9  # a penalty or a relevance this small is 0: it is below the error of the kernels
# These three are judgements. A larger set costs more products, and has to grow less often.
SPARE_FEATURES = 32  # held beyond those that are known to be needed
MOST_GROWTH = 4  # the factor by which the set may grow at once
PENALTY_MARGIN = 1e-4  # relative; a feature whose relevance is this near the penalty is taken in too


class WorkingSet:
    """The most relevant features. Products are never negative, so a relevance below the penalty means no weight.

    A position is an index into `features`. It stays valid as the set grows.
    """

    def __init__(self, kernels: Kernels) -> None:
        self.kernels = kernels
        order = np.argsort(-kernels.relevance, kind="stable")
        self._by_relevance = order[kernels.relevance[order] > NEGLIGIBLE]
        self.features = self._by_relevance[:SPARE_FEATURES]
        self._known: dict[int, Floats] = {}  # by position: products with the whole set

    @property
    def relevance(self) -> Floats:
        return self.kernels.relevance[self.features]

    def grow(self, penalty: float) -> bool:
        """Take in features that could have weight at this penalty, and say whether there were any."""
        old_size = self.features.size
        n_needed = np.count_nonzero(self.kernels.relevance[self._by_relevance] > penalty - PENALTY_MARGIN * penalty)
        if n_needed <= old_size:
            return False
        self.features = self._by_relevance[: min(MOST_GROWTH * old_size, n_needed + SPARE_FEATURES)]
        if self._known:
            positions = list(self._known)
            added = self.kernels.products(self.features[old_size:], self.features[positions])
            for position, column in zip(positions, added.T, strict=True):
                self._known[position] = np.append(self._known[position], column)
        return True

    def products(self, positions: list[int], likely_next: Ints | None = None) -> Floats:
        """[feature of the set, position]. Some of `likely_next` are computed too, where that costs little."""
        wanted = [position for position in positions if position not in self._known]
        if wanted:
            if likely_next is not None:
                unknown = [position for position in likely_next.tolist() if position not in self._known]
                wanted += [position for position in unknown if position not in wanted][: self.kernels.batch - 1]
            computed = self.kernels.products(self.features, self.features[wanted])
            self._known.update(zip(wanted, computed.T, strict=True))
        columns = np.array([self._known[position] for position in positions])
        return columns.reshape(len(positions), self.features.size).T

    def positions_in_use(self, weights: Floats) -> list[int]:
        """`weights` has one for every feature, in the set or not."""
        return np.flatnonzero(weights[self.features]).tolist()

    def pulls(self, weights: Floats, positions: list[int]) -> Floats:
        """c − Qα for each feature of the set, where α is zero outside `positions`."""
        return self.relevance - self.products(positions) @ weights[self.features[positions]]

    def is_copy(self, products: Floats) -> np.ndarray:
        """Whether each of these products is one of two equal kernels."""
        return products >= 1 - self.kernels.precision

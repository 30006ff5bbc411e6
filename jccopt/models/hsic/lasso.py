"""The non-negative lasso's exact path, which asks only for the kernel products that it needs."""

from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import SolverError
from jccopt.models.hsic.kernels import Kernels
from jccopt.runtime.monitor import log_progress

FIRST_CANDIDATES = 32
NEGLIGIBLE = 1e-9  # a penalty this small is 0
ALLOWED_VIOLATION = 1e-4
LEAST_LIKENESS = 0.3  # the product from which one feature stands for another


class Selection(NamedTuple):
    weights: Floats
    penalty: float
    penalties: Floats  # the path's corners, from the largest
    path: Floats  # [corner, feature]
    redundant: dict[int, list[int]]


class _WorkingSet:
    """The most relevant features. Products are never negative, so a relevance below the penalty means no weight."""

    def __init__(self, kernels: Kernels) -> None:
        self.kernels = kernels
        order = np.argsort(-kernels.relevance, kind="stable")
        self._order = order[kernels.relevance[order] > NEGLIGIBLE]
        self.features = self._order[:FIRST_CANDIDATES]
        self._known: dict[int, Floats] = {}  # by position: products with the whole set

    @property
    def relevance(self) -> Floats:
        return self.kernels.relevance[self.features]

    def grow(self, penalty: float) -> bool:
        """Take in features that could have weight at this penalty, and say whether there were any."""
        size = self.features.size
        needed = np.count_nonzero(self.kernels.relevance[self._order] > penalty - 1e-4 * penalty)
        if needed <= size:
            return False
        self.features = self._order[: min(4 * size, needed + FIRST_CANDIDATES)]
        products = (
            self.kernels.products(self.features[size:], self.features[list(self._known)])
            if self._known
            else np.empty((0, 0))
        )
        self._known = {at: np.append(old, new) for (at, old), new in zip(self._known.items(), products.T, strict=True)}
        return True

    def products(self, positions: list[int], likely_next: Ints | None = None) -> Floats:
        """[feature of the set, position]"""
        if wanted := [at for at in positions if at not in self._known]:
            if likely_next is not None:
                extra = [at for at in likely_next.tolist() if at not in self._known and at not in wanted]
                wanted += extra[: self.kernels.batch - 1]
            self._known |= zip(wanted, self.kernels.products(self.features, self.features[wanted]).T, strict=True)
        return np.array([self._known[at] for at in positions]).reshape(len(positions), self.features.size).T


def select(kernels: Kernels, n_features: int | None, least_penalty: float, solver: str) -> Selection:
    """Lower the penalty to `least_penalty`, or until one more than `n_features` would enter."""
    working, active = _WorkingSet(kernels), list[int]()
    weights, penalty = np.zeros(kernels.relevance.size), max(float(kernels.relevance.max()), least_penalty)
    penalties, path = [penalty], [weights]
    for _ in range(20 * kernels.relevance.size + 100):
        if penalty <= max(least_penalty, NEGLIGIBLE):
            break
        products = working.products(active)
        # While the active set holds, α = fixed − penalty·slope, and each feature's pull is linear too.
        fixed, slope = np.linalg.solve(
            products[active], np.column_stack([working.relevance[active], np.ones(len(active))])
        ).T
        leftover, catching_up = working.relevance - products @ fixed, 1 - products @ slope
        can_enter = (catching_up > 1e-9) & (products.max(axis=1, initial=0.0) < 1 - kernels.precision)
        can_enter[active] = False
        enters_at = np.where(can_enter, leftover / np.where(can_enter, catching_up, 1.0), 0.0)
        leaves_at = np.where(slope < 0, fixed / np.where(slope < 0, slope, 1.0), 0.0)
        corner = min(penalty, max(enters_at.max(initial=0.0), leaves_at.max(initial=0.0), least_penalty))
        if working.grow(corner):
            continue
        weights = np.zeros_like(weights)
        weights[working.features[active]] = np.maximum(fixed - corner * slope, 0.0)
        is_leaving = bool(active) and leaves_at.max() >= corner > least_penalty
        if is_leaving:
            weights[working.features[active.pop(leaves_at.argmax())]] = 0.0
        if corner < penalty:
            penalties, path, penalty = [*penalties, corner], [*path, weights], corner
        if not is_leaving and corner > max(least_penalty, NEGLIGIBLE):
            if n_features is not None and np.count_nonzero(weights) >= n_features:
                break
            log_progress(f"Selected {len(active):,} features")
            entering = int(enters_at.argmax())
            is_same = working.products([entering], np.argsort(-enters_at))[:, 0] >= 1 - kernels.precision
            twins = np.union1d(np.flatnonzero(is_same), [entering])
            active.append(int(twins[working.features[twins].argmin()]))
    if solver != "native" and weights.any():
        weights = _solved_by(solver, working, active, weights, penalty)
    _check_optimality(working, weights, penalty, solver)
    return Selection(weights, penalty, np.array(penalties), np.array(path), _redundant(working, weights, penalty))


def _solved_by(solver: str, working: _WorkingSet, active: list[int], weights: Floats, penalty: float) -> Floats:
    """The declared program, on the features in use and those nearest to entering."""
    from jccopt.solvers.convex import solve_hsic_lasso

    pulls = working.relevance - working.products(active) @ weights[working.features[active]]
    kept: list[int] = list(active)
    for at in np.argsort(-pulls)[: len(active) + FIRST_CANDIDATES].tolist():
        if at not in kept and working.products(kept)[at].max() < 1 - working.kernels.precision:
            kept.append(at)
    solved = np.zeros_like(weights)
    solved[working.features[kept]] = solve_hsic_lasso(
        working.products(kept)[kept], working.relevance[kept], penalty, solver
    )
    # At a corner the next feature is about to enter, and an interior-point method leaves dust on it.
    return np.where((weights == 0) & (solved < ALLOWED_VIOLATION / 2), 0.0, solved)


def _check_optimality(working: _WorkingSet, weights: Floats, penalty: float, solver: str) -> None:
    used = np.flatnonzero(weights[working.features]).tolist()
    excess = working.relevance - working.products(used) @ weights[working.features[used]] - penalty
    violation = max(excess.max(initial=0.0), -excess[used].min(initial=0.0))
    if violation > ALLOWED_VIOLATION:
        raise SolverError(f"{solver} misses the optimality conditions of HSIC Lasso by {violation:.1e}.")


def _redundant(working: _WorkingSet, weights: Floats, penalty: float) -> dict[int, list[int]]:
    """Features that are relevant enough to be chosen, but were not; each under the chosen one most like it."""
    used = np.flatnonzero(weights[working.features]).tolist()
    redundant: dict[int, list[int]] = {int(each): [] for each in working.features[used]}
    if used:
        products = working.products(used)
        is_left = (
            (weights[working.features] == 0) & (working.relevance > penalty) & (products.max(axis=1) >= LEAST_LIKENESS)
        )
        for at in np.flatnonzero(is_left):
            redundant[int(working.features[used[products[at].argmax()]])].append(int(working.features[at]))
    return redundant

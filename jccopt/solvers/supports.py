"""Choosing the features of the classifiers within their limits, quickly and without a proof.

A *support* marks the groups of features that one classifier may use.
"""

from collections.abc import Callable, Sequence

import numpy as np

from jccopt.core.checks import Floats, Mask, Matrix
from jccopt.core.feature_limits import FeatureLimits
from jccopt.core.scaling import centre_and_scale
from jccopt.core.svm import SVMFit, SVMProblem

type FitOn = Callable[[int, Mask, SVMFit | None], SVMFit]  # of a cluster, on a support, from a fit near it

KEPT_EXCESS = 0.4  # of the groups over a limit, at each refit; the weights of those that stay then change
NEWCOMERS = 3  # groups that one exchange tries in each classifier


class SupportSearch:
    """For classifiers on the same rows. Weights and pulls are compared in each feature's standard deviations."""

    def __init__(self, limits: FeatureLimits, rows: Matrix) -> None:
        self.limits = limits
        self._spreads = centre_and_scale(rows)[1]

    def used(self, fits: Sequence[SVMFit]) -> Mask:
        return self.limits.used([fit.coef for fit in fits])

    def inherited(self, fits: Sequence[SVMFit]) -> Mask:
        """The supports for similar clusters: the same groups where a limit is reached, else any."""
        limits = self.limits
        used = self.used(fits)
        supports = np.ones_like(used)
        if limits.in_total is not None and np.count_nonzero(used.any(axis=0)) >= limits.in_total:
            supports &= used.any(axis=0)
        if limits.per_cluster is not None:
            supports &= used | (used.sum(axis=1, keepdims=True) < limits.per_cluster)
        return supports

    def narrowed(self, fit_on: FitOn, supports: Mask, near: Sequence[SVMFit | None]) -> list[SVMFit]:
        """Fit on the supports, then drop the lightest groups and refit until the limits hold."""
        limits = self.limits
        fits = [fit_on(cluster, support, near[cluster]) for cluster, support in enumerate(supports)]
        while not limits.allow(used := self.used(fits)):
            weights = limits.sums([np.square(fit.coef * self._spreads) for fit in fits])
            if limits.per_cluster is not None and used.sum(axis=1).max() > limits.per_cluster:
                kept = [_heaviest(used[cluster], weights[cluster], limits.per_cluster) for cluster in range(len(fits))]
                supports = np.where(used.sum(axis=1, keepdims=True) > limits.per_cluster, kept, supports)
            else:
                assert limits.in_total is not None
                is_shared = np.count_nonzero(used, axis=0) > 0
                supports = np.tile(_heaviest(is_shared, weights.sum(axis=0), limits.in_total), (len(fits), 1))
            fits = [fit_on(cluster, support, fits[cluster]) for cluster, support in enumerate(supports)]
        return fits

    def exchanged(self, fit_on: FitOn, svms: Sequence[SVMProblem], fits: Sequence[SVMFit]) -> list[SVMFit]:
        """Let in the groups that the rows pull hardest, and narrow again. The result is no worse than `fits`."""
        used = self.used(fits)
        pulls = [svm.within_bounds(svm.pull(fit.multipliers)) for svm, fit in zip(svms, fits, strict=True)]
        strengths = self.limits.sums(np.square(pulls / self._spreads))
        supports = used | [_largest(strength, NEWCOMERS) for strength in np.where(used, 0.0, strengths)]
        tried = self.narrowed(fit_on, supports, fits)
        better = [min(pair, key=lambda fit: fit.objective) for pair in zip(fits, tried, strict=True)]
        if self.limits.allow(self.used(better)):
            return better
        return min(list(fits), tried, key=lambda choice: sum(fit.objective for fit in choice))


def _heaviest(used: Mask, weights: Floats, limit: int) -> Mask:
    excess = max(0, int(used.sum()) - limit)
    return used & _largest(np.where(used, weights + 1e-300, 0.0), limit + int(KEPT_EXCESS * excess))


def _largest(values: Floats, count: int) -> Mask:
    """Marks the largest few that are above 0."""
    is_chosen = np.zeros(values.size, bool)
    is_chosen[np.argsort(-values, kind="stable")[:count]] = True
    return is_chosen & (values > 0)

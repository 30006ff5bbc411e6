"""The classifiers of a JCC problem once its labels are given: one sparse SVM per cluster."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints, Mask
from jccopt.core.errors import SolverError
from jccopt.core.problem import JCCProblem, Solution
from jccopt.core.svm import SVMFit
from jccopt.runtime.monitor import Monitor
from jccopt.solvers.supports import FitOn, SupportSearch
from jccopt.solvers.svm import SVMSolver

REMEMBERED_VALUES = 2_000_000  # 16 MB of recent fits, which a local search asks for again and again


class Stopped(Exception):
    """The time ran out, or the user asked to stop."""


class Clustering(NamedTuple):
    """Labels with the best classifiers for them; under a limit on features, the best on the chosen ones."""

    labels: Ints
    fits: Sequence[SVMFit]
    loss: float  # the objective without cohesion
    objective: float

    @property
    def solution(self) -> Solution:
        return Solution(self.labels, self.coef, np.array([fit.intercept for fit in self.fits]))

    @property
    def coef(self) -> Floats:
        return np.array([fit.coef for fit in self.fits])

    @property
    def scores(self) -> Floats:
        """Of each positive (row) in each cluster."""
        return np.array([fit.scores[: self.labels.size] for fit in self.fits]).T


class ClusterFitter:
    """Fits clusters, remembering recent ones. With a monitor, it raises Stopped when that says to stop."""

    def __init__(self, problem: JCCProblem, solver: SVMSolver | None = None, monitor: Monitor | None = None) -> None:
        self.problem = problem
        self._solver = solver or SVMSolver()
        self._monitor = monitor or Monitor()
        self._known: dict[tuple[int, bytes, bytes], SVMFit] = {}

    @cached_property
    def support_search(self) -> SupportSearch | None:
        limits = self.problem.constraints.features
        return None if limits is None else SupportSearch(limits, self.problem.rows)

    def fit(self, labels: Ints, near: Sequence[SVMFit] | None = None, supports: Mask | None = None) -> Clustering:
        """`near` holds fits of similar clusters to start from. A label of −1 leaves a positive out.

        Under a limit on features, each classifier chooses among the groups in its row of `supports`. By default
        those are the groups of `near`, or else all.
        """
        starts: Sequence[SVMFit | None] = near or [None] * self.problem.n_clusters
        search = self.support_search
        if search is None:
            fits = [self._fit_cluster(cluster, labels == cluster, start) for cluster, start in enumerate(starts)]
            return self._scored(labels, fits)
        if supports is None:
            supports = search.inherited(near) if near else np.ones((len(starts), search.limits.n_groups), bool)
        return self._scored(labels, search.narrowed(self._fit_on(labels), supports, starts))

    def refit(self, labels: Ints, coef: Floats | None) -> Clustering:
        """The best classifiers on the features that `coef` uses, if those are limited. So they are no worse."""
        limits = self.problem.constraints.features
        return self.fit(labels, supports=None if limits is None or coef is None else limits.used(coef))

    def exchange_features(self, current: Clustering) -> Clustering:
        """The same labels, with better features if some are easy to find."""
        if self.support_search is None:
            return current
        labels = current.labels
        svms = [self.problem.cluster_svm(cluster, labels == cluster) for cluster in range(self.problem.n_clusters)]
        return self._scored(labels, self.support_search.exchanged(self._fit_on(labels), svms, current.fits))

    def _fit_on(self, labels: Ints) -> FitOn:
        limits = self.problem.constraints.features
        assert limits is not None
        return lambda cluster, support, near: self._fit_cluster(
            cluster, labels == cluster, near, support[limits.groups]
        )

    def flat(self, labels: Ints) -> Clustering:
        """The labels with β = 0 throughout: feasible, and found without a solver."""
        clusters = range(self.problem.n_clusters)
        fits = [self.problem.cluster_svm(cluster, labels == cluster).flat_fit() for cluster in clusters]
        return self._scored(labels, fits)

    def _fit_cluster(
        self, cluster: int, membership: Mask, near: SVMFit | None, is_allowed: Mask | None = None
    ) -> SVMFit:
        if self._monitor.stop_reason:
            raise Stopped
        key = (
            self.problem.constraints.kinds[cluster],
            membership.tobytes(),
            b"" if is_allowed is None else is_allowed.tobytes(),
        )
        if key not in self._known:
            if len(self._known) * 2 * self.problem.signs.size > REMEMBERED_VALUES:
                del self._known[next(iter(self._known))]
            try:
                svm = self.problem.cluster_svm(cluster, membership)
                features = np.arange(self.problem.n_features) if is_allowed is None else np.flatnonzero(is_allowed)
                self._known[key] = self._solver.solve_on(features, svm, near, self._monitor.remaining)
            except SolverError:
                if self._monitor.stop_reason:
                    raise Stopped from None
                raise
        return self._known[key]

    def _scored(self, labels: Ints, fits: list[SVMFit]) -> Clustering:
        loss = sum(fit.objective for fit in fits)
        return Clustering(labels, fits, loss, loss + self.problem.cohesion_term(labels))

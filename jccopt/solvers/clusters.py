"""The classifiers of a JCC problem once its labels are given: one sparse SVM per cluster."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import SolverError
from jccopt.core.problem import JCCProblem, Solution
from jccopt.core.svm import SVMFit
from jccopt.runtime.monitor import Monitor
from jccopt.solvers.svm import SVMSolver

REMEMBERED_VALUES = 2_000_000  # 16 MB of recent fits, which a local search asks for again and again


class Stopped(Exception):
    """The time ran out, or the user asked to stop."""


class Clustering(NamedTuple):
    """Labels with the best classifiers for them."""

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
        self._known: dict[tuple[int, bytes], SVMFit] = {}

    def fit(self, labels: Ints, near: Sequence[SVMFit] | None = None) -> Clustering:
        """`near` holds fits of similar clusters to start from."""
        clusters = range(self.problem.n_clusters)
        fits = [self.fit_cluster(cluster, labels == cluster, near[cluster] if near else None) for cluster in clusters]
        return self._scored(labels, fits)

    def flat(self, labels: Ints) -> Clustering:
        """The labels with β = 0 throughout: feasible, and found without a solver."""
        clusters = range(self.problem.n_clusters)
        fits = [self.problem.cluster_svm(cluster, labels == cluster).flat_fit() for cluster in clusters]
        return self._scored(labels, fits)

    def fit_cluster(self, cluster: int, membership: np.ndarray, near: SVMFit | None = None) -> SVMFit:
        if self._monitor.stop_reason:
            raise Stopped
        key = (self.problem.constraints.kinds[cluster], membership.tobytes())
        if key not in self._known:
            if len(self._known) * 2 * self.problem.signs.size > REMEMBERED_VALUES:
                del self._known[next(iter(self._known))]
            try:
                svm = self.problem.cluster_svm(cluster, membership)
                self._known[key] = self._solver.solve(svm, near, self._monitor.remaining)
            except SolverError:
                if self._monitor.stop_reason:
                    raise Stopped from None
                raise
        return self._known[key]

    def _scored(self, labels: Ints, fits: list[SVMFit]) -> Clustering:
        loss = sum(fit.objective for fit in fits)
        return Clustering(labels, fits, loss, loss + self.problem.cohesion_term(labels))

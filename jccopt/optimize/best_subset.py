"""The best-subset SVM: the sparse SVM under a limit on its features, proved by the native tree."""

import math
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Mask
from jccopt.core.feature_limits import FeatureLimits
from jccopt.core.gap import checked_bound, is_closed
from jccopt.core.problem import Solution
from jccopt.core.svm import SVMFit, SVMProblem
from jccopt.runtime.pool import InlinePool
from jccopt.solvers.native.instance import best_subset_instance
from jccopt.solvers.native.passes import RisingPasses
from jccopt.solvers.native.search import MOST_CELLS, Incumbent, Search, load_kernels
from jccopt.solvers.supports import SupportSearch
from jccopt.solvers.svm import SVMSolver

TOO_MANY_CELLS = f"Past {MOST_CELLS:,} values no subsets are searched; the bound is that of the SVM on all features."


class BestSubset(NamedTuple):
    fit: SVMFit  # on its own features
    lower_bound: float  # on every choice of features
    nodes: int
    remarks: list[str]


def load() -> None:
    """Compile the kernels or read them from the cache, so that no time limit pays for it."""
    SVMSolver()
    load_kernels(has_limits=True, has_rules=False)


def best_subset(
    svm: SVMProblem, limits: FeatureLimits, gap: float, pool: InlinePool, start: Floats | None = None
) -> BestSubset:
    """`start` holds weights whose features are worth a try. The pool's monitor ends the search."""
    solver = SVMSolver()
    supports = SupportSearch(limits, svm.rows)
    monitor = pool.monitor

    def fit_on(_: int, support: Mask, near: SVMFit | None) -> SVMFit:
        return solver.solve_on(np.flatnonzero(support[limits.groups]), svm, near)

    def refit(coef: Floats, near: SVMFit) -> SVMFit:
        return supports.narrowed(fit_on, limits.used([coef]), [near])[0]

    unlimited = solver.solve(svm)
    fits = [refit(coef, unlimited) for coef in (unlimited.coef, start) if coef is not None]
    best = min(fits, key=lambda fit: fit.objective)
    while not monitor.stop_reason and (better := supports.exchanged(fit_on, [svm], [best])[0]) is not best:
        best = better
    bound = unlimited.lower_bound
    monitor.record(best.objective, bound)
    if is_closed(best.objective, bound, gap):
        return BestSubset(best, bound, 0, [])
    if math.prod(svm.rows.shape) > MOST_CELLS:
        return BestSubset(best, bound, 0, [TOO_MANY_CELLS])

    search = Search(best_subset_instance(svm, limits), gap, pool)
    search.start_from(unlimited)
    search.offer(Incumbent(best.objective, Solution(np.zeros(0, np.intp), best.coef[None], np.array([best.intercept]))))
    passes = RisingPasses(search)
    passes.dive(pool)
    while not (passes.is_finished or monitor.stop_reason):
        monitor.record(search.objective, search.lower_bound)
        passes.advance()
    if search.incumbent is not None and search.objective < best.objective:
        best = refit(search.incumbent.solution.coef[0], best)  # the tree's classifier is rough
    return BestSubset(best, checked_bound("native", search.lower_bound, best.objective), search.nodes, [])

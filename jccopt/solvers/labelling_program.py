"""Whether any labels keep the links and the least size, as an integer program on HiGHS."""

from typing import Any

import highspy
import numpy as np

from jccopt.core.checks import Ints
from jccopt.core.errors import SolverError
from jccopt.core.membership import Membership
from jccopt.core.text import counted
from jccopt.runtime.monitor import Monitor, interruptibly

Status = highspy.HighsModelStatus


def solve_labelling(membership: Membership, monitor: Monitor) -> tuple[Ints | None, str | None]:
    """Each unit's cluster, or why there is none. Both are None if the monitor stops the search."""
    clusters = counted(membership.n_clusters, "cluster")
    too_few = f"The positives that must be apart need more than {clusters}."
    too_small = f"No split into {clusters} keeps the links with a min_cluster_size of {membership.least_size:,}."
    labels = None
    for least_size in sorted({0, membership.least_size}):
        status, labels = _solve(membership, least_size, monitor)
        if status == Status.kInfeasible:
            return None, too_small if least_size else too_few
        if labels is None:
            break
    if labels is None and not monitor.stop_reason and status != Status.kTimeLimit:
        raise SolverError(f"highs could not tell whether any clusters keep the links: {status.name}.")
    return labels, None


def _solve(membership: Membership, least_size: int, monitor: Monitor) -> tuple[Status, Ints | None]:
    """Units of one size that have no rival are alike, so each such batch has one count for each cluster."""
    sizes = membership.unit_sizes
    has_rival = np.isin(np.arange(sizes.size), membership.units_apart)
    _, firsts, batches = np.unique(
        np.where(has_rival, -1 - np.arange(sizes.size), sizes), return_index=True, return_inverse=True
    )
    highs: Any = highspy.Highs()
    highs.silent()
    highs.setOptionValue("time_limit", monitor.remaining)
    counts = highs.addIntegrals(firsts.size, membership.n_clusters)
    highs.addConstrs(counts.sum(axis=1) == np.bincount(batches))
    highs.addConstrs(sizes[firsts] @ counts >= least_size)
    for first, second in batches[membership.units_apart]:
        highs.addConstrs(counts[first] + counts[second] <= 1)

    def stop_if_asked(event: Any) -> None:
        event.data_in.user_interrupt = bool(monitor.stop_reason)

    highs.cbMipInterrupt.subscribe(stop_if_asked)
    highspy.Highs.resetGlobalScheduler(True)  # an earlier solve may have set another number of threads
    interruptibly(highs.run)
    status = highs.getModelStatus()
    if status != Status.kOptimal:
        return status, None
    solved = np.rint(highs.vals(counts)).astype(np.intp)
    labels = np.zeros(sizes.size, np.intp)
    labels[np.argsort(batches, kind="stable")] = np.repeat(
        np.tile(range(membership.n_clusters), firsts.size), solved.flat
    )
    return status, labels

"""What every solve does first: see whether any clusters keep the links and the least size."""

from jccopt.core.problem import JCCProblem
from jccopt.core.result import Result
from jccopt.core.starts import StartingPoint
from jccopt.runtime.monitor import Monitor
from jccopt.solvers.assignment import first_labelling, nearest_labels
from jccopt.solvers.clusters import ClusterFitter, Clustering

UNDECIDED = "No clusters that keep the links were found in the time, nor a proof that there are none."


def result_without_solution(problem: JCCProblem, solver: str, monitor: Monitor) -> Result | None:
    """None if the problem has a solution. Only its labels can be in doubt: β = 0 keeps every other limit."""
    membership = problem.constraints.membership
    if membership is None:
        return None
    labels, cause = first_labelling(membership, monitor)
    if labels is not None:
        return None
    status = "infeasible" if cause else monitor.stop_reason or "time_limit"
    return Result(problem, None, status, solver, monitor.seconds, remarks=[cause or UNDECIDED])


def fit_start(fitter: ClusterFitter, start: StartingPoint) -> Clustering:
    """A feasible solution near the start, and no worse than a start that is feasible."""
    return fitter.refit(nearest_labels(fitter.problem.constraints.membership, start.labels), start.coef)

"""What one start of ACC has done so far."""

from jccopt.core.result import Round
from jccopt.runtime.monitor import Monitor
from jccopt.solvers.clusters import ClusterFitter, Clustering


class Run:
    """Keeps the answer and the trace, so that a start that is stopped still has both."""

    def __init__(self, fitter: ClusterFitter, monitor: Monitor, max_rounds: int) -> None:
        self.fitter = fitter
        self.problem = fitter.problem
        self.max_rounds = max_rounds
        self.answer: Clustering | None = None
        self.trace: list[Round] = []
        self.status = "converged"
        self._monitor = monitor

    def begin_again(self) -> None:
        """Start a new trace from the answer so far, for a search that minimises the whole objective."""
        self.trace = []
        self.status = "converged"
        if self.answer is not None:
            self.adopt(self.answer, self.answer.objective)

    def adopt(self, fitted: Clustering, minimised: float) -> None:
        """Make it the answer. `minimised` is its value in the objective that the search works on."""
        moved = 0 if self.answer is None else int((fitted.labels != self.answer.labels).sum())
        self.answer = fitted
        self.trace.append(Round(self._monitor.seconds, minimised, len(self.trace), moved))
        self._monitor.record(fitted.objective)

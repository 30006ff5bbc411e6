"""What one start of ACC has done so far."""

from jccopt.core.result import Round
from jccopt.runtime.monitor import Monitor
from jccopt.solvers.clusters import ClusterFitter, Fitted


class Run:
    """Keeps the answer and the trace, so that a start that is stopped still has both."""

    def __init__(self, fitter: ClusterFitter, monitor: Monitor, max_rounds: int) -> None:
        self.fitter, self.problem, self.max_rounds = fitter, fitter.problem, max_rounds
        self.answer: Fitted | None = None
        self.trace: list[Round] = []
        self.status = "converged"
        self._monitor = monitor

    def begin_again(self) -> None:
        """Start a new trace from the answer so far, for a search that minimises the whole objective."""
        self.trace, self.status = [], "converged"
        if self.answer is not None:
            self.adopt(self.answer, self.answer.objective)

    def adopt(self, fitted: Fitted, minimised: float) -> None:
        moved = 0 if self.answer is None else int((fitted.labels != self.answer.labels).sum())
        self.answer = fitted
        self.trace.append(Round(self._monitor.seconds, minimised, len(self.trace), moved))
        self._monitor.record(fitted.objective)

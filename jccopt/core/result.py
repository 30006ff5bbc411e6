"""What a solve returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jccopt.core import checks, routing
from jccopt.core.checks import Floats, Ints, Matrix
from jccopt.core.errors import InputError, SolverError
from jccopt.core.gap import is_closed, relative_gap
from jccopt.core.monitor import Progress
from jccopt.core.problem import JCCProblem, Solution, Terms


class Round(NamedTuple):
    """One round of ACC: the objective that its search minimises, and how many positives then moved."""

    seconds: float
    objective: float
    round: int
    moved: int


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A solution with what is known about it. The objective is always recomputed from the solution.

    `status` is `optimal` (the gap is proved), `converged` (ACC stopped by its own rule), `time_limit`,
    `iteration_limit`, `interrupted` or `infeasible`. Where no solution is known, its fields are None.
    """

    problem: JCCProblem
    solution: Solution | None
    status: str
    solver: str
    seconds: float
    trace: Sequence[Progress] | Sequence[Round] = ()
    lower_bound: float | None = None
    nodes: int | None = None
    root_bound: float | None = None
    log: str | None = None
    routing_features: Sequence[int | str] | None = None
    remarks: Sequence[str] = field(default=())

    def __post_init__(self) -> None:
        if self.solution is not None and not self.problem.is_feasible(self.solution.coef):
            raise SolverError(f"The answer of {self.solver} exceeds an L1 budget.")

    def __repr__(self) -> str:
        shown = ("status", "objective", "lower_bound", "gap", "solver", "seconds")
        return f"Result({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    @property
    def labels(self) -> Ints | None:
        return self.solution and self.solution.labels

    @property
    def coef(self) -> Floats | None:
        return self.solution and self.solution.coef

    @property
    def intercept(self) -> Floats | None:
        return self.solution and self.solution.intercept

    @cached_property
    def terms(self) -> Terms | None:
        return self.solution and self.problem.terms(*self.solution)

    @property
    def objective(self) -> float | None:
        return None if self.terms is None else self.terms.total

    @property
    def gap(self) -> float | None:
        if self.objective is None or self.lower_bound is None:
            return None
        return relative_gap(self.objective, self.lower_bound)

    @property
    def notes(self) -> list[str]:
        """What a reader should know: degenerate clusters, and why a run ended as it did."""
        notes = []
        if self.solution is not None:
            labels, coef, intercept = self.solution
            sizes = np.bincount(labels, minlength=self.problem.n_clusters)
            for cluster in np.flatnonzero(routing.is_flat(coef) | (sizes == 0)):
                if not sizes[cluster]:
                    notes.append(f"Cluster {cluster} is empty.")
                elif intercept[cluster] < 0:
                    notes.append(
                        f"Cluster {cluster} has no weights and only collects {sizes[cluster]} given-up "
                        "positives; new samples are not routed to it."
                    )
                else:
                    notes.append(
                        f"Cluster {cluster} has no weights and calls everyone positive; "
                        "raise negative_weight or l1_budget."
                    )
        return [*notes, *self.remarks]

    def predict_cluster(self, rows: Matrix) -> Ints:
        """Algorithm 3's cluster for each new sample, or -1 if no cluster has a classifier."""
        rows, (_, coef, intercept) = self._checked(rows)
        return routing.route(rows, coef, intercept, self.problem.columns(self.routing_features))

    def decision_function(self, rows: Matrix) -> Floats:
        """Each sample's score in its cluster; the log odds of the prevalence if there is no cluster."""
        rows, (_, coef, intercept) = self._checked(rows)
        clusters = self.predict_cluster(rows)
        scores = (rows @ coef.T + intercept)[np.arange(clusters.size), clusters]
        prior = np.log(self.problem.n_positives / self.problem.n_negatives)
        return np.where(clusters == routing.NO_CLUSTER, prior, scores)

    def predict(self, rows: Matrix) -> Ints:
        """1 for the samples that Algorithm 3 calls positive, else 0."""
        return (self.decision_function(rows) > 0).astype(np.intp)

    def _checked(self, rows: Matrix) -> tuple[Matrix, Solution]:
        if self.solution is None:
            raise InputError(f"This result has no solution to predict with: its status is {self.status}.")
        rows = checks.matrix("samples", rows, self.problem.feature_names)
        if rows.shape[1] != self.problem.n_features:
            raise InputError(f"The samples have {rows.shape[1]} features and the problem {self.problem.n_features}.")
        return rows, self.solution

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, ready for JSON. No row of the data is among them."""
        names = ("status", "objective", "terms", "lower_bound", "gap", "labels", "coef", "intercept")
        names_of_run = ("solver", "seconds", "nodes", "root_bound", "notes", "log")
        values = {name: getattr(self, name) for name in (*names, *names_of_run)}
        plain = {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in values.items()}
        trace = [point._asdict() for point in self.trace]
        return {**plain, "feature_names": self.problem.feature_names, "trace": trace}


def exact_status(objective: float | None, lower_bound: float, gap: float, stop_reason: str | None) -> str:
    """`optimal` only if a rescored objective meets a proved bound."""
    if objective is not None and is_closed(objective, lower_bound, gap):
        return "optimal"
    return stop_reason or "iteration_limit"

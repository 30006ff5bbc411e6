"""A separable quadratic objective as a sequence of MILPs; see formulations/jcc.md.

Each term ½·h·x² becomes h·t with t above tangents of ½x². So every MILP bounds the optimum from below,
and tangents are added at each refitted solution until the bound meets it. HiGHS holds the model and does the
refits, which are LPs. It solves the MILPs too, unless another solver is given for them.
"""

import math
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import highspy
import numpy as np

from jccopt.core.checks import Floats
from jccopt.core.errors import SolverError
from jccopt.solvers.mip.job import Answer, Job, Values

Status = highspy.HighsModelStatus
GRID = (0.1, 0.3, 0.6, 1.0, 1.6, 3.0)  # where the first tangents touch, on both sides of 0
MOST_REFITS = 60  # each round of tangents about halves the error, so this is past floating point


class Master(NamedTuple):
    """The outcome of one MILP. A bound of infinity says that it is infeasible."""

    point: Floats | None  # with its epigraph variables
    bound: float
    nodes: int
    is_finished: bool


class OuterApproximation:
    def __init__(self, highs: highspy.Highs, job: Job, solve_milp: Callable[[Any], Master] | None = None) -> None:
        """`solve_milp` takes a `HighsLp`."""
        self._solve_milp = solve_milp
        self._highs = highs
        self._job = job
        model = highs.getModel()
        self._names = list(model.lp_.col_names_)
        self._cost = np.array(model.lp_.col_cost_)
        self._offset = model.lp_.offset_
        self._integers = np.flatnonzero([kind != highspy.HighsVarType.kContinuous for kind in model.lp_.integrality_])
        self._integer_bounds = np.array([model.lp_.col_lower_, model.lp_.col_upper_])[:, self._integers]
        curvature = np.array(model.hessian_.value_)
        self._squared = np.array(model.hessian_.index_, dtype=int)[curvature != 0]
        self._curvature = curvature[curvature != 0]
        highs.passHessian(highspy.HighsHessian())
        for weight in self._curvature:
            highs.addCol(weight, 0.0, math.inf, 0, np.array([], np.int32), np.array([]))
        for side, point in product((-1.0, 1.0), GRID):
            self._add_tangents(np.full(self._squared.size, side * point))
        self._best: Floats | None = None
        self._nodes = 0
        highs.cbSimplexInterrupt.subscribe(self._stop_if_asked)

    def solve(self) -> Answer:
        highs = self._highs
        job = self._job
        if job.start is not None:
            self._refit(np.array([job.start.get(name, 0.0) for name in self._names]))
        highs.cbMipInterrupt.subscribe(self._watch)
        highs.cbMipImprovingSolution.subscribe(lambda event: job.on_solution(self._named(event.data_out.mip_solution)))
        bound = -math.inf
        point = None
        while not job.monitor.stop_reason:
            point, own_bound, nodes, is_finished = self._master()
            if own_bound == math.inf:
                return Answer(None, math.inf)
            self._nodes += nodes
            bound = max(bound, own_bound)
            if point is None or self._is_closed(bound):
                break
            tangents = highs.getNumRow()
            self._refit(point)
            if not is_finished or self._is_closed(bound) or highs.getNumRow() == tangents:
                break
        if self._best is not None:
            job.on_solution(self._named(self._best))
        # If the gap is open, the caller needs the point that holds the bound down.
        point = self._best if self._is_closed(bound) else point
        return Answer(None if point is None else self._named(point), bound, self._nodes)

    def _master(self) -> Master:
        highs = self._highs
        if self._solve_milp is not None:
            return self._solve_milp(highs.getLp())
        if self._best is not None:
            start = np.append(self._best, 0.5 * self._best[self._squared] ** 2)
            highs.setSolution(start.size, np.arange(start.size, dtype=np.int32), start)
        status, point = self._run(is_lp=not self._integers.size)
        info = highs.getInfo()
        if status == Status.kInfeasible:
            bound = math.inf
        elif self._integers.size:
            bound = info.mip_dual_bound
        else:
            bound = info.objective_function_value if status == Status.kOptimal else -math.inf
        return Master(point, bound, max(0, info.mip_node_count), status == Status.kOptimal)

    def _named(self, point: Any) -> Values:
        return dict(zip(self._names, map(float, point), strict=False))

    def _watch(self, event: Any) -> None:
        self._job.on_bound(event.data_out.mip_dual_bound, self._nodes + event.data_out.mip_node_count)
        self._stop_if_asked(event)

    def _stop_if_asked(self, event: Any) -> None:
        event.data_in.user_interrupt = bool(self._job.monitor.stop_reason)

    def _objective(self, point: Floats) -> float:
        return float(self._offset + self._cost @ point + 0.5 * self._curvature @ point[self._squared] ** 2)

    def _is_closed(self, bound: float) -> bool:
        best = math.inf if self._best is None else self._objective(self._best)
        return best < math.inf and best - bound <= max(self._job.gap * abs(best), self._job.absolute_gap)

    def _run(self, is_lp: bool) -> tuple[Status, Floats | None]:
        """The status, and the point with its epigraph variables if there is one."""
        highs = self._highs
        # The limit of an LP counts every run so far, that of a MIP only its own.
        highs.setOptionValue("time_limit", self._job.seconds + (highs.getRunTime() if is_lp else 0.0))
        highs.run()
        status = highs.getModelStatus()
        if status in (Status.kModelError, Status.kSolveError, Status.kPresolveError, Status.kPostsolveError):
            raise SolverError(f"highs failed: {highs.modelStatusToString(status)}.")
        is_feasible = highs.getInfo().primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
        return status, np.array(highs.getSolution().col_value) if is_feasible else None

    def _add_tangents(self, at: Floats, which: Any = slice(None)) -> None:
        """t ≥ a·x − ½a², for the chosen squared variables x and their points a."""
        epigraphs = len(self._names) + np.arange(self._squared.size)
        columns = np.column_stack([epigraphs, self._squared])[which].astype(np.int32)
        at = at[which]
        values = np.column_stack([np.ones_like(at), -at])
        starts = np.arange(0, values.size, 2, dtype=np.int32)
        self._highs.addRows(
            at.size, -0.5 * at**2, np.full(at.size, math.inf), values.size, starts, columns.ravel(), values.ravel()
        )

    def _refit(self, point: Floats) -> None:
        """Fix the integers at their rounded values, and add tangents until the LP is the QP."""
        highs = self._highs
        integers = self._integers.astype(np.int32)
        rounded = np.round(point[integers])
        highs.changeColsBounds(integers.size, integers, rounded, rounded)
        highs.changeColsIntegrality(integers.size, integers, np.zeros(integers.size, np.uint8))
        first_new_row = highs.getNumRow()
        self._add_tangents(point[self._squared], self._shortfall(point) > 0)
        for _ in range(MOST_REFITS):
            status, solved = self._run(is_lp=True)
            if status != Status.kOptimal or solved is None:
                break
            point = solved[: len(self._names)]
            if self._best is None or self._objective(point) < self._objective(self._best):
                self._best = point
            shortfall = self._shortfall(solved)
            if not shortfall.any():
                break
            self._add_tangents(point[self._squared], shortfall > 0)
        self._drop_slack_rows(first_new_row)
        highs.changeColsBounds(integers.size, integers, *self._integer_bounds)
        highs.changeColsIntegrality(integers.size, integers, np.ones(integers.size, np.uint8))

    def _shortfall(self, point: Floats) -> Floats:
        """How far each epigraph variable lies under its square, where that matters to the gap."""
        epigraphs = point[len(self._names) :]
        shortfall = 0.5 * point[self._squared] ** 2 - (epigraphs if epigraphs.size else 0.0)
        allowed = max(self._job.gap * abs(self._objective(point[: len(self._names)])), self._job.absolute_gap)
        return np.where(shortfall > max(0.02 * allowed / max(1, shortfall.size), 2e-8), shortfall, 0.0)

    def _drop_slack_rows(self, first: int) -> None:
        """Of the refit's tangents, only those that hold up its optimum need slow the next MILP."""
        if self._highs.getModelStatus() == Status.kOptimal:
            duals = np.array(self._highs.getSolution().row_dual)
            slack = (first + np.flatnonzero(duals[first:] == 0)).astype(np.int32)
            self._highs.deleteRows(slack.size, slack)

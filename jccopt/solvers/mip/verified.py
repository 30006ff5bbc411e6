"""Solving a JCC model on a general solver without taking its word.

With a large M, a solver can call an assignment optimal that is worth far more once its binaries are
rounded. So each answer is refitted with the binaries fixed and rescored. If it then misses the bound,
that assignment is settled by its refit, excluded, and the solver runs again.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyomo.environ as pyo

from jccopt.core import gap
from jccopt.core.problem import Solution
from jccopt.core.result import Result, exact_status
from jccopt.core.settings import ExactSettings
from jccopt.formulations.edits import is_linear, widen_big_m
from jccopt.formulations.mps import write_mps
from jccopt.formulations.objective import added_term, least_objective, objective_of
from jccopt.formulations.values import (
    has_solution,
    in_declared_order,
    is_in_bounds,
    read_selection,
    read_solution,
    variables,
)
from jccopt.runtime.monitor import SOLVER_INFINITY, Monitor
from jccopt.solvers.mip import tolerance
from jccopt.solvers.mip.incumbent import Incumbent, load
from jccopt.solvers.mip.job import Answer, Job, Values
from jccopt.solvers.mip.posing import posed
from jccopt.solvers.registry import SOLVERS

REPORT_SECONDS = 0.1  # between reports of the bound, which a solver offers at every node
COMPLETION_SHARE = 0.2  # of the time
REMEDY = "Standardise the features and bring the costs nearer to 1, or use the native solver if you added nothing."


def solve_verified(
    model: pyo.ConcreteModel,
    solver: str,
    settings: ExactSettings,
    starts: Sequence[Solution],
    heuristic: Callable[[], Solution],
    monitor: Monitor,
) -> Result:
    """Solve a copy of the model, and leave the best solution in the model's variables.

    The heuristic's solution is the warm start. Without one, it only tests the bound afterwards.
    """
    heuristic = cache(heuristic)  # a start that does not fit is asked for again
    with TemporaryDirectory(prefix="jccopt-") as folder:
        run = _Run(model.clone(), solver, settings, monitor, Path(folder))
        for start in [*starts, heuristic()] if settings.warm_start else starts:
            run.incumbent.offer(in_declared_order(model, start))
        if solver not in SOLVERS and run.incumbent.solution is None and settings.warm_start:
            run.complete(in_declared_order(model, heuristic()))
        bound = run.prove()
        log = run.log_path.read_text(errors="replace") if run.log_path.exists() else None
    incumbent = run.incumbent
    problem = model.declaration.problem
    stop_reason = monitor.stop_reason
    if bound > run.floor and not settings.warm_start:
        objective, _ = incumbent.score(in_declared_order(model, heuristic()))
        gap.checked_bound(solver, bound, objective, REMEDY)
    if incumbent.solution is None and bound == math.inf:
        return Result(problem, None, "infeasible", solver, monitor.seconds, log=log)
    bound = gap.checked_bound(solver, bound, incumbent.objective, REMEDY)
    incumbent.restore(model)
    monitor.record(lower_bound=bound)
    status = exact_status(None if incumbent.solution is None else incumbent.objective, bound, settings.gap, stop_reason)
    remarks = []
    if status != "optimal" and not run.is_trusted:
        remarks = [f"{solver} proves no bound: the features and costs span more than its tolerances resolve. {REMEDY}"]
    elif status != "optimal" and bound == run.floor:
        cause = "The model may be unbounded, or infeasible" if bound == -math.inf else "Nothing is proved"
        remarks = [f"{solver} gave no bound. {cause}; see its log."]
    elif status == "iteration_limit":
        remarks = [f"{solver} ended before the gap closed; see its log."]
    return Result(
        problem,
        incumbent.solution,
        status,
        solver,
        monitor.seconds,
        monitor.trace,
        bound if math.isfinite(bound) else None,
        nodes=run.nodes,
        root_bound=None if run.root_bound is None else min(run.root_bound, bound),
        log=log,
        remarks=remarks,
        added=incumbent.added,
    )


def solve_relaxation(model: pyo.ConcreteModel, solver: str, settings: ExactSettings, monitor: Monitor) -> float:
    """A bound on the model without its integrality, which is infinity if even that is infeasible."""
    with TemporaryDirectory(prefix="jccopt-") as folder:
        return _Run(model.clone(), solver, settings, monitor, Path(folder)).relax()


class _Run:
    def __init__(
        self, model: pyo.ConcreteModel, solver: str, settings: ExactSettings, monitor: Monitor, folder: Path
    ) -> None:
        widen_big_m(model)
        self.incumbent = Incumbent(model, monitor)
        if has_solution(model):  # of an earlier solve, which this one must not make worse
            self.incumbent.offer(read_solution(model), read_selection(model))
        self.incumbent.restore(model)  # other values would pass for part of the start
        self._has_added_term = added_term(model) is not None
        self.floor = least_objective(model) if self._has_added_term else 0.0
        self.log_path = folder / "solver.log"
        self.nodes = 0
        self.root_bound: float | None = None
        self.is_trusted = tolerance.can_resolve(model.declaration.problem)
        self._model = model
        self._settings = settings
        self._monitor = monitor
        self._adapter = import_module(f"jccopt.solvers.mip.{solver if solver in SOLVERS else 'through_pyomo'}")
        self._solver = solver
        self._is_linear = is_linear(model)
        self._is_relaxed = False
        self._path = folder / "model.mps"
        self._settled = math.inf  # the least bound of an excluded assignment
        self._excluded: list[Any] = []
        self._reported = -math.inf
        self._objective = objective_of(model)

    def prove(self) -> float:
        """The bound: infinity if the model is infeasible."""
        if not self._constants_hold():
            return math.inf
        bound = self.floor
        while not self._monitor.stop_reason:
            scale = self._scale
            answer, by_name = self._solve(is_refit=False)
            bound = max(bound, min(answer.bound, self._settled))
            if answer.values is None or answer.bound == -math.inf or self._is_closed(bound):
                break
            if self._scale > 2 * scale:
                continue  # the objective has turned out so small that the tolerance may hold the gap open
            load(by_name, answer.values)
            integers = [(variable, variable.value) for variable in by_name.values() if variable.is_integer()]
            refit_bound = self._refit(integers)
            is_inflated = not gap.is_closed(
                min(refit_bound, SOLVER_INFINITY), self._claimed(by_name, answer), self._settings.gap / 10
            )
            can_exclude = integers and all(variable.is_binary() for variable, _ in integers)
            if self._is_closed(bound) or not (is_inflated and can_exclude):
                break
            self._settled = min(self._settled, refit_bound)
            self._excluded.append(sum(1 - variable if value else variable for variable, value in integers) >= 1)
        return bound if self.is_trusted else self.floor

    def complete(self, start: Solution) -> None:
        """Let HiGHS find the best solution with a start's clusters, by which another solver's bound can be tested."""
        if not self._is_linear:
            return
        assigned = [(variable, start.labels[i] == cluster) for (i, cluster), variable in self._model.assign.items()]
        own = self._adapter, self._settings, self._monitor
        self._adapter = import_module("jccopt.solvers.mip.highs")
        self._settings = replace(self._settings, options={})
        self._monitor = self._monitor.silent(COMPLETION_SHARE * self._monitor.remaining)
        self._refit([(variable, float(value)) for variable, value in assigned if not variable.fixed])
        self._adapter, self._settings, self._monitor = own

    def relax(self) -> float:
        if not self._constants_hold():
            return math.inf
        self._is_relaxed = True
        pyo.TransformationFactory("core.relax_integer_vars").apply_to(self._model)
        answer, _ = self._solve(is_refit=True)
        return max(answer.bound, self.floor) if self.is_trusted else self.floor

    @property
    def _scale(self) -> float:
        return tolerance.objective_scale(self.incumbent.objective, self._settings.gap)

    def _constants_hold(self) -> bool:
        """Whether the constraints on fixed variables alone hold. An MPS file has no place for them."""
        for constraint in self._model.component_data_objects(pyo.Constraint, active=True):
            if constraint.body.is_fixed() and min(constraint.lslack(), constraint.uslack()) < -1e-6:
                return False
        fixed = (variable for variable in variables(self._model) if variable.fixed)
        return all(is_in_bounds(variable) for variable in fixed)

    def _is_closed(self, bound: float) -> bool:
        return self.incumbent.solution is not None and gap.is_closed(
            self.incumbent.objective, bound, self._settings.gap
        )

    def _claimed(self, by_name: dict[str, Any], answer: Answer) -> float:
        """The objective at the solver's own point."""
        load(by_name, answer.values or {})
        return pyo.value(self._objective)

    def _refit(self, integers: list[tuple[Any, float]]) -> float:
        """Solve with the integers held. Returns the bound for that assignment."""
        bounds = [variable.bounds for variable, _ in integers]
        for variable, value in integers:
            variable.bounds = (value, value)
        answer, _ = self._solve(is_refit=True)
        for (variable, _), before in zip(integers, bounds, strict=True):
            variable.bounds = before
        return answer.bound

    def _solve(self, is_refit: bool) -> tuple[Answer, dict[str, Any]]:
        model, settings = self._model, self._settings
        scale = self._scale
        has_start = self.incumbent.solution is not None and not (is_refit or self._excluded)
        if has_start:
            self.incumbent.restore(model)

        @contextmanager
        def as_posed() -> Iterator[tuple[pyo.ConcreteModel, dict[str, Any]]]:
            with posed(model, scale, [] if is_refit else self._excluded, self._has_added_term):
                yield model, write_mps(model, self._path)

        with as_posed() as (_, by_name):
            known = {name: variable.value for name, variable in by_name.items() if variable.value is not None}
        target = max(settings.gap, gap.SMALLEST) * (0.01 if is_refit else 0.9)  # room for rescoring
        largest_m = max(big_m.value for big_m in model.big_m.values())

        def on_bound(claimed: float, nodes: int) -> None:
            if not is_refit:
                self._on_bound(tolerance.unscaled_bound(claimed, scale) if self.is_trusted else self.floor, nodes)

        def on_solution(values: Values) -> None:
            if not self._is_relaxed:
                self.incumbent.offer_values(by_name, values)

        job = Job(
            self._solver,
            self._path,
            as_posed,
            self._is_linear,
            self._has_added_term,
            self.log_path,
            known if has_start else None,
            gap=target,
            absolute_gap=target * gap.FLOOR * scale,
            integrality=float(np.clip(settings.gap / largest_m, 1e-9, 1e-6)),
            threads=settings.threads,
            seed=(settings.random_state or 0) % 2_000_000_000,
            options=settings.options,
            monitor=self._monitor,
            on_solution=on_solution,
            on_bound=on_bound,
        )
        answer = self._adapter.solve(job)
        self.nodes += answer.nodes
        if answer.values is not None:
            on_solution(answer.values)
        if answer.bound >= SOLVER_INFINITY and self.floor == -math.inf:  # solvers say that of unbounded models too
            return replace(answer, bound=-math.inf), by_name
        return replace(answer, bound=tolerance.unscaled_bound(answer.bound, scale)), by_name

    def _on_bound(self, bound: float, nodes: int) -> None:
        bound = max(bound, self.floor)
        if nodes <= 1 and not self._excluded and abs(bound) < SOLVER_INFINITY:
            self.root_bound = bound if self.root_bound is None else max(self.root_bound, bound)
        if self._monitor.seconds > self._reported + REPORT_SECONDS:
            self._reported = self._monitor.seconds
            self._monitor.record(lower_bound=min(bound, self._settled))

"""CPLEX."""

import math
from operator import attrgetter

import cplex
from cplex.exceptions import CplexError, error_codes

from jccopt.core.errors import SolverError
from jccopt.solvers.mip.job import Answer, Job, option_error
from jccopt.solvers.registry import licence_error


def solve(job: Job) -> Answer:
    try:
        with job.log_path.open("a") as log, cplex.Cplex() as model:
            for route in (
                model.set_log_stream,
                model.set_results_stream,
                model.set_warning_stream,
                model.set_error_stream,
            ):
                route(log)
            model.read(str(job.path))
            return _solve(model, job)
    except CplexError as error:
        if error_codes.CPXERR_RESTRICTED_VERSION in error.args:
            raise licence_error("cplex") from error
        raise SolverError(f"cplex failed: {str(error).strip()}") from error


def _solve(model: cplex.Cplex, job: Job) -> Answer:
    settings = {
        "timelimit": job.seconds,
        "mip.tolerances.mipgap": job.gap,
        "mip.tolerances.absmipgap": job.absolute_gap,
        "mip.tolerances.integrality": job.integrality,
        "threads": job.threads or 0,
        "randomseed": job.seed,
    }
    for name, value in {**settings, **job.options}.items():
        try:
            attrgetter(name)(model.parameters).set(value)
        except CplexError, AttributeError, TypeError:
            raise option_error("cplex", name, value) from None
    names = model.variables.get_names()
    is_mip = model.variables.get_num_binary() + model.variables.get_num_integer() + model.SOS.get_num() > 0
    if is_mip and job.start is not None:
        known = [name for name in names if name in job.start]
        model.MIP_starts.add([known, [job.start[name] for name in known]], model.MIP_starts.effort_level.auto)

    class Watch(cplex.callbacks.MIPInfoCallback):
        seen = math.inf

        def __call__(self) -> None:
            if self.has_incumbent() and self.get_incumbent_objective_value() < Watch.seen:
                Watch.seen = self.get_incumbent_objective_value()
                job.on_solution(dict(zip(names, self.get_incumbent_values(), strict=True)))
            job.on_bound(self.get_best_objective_value(), self.get_num_nodes())
            if job.monitor.stop_reason:
                self.abort()

    model.register_callback(Watch)
    model.solve()
    solution = model.solution
    codes = solution.status
    status = solution.get_status()
    was_aborted = status in (codes.abort_user, codes.MIP_abort_feasible, codes.MIP_abort_infeasible)
    job.monitor.interrupted |= was_aborted and not job.monitor.stop_reason  # it takes Ctrl-C for itself
    if status in (
        codes.infeasible,
        codes.MIP_infeasible,
        codes.infeasible_or_unbounded,
        codes.MIP_infeasible_or_unbounded,
    ):
        return Answer(None, math.inf)
    values = dict(zip(names, solution.get_values(), strict=True)) if solution.is_primal_feasible() else None
    if is_mip:
        return Answer(values, solution.MIP.get_best_objective(), solution.progress.get_num_nodes_processed())
    return Answer(values, solution.get_objective_value() if status == codes.optimal else -math.inf)

"""HiGHS, which takes no quadratic objective with integers, through outer approximation."""

from typing import Any

import highspy

from jccopt.core.errors import SolverError
from jccopt.runtime.monitor import interruptibly
from jccopt.solvers.mip.job import Answer, Job, option_error
from jccopt.solvers.mip.outer_approximation import OuterApproximation


def solve(job: Job) -> Answer:
    # Its heuristics can run for many seconds without a callback.
    return interruptibly(lambda: _solve(job))


def _solve(job: Job) -> Answer:
    return OuterApproximation(read_model(job), job).solve()


def read_model(job: Job) -> highspy.Highs:
    highspy.Highs.resetGlobalScheduler(True)  # or a new number of threads fails
    highs = highspy.Highs()
    settings: dict[str, Any] = {
        "log_to_console": False,
        "log_file": str(job.log_path),
        "mip_rel_gap": 0.5 * job.gap,  # the rest is left to the tangents
        "mip_abs_gap": 0.5 * job.absolute_gap,
        "mip_feasibility_tolerance": job.integrality,
        "primal_feasibility_tolerance": min(job.integrality, 1e-8),
        "random_seed": job.seed,
        "threads": job.threads or 0,
    }
    for name, value in {**settings, **job.options}.items():
        try:
            accepted = highs.setOptionValue(name, value) == highspy.HighsStatus.kOk
        except TypeError:
            accepted = False
        if not accepted:
            raise option_error("highs", name, value)
    if highs.readModel(str(job.path)) == highspy.HighsStatus.kError:
        raise SolverError("highs cannot read the model; its coefficients may be too large.")
    return highs

"""The continuous relaxation of a JCC model."""

from typing import Any

from jccopt.core.errors import SolverError
from jccopt.core.settings import ExactSettings
from jccopt.optimize.arguments import as_model
from jccopt.optimize.exact import DEFAULT_SECONDS, model_solver
from jccopt.runtime.monitor import Monitor


def relaxation_bound(
    problem: Any, formulation: str | None = None, solver: str = "auto", *, time_limit: float = DEFAULT_SECONDS
) -> float:
    """The optimum of the MIP with its integer variables made continuous, which shows how strong a formulation is.

    Parameters
    ----------
    problem : JCCProblem or pyomo.environ.ConcreteModel
        A problem, or a model from `jcc_model`, edited or not.
    formulation : {"strong", "printed"}, optional
        For a problem; by default "strong".
    solver : str, default "auto"
        As for `solve_model`.
    time_limit : float, default 600
        Seconds.

    Returns
    -------
    float
        A lower bound on the MIP's optimum, within about 1e-6 of the relaxation's. Infinity if that is infeasible.

    Examples
    --------
    >>> from jccopt import load_instance, relaxation_bound
    >>> problem = load_instance("tiny-plain")
    >>> relaxation_bound(problem, "printed") <= relaxation_bound(problem, "strong") + 1e-5 < 2.978
    True
    """
    from jccopt.solvers.mip.verified import solve_relaxation

    model = as_model(problem, formulation)
    settings = ExactSettings(solver=solver, time_limit=time_limit)
    monitor = Monitor(settings.seconds_allowed)
    bound = solve_relaxation(model, model_solver(model, solver), settings, monitor)
    if monitor.stop_reason:
        raise SolverError(f"The relaxation was not solved in {time_limit:g} s.")
    return bound

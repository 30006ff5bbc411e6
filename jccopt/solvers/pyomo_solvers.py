"""The MIP solvers that Pyomo can drive here, and what each says that it takes."""

import logging
from contextlib import suppress
from typing import Any

import pyomo.environ as pyo
from pyomo.common.log import LoggingIntercept

AMPL = "asl:"  # before the name of any program that has AMPL's interface


def registered() -> dict[str, str]:
    """Pyomo's own spelling of each name. Those with an underscore first are mocks, or send the model elsewhere."""
    return {name.lower(): name for name in pyo.SolverFactory if not name.startswith("_")}


def create(name: str) -> Any:
    """The solver, or None if it is not installed."""
    with suppress(Exception), LoggingIntercept(level=logging.CRITICAL, module="pyomo"):  # each fails in its own way
        solver = pyo.SolverFactory(registered().get(name, name))
        if solver.available(exception_flag=False):
            return solver
    return None


def declares(solver: Any, capability: str) -> bool | None:
    """None if it does not say."""
    return bool(solver.has_capability(capability)) if hasattr(solver, "has_capability") else None


def gap_setting(solver: Any) -> str | None:
    """The name in its `config`, if it has one of Pyomo's newer interfaces."""
    return next((name for name in ("rel_gap", "mip_gap") if hasattr(getattr(solver, "config", None), name)), None)


def takes_nonlinear_rows(solver: Any) -> bool:
    return all(declares(solver, needed) for needed in ("quadratic_objective", "quadratic_constraint", "sos1", "sos2"))


def installed_mip_solvers(besides: list[str]) -> dict[str, Any]:
    """By name, without the further interfaces to those `besides` or to each other."""
    found: dict[str, Any] = {}
    for name in sorted(registered(), key=len):
        if not any(known in name for known in [*besides, *found]):
            solver = create(name)
            if solver is not None and (declares(solver, "integer") or gap_setting(solver)):
                found[name] = solver
    return dict(sorted(found.items()))

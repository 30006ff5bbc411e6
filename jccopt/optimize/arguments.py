"""Telling a problem from a Pyomo model of it, so that a solve that is given the other can say what to call."""

from typing import Any

from jccopt.core.errors import InputError
from jccopt.core.problem import JCCProblem


def check_problem(function: str, given: object) -> None:
    if isinstance(given, JCCProblem):
        return
    if hasattr(given, "declaration"):  # which `jcc_model` sets; checking its type would load Pyomo
        raise InputError(
            f"{function} takes a JCCProblem, not a Pyomo model. Call solve_model(model) to solve it with your "
            f"constraints, or {function}(model.declaration.problem) to do without them."
        )
    raise InputError(
        f"{function} takes a JCCProblem, not {type(given).__name__}. "
        "Make one with JCCProblem, load_instance or problem_from_table."
    )


def check_model(given: object) -> None:
    if isinstance(given, JCCProblem):
        raise InputError(
            "solve_model takes a Pyomo model, not a JCCProblem. Call solve_exact(problem), or make a model to edit "
            "with jccopt.formulations.jcc_model(problem)."
        )


def as_model(given: Any, formulation: str | None = None, break_symmetry: bool = False) -> Any:
    """A JCC model as it is, or that of a problem."""
    from jccopt.formulations.jcc import jcc_model

    if isinstance(given, JCCProblem):
        return jcc_model(given, formulation or "strong", break_symmetry)
    check_model(given)
    if formulation is not None:
        raise InputError("A model has its formulation already: pass that to jcc_model.")
    return given

"""Which solvers there are, which programs each takes, and how to get one that is absent."""

from dataclasses import dataclass
from importlib.util import find_spec

from jccopt.core.errors import InputError, unknown

JCC = "exact JCC"
MODEL = "an edited JCC model"
NONLINEAR_MODEL = "a JCC model with quadratic or SOS constraints"
CONVEX = "a convex program (sparse SVM, ACC, HSIC Lasso)"
SUBSET = "a sparse SVM with max_features"


@dataclass(frozen=True)
class Solver:
    name: str
    module: str
    programs: tuple[str, ...]  # each with all of its constraints; one that it would ignore makes another program
    remark: str
    is_free: bool = True

    @property
    def is_installed(self) -> bool:
        return find_spec(self.module) is not None

    @property
    def installation(self) -> str:
        return f"pip install {self.module}"


# `auto` takes the first free, installed solver for the program. The suite `formulations` measures their order.
SOLVERS = {
    solver.name: solver
    for solver in (
        Solver("native", "numba", (JCC, CONVEX, SUBSET), "this package's own, and the fastest"),
        Solver("scip", "pyscipopt", (JCC, MODEL, NONLINEAR_MODEL), "open source"),
        Solver("highs", "highspy", (JCC, MODEL, CONVEX), "MIPs by outer approximation"),
        Solver(
            "gurobi",
            "gurobipy",
            (JCC, MODEL, NONLINEAR_MODEL, CONVEX),
            "the free edition takes 200 variables",
            is_free=False,
        ),
        Solver(
            "cplex",
            "cplex",
            (JCC, MODEL, NONLINEAR_MODEL, CONVEX),
            "the free edition takes 1,000 variables and 1,000 constraints",
            is_free=False,
        ),
        Solver("clarabel", "clarabel", (CONVEX,), "interior point"),
        Solver("osqp", "osqp", (CONVEX,), "first order; needs features of like scale"),
    )
}


def resolve(name: str, program: str) -> str:
    """The name of the solver that will run, or an error that says what would work."""
    name = name.lower()
    able = [solver for solver in SOLVERS.values() if program in solver.programs]
    if name == "auto":
        free = [solver for solver in able if solver.is_free]
        name = next((solver for solver in free if solver.is_installed), free[0]).name
    if name not in SOLVERS:
        return _other_solver(name, program, able)
    solver = SOLVERS[name]
    if solver not in able:
        raise _unable(name, program, able)
    if not solver.is_installed:
        installed = ", ".join(other.name for other in able if other.is_installed) or "none"
        raise InputError(
            f"{name} is not installed; get it with `{solver.installation}`. Installed for {program}: {installed}."
        )
    return name


def _unable(name: str, program: str, able: list[Solver]) -> InputError:
    return InputError(f"{name} cannot solve {program}. Choose from: {', '.join(other.name for other in able)}.")


def _other_solver(name: str, program: str, able: list[Solver]) -> str:
    names = ["auto", *(solver.name for solver in able)]
    if program in (JCC, MODEL, NONLINEAR_MODEL):
        return _pyomo_solver(name, program, able)
    if program == CONVEX:
        names += [other for other in _cvxpy_solvers() if other not in SOLVERS]
    if program == SUBSET and name in _cvxpy_solvers():
        raise _unable(name, program, able)
    if name not in names:
        from jccopt.solvers import pyomo_solvers

        if name in pyomo_solvers.registered():
            raise _unable(name, program, able)
        raise unknown("solver", name, names)
    return name


def _pyomo_solver(name: str, program: str, able: list[Solver]) -> str:
    from jccopt.solvers import pyomo_solvers  # slow to load, and needed only for a name that we do not know

    if name not in pyomo_solvers.registered() and not name.startswith(pyomo_solvers.AMPL):
        found = pyomo_solvers.installed_mip_solvers(list(SOLVERS))
        raise unknown("solver", name, ["auto", *(solver.name for solver in able), *found])
    solver = pyomo_solvers.create(name)
    if solver is None:
        raise InputError(f"Pyomo knows {name}, but cannot find it here. `jccopt solvers` lists what is installed.")
    if pyomo_solvers.declares(solver, "integer") is False:
        raise _unable(name, program, able)
    if program == NONLINEAR_MODEL and not pyomo_solvers.takes_nonlinear_rows(solver):
        raise _unable(name, program, able)
    return name


def _cvxpy_solvers() -> list[str]:
    """The CVXPY solvers here that take a quadratic objective."""
    import cvxpy as cp  # slow to load, and needed only for a name that we do not know
    from cvxpy.reductions.solvers.defines import QP_SOLVERS, SOLVER_MAP_CONIC

    return [
        name.lower()
        for name in cp.installed_solvers()
        if name in QP_SOLVERS or cp.SOC in SOLVER_MAP_CONIC[name].SUPPORTED_CONSTRAINTS
    ]


def licence_error(name: str) -> InputError:
    return InputError(
        f"The model is too large for your {name} licence ({SOLVERS[name].remark}). "
        "Get a full licence, or leave the solver at auto, which has no limit."
    )

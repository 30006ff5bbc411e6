from typing import TYPE_CHECKING, NamedTuple

from jccopt.cli import options
from jccopt.cli.output import print_json, print_table

if TYPE_CHECKING:
    from jccopt.solvers.registry import Solver


class _Listing(NamedTuple):
    name: str
    installed: bool
    version: str | None
    programs: list[str]
    remark: str


def solvers(json: options.Json = False) -> None:
    """List the solvers, what each can solve, and how to get those that are absent."""
    from jccopt.solvers import registry

    listings = [_listing(solver) for solver in registry.SOLVERS.values()] + _found_by_pyomo()
    if json:
        print_json([listing._asdict() for listing in listings])
        return
    rows = [["solver", "version", "solves", ""]]
    for listing in listings:
        rows.append([listing.name, listing.version or "absent", ", ".join(listing.programs), listing.remark])
    print_table(rows, left=range(4))
    print("\nAny other installed CVXPY solver that takes a quadratic objective also solves the convex programs.")
    print("Exact solvers and ACC honour every constraint. The published search and convex solvers honour signs.")


def _listing(solver: "Solver") -> _Listing:
    from importlib.metadata import version

    from jccopt import __version__
    from jccopt.solvers import registry

    program_names = {
        registry.JCC: "exact",
        registry.MODEL: "edited model",
        registry.CONVEX: "convex",
        registry.SUBSET: "best subset",
    }
    programs = [name for program, name in program_names.items() if program in solver.programs]
    if not solver.is_installed:
        return _Listing(solver.name, False, None, programs, f"get it with `{solver.installation}`")
    own_version = __version__ if solver.name == "native" else version(solver.module)
    return _Listing(solver.name, True, own_version, programs, solver.remark)


def _found_by_pyomo() -> list[_Listing]:
    from jccopt.solvers import pyomo_solvers, registry

    listings = []
    for name, solver in pyomo_solvers.installed_mip_solvers(list(registry.SOLVERS)).items():
        version = ".".join(map(str, (solver.version() or ["?"])[:3]))
        how = "" if pyomo_solvers.declares(solver, "quadratic_objective") else ", by outer approximation"
        listings.append(_Listing(name, True, version, ["exact", "edited model"], f"through Pyomo{how}"))
    return listings

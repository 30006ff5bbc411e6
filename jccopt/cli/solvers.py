from typing import Any

from jccopt.cli import options as o
from jccopt.cli.output import as_json, print_table


def solvers(json: o.Json = False) -> None:
    """List the solvers, what each can solve, and how to get those that are absent."""
    from importlib.metadata import version

    from jccopt import __version__
    from jccopt.solvers import registry

    programs = {"exact": registry.JCC, "edited model": registry.MODEL, "convex": registry.CONVEX}
    listed: list[dict[str, Any]] = [
        {
            "name": solver.name,
            "installed": solver.is_installed,
            "version": (solver.is_installed and (__version__ if solver.name == "native" else version(solver.module)))
            or None,
            "programs": [name for name, program in programs.items() if program in solver.programs],
            "remark": solver.remark if solver.is_installed else f"get it with `{solver.installation}`",
        }
        for solver in registry.SOLVERS.values()
    ]
    if json:
        print(as_json(listed), end="")
        return
    rows = [[each["name"], each["version"] or "absent", ", ".join(each["programs"]), each["remark"]] for each in listed]
    print_table([["solver", "version", "solves", ""], *rows], left=range(4))
    print("\nAny other installed CVXPY solver that takes a quadratic objective also solves the convex programs.")

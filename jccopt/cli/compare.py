from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from jccopt.cli import options
from jccopt.cli.groups import AllFlags
from jccopt.cli.output import INTERRUPTED, print_json, print_table
from jccopt.cli.problems import load_problem
from jccopt.cli.reporting import check_report, write_report
from jccopt.cli.results import exit_for, print_problem
from jccopt.cli.settings import given, solver_settings
from jccopt.cli.status import status_line

if TYPE_CHECKING:
    from jccopt.core.problem import JCCProblem
    from jccopt.studies.comparison import Comparison


def compare(
    *,
    sources: Annotated[
        list[str], Argument(metavar="INPUT...", help="Instance files, bundled names, or tables with --target.")
    ],
    exact_solver: options.Solver = None,
    acc_solver: Annotated[
        str | None, Option(metavar="NAME", help="The solver of ACC's rounds.  [default: auto]")
    ] = None,
    no_constraint_costs: Annotated[
        bool, Option("--no-constraint-costs", help="Do not solve again without each constraint.")
    ] = False,
    config: options.Config = None,
    report: options.Report = None,
    json: options.Json = False,
    solver_flags: options.SolverFlags,
    cluster: options.Cluster = None,
    problem_flags: options.ProblemFlags,
    table_flags: options.TableFlags,
    all_flags: AllFlags,
) -> None:
    """Put the certified optimum beside what the improved and the published ACC find."""
    import jccopt
    from jccopt.io.config import load_config

    configured = load_config(config)
    settings = {
        "exact": solver_settings(configured["exact"], _flags_for("exact", exact_solver, solver_flags)),
        "acc": solver_settings(configured["acc"], _flags_for("acc", acc_solver, solver_flags)),
    }
    problems = [
        load_problem(source, configured["problem"], problem_flags, table_flags, solver_flags.random_state)
        for source in sources
    ]
    check_report(report, *sources, config)
    keywords = settings | {"constraint_costs": not no_constraint_costs}
    comparisons: list[tuple[str, Comparison]] = []
    try:
        with jccopt.on_cluster(cluster or configured["parallel"].get("cluster")):
            for source, comparison in zip(sources, _compare_all(problems, keywords), strict=True):
                comparisons.append((source, comparison))
                if not json:
                    _print_comparison(source, comparison)
                if comparison.is_interrupted:
                    raise Exit(INTERRUPTED)
    finally:  # after Ctrl-C or an error, too, print what was finished
        if json and comparisons:
            print_json([{"instance": source, **comparison.to_dict()} for source, comparison in comparisons])
    settings_used = {f"{method} settings": {"random_state": 0} | settings[method] for method in settings}
    write_report(dict(comparisons), report, all_flags | settings_used)
    exit_for(comparison.best for _, comparison in comparisons)


def _flags_for(method: str, solver: str | None, solver_flags: options.SolverFlags) -> dict[str, Any]:
    """Those that were given and that the method takes."""
    from jccopt.io.config import KEYS

    flagged = given(solver=solver, **asdict(solver_flags))
    return {name: flagged[name] for name in KEYS[method] if name in flagged}


def _compare_all(problems: list["JCCProblem"], settings: dict[str, Any]) -> Iterator["Comparison"]:
    from jccopt.runtime.workers import is_on_cluster
    from jccopt.studies.comparison import compare, compare_many

    if is_on_cluster() and len(problems) > 1:
        yield from compare_many(problems, **settings)
        return
    for problem in problems:
        with status_line() as status:
            comparison = compare(problem, progress=status.show_solve, **settings)
        yield comparison


def _print_comparison(source: str, comparison: "Comparison") -> None:
    print_problem(source, comparison.best.outline)
    print()
    print_table(comparison.table())
    if costs := comparison.cost_table():
        print()
        print_table(costs, left=(0, 4))
    print("", *comparison.remarks(), comparison.conclusion, "", sep="\n", flush=True)

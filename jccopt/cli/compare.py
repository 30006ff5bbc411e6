from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from jccopt.cli import options as o
from jccopt.cli.inputs import load_problem
from jccopt.cli.output import as_json, print_table, status_line
from jccopt.cli.results import exit_for, print_problem, result_rows
from jccopt.core.text import number

if TYPE_CHECKING:
    from jccopt.studies.comparison import Comparison


def compare(
    sources: Annotated[
        list[str], Argument(metavar="INPUT...", help="Instance files, bundled names, or tables with --target.")
    ],
    exact_solver: Annotated[str | None, Option(metavar="NAME", help="See `jccopt solvers`.  [default: auto]")] = None,
    acc_solver: Annotated[
        str | None, Option(metavar="NAME", help="The solver of ACC's rounds.  [default: auto]")
    ] = None,
    config: o.Config = None,
    json: o.Json = False,
    time_limit: o.TimeLimit = None,
    random_state: o.RandomState = None,
    gap: o.Gap = None,
    threads: o.Threads = None,
    formulation: o.Formulation = None,
    n_starts: o.NStarts = None,
    n_jobs: o.NJobs = None,
    n_clusters: o.NClusters = None,
    l1_budget: o.L1Budget = None,
    positive_weight: o.PositiveWeight = None,
    negative_weight: o.NegativeWeight = None,
    cohesion: o.Cohesion = None,
    target: o.Target = None,
    positive: o.Positive = None,
    drop: o.Drop = None,
    missing: o.Missing = None,
    no_header: o.NoHeader = False,
) -> None:
    """Put the certified optimum beside what the improved and the published ACC find."""
    flags = dict(locals())
    import jccopt
    from jccopt.io.config import KEYS, load_config

    configured = load_config(config)
    settings = {
        method: o.overridden(
            configured[method], o.given(**{name: flags.get(name) for name in KEYS[method]} | {"solver": solver})
        )
        for method, solver in (("exact", exact_solver), ("acc", acc_solver))
    }
    problems = [load_problem(source, configured["problem"], flags) for source in sources]
    comparisons: list[tuple[str, Comparison]] = []
    try:
        for source, problem in zip(sources, problems, strict=True):
            with status_line() as status:
                comparison = jccopt.compare(
                    problem, exact=settings["exact"], acc=settings["acc"], progress=status.show_solve
                )
            comparisons.append((source, comparison))
            if not json:
                _print_comparison(source, comparison)
            exit_for(comparison.results.values())
    finally:
        if json and comparisons:
            print(as_json([{"instance": source, **each.to_dict()} for source, each in comparisons]), end="")


def _print_comparison(source: str, comparison: "Comparison") -> None:
    from jccopt.studies.comparison import METHOD_NAMES

    methods = list(comparison.results)
    print_problem(source, comparison.best.problem)
    print()
    print_table(
        [
            ["", *(METHOD_NAMES[method] for method in methods)],
            *result_rows(list(comparison.results.values())),
            ["above optimum", *(_span(comparison.distance(method)) for method in methods)],
            ["same clusters", *(number(comparison.agreement(method), ".1%") for method in methods)],
        ]
    )
    print()
    for method, result in comparison.results.items():
        for note in result.notes:
            print(f"{METHOD_NAMES[method]}: {note}")
    print(comparison.conclusion, end="\n\n", flush=True)


def _span(distance: tuple[float, float] | None) -> str:
    if distance is None:
        return "-"
    least, most = distance
    if most > 10 and most != least:
        return f"{least:.2%} or more"
    return f"{least:.2%}" if least == most else f"{least:.2%} to {most:.2%}"

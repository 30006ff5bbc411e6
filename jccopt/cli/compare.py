from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from jccopt.cli import options as o
from jccopt.cli.output import as_json, check_report, print_table, status_line, write_report
from jccopt.cli.problems import load_problem
from jccopt.cli.results import exit_for, print_problem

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
    report: o.Report = None,
    json: o.Json = False,
    time_limit: o.TimeLimit = None,
    random_state: o.RandomState = None,
    gap: o.Gap = None,
    threads: o.Threads = None,
    formulation: o.Formulation = None,
    n_starts: o.NStarts = None,
    n_jobs: o.NJobs = None,
    cluster: o.Cluster = None,
    n_clusters: o.NClusters = None,
    l1_budget: o.L1Budget = None,
    positive_weight: o.PositiveWeight = None,
    negative_weight: o.NegativeWeight = None,
    cohesion: o.Cohesion = None,
    target: o.Target = None,
    positive: o.Positive = None,
    sample: o.Sample = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    categorical: o.Categorical = None,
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
    check_report(report, *sources, config)
    comparisons: list[tuple[str, Comparison]] = []
    try:
        with jccopt.on_cluster(cluster or configured["parallel"].get("cluster")):
            for source, comparison in zip(sources, _each_compared(problems, settings), strict=True):
                comparisons.append((source, comparison))
                if not json:
                    _print_comparison(source, comparison)
                exit_for(comparison.results.values())
    finally:
        if json and comparisons:
            print(as_json([{"instance": source, **each.to_dict()} for source, each in comparisons]), end="")
    seeds = {f"{method} settings": {"random_state": 0} | own for method, own in settings.items()}
    write_report(dict(comparisons), report, flags | seeds)


def _each_compared(problems: list[Any], settings: dict[str, Any]) -> Iterator["Comparison"]:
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
    print("", *comparison.remarks(), comparison.conclusion, "", sep="\n", flush=True)

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from jccopt.cli import options as o
from jccopt.cli.output import print_table, status_line
from jccopt.cli.problems import load_problem
from jccopt.cli.results import exit_for, print_clusters, print_problem
from jccopt.core.errors import InputError


def solve(
    source: o.Input,
    method: Annotated[str, Option(metavar="exact|acc", help="Prove the optimum, or search with ACC.")] = "exact",
    solver: Annotated[str | None, Option(metavar="NAME", help="See `jccopt solvers`.  [default: auto]")] = None,
    config: o.Config = None,
    json: o.Json = False,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Save the result, as JSON.")] = None,
    start: Annotated[Path | None, Option(metavar="RESULT.json", help="Start from a saved result.")] = None,
    time_limit: o.TimeLimit = None,
    random_state: o.RandomState = None,
    gap: o.Gap = None,
    threads: o.Threads = None,
    formulation: o.Formulation = None,
    search: Annotated[str | None, Option(metavar="improved|paper", help="ACC's search.  [default: improved]")] = None,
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
    """Solve one problem, exactly or with ACC."""
    flags = dict(locals())
    import jccopt
    from jccopt.core.checks import choice
    from jccopt.io.config import KEYS, load_config
    from jccopt.io.files import check_output
    from jccopt.io.results import result_json
    from jccopt.studies.comparison import result_rows

    choice("method", method, ("exact", "acc"))
    configured = load_config(config)
    flagged = o.given(**{name: flags.get(name) for name in KEYS["exact"] + KEYS["acc"]})
    for name in flagged.keys() - set(KEYS[method]):
        raise InputError(f"--{name.replace('_', '-')} does not apply to --method {method}.")
    problem = load_problem(source, configured["problem"], flags)
    earlier = None if start is None else jccopt.load_result(start)
    if output:
        check_output(output, source, config)
    run = jccopt.solve_exact if method == "exact" else jccopt.solve_acc
    with jccopt.on_cluster(cluster or configured["parallel"].get("cluster")), status_line() as status:
        result = run(
            problem,
            start=earlier,
            progress=partial(status.show_solve, method),
            **o.overridden(configured[method], flagged),
        )

    if output:
        jccopt.save_result(result, output)
    if json:
        print(result_json(result), end="")
    else:
        print_problem(source, result.outline)
        print()
        print_table(result_rows([result]))
        print_clusters(result)
        for note in result.notes:
            print(note)
    exit_for([result])

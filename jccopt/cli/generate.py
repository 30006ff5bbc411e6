from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jccopt.cli import options as o
from jccopt.cli.output import say
from jccopt.core.errors import InputError


def generate(
    kind: Annotated[
        str, Argument(metavar="planted|counts", help="Gaussian clusters, or counts like health records.")
    ] = "planted",
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="An instance (.json) or a table (.csv, .parquet).  [default: print JSON]",
        ),
    ] = None,
    n_positives: int | None = None,
    n_negatives: int | None = None,
    n_features: int | None = None,
    n_clusters: o.NClusters = None,
    shift: Annotated[float | None, Option(help="planted: how far each cluster lies from the negatives.")] = None,
    random_state: o.RandomState = None,
) -> None:
    """Draw a cohort from a seed."""
    sizes = o.given(**{name: value for name, value in locals().items() if name not in ("kind", "output")})
    from inspect import signature

    from jccopt.core.checks import choice
    from jccopt.datasets import GENERATORS
    from jccopt.io.files import check_output
    from jccopt.io.instances import instance_json, save_instance

    make = GENERATORS[choice("kind of cohort", kind, GENERATORS)]
    for name in sizes.keys() - signature(make).parameters:
        raise InputError(f"--{name.replace('_', '-')} does not apply to {kind}.")
    if output is None:
        print(instance_json(make(**sizes).problem()), end="")
        return
    check_output(output)
    problem = make(**sizes).problem()
    if output.suffix.lower() == ".json":
        save_instance(problem, output)
    else:
        import pandas as pd

        from jccopt.io.table_writer import write_table

        table = pd.DataFrame(problem.rows, columns=[f"x{position}" for position in range(problem.n_features)])
        write_table(table.assign(outcome=(problem.signs > 0).astype(int)), output)
    say(f"Wrote {output}: {problem.summary}.")

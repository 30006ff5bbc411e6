from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jccopt.cli import options as o
from jccopt.cli.output import say
from jccopt.core.errors import InputError


def generate(
    kind: Annotated[
        str,
        Argument(
            metavar="KIND", help="planted or counts, with clusters; variants or causal, tables; events, a folder."
        ),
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
    n_rows: Annotated[int | None, Option(help="variants, causal, events: the patients.")] = None,
    n_features: int | None = None,
    n_clusters: o.NClusters = None,
    shift: Annotated[float | None, Option(help="planted: how far each cluster lies from the negatives.")] = None,
    signal_to_noise: Annotated[float | None, Option(help="causal: add noise at this ratio of powers.")] = None,
    missing_share: Annotated[float | None, Option(help="causal: blank this share of the causal values.")] = None,
    random_state: o.RandomState = None,
) -> None:
    """Draw a cohort from a seed."""
    sizes = o.given(**{name: value for name, value in locals().items() if name not in ("kind", "output")})
    from inspect import signature

    from jccopt.core.checks import choice
    from jccopt.datasets import GENERATORS, Cohort
    from jccopt.datasets.events import make_events
    from jccopt.io.files import check_output, write_text
    from jccopt.io.instances import instance_json

    makers: dict[str, Any] = {**GENERATORS, "events": make_events}
    make = makers[choice("kind of cohort", kind, makers)]
    for name in sizes.keys() - signature(make).parameters:
        raise InputError(f"--{name.replace('_', '-')} does not apply to {kind}.")
    if kind == "events":
        _write_events(make(**sizes), output)
        return
    if output is not None:
        check_output(output)
    drawn = make(**sizes)
    if output is None or output.suffix.lower() == ".json":
        if not isinstance(drawn, Cohort):
            raise InputError(f"{kind} is a table, not an instance; name one with -o FILE.csv or FILE.parquet.")
        if output is None:
            print(instance_json(drawn.problem()), end="")
            return
        write_text(output, instance_json(drawn.problem()))
    else:
        import pandas as pd

        from jccopt.io.table_writer import write_table

        write_table(pd.DataFrame(drawn.rows).add_prefix("x").assign(outcome=drawn.outcome), output)
    say(f"Wrote {output}: {drawn.outcome.size:,} rows, {drawn.outcome.sum():,} of them positive.")


def _write_events(tables: dict[str, Any], folder: Path | None) -> None:
    from jccopt.ehr.spec import bundled_specs
    from jccopt.io.files import write_text
    from jccopt.io.table_writer import write_table

    if folder is None or any((folder / name).exists() for name in [*tables, "spec.toml"]):
        raise InputError("events are several files; name a new folder for them with -o.")
    for name, table in tables.items():
        write_table(table, folder / name)
    write_text(folder / "spec.toml", bundled_specs()["generated"].read_text("utf-8"))
    say(f"Wrote {', '.join(tables)} and spec.toml to {folder}.")

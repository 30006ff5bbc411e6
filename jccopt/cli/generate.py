from collections.abc import Callable
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from jccopt.cli import options
from jccopt.cli.output import say
from jccopt.cli.settings import check_applicable, given
from jccopt.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from jccopt.datasets import Cohort, Table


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
    n_positives: Annotated[int | None, Option(help="planted, counts: the positive rows.")] = None,
    n_negatives: Annotated[int | None, Option(help="planted, counts: the negative rows.")] = None,
    n_rows: Annotated[int | None, Option(help="variants, causal, events: the patients.")] = None,
    n_features: Annotated[int | None, Option(help="All but events: the features.")] = None,
    n_clusters: options.NClusters = None,
    shift: Annotated[float | None, Option(help="planted: how far each cluster lies from the negatives.")] = None,
    signal_to_noise: Annotated[float | None, Option(help="causal: add noise at this ratio of powers.")] = None,
    missing_share: Annotated[float | None, Option(help="causal: blank this share of the causal values.")] = None,
    random_state: options.RandomState = None,
) -> None:
    """Draw a cohort from a seed."""
    from jccopt.core.checks import choice
    from jccopt.datasets import GENERATORS
    from jccopt.datasets.events import make_events
    from jccopt.io.files import check_output

    settings = given(
        n_positives=n_positives,
        n_negatives=n_negatives,
        n_rows=n_rows,
        n_features=n_features,
        n_clusters=n_clusters,
        shift=shift,
        signal_to_noise=signal_to_noise,
        missing_share=missing_share,
        random_state=random_state,
    )
    generators: dict[str, Callable[..., Any]] = {**GENERATORS, "events": make_events}
    make = generators[choice("kind of cohort", kind, generators)]
    check_applicable(settings, signature(make).parameters, kind)
    if kind == "events":
        _write_events(make(**settings), output)
    elif output is None:
        print(_instance_json(make(**settings), kind), end="")
    else:
        check_output(output)
        _write_rows(make(**settings), kind, output)


def _instance_json(drawn: "Cohort | Table", kind: str) -> str:
    from jccopt.datasets import Cohort
    from jccopt.io.instances import instance_json

    if not isinstance(drawn, Cohort):
        raise InputError(f"{kind} is a table, not an instance; name one with -o FILE.csv or FILE.parquet.")
    return instance_json(drawn.problem())


def _write_rows(drawn: "Cohort | Table", kind: str, path: Path) -> None:
    from jccopt.io.files import write_text

    if path.suffix.lower() == ".json":
        write_text(path, _instance_json(drawn, kind))
    else:
        import pandas as pd

        from jccopt.io.table_writer import write_table

        write_table(pd.DataFrame(drawn.rows).add_prefix("x").assign(outcome=drawn.outcome), path)
    say(f"Wrote {path}: {drawn.outcome.size:,} rows, {drawn.outcome.sum():,} of them positive.")


def _write_events(tables: dict[str, "pd.DataFrame"], folder: Path | None) -> None:
    from jccopt.ehr.spec import bundled_specs
    from jccopt.io.files import write_text
    from jccopt.io.table_writer import write_table

    if folder is None or any((folder / name).exists() for name in [*tables, "spec.toml"]):
        raise InputError("events are several files; name a new folder for them with -o.")
    for name, table in tables.items():
        write_table(table, folder / name)
    write_text(folder / "spec.toml", bundled_specs()["generated"].read_text("utf-8"))
    say(f"Wrote {', '.join(tables)} and spec.toml to {folder}.")

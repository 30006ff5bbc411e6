from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jccopt.cli import options
from jccopt.cli.status import status_line
from jccopt.core.text import printable


def study(
    file: Annotated[Path, Argument(metavar="STUDY.toml", help="Tables or instances, and what to run on them.")],
    data: Annotated[Path | None, Option(metavar="FOLDER", help="Where its tables are.  [default: beside it]")] = None,
    checkpoint: options.Checkpoint = None,
    cluster: options.Cluster = None,
    n_jobs: options.NJobs = None,
) -> None:
    """Run the experiments of a study, and print their results as Markdown."""
    from jccopt.runtime.workers import on_cluster
    from jccopt.studies.study import run_study

    with on_cluster(cluster), status_line():
        sections = list(run_study(file, data, n_jobs, checkpoint))
    for title, (header, *rows) in sections:
        rule = "|---" * len(header) + "|"
        print(printable(title), "", _markdown_row(header), rule, *map(_markdown_row, rows), "", sep="\n")


def _markdown_row(cells: Sequence[object]) -> str:
    escaped = [printable(cell).replace("|", r"\|") for cell in cells]
    return f"| {' | '.join(escaped)} |"

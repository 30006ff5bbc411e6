from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jccopt.cli import options as o
from jccopt.cli.output import status_line
from jccopt.core.text import printable


def study(
    file: Annotated[Path, Argument(metavar="STUDY.toml", help="Tables or instances, and what to run on them.")],
    data: Annotated[Path | None, Option(metavar="FOLDER", help="Where its tables are.  [default: beside it]")] = None,
    checkpoint: o.Checkpoint = None,
    cluster: o.Cluster = None,
    n_jobs: o.NJobs = None,
) -> None:
    """Run the experiments of a study, and print their results as Markdown."""
    from jccopt.runtime.workers import on_cluster
    from jccopt.studies.study import run_study

    with on_cluster(cluster), status_line():
        sections = list(run_study(file, data, n_jobs, checkpoint))
    for title, table in sections:
        lines = ["| " + " | ".join(printable(cell).replace("|", r"\|") for cell in row) + " |" for row in table]
        print(printable(title), "", lines[0], "|---" * len(table[0]) + "|", *lines[1:], "", sep="\n")

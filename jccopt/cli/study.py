from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from jccopt.cli import options
from jccopt.cli.groups import AllFlags
from jccopt.cli.output import FAILED, say
from jccopt.cli.reporting import check_report, write_report
from jccopt.cli.status import status_line
from jccopt.core.errors import InputError
from jccopt.core.text import counted, latex_table, markdown_table


def study(
    *,
    file: Annotated[Path, Argument(metavar="STUDY.toml", help="Tables or instances, and what to run on them.")],
    data: Annotated[Path | None, Option(metavar="FOLDER", help="Where its files are.  [default: beside it]")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="RUNS.csv", help="Write a row for each run of a solver.")
    ] = None,
    latex: Annotated[bool, Option("--latex", help="Print LaTeX.")] = False,
    report: options.Report = None,
    checkpoint: options.Checkpoint = None,
    cluster: options.Cluster = None,
    n_jobs: options.NJobs = None,
    all_flags: AllFlags,
) -> None:
    """Run the experiments of a study, and print their results as Markdown."""
    from jccopt.io.table_writer import write_table
    from jccopt.runtime.workers import on_cluster
    from jccopt.studies.study import run_study

    _check_outputs(file, data or file.parent, output, report)
    with on_cluster(cluster), status_line():
        sections, solvers = run_study(file, data, n_jobs, checkpoint)
    for section in sections:
        print((latex_table if latex else markdown_table)(*section))
    if solvers is None:
        return
    if output is not None:
        write_table(solvers.runs, output)
        say(f"Wrote {output}: {counted(len(solvers.runs), 'run')}.")
    write_report(solvers, report, all_flags)
    if solvers.runs["error"].notna().all():
        raise typer.Exit(FAILED)


def _check_outputs(file: Path, folder: Path, output: Path | None, report: Path | None) -> None:
    from jccopt.core.files import reading
    from jccopt.io.files import check_output
    from jccopt.io.table_writer import check_table_name
    from jccopt.studies.study_file import read_study

    with reading(file):
        described = read_study(file)
    if (output or report) and not described.instances:
        raise InputError("--output and --report are for a study of solvers, which has [[instances]].")
    check_report(report, file, output)
    if output is not None:
        check_table_name(output)
        check_output(output, file, *(folder / entry.path for entry in described.tables.values() if entry.path))

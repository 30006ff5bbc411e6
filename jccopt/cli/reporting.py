"""What --report does."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from jccopt.cli.output import say
from jccopt.core.errors import InputError

if TYPE_CHECKING:
    from jccopt.reports.chapters import Reportable

# These say where things go or run, and change no result. The sources already head the chapters.
# Pairs point to single patients, so the problem's summary only counts them.
UNRECORDED = ("report", "json", "cluster", "checkpoint", "sources", "output", "together", "apart")


def check_report(path: Path | None, *others: str | Path | None) -> None:
    """Before the work starts. `others` are the command's inputs and outputs."""
    if path is None:
        return
    from jccopt.io.files import check_output

    if path.suffix.lower() not in (".html", ".htm") or path in others:
        raise InputError(f"{path}: A report needs a name of its own that ends in .html.")
    check_output(path, *others)


def write_report(
    result: "Reportable | Mapping[str, Reportable]", path: Path | None, flags: Mapping[str, object]
) -> None:
    """Files are recorded by name, without the folders that they lie in, unless two would then be confused."""
    if path is None:
        return
    from jccopt import reports

    if isinstance(result, Mapping):
        by_file_name = {Path(source).name: of_source for source, of_source in result.items()}
        if len(by_file_name) == len(result):
            result = by_file_name
    recorded = {name: _shown(value) for name, value in flags.items() if value is not None and name not in UNRECORDED}
    reports.write_report(result, path, recorded)
    say(f"Wrote {path}.")


def _shown(value: object) -> object:
    if isinstance(value, list):
        return ", ".join(str(_shown(item)) for item in value)
    return value.name if isinstance(value, Path) else value

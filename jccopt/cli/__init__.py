"""The command line. Commands import what they need when they run, so that starting is quick."""

import gc
import logging
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, NoReturn

import typer

import jccopt
from jccopt.cli import (
    bounds,
    compare,
    evaluate,
    explain,
    export,
    features,
    fit,
    generate,
    predict,
    select,
    solve,
    solvers,
    study,
)
from jccopt.cli.groups import expand_groups
from jccopt.cli.output import BAD_INPUT, FAILED, INTERRUPTED, say
from jccopt.core.errors import InputError, JCCError
from jccopt.core.notices import collecting

# In the order in which --help lists them.
COMMANDS: list[Callable[..., None]] = [
    solve.solve,
    compare.compare,
    fit.fit,
    predict.predict,
    explain.explain,
    evaluate.evaluate,
    select.select,
    features.features,
    study.study,
    solvers.solvers,
    generate.generate,
    export.export,
    bounds.bounds,
]
# New objects between garbage collections. At Python's default, every start would spend a tenth of a second
# collecting the libraries' own objects.
COLLECTION_THRESHOLD = 200_000

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in COMMANDS:
    app.command()(expand_groups(command))


@app.callback(invoke_without_command=True)
def root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Joint clustering and classification for interpretable patient-risk models."""
    if version:
        print(jccopt.__version__)
        raise typer.Exit


class _Notices(logging.Handler):
    """Passes the library's warnings on to the user."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code."""
    logger = logging.getLogger("jccopt")
    notices = _Notices(logging.WARNING)
    logger.addHandler(notices)
    try:
        with collecting():
            return app(list(arguments) or ["--help"], prog_name="jccopt", standalone_mode=False) or 0
    except JCCError as error:
        say(f"error: {error}")
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    except MemoryError:
        say("error: There is not enough memory for this input.")
        return FAILED
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except typer.TyperException as error:
        say(f"error: {error.format_message()}")
        return BAD_INPUT
    finally:
        logger.removeHandler(notices)


def main() -> NoReturn:
    """The `jccopt` program."""
    gc.set_threshold(COLLECTION_THRESHOLD)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run(sys.argv[1:])
    gc.freeze()  # nor need they be collected on the way out
    sys.exit(code)

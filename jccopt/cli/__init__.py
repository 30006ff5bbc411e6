"""The command line. Commands import what they need when they run, so that starting is quick."""

import gc
import logging
import sys
from collections.abc import Sequence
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
from jccopt.cli.output import say
from jccopt.core.errors import InputError, JCCError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in (
    solve,
    compare,
    fit,
    predict,
    explain,
    evaluate,
    select,
    features,
    study,
    solvers,
    generate,
    export,
    bounds,
):
    app.command()(getattr(module, module.__name__.rpartition(".")[2]))


@app.callback(invoke_without_command=True)
def root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Joint clustering and classification for interpretable patient-risk models."""
    if version:
        print(jccopt.__version__)
        raise typer.Exit


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code."""
    logger, notices = logging.getLogger("jccopt"), _Notices(logging.WARNING)
    logger.addHandler(notices)
    try:
        return app(list(arguments) or ["--help"], prog_name="jccopt", standalone_mode=False) or 0
    except JCCError as error:
        say(f"error: {error}")
        return 2 if isinstance(error, InputError) else 1
    except MemoryError:
        say("error: There is not enough memory for this input.")
        return 1
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except typer.TyperException as error:
        say(f"error: {error.format_message()}")
        return 2
    finally:
        logger.removeHandler(notices)


def main() -> NoReturn:
    # Every start would otherwise spend a tenth of a second collecting the libraries' own objects.
    gc.set_threshold(200_000)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)

"""One line and an exit code for whatever ends a command, short of a bug."""

from collections.abc import Iterator

import typer

from jccopt.cli.output import BAD_INPUT, FAILED, INTERRUPTED, say
from jccopt.core.errors import InputError, JCCError
from jccopt.runtime.errors import NO_ROOM, OutputError


def report_failure(error: BaseException) -> int:
    """Say what went wrong, and return the exit code. A bug is raised again."""
    if isinstance(error, (KeyboardInterrupt, typer.Abort)):
        return INTERRUPTED
    message, code = _diagnosis(error)
    say(f"error: {message}")
    return code


def _diagnosis(error: BaseException) -> tuple[str, int]:
    if isinstance(error, OutputError):
        return str(error), FAILED
    for cause in _chain(error):
        if isinstance(cause, OSError) and cause.errno in NO_ROOM:  # all that we write besides the output is temporary
            return f"A temporary file cannot be written: {cause.strerror}. Name another folder in TMPDIR.", FAILED
    if isinstance(error, JCCError):
        return str(error), BAD_INPUT if isinstance(error, InputError) else FAILED
    if isinstance(error, typer.TyperException):
        return error.format_message(), BAD_INPUT
    if isinstance(error, MemoryError):
        return "There is not enough memory for this input.", FAILED
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}.", FAILED
    raise error


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and those that led to it."""
    while error is not None:
        yield error
        error = error.__context__

"""What every reader of a file shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jccopt.core.errors import InputError

ENCODING = "utf-8-sig"


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Put the file's name before whatever goes wrong inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {_one_line(str(error))}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: The file is not UTF-8 text; save it with that encoding.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None


def _one_line(message: str) -> str:
    """A library's message may have several lines, and quote the bytes of a damaged file."""
    return "".join(character if character.isprintable() else " " for character in message).strip()

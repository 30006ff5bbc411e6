"""Reading and writing whole files, with errors that name them."""

import errno
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAliasType, get_args

from jccopt.core.errors import InputError, alternatives
from jccopt.core.files import ENCODING
from jccopt.runtime.errors import NO_ROOM, OutputError

if TYPE_CHECKING:
    from pydantic import BaseModel


def read_json_object(path: str | Path) -> dict[str, Any]:
    text = Path(path).read_text(encoding=ENCODING)
    try:
        content = json.loads(text, object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not valid JSON: {error}." if text.strip() else "The file is empty.") from None
    if not isinstance(content, dict):
        raise InputError("The file must hold one JSON object.")
    return content


def is_result(content: dict[str, Any]) -> bool:
    """Whether a JSON file's content is the result of a solve, rather than a model or an instance."""
    return "status" in content and "coef" in content


def check_format(content: dict[str, Any], newest: int) -> None:
    """Every format from 1 to the `newest` is read."""
    known = range(1, newest + 1)
    stated = content.get("format", newest)
    if stated in map(str, known):
        raise InputError(f"Its format is the text {stated!r}; write numbers without quotes.")
    if stated not in known:
        raise InputError(f"Its format is {stated!r}, and this release reads up to format {newest}; upgrade jccopt.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in pairs:
        if key in content:
            raise InputError(f"The key {key!r} is given twice.")
        content[key] = value
    return content


def validated(schema: Any, content: dict[str, Any]) -> Any:
    """`content` as the pydantic model `schema`, or its first fault in one sentence."""
    from pydantic import ValidationError

    try:
        return schema.model_validate(content)
    except ValidationError as error:
        faults = error.errors()
    # A misspelt key is also a missing one, and its spelling is the better hint.
    for fault in faults:
        if fault["type"] == "extra_forbidden":
            *path, key = fault["loc"]
            keys = _keys_at(schema, path)
            hint = alternatives(key, keys) if keys else ""
            raise InputError(f"Unknown key {_dotted(fault['loc'])!r}.{hint}")
    first = faults[0]
    cause = first["msg"].removeprefix("Value error, ").rstrip(".")
    raise InputError(f"At {_dotted(first['loc'])}: {cause}.")


def _dotted(path: Sequence[int | str]) -> str:
    return ".".join(map(str, path)) or "the top"


def _keys_at(schema: "type[BaseModel]", path: Sequence[int | str]) -> list[str]:
    """The keys of the innermost model along `path`, whose other steps are positions and tags."""
    for step in path:
        if isinstance(step, str) and step in schema.model_fields:
            inner = _first_model_in(schema.model_fields[step].annotation)
            if inner is None:
                return []
            schema = inner
    return list(schema.model_fields)


def _first_model_in(annotation: object) -> "type[BaseModel] | None":
    """Looks inside a type such as `list[Model] | None`."""
    from pydantic import BaseModel

    if isinstance(annotation, TypeAliasType):
        annotation = annotation.__value__
    arguments = get_args(annotation)
    if not arguments and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_first_model_in, arguments)), None)


@contextmanager
def _writing(path: str | Path) -> Iterator[None]:
    """Put the file's name before whatever goes wrong inside. A bad path is bad input, and a full disk is not."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        kind = OutputError if error.errno in (*NO_ROOM, errno.EPIPE, errno.EIO) else InputError
        reason = os.strerror(error.errno) if error.errno else error  # Arrow's own text is long
        raise kind(f"{path}: {reason}.") from None


def check_output(path: Path, *inputs: str | Path | None) -> None:
    """Before the work starts: make the folder, and refuse a path that cannot or must not be written."""
    with _writing(path):
        if path.is_dir():
            raise InputError("This is a folder; name a file.")
        existing_inputs = [source for source in inputs if source and Path(source).exists()]
        if path.exists() and any(map(path.samefile, existing_inputs)):
            raise InputError("This is also an input, and would be overwritten; name another file.")
        if path.is_file() or not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.parent).close()


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A scratch path to write to. It takes the place of `path` only once it is complete."""
    with _writing(path):
        if Path(path).exists() and not Path(path).is_file():
            yield Path(path)  # a pipe or a device
            return
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".jccopt-") as folder:
            scratch = Path(folder, target.name)
            yield scratch
            if target.exists():
                scratch.chmod(scratch.stat().st_mode & target.stat().st_mode)
            os.replace(scratch, target)


def write_text(path: str | Path, text: str, private: bool = False) -> None:
    """`private` makes the file readable by its owner alone."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
        if private and scratch.is_file():
            scratch.chmod(0o600)

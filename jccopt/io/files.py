"""Reading and writing whole files, with errors that name them."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

from jccopt.core.errors import InputError, alternatives
from jccopt.core.files import ENCODING, reading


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


def check_format(content: dict[str, Any], known: int) -> None:
    if content.get("format", known) != known:
        raise InputError(f"Its format is {content['format']!r}, and this release reads format {known}; upgrade jccopt.")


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
        fault = next((each for each in faults if each["type"] == "extra_forbidden"), faults[0])
        place = ".".join(map(str, fault["loc"])) or "the top"
        if fault["type"] == "extra_forbidden":
            keys = _keys_beside(schema, fault["loc"])
            raise InputError(f"Unknown key {place!r}.{alternatives(fault['loc'][-1], keys) if keys else ''}") from None
        raise InputError(f"At {place}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}.") from None


def _keys_beside(schema: Any, place: tuple[Any, ...]) -> list[str]:
    """The keys of the innermost model on the way to `place`."""
    for step in place[:-1]:
        kinds = [schema.model_fields[step].annotation] if step in schema.model_fields else []
        while kinds and not hasattr(kinds[0], "model_fields"):
            kinds = [*get_args(kinds[0]), *kinds[1:]]
        if not kinds and step in schema.model_fields:
            return []
        schema = kinds[0] if kinds else schema
    return list(schema.model_fields)


def check_output(path: Path, *inputs: str | Path | None) -> None:
    """Before the work starts: make the folder, and refuse a path that cannot or must not be written."""
    with reading(path):
        if path.is_dir():
            raise InputError("This is a folder; name a file.")
        if path.exists() and any(each and Path(each).exists() and path.samefile(each) for each in inputs):
            raise InputError("This is also an input, and would be overwritten; name another file.")
        if path.is_file() or not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.parent).close()


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A scratch path to write to. It takes the place of `path` only once it is complete."""
    with reading(path):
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

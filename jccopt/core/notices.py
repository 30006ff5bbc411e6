"""Warnings about a result. They go to the log, and into every report and JSON that is being made."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collections: ContextVar[tuple[list[str], ...]] = ContextVar("collections", default=())


def warn(sentence: str, in_full: str | None = None) -> None:
    """`sentence` may be passed on, so it tells nothing of a few patients. The log gets `in_full`, which may."""
    for collection in _collections.get():
        if sentence not in collection:
            collection.append(sentence)
    logging.getLogger("jccopt").warning(in_full or sentence)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """A list of the warnings that are given inside, each once."""
    collection: list[str] = []
    token = _collections.set((*_collections.get(), collection))
    try:
        yield collection
    finally:
        _collections.reset(token)


def collected() -> list[str]:
    """The warnings so far of the innermost `collecting`."""
    collections = _collections.get()
    return list(collections[-1]) if collections else []

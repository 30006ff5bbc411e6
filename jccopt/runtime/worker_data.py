"""Data that lives on every Dask worker, also on one that joins or restarts later."""

import uuid
from collections.abc import Callable
from contextvars import Context
from typing import Any

from distributed import WorkerPlugin, get_worker


class SharedData(WorkerPlugin):
    def __init__(self, data: Any) -> None:
        self.data = data
        self.name = f"jccopt-{uuid.uuid4().hex}"


def run_on_shared(work: Callable[..., Any], name: str, job: tuple[Any, ...]) -> Any:
    """In an empty context, so that the job does not spread its own work again."""
    shared: Any = get_worker().plugins[name]
    return Context().run(work, shared.data, *job)

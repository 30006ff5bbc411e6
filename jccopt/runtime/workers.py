"""Spreading jobs over cores, or over a Dask cluster, through joblib."""

import logging
import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from importlib.util import find_spec
from typing import Any, Self, TypeVar

from jccopt.core import checks
from jccopt.core.errors import InputError

Item = TypeVar("Item")
CONNECTION_SECONDS = 10  # Dask's own 30 are a long wait for a mistyped address
_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def on_cluster(cluster: Any) -> Iterator[None]:
    """Within a `with` block, run starts, blocks, tuning and folds on a Dask cluster. Its workers get the data.

    Parameters
    ----------
    cluster : str, distributed.Client or None
        A scheduler's address, "local" for a cluster on this machine, or a client. None changes nothing.

    Yields
    ------
    None

    Examples
    --------
    >>> from jccopt import load_instance, on_cluster, solve_acc
    >>> address = None  # or "tcp://scheduler:8786"
    >>> with on_cluster(address):
    ...     result = solve_acc(load_instance("tiny-plain"))
    >>> round(result.objective, 3)
    2.978
    """
    with ExitStack() as stack:
        if isinstance(cluster, str):
            if find_spec("distributed") is None:
                raise InputError('Dask is not installed; get it with `pip install "dask[distributed]"`.')
            cluster = stack.enter_context(_connect(cluster))
        if cluster is not None:
            stack.callback(_client.reset, _client.set(cluster))
        yield


def _connect(address: str) -> Any:
    from distributed import Client

    if address == "local":
        # A terminal sends Ctrl-C to the workers too. They inherit that it is ignored, and we end them.
        is_main = threading.current_thread() is threading.main_thread()
        with ExitStack() as stack:
            if is_main:
                stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
            web = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # else its status page is on every interface
            return Client(host="127.0.0.1", scheduler_kwargs=web, threads_per_worker=1, silence_logs=logging.CRITICAL)
    try:
        return Client(address, timeout=CONNECTION_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}".rstrip(".") + ".") from None


def is_on_cluster() -> bool:
    return _client.get() is not None


class Workers:
    """Runs `work(data, *job)` for many jobs. A cluster's workers get `data` once each."""

    def __init__(self, data: Any, n_jobs: int | None, prefer: str = "threads") -> None:
        self._data = data
        self._n_jobs = checks.jobs(n_jobs)
        self._prefer = prefer
        self._client = _client.get()
        self._name = ""  # of the data on the cluster

    def __enter__(self) -> Self:
        if self._client is not None:
            from jccopt.runtime.worker_data import SharedData

            shared = SharedData(self._data)
            self._client.register_plugin(shared)
            self._name = shared.name
        return self

    def __exit__(self, *_: object) -> None:
        if self._name:
            with suppress(KeyError):  # a worker that is just restarting does not have it
                self._client.unregister_worker_plugin(self._name)

    def submit_to_cluster(self, work: Callable[..., Item], *job: Any) -> "Future[Item]":
        """For a caller that watches the clock while it waits."""
        from jccopt.runtime.worker_data import run_on_shared

        return self._client.get_executor(pure=False).submit(partial(run_on_shared, work, self._name, job))

    @property
    def n_cluster_threads(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def map(self, work: Callable[..., Item], jobs: Iterable[tuple[Any, ...]]) -> list[Item]:
        """The results, in the jobs' order."""
        results = dict(self.as_finished(work, jobs))
        return [results[position] for position in range(len(results))]

    def as_finished(self, work: Callable[..., Item], jobs: Iterable[tuple[Any, ...]]) -> Iterator[tuple[int, Item]]:
        """Each job's position and result."""
        if self._client is None and self._n_jobs in (None, 1):
            yield from ((at, work(self._data, *job)) for at, job in enumerate(jobs))
            return
        from joblib import Parallel, delayed, parallel_config

        if self._client is None:
            parallel = Parallel(self._n_jobs, prefer=self._prefer, return_as="generator_unordered")
            yield from parallel(delayed(_numbered)(at, work, self._data, *job) for at, job in enumerate(jobs))
            return
        from jccopt.runtime.worker_data import run_on_shared

        with parallel_config("dask", client=self._client):
            parallel = Parallel(-1, batch_size=1, return_as="generator_unordered")
        # Arguments would be scattered, and lost with the worker that holds them. A closure can be sent again.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*input task iterator")  # joblib's, if the caller stops early
            yield from parallel(
                delayed(partial(run_on_shared, partial(_numbered, at, work), self._name, job))()
                for at, job in enumerate(jobs)
            )


def _numbered(position: int, work: Callable[..., Item], data: Any, *job: Any) -> tuple[int, Item]:
    return position, work(data, *job)

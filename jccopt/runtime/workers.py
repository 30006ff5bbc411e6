"""Spreading jobs over cores through joblib, or over a Dask cluster."""

import logging
import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any, Self

from jccopt.core import checks
from jccopt.core.errors import InputError
from jccopt.runtime.errors import WorkerError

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
            cluster = stack.enter_context(_local_cluster() if cluster == "local" else _connect(cluster))
        if cluster is not None:
            stack.callback(_client.reset, _client.set(cluster))
        yield


@contextmanager
def _local_cluster() -> Iterator[Any]:
    import dask
    from distributed import Client

    from jccopt.runtime.children import starting_children

    web = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # else its status page is on every interface
    with TemporaryDirectory(prefix="jccopt-") as scratch, ExitStack() as stack:
        with dask.config.set(temporary_directory=scratch), starting_children():
            client = Client(
                host="127.0.0.1",
                scheduler_kwargs=web,
                threads_per_worker=1,
                silence_logs=logging.CRITICAL,
                preload=["jccopt.runtime.local_worker"],
            )
            stack.enter_context(client)
        yield client


def _connect(address: str) -> Any:
    from distributed import Client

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
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if self._client is not None:
            from jccopt.runtime.worker_data import SharedData

            shared = SharedData(self._data)
            self._client.register_plugin(shared)
            self._name = shared.name
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        if self._name:
            with suppress(KeyError):  # a worker that is just restarting does not have it
                self._client.unregister_worker_plugin(self._name)

    def submit_to_cluster[Item](self, work: Callable[..., Item], *job: Any) -> "Future[Item]":
        """For a caller that watches the clock while it waits."""
        from jccopt.runtime.worker_data import run_on_shared

        return self._client.get_executor(pure=False).submit(partial(run_on_shared, work, self._name, job))

    @property
    def n_cluster_threads(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def map[Item](self, work: Callable[..., Item], jobs: Iterable[tuple[Any, ...]]) -> list[Item]:
        """The results, in the jobs' order."""
        results = dict(self.as_finished(work, jobs))
        return [results[position] for position in range(len(results))]

    def as_finished[Item](
        self, work: Callable[..., Item], jobs: Iterable[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Item]]:
        """Each job's position and result. If a worker dies, a `WorkerError` ends them all."""
        if self._client is not None:
            return self._on_cluster(work, jobs)
        if self._n_jobs in (None, 1):
            return ((at, work(self._data, *job)) for at, job in enumerate(jobs))
        return self._on_cores(work, jobs)

    @property
    def n_at_once(self) -> int:
        """How many jobs run at the same time."""
        from joblib import effective_n_jobs

        return effective_n_jobs(self._n_jobs or 1) if self._client is None else self.n_cluster_threads

    def _on_cores[Item](self, work: Callable[..., Item], jobs: Iterable[tuple[Any, ...]]) -> Iterator[tuple[int, Item]]:
        from joblib import Parallel, delayed

        from jccopt.runtime.children import run_as_child, starting_children

        parallel = Parallel(self._n_jobs, prefer=self._prefer, return_as="generator_unordered")
        try:
            with ExitStack() as starting:
                if self._prefer == "processes":
                    scratch = self._cleanup.enter_context(TemporaryDirectory(prefix="jccopt-"))
                    work = partial(run_as_child, os.getpid(), scratch, work)
                    starting.enter_context(starting_children())
                results = parallel(delayed(_numbered)(at, work, self._data, *job) for at, job in enumerate(jobs))
                self._cleanup.callback(_cancel, results)
            for result in results:  # noqa: UP028  (`yield from` would close them, with joblib's warning)
                yield result
        except BrokenExecutor:
            raise WorkerError from None

    def _on_cluster[Item](
        self, work: Callable[..., Item], jobs: Iterable[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Item]]:
        """Not through joblib, which waits for ever on a job that kills its workers."""
        from distributed import KilledWorker, as_completed

        from jccopt.runtime.worker_data import run_on_shared

        numbered = [
            partial(run_on_shared, partial(_numbered, at, work), self._name, job) for at, job in enumerate(jobs)
        ]
        futures = [self._client.submit(job, pure=False, priority=-at) for at, job in enumerate(numbered)]
        self._cleanup.callback(self._client.cancel, futures)
        try:
            for future in as_completed(futures, loop=self._client.loop):
                yield future.result()
        except KilledWorker:  # Dask has tried the job on several workers
            self._client.cancel(futures)
            raise WorkerError from None


def _cancel(results: Generator[Any]) -> None:
    """End the jobs that are left if the caller stops early. joblib kills their processes."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input task iterator")
        results.close()


def _numbered[Item](position: int, work: Callable[..., Item], data: Any, *job: Any) -> tuple[int, Item]:
    return position, work(data, *job)

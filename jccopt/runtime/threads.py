"""Threads: ours for compiled kernels, and only one for BLAS."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from jccopt.core.checks import Matrix

THREADED_CELLS = 10_000  # BLAS itself uses one thread below about this


def on_threads[Item](work: Callable[[Any], Item], pieces: Sequence[Any], n_threads: int) -> list[Item]:
    """Each piece's result, in order. Unlike joblib, this costs no milliseconds and stays in the process."""
    if n_threads == 1 or len(pieces) == 1:
        return [work(piece) for piece in pieces]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(work, pieces))


def single_threaded_blas(rows: Matrix) -> AbstractContextManager[Any]:
    """NumPy and SciPy each bring a thread pool, and the two slow each other down when calls alternate.

    One thread also makes every sum the same, whatever `n_jobs` is.
    """
    if rows.shape[0] * rows.shape[1] < THREADED_CELLS:
        return nullcontext()
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()

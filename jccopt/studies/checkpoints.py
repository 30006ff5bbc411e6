"""Long work in jobs, each saved when it is done, so that an interrupted run can go on."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib

import jccopt
from jccopt.io.files import check_output, read_json_object, write_text
from jccopt.runtime.errors import WorkerError
from jccopt.runtime.monitor import log_progress
from jccopt.runtime.workers import Workers

JobResult = dict[str, Any]  # plain values, as JSON holds them; one with an "error" is not saved, so it is tried again


def run_jobs(
    work: Callable[..., JobResult],
    data: Any,
    jobs: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    checkpoint: str | Path | None,
) -> list[JobResult]:
    """`work(data, *job)` for each job. A result in `checkpoint` is reused only for the same data, job and code.

    A job that kills its worker gets the result `{"error": sentence}`, and the others go on.
    """
    paths = [] if checkpoint is None else _result_paths(checkpoint, work, data, jobs)
    done = _saved_results(paths)
    if done:
        log_progress(f"Reusing {len(done):,} of {len(jobs):,} pieces")
    waiting = {number: job for number, job in enumerate(jobs) if number not in done}
    with Workers(data, n_jobs, prefer="processes") as workers:
        for number, result in _despite_deaths(workers, work, waiting):
            done[number] = result
            if paths and result.get("error") is None:
                write_text(paths[number], json.dumps({"digest": _digest(result), "piece": result}), private=True)
            log_progress(f"Finished {len(done):,} of {len(jobs):,} pieces")
    return [done[number] for number in range(len(jobs))]


def _despite_deaths(
    workers: Workers, work: Callable[..., JobResult], jobs: dict[int, tuple[Any, ...]]
) -> Iterator[tuple[int, JobResult]]:
    """Each job's number and result.

    A worker's death ends all running jobs, and does not tell which was the cause. So each of them runs again alone.
    """
    waiting = dict(jobs)
    while waiting:
        numbers = list(waiting)
        with suppress(WorkerError):
            for position, result in workers.as_finished(work, list(waiting.values())):
                del waiting[numbers[position]]
                yield numbers[position], result
        for suspect in list(waiting)[: workers.n_at_once]:  # jobs start in order
            yield suspect, _alone(workers, work, waiting.pop(suspect))


def _alone(workers: Workers, work: Callable[..., JobResult], job: tuple[Any, ...]) -> JobResult:
    try:
        [result] = workers.map(work, [job])
    except WorkerError as error:
        return {"error": str(error)}
    return result


def _result_paths(
    folder: str | Path, work: Callable[..., JobResult], data: Any, jobs: Sequence[tuple[Any, ...]]
) -> list[Path]:
    """Each file is named by a hash of all that its result depends on."""
    common = joblib.hash((_code_version(), work.__qualname__, data))
    paths = [Path(folder, f"{joblib.hash((common, job))}.json") for job in jobs]
    check_output(paths[0])  # refuse a folder that cannot be written before any work is done
    return paths


def _saved_results(paths: list[Path]) -> dict[int, JobResult]:
    """By the number of the job. A missing or damaged file only means that its job runs again."""
    results = {}
    for number, path in enumerate(paths):
        with suppress(OSError, ValueError):
            saved = read_json_object(path)
            if saved.get("digest") == _digest(saved.get("piece")):
                results[number] = saved["piece"]
    return results


def _digest(result: Any) -> str:
    return hashlib.sha256(json.dumps(result).encode()).hexdigest()


@cache
def _code_version() -> str:
    """Changes with any edit of this package, and with the libraries that do its arithmetic."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(jccopt.__file__).parent.rglob("*.py")))
    return hashlib.sha256(sources).hexdigest() + " ".join(map(version, ("numpy", "scipy", "scikit-learn")))

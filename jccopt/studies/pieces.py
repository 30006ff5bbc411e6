"""Long work in pieces, each saved when it is done."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib

import jccopt
from jccopt.io.files import check_output, read_json_object, write_text
from jccopt.runtime.monitor import log_progress
from jccopt.runtime.workers import Workers

Piece = dict[str, Any]  # plain values; one with an "error" is tried again


def run_pieces(
    work: Callable[..., Piece],
    data: Any,
    jobs: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    checkpoint: str | Path | None,
) -> list[Piece]:
    """`work(data, *job)` for each job. A piece in `checkpoint` is reused only for the same data, job and code."""
    done: dict[int, Piece] = {}
    paths = []
    if checkpoint is not None:
        common = joblib.hash((_code(), work.__qualname__, data))
        paths = [Path(checkpoint, f"{joblib.hash((common, job))}.json") for job in jobs]
        check_output(paths[0])
    for at, path in enumerate(paths):
        with suppress(OSError, ValueError):
            saved = read_json_object(path)
            if saved.get("digest") == _digest(saved.get("piece")):
                done[at] = saved["piece"]
    if done:
        log_progress(f"Reusing {len(done):,} of {len(jobs):,} pieces")
    waiting = [at for at in range(len(jobs)) if at not in done]
    with Workers(data, n_jobs, prefer="processes") as workers:
        for position, piece in workers.as_finished(work, [jobs[at] for at in waiting]):
            done[waiting[position]] = piece
            if paths and "error" not in piece:
                write_text(
                    paths[waiting[position]], json.dumps({"digest": _digest(piece), "piece": piece}), private=True
                )
            log_progress(f"Finished {len(done):,} of {len(jobs):,} pieces")
    return [done[at] for at in range(len(jobs))]


def _digest(piece: Any) -> str:
    return hashlib.sha256(json.dumps(piece).encode()).hexdigest()


@cache
def _code() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(Path(jccopt.__file__).parent.rglob("*.py")))
    return hashlib.sha256(sources).hexdigest() + " ".join(map(version, ("numpy", "scipy", "scikit-learn")))

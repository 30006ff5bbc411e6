"""Timing and printing."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from jccopt import load_instance

INSTANCES = Path(__file__).parent.parent / "instances"
OPTIMA = json.loads((INSTANCES / "optima.json").read_text())


def library(prefix):
    return {name: load_instance(INSTANCES / f"{name}.json") for name in OPTIMA if name.startswith(prefix)}


def timed(function, *arguments, **settings):
    """The result and its wall time: the median of up to five runs, as many as fit in two seconds."""
    times = []
    while len(times) < 5 and sum(times) < 2:
        started = time.perf_counter()
        result = function(*arguments, **settings)
        times.append(time.perf_counter() - started)
    return result, statistics.median(times)


def peak_bytes(function, *arguments, **settings):
    tracemalloc.start()
    function(*arguments, **settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def header(*names):
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells):
    texts = (f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}" for cell in cells if isinstance(cell, float))
    print("| " + " | ".join(next(texts) if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True)


def check_agreement(name, ours, theirs, tolerance):
    if abs(ours - theirs) > tolerance * max(abs(theirs), 0.01):
        raise SystemExit(f"{name}: our objective {ours!r} and the peer's {theirs!r} disagree")


def in_own_process(*arguments):
    """The seconds and the peak gigabytes of one jccopt command."""
    with tempfile.NamedTemporaryFile() as peak:
        # The child reads its own high-water mark; the one that the kernel reports to us begins at ours.
        script = (
            "import sys, pathlib, jccopt.cli; code = jccopt.cli.run(sys.argv[2:]); "
            "pathlib.Path(sys.argv[1]).write_text(pathlib.Path('/proc/self/status').read_text()); sys.exit(code)"
        )
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", script, peak.name, *map(str, arguments)], capture_output=True, text=True
        )
        if done.returncode:
            raise SystemExit(done.stderr)
        return time.perf_counter() - started, int(re.search(rb"VmHWM:\s*(\d+)", peak.read())[1]) * 1024 / 1e9

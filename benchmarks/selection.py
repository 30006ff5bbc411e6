"""HSIC Lasso against pyHSICLasso."""

import contextlib
import io
import time
import warnings

from benchmarks.common import header, peak_bytes, row, timed
from benchmarks.tables import colon
from jccopt import HSICLasso
from jccopt.datasets import make_causal


def peer(rows, outcome):
    """Its defaults: blocks of 20, three permutations, every core."""
    import pyHSICLasso

    lasso, started = pyHSICLasso.HSICLasso(), time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        lasso.input(rows, outcome)
        lasso.classification(10)
    return lasso.get_index(), time.perf_counter() - started


def hsic(arguments):
    warnings.simplefilter("ignore")  # blocks select fewer features than are asked for
    tables = {"2,000 × 50": make_causal(2000, 50, random_state=arguments.seed)}
    if arguments.data:
        genes, outcome, _ = colon(arguments.data)
        tables["Colon, 62 × 2,000"] = genes.to_numpy(), outcome
    tables["10,000 × 2,000"] = make_causal(random_state=arguments.seed)
    header("Table", "Full, s", "Its MB", "Blocks, s", "Their MB", "pyHSICLasso, s", "Ratio, full", "Ratio, blocks")
    peer(*make_causal(100, 20))  # starts its workers
    for name, (rows, outcome) in tables.items():
        cells, seconds = [], []
        for selector in (HSICLasso(10), HSICLasso(10, block_size=20)):
            seconds.append(timed(selector.fit, rows, outcome)[1])
            cells += [seconds[-1], peak_bytes(selector.fit, rows, outcome) / 1e6]
            if name.startswith("10,000") and not selector.block_size and set(selector.ranking_[:5]) != set(range(5)):
                raise SystemExit("The causal features do not rank first.")
        _, theirs = peer(rows, outcome)
        row(name, *cells, theirs, theirs / seconds[0], theirs / seconds[1])
    print(
        f"\n100,000 × 2,000: {timed(HSICLasso(10).fit, *make_causal(100_000, random_state=arguments.seed))[1]:.1f} s."
    )

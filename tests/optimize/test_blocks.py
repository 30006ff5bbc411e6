import math
from itertools import count, product

import numpy as np
import pytest
from reference import OPTIMA, instance, overlapping, random_problem
from scipy import sparse

from jccopt import JCCProblem, on_cluster, solve_acc, solve_exact
from jccopt.core import cohesion
from jccopt.datasets import make_planted
from jccopt.optimize import native_exact
from jccopt.optimize.blocks import bound, shares
from jccopt.runtime import pool
from jccopt.runtime.monitor import Monitor
from jccopt.runtime.workers import Workers
from jccopt.solvers.native import search

KNOWN = ["small-cohesion-20x30-l2", "small-30x40-l3", "overlap-cleveland-cohesion", "overlap-cleveland-tight"]


@pytest.fixture
def no_tree(monkeypatch):
    monkeypatch.setattr(native_exact, "TREE_CELLS", 0)


def known(case):
    return (instance(case), OPTIMA[case]) if isinstance(case, str) else overlapping(case)


def rounds(problem, n_rounds, threads=1):
    """The bound after each round, with the blocks that it was proved on."""
    guide = solve_acc(problem, n_starts=1).solution
    with pool.ThreadPool(Monitor(), threads) as threads, Workers(problem.rows, None) as workers:
        blocks = bound.BlockBound(problem, guide, threads, workers, np.random.default_rng(0))
        for _ in range(n_rounds):
            blocks.advance()
            yield blocks.lower_bound, blocks._blocks()[0]


@pytest.mark.parametrize("case", [*range(8), *KNOWN])
def test_no_round_proves_more_than_the_optimum(case):
    problem, optimum = known(case)
    bounds = [proved for proved, _ in rounds(problem, 25)]
    assert 0.4 * optimum < bounds[-1] <= optimum * (1 + 2e-5)


@pytest.mark.parametrize("seed", range(21))
def test_the_bound_holds_on_odd_scales_and_ties(seed):
    small = random_problem(seed)
    jitter = np.random.default_rng(seed).choice([0.0, 1.0], (3 * small.n_positives, 1)) * small.rows.std(axis=0)
    problem = small.replace(positives=np.tile(small.positives, (3, 1)) + jitter)
    assert list(rounds(problem, 12))[-1][0] <= solve_exact(problem).objective * (1 + 1e-7) + 1e-9


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_blocks_add_up_to_the_problem(layout, monkeypatch):
    monkeypatch.setattr(shares, "WINDOW", 40)
    cohort = make_planted(90, 150, 4, shift=1.0)
    problem = JCCProblem(layout(np.round(cohort.positives)), np.round(cohort.negatives), positive_weight=1.5)
    rows = np.round(cohort.rows)
    _, patterns = np.unique(np.column_stack([rows, problem.signs]), axis=0, return_inverse=True)
    expected = np.bincount(patterns, np.where(problem.signs > 0, 1.5, 0.5))
    sizes = set()
    for _, blocks in rounds(problem, 15):
        sizes.add(len(blocks))
        total = sum(np.bincount(patterns[block.members], block.cost, expected.size) for block in blocks)
        assert total / len(blocks) == pytest.approx(expected)
        assert min(block.cost.min() for block in blocks) >= 0
    assert len(sizes) > 1


def test_moving_the_shares_raises_the_bound(monkeypatch):
    monkeypatch.setattr(bound, "FEWEST_ROUNDS", math.inf)
    bounds = [proved for proved, _ in rounds(instance("open-cleveland"), 20)]
    assert bounds[-1] > 1.2 * bounds[0]


@pytest.mark.parametrize(("case", "seed"), list(product([1, 2, 3, *KNOWN], range(3))))
def test_a_stop_at_any_moment_leaves_a_true_bound(case, seed, no_tree, monkeypatch):
    """The stop comes between two blocks or tasks, or inside a kernel."""
    problem, optimum = known(case)
    generator = np.random.default_rng(seed)
    calls, last_call = count(), generator.integers(1, 80)
    run_task = search.Search._run_task

    def run_or_stop(self, task):
        if next(calls) >= last_call:
            self.pool.monitor.interrupted = True
            self.pool.stop[0] = seed % 2
        return run_task(self, task)

    monkeypatch.setattr(search, "TASK_CELLS", 0)
    monkeypatch.setattr(search.Search, "_run_task", run_or_stop)
    result = solve_exact(problem, warm_start=False, random_state=seed, threads=1 + seed)
    assert result.status in ("interrupted", "optimal", "iteration_limit")
    assert max(point.lower_bound or 0 for point in result.trace) == result.lower_bound <= optimum * (1 + 2e-5)


@pytest.mark.parametrize("seed", range(12))
def test_least_cohesion_is_below_every_clustering(seed, monkeypatch):
    monkeypatch.setattr(cohesion, "MOST_COLUMNS", 500 if seed % 2 else 4)
    generator = np.random.default_rng(seed)
    n_clusters = 2 + seed % 3
    points = generator.normal(size=(8, generator.integers(6, 20))) * generator.lognormal(0, 0.3, (8, 1)) + 100
    labels = np.array(list(product(range(n_clusters), repeat=8)))
    distances = np.square(points[:, None] - points).sum(axis=2)
    least = 0.1 * ((labels[:, :, None] == labels[:, None]) * distances).sum(axis=(1, 2)).min()
    proved = cohesion.least_cohesion(JCCProblem(points, points[:1], n_clusters, cohesion=0.1))
    assert 0 <= proved <= least
    assert proved > 0.3 * least or n_clusters > 2 or seed % 2 == 0


def test_a_whole_table_gets_a_useful_bound_with_no_switch():
    def stop_once_useful(progress):
        if (progress.lower_bound or 0) > 0.75 * 75.486:
            raise KeyboardInterrupt

    result = solve_exact(instance("open-cleveland"), time_limit=60, progress=stop_once_useful)
    assert result.status == "interrupted"  # the tree alone is at half of the objective after a minute


def test_blocks_run_on_a_cluster(no_tree, monkeypatch):
    distributed = pytest.importorskip("distributed")
    problem, optimum = known("overlap-cleveland-tight")

    def stop_once_useful(progress):
        if (progress.lower_bound or 0) > 0.8 * optimum:
            raise KeyboardInterrupt

    with (
        distributed.Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client,
        distributed.get_task_stream(client) as stream,
        on_cluster(client),
    ):
        result = solve_exact(problem, time_limit=60, progress=stop_once_useful)
    assert result.status == "interrupted"
    assert result.lower_bound <= optimum
    assert len(stream.data) > 3

"""Solving blocks exactly: on threads, or on a cluster."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints, Matrix, dense
from jccopt.core.constraints import Constraints
from jccopt.core.problem import Solution
from jccopt.runtime.monitor import Monitor
from jccopt.runtime.pool import InlinePool, ThreadPool
from jccopt.runtime.workers import Workers, is_on_cluster
from jccopt.solvers.native.instance import new_instance
from jccopt.solvers.native.search import Incumbent, Search, load

BLOCK_GAP = 1e-4  # the bound is lower by this share
JOBS_PER_THREAD = 4  # with fewer, threads would wait long for the slowest job


class Block(NamedTuple):
    """A few positives against shares of the negatives."""

    members: Ints  # rows of the table: its positives, then its negatives
    n_positives: int
    cost: Floats  # of each member, times the number of blocks
    constraints: Constraints
    coef: Floats  # classifiers to start from
    intercept: Floats


class SolvedBlock(NamedTuple):
    lower_bound: float
    coef: Floats
    intercept: Floats
    losses: Floats  # each negative's hinge loss, summed over the clusters


def solve_blocks(table: Matrix, blocks: Sequence[Block], pool: ThreadPool, workers: Workers) -> list[SolvedBlock]:
    """In order. If the solve is stopped, only some of them, and perhaps not to the end."""
    if is_on_cluster():
        n_jobs = min(len(blocks), JOBS_PER_THREAD * workers.n_cluster_threads)
        jobs = [[blocks[at] for at in positions] for positions in np.array_split(range(len(blocks)), n_jobs)]
        futures = [workers.submit_to_cluster(_solve_on_worker, job, pool.monitor) for job in jobs]
        pool.watch(futures)
        return [solved for future in futures if not future.cancel() for solved in future.result()]
    if len(blocks) < JOBS_PER_THREAD * pool.n_threads:
        return [_solve_block(table, block, pool) for block in blocks if not pool.is_stopped]
    own_thread = InlinePool(pool.monitor, pool.stop)
    results = pool.map(lambda block: _solve_block(table, block, own_thread), blocks)
    return [solved for solved in results if solved is not None]


def _solve_on_worker(table: Matrix, blocks: Sequence[Block], monitor: Monitor) -> list[SolvedBlock]:
    load(blocks[0].constraints)
    pool = InlinePool(monitor)
    return [_solve_block(table, block, pool) for block in blocks if not pool.is_stopped]


def _solve_block(table: Matrix, block: Block, pool: InlinePool) -> SolvedBlock:
    rows = dense(table[block.members])
    n_positives = block.n_positives
    has_cost = block.cost > 0
    search = Search(new_instance(rows[has_cost], block.cost[has_cost], n_positives, block.constraints), BLOCK_GAP, pool)

    scores = rows @ block.coef.T + block.intercept
    positive_losses = np.maximum(0.0, 1.0 - scores[:n_positives].max(axis=1))
    losses = np.append(positive_losses, _negative_losses(scores[n_positives:]))
    objective = 0.5 * np.square(block.coef).sum() + block.cost @ losses
    search.offer(Incumbent(objective, Solution(scores[:n_positives].argmax(axis=1), block.coef, block.intercept)))
    search.run_pass(math.inf)

    assert search.incumbent is not None
    _, coef, intercept = search.incumbent.solution
    return SolvedBlock(search.lower_bound, coef, intercept, _negative_losses(rows[n_positives:] @ coef.T + intercept))


def _negative_losses(scores: Floats) -> Floats:
    return np.maximum(0.0, 1.0 + scores).sum(axis=1)

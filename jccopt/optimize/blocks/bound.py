"""The bound by blocks, raised a round at a time: solve every block, move the shares, and now and then merge."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from jccopt.core.checks import Floats, Ints, Matrix
from jccopt.core.cohesion import least_cohesion
from jccopt.core.problem import JCCProblem, Solution
from jccopt.optimize.blocks.block import Block, solve_blocks
from jccopt.optimize.blocks.shares import Shares
from jccopt.runtime.pool import ThreadPool
from jccopt.runtime.workers import Workers
from jccopt.solvers.native.search import MOST_CELLS
from jccopt.solvers.svm import SVMSolver

# Chosen by the bound after three seconds on five clinical tables; other values that were tried lost a point or two.
GROWTH = 1.15  # of the blocks in one merge
FEWEST_ROUNDS = 3  # before a merge
PAYBACK_ROUNDS = 10  # larger blocks must have time for this many, since a merge unsettles the shares


class Stage(NamedTuple):
    """The rounds between two merges."""

    block_size: float  # in positives
    block_seconds: float


class BlockBound:
    """A lower bound on the problem's optimum that each call of `advance` may raise.

    `solution` is feasible. It only guides how the positives are dealt, and the bound holds whatever it is.
    The blocks leave out the links and the least size, which can only lower the bound.
    """

    def __init__(
        self, problem: JCCProblem, solution: Solution, pool: ThreadPool, workers: Workers, generator: Generator
    ) -> None:
        self._problem = problem
        self._pool = pool
        self._workers = workers
        self._generator = generator
        self.lower_bound = self._cohesion_bound = least_cohesion(problem)

        self._positives, self._positive_costs = _distinct(problem.positives, problem.positive_costs, generator)
        negatives, self._negative_costs = _distinct(problem.negatives, problem.negative_costs, generator)
        self._negatives = problem.n_positives + negatives
        self._shares = Shares(problem.rows, self._positives, self._negatives, generator)

        self._guide = solution
        self._constraints = replace(problem.constraints, membership=None, features=None)
        self._bound_for_limits = _bound_for_limits(problem, solution)

        # Dealt in this order, every block gets its part of each cluster's easy and hard positives.
        scores = problem.rows[self._positives] @ solution.coef.T + solution.intercept
        self._dealing_order = np.lexsort((scores.max(axis=1), scores.argmax(axis=1)))
        self._deal_small_blocks()

    def _deal_small_blocks(self) -> None:
        self._n_blocks = max(1, self._positives.size // (self._problem.n_clusters + 2))
        self._block_of = self._dealing_order.argsort() % self._n_blocks
        self._classifiers = [(self._guide.coef, self._guide.intercept)] * self._n_blocks
        self._stages: list[Stage] = []
        self._round_seconds: list[float] = []  # of this stage
        self.is_finished = False

    def advance(self) -> None:
        """Run one round."""
        if self._should_merge():
            self._merge()
        started = self._pool.monitor.seconds
        blocks, places = self._blocks()
        if max(block.members.size for block in blocks) * self._problem.n_features > MOST_CELLS:
            self.is_finished = True
            return
        solved = solve_blocks(self._problem.rows, blocks, self._pool, self._workers)
        # A block that was not reached counts as 0.
        bound = self._cohesion_bound + sum(block.lower_bound for block in solved) / self._n_blocks
        self.lower_bound = max(self.lower_bound, bound)
        if len(solved) < self._n_blocks:
            return
        self._classifiers = [(block.coef, block.intercept) for block in solved]
        self._shares.ascend(np.concatenate([block.losses for block in solved])[places])
        self._round_seconds.append(self._pool.monitor.seconds - started)
        self.is_finished = self._n_blocks == 1
        if self.lower_bound >= self._bound_for_limits:
            self._take_up_limits()

    def _take_up_limits(self) -> None:
        """Under limits on features a block takes far longer, so they start small again."""
        self._constraints = replace(self._problem.constraints, membership=None)
        self._bound_for_limits = math.inf
        self._deal_small_blocks()
        self._shares.lengthen_steps()

    def _blocks(self) -> tuple[list[Block], Ints]:
        """The blocks, and for each share its place among their negatives, taken one block after another."""
        n_negatives = self._negatives.size
        neighbours = self._shares.neighbours
        keys = self._block_of[neighbours] * n_negatives + np.arange(n_negatives)[:, None]
        pairs, places = np.unique(keys.ravel(), return_inverse=True)
        blocks_of_pairs, negatives_of_pairs = np.divmod(pairs, n_negatives)
        shares = np.bincount(places, self._shares.shares.ravel())

        blocks = []
        for positives, own_pairs, classifiers in zip(
            self._by_block(self._block_of), self._by_block(blocks_of_pairs), self._classifiers, strict=True
        ):
            negatives = negatives_of_pairs[own_pairs]
            positive_cost = self._positive_costs[positives]
            negative_cost = self._negative_costs[negatives] * shares[own_pairs]
            members = np.append(self._positives[positives], self._negatives[negatives])
            cost = self._n_blocks * np.append(positive_cost, negative_cost)
            blocks.append(Block(members, positives.size, cost, self._constraints, *classifiers))
        return blocks, places.reshape(neighbours.shape)

    def _by_block(self, block_numbers: Ints) -> list[Ints]:
        """For each block, the positions that hold its number."""
        sizes = np.bincount(block_numbers, minlength=self._n_blocks)
        return np.split(np.argsort(block_numbers, kind="stable"), sizes.cumsum()[:-1])

    @property
    def _n_blocks_after_merge(self) -> int:
        return min(self._n_blocks - 1, round(self._n_blocks / GROWTH))

    @property
    def _stage(self) -> Stage:
        round_seconds = float(np.mean(self._round_seconds[-FEWEST_ROUNDS:]))
        return Stage(self._positives.size / self._n_blocks, round_seconds / self._n_blocks)

    def _should_merge(self) -> bool:
        """Once these blocks have had as long as one round of larger ones would take, if those can still pay back."""
        if self._n_blocks_after_merge < 2 or len(self._round_seconds) < FEWEST_ROUNDS:
            return False  # one block would be the tree's own job
        merged = self._round_seconds_after_merge()
        return merged <= sum(self._round_seconds) and PAYBACK_ROUNDS * merged <= self._pool.monitor.remaining

    def _round_seconds_after_merge(self) -> float:
        """Taking a block's time to grow exponentially with its positives, as over the last two merges."""
        now = self._stage
        growth = 0.0
        if self._stages:
            earlier = self._stages[-2:][0]
            growth = math.log(now.block_seconds / earlier.block_seconds) / (now.block_size - earlier.block_size)
        n_blocks = self._n_blocks_after_merge
        added = self._positives.size / n_blocks - now.block_size
        return n_blocks * now.block_seconds * math.exp(np.clip(growth * added, 0.0, 100.0))

    def _merge(self) -> None:
        """Dissolve the last blocks, and deal their positives to the others, the smallest first."""
        self._stages.append(self._stage)
        self._round_seconds = []
        self._n_blocks = n_blocks = self._n_blocks_after_merge
        del self._classifiers[n_blocks:]
        moved = self._dealing_order[self._block_of[self._dealing_order] >= n_blocks]
        takers = np.lexsort((self._generator.random(n_blocks), np.bincount(self._block_of)[:n_blocks]))
        self._block_of[moved] = takers[np.arange(moved.size) % n_blocks]
        self._shares.lengthen_steps()


def _bound_for_limits(problem: JCCProblem, solution: Solution) -> float:
    """The bound from which the limits on features have more to add to it than larger blocks have.

    Without the limits, blocks can at best reach the objective that the solution's clusters have on all features.
    """
    if problem.constraints.features is None:
        return math.inf
    solver = SVMSolver()
    svms = (problem.cluster_svm(cluster, solution.labels == cluster) for cluster in range(problem.n_clusters))
    unlimited = sum(solver.solve(svm).objective for svm in svms) + problem.cohesion_term(solution.labels)
    cost_of_limits = problem.objective(*solution) - unlimited
    return unlimited - cost_of_limits


def _distinct(rows: Matrix, costs: Floats, generator: Generator) -> tuple[Ints, np.ndarray]:
    """The positions of the rows without their repeats, and the cost of each with its repeats."""
    projections = rows @ generator.normal(size=rows.shape[1])
    _, firsts, groups = np.unique(projections, return_index=True, return_inverse=True)
    originals = firsts[groups]
    # Equal projections only suggest equal rows.
    suspects = np.flatnonzero(originals != np.arange(originals.size))
    different = suspects[(rows[suspects] != rows[originals[suspects]]).sum(axis=1) > 0]
    originals[different] = different
    positions, merged = np.unique(originals, return_inverse=True)
    return positions, np.bincount(merged, costs)

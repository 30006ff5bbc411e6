"""The native exact solver: ACC finds solutions, and the tree and the blocks take turns to raise the bound."""

import math
from functools import cached_property

import numpy as np

from jccopt.core.checks import dense
from jccopt.core.gap import checked_bound, is_closed
from jccopt.core.problem import JCCProblem, Solution
from jccopt.core.result import Result, exact_status
from jccopt.core.settings import ACCSettings, ExactSettings
from jccopt.core.starts import StartingPoint
from jccopt.optimize.acc.improved import is_large
from jccopt.optimize.acc.starts import DEFAULT_STARTS, is_first, run_start, start_seeds
from jccopt.optimize.best_subset import BestSubset, best_subset
from jccopt.optimize.blocks.bound import BlockBound
from jccopt.optimize.feasibility import fit_start, result_without_solution
from jccopt.runtime.monitor import Monitor, ProgressCallback
from jccopt.runtime.pool import InlinePool, ThreadPool
from jccopt.runtime.threads import single_threaded_blas
from jccopt.runtime.workers import Workers
from jccopt.solvers.assignment import nearest_labels
from jccopt.solvers.clusters import ClusterFitter
from jccopt.solvers.native import search
from jccopt.solvers.native.instance import new_instance
from jccopt.solvers.native.passes import RisingPasses
from jccopt.solvers.native.search import Incumbent, Search
from jccopt.solvers.svm import TOO_FEW_DIGITS, SVMSolver, refuse_native_options

TREE_CELLS = search.MOST_CELLS  # a larger table has only the blocks
DIVE_CELLS = 200_000  # on a larger table, a dive is slower than a start of ACC, and finds less
STEPS_FOR_STARTS = 50_000  # the tree's steps that cost about as much as one start on a small table
STEPS_FOR_SUPPORTS = 400_000  # under a limit on features a start costs more, and the passes find as much till then
HEAD_START = 0.25  # seconds for the tree alone; before that, its estimate of the work left is far too high
START_SPREAD = 2.0  # one start can take three times as long as the mean; n of them, 1 + this / n times
MINOR_SHARE = 0.1  # of the time, for whichever of the tree and the blocks promises less
STARTS_TOOK_LONG = "Finding a solution took most of the time; a longer time limit would raise the bound."


def solve_natively(
    problem: JCCProblem, settings: ExactSettings, start: StartingPoint | None, progress: ProgressCallback | None
) -> Result:
    refuse_native_options(settings.options)
    fitter = ClusterFitter(problem)
    search.load(problem.constraints)
    monitor = Monitor(settings.seconds_allowed, progress)
    remarks: list[str] = []
    with monitor.catching_interrupts(), single_threaded_blas(problem.rows):
        if unsolved := result_without_solution(problem, "native", monitor):
            return unsolved
        if problem.n_clusters == 1:
            fit, bound, nodes, remarks = _solve_one_cluster(problem, settings, start, monitor)
            solution = Solution(np.zeros(problem.n_positives, np.intp), fit.coef[None], np.array([fit.intercept]))
            bound += problem.cohesion_term(solution.labels)
        else:
            with ThreadPool(monitor, settings.threads) as pool, Workers(problem.rows, None) as workers:
                run = _Run(fitter, settings, pool, workers)
                if start is not None:
                    run.offer(fit_start(fitter, start).solution)
                run.solve()
            solution = run.best_solution()
            bound = run.lower_bound
            nodes = run.nodes
            if monitor.stop_reason == "time_limit" and run.start_seconds > monitor.seconds / 2:
                remarks.append(STARTS_TOOK_LONG)
        objective = problem.objective(*solution)
        bound = checked_bound("native", bound, objective)
        monitor.record(objective, bound)
        status = exact_status(objective, bound, settings.gap, monitor.stop_reason)
    if status == "iteration_limit" and not remarks:  # the search ran to its end
        remarks.append(TOO_FEW_DIGITS)
    return Result(
        problem, solution, status, "native", monitor.seconds, monitor.trace, bound, nodes=nodes, remarks=remarks
    )


def _solve_one_cluster(
    problem: JCCProblem, settings: ExactSettings, start: StartingPoint | None, monitor: Monitor
) -> BestSubset:
    """Its cohesion is a constant, which is left out here."""
    svm = problem.cluster_svm(0, 1.0)
    limits = problem.constraints.features
    if limits is None:
        fit = SVMSolver().solve(svm)
        return BestSubset(fit, fit.lower_bound, 0, [])
    coef = None if start is None or start.coef is None else start.coef[0]
    constant = problem.cohesion_term(np.zeros(problem.n_positives, np.intp))
    with ThreadPool(monitor.raised_by(constant), settings.threads) as pool:
        return best_subset(svm, limits, settings.gap, pool, coef)


class _Run:
    def __init__(self, fitter: ClusterFitter, settings: ExactSettings, pool: ThreadPool, workers: Workers) -> None:
        self._fitter = fitter
        self._problem = problem = fitter.problem
        self._settings = settings
        self._pool = pool
        self._workers = workers
        self._monitor = pool.monitor
        self._cells = math.prod(problem.rows.shape)
        self._offered: Incumbent | None = None  # the best solution that the tree did not find itself

        self.start_seconds = 0.0
        self._quickest_start = math.inf
        self._tree: RisingPasses | None = None
        self._tree_seconds = 0.0
        self._blocks: BlockBound | None = None
        self._block_seconds = 0.0
        if self._cells <= TREE_CELLS:
            instance = new_instance(
                dense(problem.rows), problem.costs, problem.n_positives, problem.constraints, problem.cohesion
            )
            self._tree = RisingPasses(Search(instance, settings.gap, pool))

    @cached_property
    def _unused_seeds(self) -> list[np.random.SeedSequence]:
        """Made late, since an easy instance needs none."""
        return start_seeds(self._settings.random_state, DEFAULT_STARTS)

    @property
    def _incumbent(self) -> Incumbent | None:
        return self._tree.search.incumbent if self._tree else self._offered

    @property
    def _objective(self) -> float:
        return self._incumbent.objective if self._incumbent else math.inf

    @property
    def _tree_bound(self) -> float:
        return self._tree.search.lower_bound if self._tree else 0.0

    @property
    def lower_bound(self) -> float:
        return max(self._tree_bound, self._blocks.lower_bound if self._blocks else 0.0)

    @property
    def nodes(self) -> int:
        return self._tree.search.nodes if self._tree else 0

    def offer(self, solution: Solution) -> None:
        objective = self._problem.objective(*solution)
        if objective < self._objective:
            self._offered = Incumbent(objective, solution)
            if self._tree:
                self._tree.search.offer(self._offered)

    def best_solution(self) -> Solution:
        best = self._incumbent
        if best is None:
            labels = np.zeros(self._problem.n_positives, np.intp)
            return self._fitter.flat(nearest_labels(self._problem.constraints.membership, labels)).solution
        if best is self._offered:
            return best.solution
        return self._fitter.refit(best.solution.labels, best.solution.coef).solution  # the tree's classifiers are rough

    def solve(self) -> None:
        if self._tree and self._cells <= DIVE_CELLS:
            self._tree.dive(InlinePool(self._monitor))  # starting a thread can take longer
        while True:
            self._monitor.record(self._objective, self.lower_bound)
            if self._monitor.stop_reason or self._is_finished():
                return
            started = self._monitor.seconds
            if self._is_start_due():
                self._run_starts()
            elif self._tree and not self._is_turn_of_blocks(self._tree):
                self._tree.advance()
                self._tree_seconds += self._monitor.seconds - started
            else:
                self._advance_blocks()
                self._block_seconds += self._monitor.seconds - started

    def _is_finished(self) -> bool:
        if self._tree and self._tree.is_finished:
            return True
        if self._blocks is None:
            return False
        # A little inside the gap, so that rescoring cannot open it again.
        is_proved = is_closed(self._objective, self._blocks.lower_bound, 0.99 * self._settings.gap)
        return is_proved or (self._tree is None and self._blocks.is_finished and not self._is_start_due())

    def _is_start_due(self) -> bool:
        """The starts are those of a default `solve_acc`. Each waits until the tree has had longer, if time allows."""
        if self._incumbent is None:
            return True
        if not (self._settings.warm_start and self._unused_seeds):
            return False
        n_done = DEFAULT_STARTS - len(self._unused_seeds)
        if n_done == 0:
            return not self._is_tree_ahead_of_start()
        seconds_needed = len(self._unused_seeds) * self._quickest_start
        remaining = self._monitor.remaining
        if seconds_needed > (1 + START_SPREAD / n_done) * remaining:
            return self.start_seconds < MINOR_SHARE * remaining  # ACC could not end in this time either
        if self._tree is None or seconds_needed > MINOR_SHARE * remaining:
            return True
        return self._tree.search.steps >= STEPS_FOR_STARTS * 4**n_done

    def _is_tree_ahead_of_start(self) -> bool:
        if self._tree is None or self._cells > DIVE_CELLS or not self._problem.constraints.features:
            return False
        has_time = self._monitor.seconds < MINOR_SHARE * self._monitor.remaining
        return has_time and self._tree.search.steps < STEPS_FOR_SUPPORTS

    def _run_starts(self) -> None:
        # On a smaller table ACC's time goes to Python, which threads cannot share.
        count = self._pool.n_threads if is_large(self._problem) else 1
        seeds = self._unused_seeds[:count]
        del self._unused_seeds[:count]
        started = self._monitor.seconds
        # If the first start needs over half of the time, all ten cannot end, and the bound gets the other half.
        silent = self._monitor.silent(self._monitor.remaining / 2 if is_first(seeds[0]) else math.inf)
        # Unlike a kernel, a start that is stopped still has an answer.
        futures = [
            self._pool.submit(run_start, self._problem, ACCSettings(), SVMSolver(), silent, seed, None)
            for seed in seeds
        ]
        self._pool.watch(futures)
        for future in futures:
            found = future.result()
            if found is not None:
                self.offer(found.solution)
        seconds = self._monitor.seconds - started
        self.start_seconds += seconds
        self._quickest_start = min(self._quickest_start, seconds / len(seeds))

    def _is_turn_of_blocks(self, tree: RisingPasses) -> bool:
        """Only the tree can end the proof, so it leads if it may end in time. Else the higher bound leads."""
        if self._tree_seconds < HEAD_START or (self._blocks and self._blocks.is_finished):
            return False
        seconds_left = tree.steps_left * self._tree_seconds / max(tree.search.steps, 1.0)
        if seconds_left <= self._monitor.remaining:
            share = MINOR_SHARE
        elif self.lower_bound > self._tree_bound:
            share = 1 - MINOR_SHARE
        else:
            share = 0.5
        return self._block_seconds < share * (self._tree_seconds + self._block_seconds - HEAD_START)

    def _advance_blocks(self) -> None:
        if self._blocks is None:
            assert self._incumbent is not None
            generator = np.random.default_rng(self._settings.random_state)
            guide = self._incumbent.solution
            self._blocks = BlockBound(self._problem, guide, self._pool, self._workers, generator)
        self._blocks.advance()

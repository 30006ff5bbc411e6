"""The exact search: passes under a rising ceiling, each cut into tasks that threads share."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Ints, dense
from jccopt.core.gap import SMALLEST
from jccopt.core.monitor import Monitor
from jccopt.core.problem import JCCProblem
from jccopt.solvers.native.state import Data, new_state, new_work, prepare
from jccopt.solvers.native.tree import UNASSIGNED, Instance, Tree, explore

# Work is counted in steps of the active-set method, never in seconds, and a batch's tasks do not see
# each other's finds. So the answer does not depend on the machine or on the number of threads.
TASK_WORK = 1e8  # steps times the cells that each touches: some hundredths of a second
BATCH = 32
PASS_GROWTH = 5.0  # each pass should cost this many times the last
MEMORY = 8e8  # bytes for the states of all threads
MOST_THREADS = 8


class Task(NamedTuple):
    labels: Ints
    bound: float


class Outcome(NamedTuple):
    left_open: list[Task]
    incumbent: float
    labels: Ints
    least_closed: float
    steps: float
    nodes: float


class Worker:
    """One thread's memory."""

    def __init__(self, problem: JCCProblem, data: Data, stop: Ints) -> None:
        n_positives, n_clusters = problem.n_positives, problem.n_clusters
        n_rows, width = data.by_row.shape
        state_bytes = 8 * (4 * n_rows + 2 * min(n_rows, width) * width)
        levels = int(np.clip(MEMORY / MOST_THREADS / state_bytes - n_clusters, 2, n_positives + 1))
        n_slots = n_clusters + levels
        self.data = data
        self.instance = Instance(problem.budgets, problem.cluster_svm(0, 1.0).cost, 2 * problem.cohesion)
        self.pool, self.work = new_state(data, n_slots), new_work(data, stop)
        self.most_steps = max(100.0, TASK_WORK / (2000 + data.by_row.size))
        self.tree = Tree(
            labels=np.zeros(n_positives, np.intp),
            best_labels=np.zeros(n_positives, np.intp),
            slots=np.zeros((levels, n_clusters), np.intp),
            branched=np.zeros(levels, np.intp),
            children=np.zeros((levels, n_clusters)),
            joined=np.zeros((n_slots, n_positives)),
            is_exact=np.zeros((n_slots, n_positives), np.bool_),
            stiffness=np.zeros((n_clusters, n_positives)),
            attachment=np.zeros((n_positives, n_clusters)),
            promise=np.zeros(n_positives),
            trial=np.zeros(n_clusters),
            total=np.zeros(width),
            ledger=np.zeros(6),
        )

    def run(self, task: Task, incumbent: float, ceiling: float, kept_share: float) -> Outcome:
        tree = self.tree
        tree.labels[:] = task.labels
        tree.ledger[:] = incumbent, ceiling, kept_share, math.inf, 0, 0
        levels = explore(self.data, self.instance, self.pool, self.work, tree, task.bound, self.most_steps)
        left_open, path = [], task.labels.copy()
        for point, bounds in zip(tree.branched[:levels], tree.children[:levels].tolist(), strict=True):
            for cluster, bound in enumerate(bounds):
                if bound < math.inf:
                    path[point] = cluster
                    left_open.append(Task(path.copy(), bound))
            path[point] = tree.labels[point]
        incumbent, _, _, least_closed, steps, nodes = tree.ledger.tolist()
        return Outcome(left_open, incumbent, tree.best_labels.copy(), least_closed, steps, nodes)


class Search:
    """Holds the best labels and the proved bound, which `dive` and `deepen` improve."""

    def __init__(self, problem: JCCProblem, gap: float, threads: int | None, monitor: Monitor) -> None:
        self.labels: Ints | None = None
        self.incumbent, self.lower_bound, self.nodes = math.inf, 0.0, 0
        self._problem, self._monitor = problem, monitor
        self._kept_share = 1.0 - 0.99 * max(gap, SMALLEST)
        self._threads = min(threads or os.cpu_count() or 1, MOST_THREADS)
        self._stop = np.zeros(1, np.intp)
        self._workers = [Worker(problem, prepare(dense(problem.rows), problem.signs), self._stop)]

    @property
    def is_closed(self) -> bool:
        return self.lower_bound >= self.incumbent * self._kept_share

    def offer(self, labels: Ints, objective: float) -> None:
        if objective < self.incumbent:
            self.labels, self.incumbent = labels, objective

    def dive(self) -> None:
        """One task's worth of plain depth-first search, which is all that an easy instance needs."""
        self._pass(math.inf, most_batches=1)

    def deepen(self) -> Iterator[None]:
        """Prove ever higher bounds until one meets the incumbent, pausing before each pass."""
        passes: list[tuple[float, float]] = []
        while not (self.is_closed or self._monitor.stop_reason):
            yield
            ceiling = _next_ceiling(passes, self.lower_bound, self.incumbent)
            passes.append((ceiling, self._pass(ceiling)))
            if self.lower_bound < ceiling:
                break  # it was the last pass, or rounding holds the bound

    def _pass(self, ceiling: float, most_batches: float = math.inf) -> float:
        """Close every node whose bound is below the ceiling. Returns the steps that it took."""
        tasks = [Task(np.full(self._problem.n_positives, UNASSIGNED), 0.0)]
        least_closed, steps = math.inf, 0.0
        with ThreadPoolExecutor(self._threads) as executor:
            while tasks and most_batches and not self._monitor.stop_reason:
                most_batches -= 1
                batch, tasks = tasks[-BATCH:], tasks[:-BATCH]
                for task, outcome in zip(batch, self._run(executor, batch, ceiling), strict=True):
                    if outcome is None:
                        tasks.append(task)
                        continue
                    tasks += outcome.left_open
                    self.offer(outcome.labels, outcome.incumbent)
                    least_closed = min(least_closed, outcome.least_closed)
                    steps += outcome.steps
                    self.nodes += int(outcome.nodes)
                proved = min([least_closed, self.incumbent, *(task.bound for task in tasks)])
                self.lower_bound = max(self.lower_bound, proved)
                self._monitor.record(self.incumbent, self.lower_bound)
        return steps

    def _run(self, executor: ThreadPoolExecutor, batch: list[Task], ceiling: float) -> list[Outcome | None]:
        """Each task's outcome, or None for those that a stop cut short. This thread only watches."""
        outcomes: list[Outcome | None] = [None] * len(batch)

        def work_through(worker: Worker, queue: Iterator[int]) -> None:
            for index in queue:
                outcome = worker.run(batch[index], self.incumbent, ceiling, self._kept_share)
                if self._stop[0]:
                    return
                outcomes[index] = outcome

        while len(self._workers) < min(self._threads, len(batch)):
            self._workers.append(Worker(self._problem, self._workers[0].data, self._stop))
        queue = iter(range(len(batch)))
        running = [executor.submit(work_through, worker, queue) for worker in self._workers]
        try:
            while wait(running, timeout=0.05).not_done and not self._monitor.stop_reason:
                self._monitor.record()
        finally:
            self._stop[0] = not all(future.done() for future in running)
        for future in running:
            future.result()
        return outcomes


def _next_ceiling(passes: list[tuple[float, float]], bound: float, incumbent: float) -> float:
    """Space the ceilings up to the incumbent, taking the work to grow exponentially with them."""
    ceiling = max(2.0 * bound, 1e-4 * incumbent)
    if len(passes) > 1:
        (earlier, earlier_steps), (last, last_steps) = passes[-2:]
        growth = math.log(max(last_steps / earlier_steps, 1.5)) / (last - earlier)
        passes_left = max(1, round(growth * (incumbent - bound) / math.log(PASS_GROWTH)))
        ceiling = min(ceiling, bound + (incumbent - bound) / passes_left)
    return ceiling


def load() -> None:
    """Compile the kernels or read them from the cache, so that no time limit pays for it."""
    if not getattr(explore, "signatures", None):
        Search(JCCProblem([[1.0]], [[0.0]]), 0.0, 1, Monitor()).dive()

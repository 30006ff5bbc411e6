"""The exact search of one instance, in passes that are cut into tasks for threads to share."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.core.constraints import Constraints
from jccopt.core.feature_limits import FeatureLimits
from jccopt.core.gap import SMALLEST
from jccopt.core.membership import Membership
from jccopt.core.problem import Solution
from jccopt.core.svm import SVMFit
from jccopt.runtime.monitor import Monitor
from jccopt.runtime.pool import InlinePool
from jccopt.solvers.native.instance import Instance, new_instance
from jccopt.solvers.native.state import INTERCEPT, state_bytes
from jccopt.solvers.native.tree import explore, link_routines
from jccopt.solvers.native.tree_state import Tree, new_tree

# Work is counted in steps of the active-set method, never in seconds, and a batch's tasks do not see
# each other's finds. So the answer does not depend on the machine or on the number of threads.
TASK_CELLS = 1e8  # steps times the cells that each touches: about a hundredth of a second
STEP_OVERHEAD = 2000  # the part of a step's time that does not grow with the table, in cells
STEPS_PER_ROW = 5.0  # of a best subset's task at the least, since its first solve alone can move every multiplier
BATCH = 32
MOST_CELLS = 20_000_000  # of an instance, which is held twice, and dense
TREE_BYTES = 1e8  # for one thread's states; a deeper path goes on in a task of its own


class Task(NamedTuple):
    """A node to search below."""

    decisions: Ints  # that lead to it from the root, a row for each
    bound: float
    multipliers: Floats | None  # [cluster]: for its SVMs to start from


class Incumbent(NamedTuple):
    objective: float
    solution: Solution


class TaskResult(NamedTuple):
    left_open: list[Task]
    found: Incumbent | None
    least_closed: float  # of the bounds of the nodes that it closed
    steps: float
    nodes: float


class Search:
    """The incumbent and the proved bound of one instance, which passes improve.

    A pass closes every node whose bound is below a ceiling, and so proves the ceiling or finds the optimum.
    """

    def __init__(self, instance: Instance, gap: float, pool: InlinePool) -> None:
        self.incumbent: Incumbent | None = None
        self.lower_bound = 0.0
        self.nodes = 0
        self.steps = 0.0
        self.open_tasks: list[Task] = []
        self._root_multipliers: Floats | None = None
        self._instance = instance
        self.pool = pool
        self._kept_share = 1.0 - 0.99 * max(gap, SMALLEST)  # the last hundredth is for rescoring
        n_rows = instance.data.by_row.shape[0]
        least_steps = 100.0 if instance.n_positives else STEPS_PER_ROW * n_rows
        self._task_steps = max(least_steps, TASK_CELLS / (STEP_OVERHEAD + instance.data.by_row.size))
        self._idle_trees: list[Tree] = []
        self._ceiling = math.inf
        self._least_closed = math.inf

    @property
    def objective(self) -> float:
        return math.inf if self.incumbent is None else self.incumbent.objective

    @property
    def is_closed(self) -> bool:
        return self.lower_bound >= self.objective * self._kept_share

    def offer(self, found: Incumbent | None) -> None:
        if found is not None and found.objective < self.objective:
            self.incumbent = found

    def start_from(self, unlimited: SVMFit) -> None:
        """For a best subset, whose root is the SVM on all features."""
        self.lower_bound = unlimited.lower_bound
        self._root_multipliers = np.zeros((1, self._instance.cost.size))
        self._root_multipliers[0, : unlimited.multipliers.size] = unlimited.multipliers

    def begin_pass(self, ceiling: float) -> None:
        self._ceiling = ceiling
        self._least_closed = math.inf
        self.open_tasks = [Task(np.zeros((0, 3), np.intp), 0.0, self._root_multipliers)]

    def run_batch(self, pool: InlinePool) -> None:
        """Work on the deepest open tasks of the pass."""
        batch = self.open_tasks[-BATCH:]
        del self.open_tasks[-BATCH:]
        for task, result in zip(batch, pool.map(self._run_task, batch), strict=True):
            if result is None:
                self.open_tasks.append(task)
                continue
            self.open_tasks += result.left_open
            self.offer(result.found)
            self._least_closed = min(self._least_closed, result.least_closed)
            self.steps += result.steps
            self.nodes += int(result.nodes)
        proved = min([self._least_closed, self.objective, *(task.bound for task in self.open_tasks)])
        self.lower_bound = max(self.lower_bound, proved)

    def run_pass(self, ceiling: float) -> None:
        self.begin_pass(ceiling)
        while self.open_tasks and not self.pool.is_stopped:
            self.run_batch(self.pool)

    def _run_task(self, task: Task) -> TaskResult:
        try:
            tree = self._idle_trees.pop()
        except IndexError:
            tree = self._new_tree()
        tree.pool.multipliers[: self._instance.budgets.size] = 0.0 if task.multipliers is None else task.multipliers
        tree.scalars[:] = self.objective, self._ceiling, self._kept_share, math.inf, 0, 0
        n_open_levels = explore(tree, task.decisions, task.bound, self._task_steps)
        objective, _, _, least_closed, steps, nodes = tree.scalars.tolist()
        found = _incumbent_of(tree, objective) if objective < self.objective else None
        result = TaskResult(_open_children(tree, task, n_open_levels), found, least_closed, steps, nodes)
        self._idle_trees.append(tree)
        return result

    def _new_tree(self) -> Tree:
        level_bytes = self._instance.budgets.size * state_bytes(self._instance.data)
        n_levels = max(
            2, min(int(TREE_BYTES / level_bytes), self._instance.n_positives + self._instance.limits.n_groups + 1)
        )
        tree = new_tree(self._instance, n_levels, self.pool.stop)
        link_routines(tree)
        return tree


def _open_children(tree: Tree, task: Task, n_levels: int) -> list[Task]:
    """The children still to visit along the tree's path, the deepest last."""
    path = tree.path
    tasks = []
    taken = np.vstack([task.decisions, path.decisions[np.arange(n_levels), path.entered[:n_levels]]])
    for depth, child in np.argwhere(path.child_bounds[:n_levels] < math.inf).tolist():
        decisions = taken[: len(task.decisions) + depth + 1].copy()
        decisions[-1] = path.decisions[depth, child]
        # A node that chooses features can hold all rows at once, which take long to solve from nothing.
        multipliers = tree.pool.multipliers[path.slots[depth]] if tree.instance.limits.n_groups else None
        tasks.append(Task(decisions, float(path.child_bounds[depth, child]), multipliers))
    return tasks


def _incumbent_of(tree: Tree, objective: float) -> Incumbent:
    data = tree.instance.data
    coef = tree.best_weights[:, 1 : data.n_features + 1].copy()
    intercept = tree.best_weights[:, INTERCEPT] - coef @ data.centre
    return Incumbent(objective, Solution(tree.best_labels.copy(), coef, intercept))


def load(constraints: Constraints) -> None:
    """Compile the kernels for such constraints or read them from the cache, so that no time limit pays for it."""
    load_kernels(constraints.features is not None, constraints.membership is not None)


@cache
def load_kernels(has_limits: bool, has_rules: bool) -> None:
    no_pairs = np.zeros((0, 2), np.intp)
    limits = FeatureLimits(np.arange(2), 1, None) if has_limits else None
    rules = Membership(1, 2, 0, no_pairs, no_pairs) if has_rules else None
    instance = new_instance(np.eye(2), np.ones(2), 1, Constraints(np.ones(2), None, limits, rules))
    Search(instance, 0.0, InlinePool(Monitor())).run_pass(math.inf)

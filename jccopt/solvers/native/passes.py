"""Passes under a rising ceiling, which give a depth-first search a bound long before it ends."""

import math
from typing import NamedTuple

from jccopt.runtime.pool import InlinePool
from jccopt.solvers.native.search import Search

PASS_GROWTH = 8.0  # each pass should cost this many times the last, so that the earlier ones add a seventh
FIRST_CEILING = 1e-4  # as a share of the incumbent


class Pass(NamedTuple):
    ceiling: float
    steps: float


class RisingPasses:
    """Drives a search a batch at a time, and estimates what is left of it."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.is_finished = False
        self._done: list[Pass] = []
        self._ceiling = 0.0
        self._steps_before = 0.0

    def dive(self, pool: InlinePool) -> None:
        """One task's worth of plain depth-first search, which is all that an easy instance needs."""
        self.search.begin_pass(math.inf)
        self.search.run_batch(pool)
        self.search.open_tasks.clear()
        self.is_finished = self.search.is_closed

    def advance(self) -> None:
        search = self.search
        if not search.open_tasks:
            self._ceiling = self._next_ceiling()
            self._steps_before = search.steps
            search.begin_pass(self._ceiling)
        search.run_batch(search.pool)
        if not search.open_tasks:
            self._done.append(Pass(self._ceiling, search.steps - self._steps_before))
            # Short of the ceiling, it was the last pass, or rounding holds the bound.
            self.is_finished = search.is_closed or search.lower_bound < self._ceiling

    @property
    def steps_left(self) -> float:
        """A guess at the steps of the last pass; infinity while there is nothing to judge by."""
        if len(self._done) < 2:
            return math.inf
        last = self._done[-1]
        return last.steps * math.exp(min(self._growth() * (self.search.objective - last.ceiling), 100.0))

    def _growth(self) -> float:
        """Of the logarithm of a pass's steps, for each unit of its ceiling."""
        earlier, last = self._done[-2:]
        return math.log(max(last.steps / earlier.steps, 1.5)) / (last.ceiling - earlier.ceiling)

    def _next_ceiling(self) -> float:
        """Space the ceilings up to the incumbent, taking the work to grow exponentially with them."""
        bound = self.search.lower_bound
        gap = self.search.objective - bound
        ceiling = max(2.0 * bound, FIRST_CEILING * self.search.objective)
        if len(self._done) >= 2:
            passes_left = max(1, round(self._growth() * gap / math.log(PASS_GROWTH)))
            ceiling = min(ceiling, bound + gap / passes_left)
        return ceiling

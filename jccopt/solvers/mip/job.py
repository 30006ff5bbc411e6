"""What every general MIP solver is asked, and what it answers."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jccopt.core.errors import InputError
from jccopt.runtime.monitor import Monitor

type Values = dict[str, float]  # by the names in the MPS file


@dataclass(frozen=True)
class Job:
    """An MPS file to minimise. An adapter calls the two callbacks as it goes, and ends when the monitor says."""

    solver: str
    path: Path
    posed: Callable[[], AbstractContextManager[tuple[Any, dict[str, Any]]]]  # that file's Pyomo model and variables
    is_linear: bool  # in its constraints
    has_added_term: bool
    log_path: Path
    start: Values | None
    gap: float
    absolute_gap: float
    integrality: float
    threads: int | None
    seed: int
    options: Mapping[str, Any]
    monitor: Monitor
    on_solution: Callable[[Values], None]
    on_bound: Callable[[float, int], None]  # the bound, and the nodes so far

    @property
    def seconds(self) -> float:
        return min(max(self.monitor.remaining, 1e-3), 1e9)


@dataclass(frozen=True)
class Answer:
    """The solver's claims, not yet checked. A bound of infinity says that the model is infeasible."""

    values: Values | None
    bound: float = -math.inf
    nodes: int = 0


def option_error(solver: str, name: str, value: Any) -> InputError:
    return InputError(f"{solver} does not take the option {name} = {value!r}; see its manual for names and values.")

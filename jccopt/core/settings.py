"""The settings of the two methods. Python keywords, TOML keys and flags all load into these."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from jccopt.core import checks
from jccopt.core.errors import InputError

FORMULATIONS = ("strong", "printed")
SEARCHES = ("improved", "paper")
STOPPING_RULES = ("objective", "labels")


@dataclass(frozen=True, kw_only=True)
class Settings:
    solver: str = "auto"
    time_limit: float | None = None
    random_state: int | None = 0
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def names(cls) -> tuple[str, ...]:
        return tuple(setting.name for setting in fields(cls))

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Build from keywords, naming the nearest key for a misspelt one."""
        for key in given:
            checks.choice("setting", key, cls.names())
        return cls(**given)

    def __post_init__(self) -> None:
        if not isinstance(self.solver, str):
            raise InputError(f"solver must be a name, not {self.solver!r}.")
        if self.time_limit is not None:
            checks.number("time_limit", self.time_limit, infinite=True)
        checks.seed(self.random_state)
        if not isinstance(self.options, Mapping):
            raise InputError(f"options must map names to values, not {self.options!r}.")

    @property
    def seconds_allowed(self) -> float:
        return math.inf if self.time_limit is None else self.time_limit


CONVEX_KEYS = ("solver", "time_limit", "options")  # those of `Settings` that a convex program takes


@dataclass(frozen=True, kw_only=True)
class ExactSettings(Settings):
    gap: float = 1e-4
    threads: int | None = None
    formulation: str = "strong"
    break_symmetry: bool | None = None  # None: in the strong formulation
    warm_start: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.share("gap", self.gap)
        if self.threads is not None:
            checks.integer("threads", self.threads, 1, 1024)
        checks.choice("formulation", self.formulation, FORMULATIONS)
        if self.break_symmetry not in (True, False, None) or self.warm_start not in (True, False):
            raise InputError("break_symmetry and warm_start are true or false, without quotes.")

    @property
    def breaks_symmetry(self) -> bool:
        return self.formulation == "strong" if self.break_symmetry is None else self.break_symmetry


@dataclass(frozen=True, kw_only=True)
class ACCSettings(Settings):
    search: str = "improved"
    n_starts: int | None = None  # 10, or 1 from given labels
    max_rounds: int = 100
    stopping: str = "objective"
    routing_features: Sequence[int | str] | None = None
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("search", self.search, SEARCHES)
        checks.choice("stopping rule", self.stopping, STOPPING_RULES)
        if self.n_starts is not None:
            checks.integer("n_starts", self.n_starts, 1, 100_000)
        checks.integer("max_rounds", self.max_rounds, 1)
        checks.jobs(self.n_jobs)

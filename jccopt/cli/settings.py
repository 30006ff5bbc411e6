"""From flags to the keywords of the library's calls."""

import tomllib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from jccopt.core.errors import InputError


def given(**flags: Any) -> dict[str, Any]:
    """The flags that the user set. The library's own defaults hold for the others."""
    return {name: value for name, value in flags.items() if value is not None}


def check_applicable(flags: Mapping[str, Any], accepted: Collection[str], subject: str) -> None:
    """Refuse a flag that would have no effect on `subject`."""
    for name in flags:
        if name not in accepted:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {subject}.")


def solver_settings(configured: Mapping[str, Any], flagged: Mapping[str, Any]) -> dict[str, Any]:
    """Flags win. A file's options belong to the solver that it names, so another solver does not get them."""
    settings = {**configured, **flagged}
    if "solver" in configured and settings["solver"].lower() != configured["solver"].lower():
        settings.pop("options", None)
    return settings


def model_settings(assignments: Sequence[str] | None, flagged: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Each NAME=VALUE of --set, beside the settings that have flags of their own."""
    settings = dict(flagged or {})
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}.")
        name = name.strip().replace("-", "_")
        parsed = _toml_or_text(value)
        if settings.setdefault(name, parsed) != parsed:
            raise InputError(f"{name} is given twice, with different values.")
    return settings


def _toml_or_text(value: str) -> Any:
    try:
        return tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return value.strip()


def estimator_solver(
    config: Path | None, solver: str | None, time_limit: float | None, is_exact: bool = False
) -> dict[str, Any]:
    """The solver settings of an estimator. [acc] names a convex solver too, and serves if there is no [convex]."""
    from jccopt.core.settings import CONVEX_KEYS
    from jccopt.io.config import load_config

    sections = load_config(config)
    section = sections["exact"] if is_exact else sections["convex"] or sections["acc"]
    configured = {key: section[key] for key in CONVEX_KEYS if key in section}
    return solver_settings(configured, given(solver=solver, time_limit=time_limit))

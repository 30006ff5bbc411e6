"""From the flags of a problem to the keywords of `JCCProblem`."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from jccopt.cli.options import ProblemFlags
from jccopt.cli.settings import given
from jccopt.core.errors import InputError


def problem_settings(flags: ProblemFlags, named: Mapping[str, int | str]) -> dict[str, Any]:
    """Those that were given. `named` has what each name of a feature or column stands for."""
    from jccopt.io.config import KEYS

    settings = {name: value for name, value in given(**asdict(flags)).items() if name in KEYS["problem"]}
    if flags.l1_budget and len(flags.l1_budget) == 1:
        [settings["l1_budget"]] = flags.l1_budget  # one budget holds for every cluster
    if flags.feature_groups is not None:
        settings["feature_groups"] = _groups(flags.feature_groups)
    for name in settings.keys() & {"increasing", "decreasing"}:
        settings[name] = [named.get(text, _number_or_text(text)) for text in settings[name]]
    for name in settings.keys() & {"together", "apart"}:
        settings[name] = [_pair(name, text) for text in settings[name]]
    return settings


def _number_or_text(text: str) -> int | str:
    try:
        return int(text)
    except ValueError:
        return text


def _groups(text: str) -> list[str]:
    groups = [group.strip() for group in text.split(",")]
    if not all(groups):
        raise InputError(f"--feature-groups takes a group for each feature, such as a,a,b, not {text!r}.")
    return groups


def _pair(flag: str, text: str) -> tuple[int, int]:
    try:
        first, second = map(int, text.split(","))
    except ValueError:
        raise InputError(f"--{flag} takes the positions of two positives, such as 0,1, not {text!r}.") from None
    return first, second

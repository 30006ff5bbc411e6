"""The TOML configuration."""

import tomllib
from pathlib import Path
from typing import Any

from jccopt.core import checks
from jccopt.core.errors import InputError
from jccopt.core.files import ENCODING, reading
from jccopt.core.problem import SETTINGS
from jccopt.core.settings import ACCSettings, ExactSettings

KEYS = {"problem": SETTINGS, "exact": ExactSettings.names(), "acc": ACCSettings.names(), "parallel": ("cluster",)}


def read_toml(path: str | Path) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding=ENCODING))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"This is not valid TOML: {error}.") from None


def load_config(path: str | Path | None) -> dict[str, dict[str, Any]]:
    """The keywords of each section: for `JCCProblem.replace`, `solve_exact` and `solve_acc`."""
    config: dict[str, dict[str, Any]] = {section: {} for section in KEYS}
    if path is None:
        return config
    with reading(path):
        for section, settings in read_toml(path).items():
            if not isinstance(settings, dict):
                raise _outside_section(section)
            checks.choice("section", section, KEYS)
            for key in settings:
                checks.choice(f"[{section}] key", key, KEYS[section])
            config[section] = settings
        if not isinstance(config["parallel"].get("cluster", ""), str):
            raise InputError('cluster must be the address of a Dask scheduler, or "local".')
        ExactSettings.of(config["exact"])
        ACCSettings.of(config["acc"])
    return config


def _outside_section(key: str) -> InputError:
    sections = [section for section, keys in KEYS.items() if key in keys] or list(KEYS)
    headings = " or ".join(f"[{section}]" for section in sections)
    return InputError(f"The key {key!r} must stand under {headings}.")

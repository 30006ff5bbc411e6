"""The TOML configuration."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from jccopt.core import checks
from jccopt.core.errors import InputError
from jccopt.core.files import ENCODING, reading
from jccopt.core.problem import OPTIONAL_SETTINGS, SETTINGS
from jccopt.core.settings import CONVEX_KEYS, ACCSettings, ExactSettings, Settings

KEYS = {
    "problem": (*SETTINGS, *OPTIONAL_SETTINGS),
    "exact": ExactSettings.names(),
    "acc": ACCSettings.names(),
    "convex": CONVEX_KEYS,
    "parallel": ("cluster",),
}


def read_toml(path: str | Path) -> dict[str, Any]:
    text = Path(path).read_text(encoding=ENCODING)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"This is not valid TOML: {error}.{_name_lookalike(text, str(error))}") from None


def _name_lookalike(text: str, message: str) -> str:
    """A pasted no-break space or curly quote looks right, so its position alone does not help."""
    position = re.search(r"line (\d+), column (\d+)", message)
    if position is None:
        return ""
    line = text.split("\n")[int(position[1]) - 1]
    character = line[int(position[2]) - 1 :][:1]
    if character.isascii():
        return ""
    return f" There stands a {unicodedata.name(character, 'special character').lower()}; type it again in ASCII."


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
        Settings.of(config["convex"])
    return config


def _outside_section(key: str) -> InputError:
    sections = [section for section, keys in KEYS.items() if key in keys] or list(KEYS)
    headings = " or ".join(f"[{section}]" for section in sections)
    return InputError(f"The key {key!r} must stand under {headings}.")

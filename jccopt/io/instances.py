"""Instance files: a JCC problem as JSON."""

import json
from pathlib import Path
from typing import Any

from jccopt.core import checks
from jccopt.core.errors import InputError, unknown
from jccopt.core.files import reading
from jccopt.core.problem import SETTINGS, JCCProblem
from jccopt.datasets import bundled_instances
from jccopt.io.files import check_format, is_result, read_json_object, write_text

FORMAT = 1
REQUIRED = ("format", *SETTINGS, "positives", "negatives")
OPTIONAL = ("feature_names", "description")


def load_instance(source: str | Path) -> JCCProblem:
    """Read an instance file, or the bundled instance of that name."""
    path = Path(source)
    if not path.exists() and str(source) == path.stem:
        bundled = bundled_instances()
        if path.stem not in bundled:
            raise unknown("file or bundled instance", path.stem, bundled)
        path = bundled[path.stem]
    with reading(source):
        content = read_json_object(path)
        if is_result(content):
            raise InputError("This is the result of a solve, not an instance; to start from it, pass it as the start.")
        check_format(content, FORMAT)
        for key in content:
            checks.choice("key", key, REQUIRED + OPTIONAL)
        if missing := [key for key in REQUIRED if key not in content]:
            raise InputError(f"The instance lacks {', '.join(missing)}.")
        del content["format"]
        return JCCProblem(**content)


def instance_json(problem: JCCProblem) -> str:
    content: dict[str, Any] = {"format": FORMAT} | {name: getattr(problem, name) for name in SETTINGS}
    content |= {name: getattr(problem, name) for name in OPTIONAL if getattr(problem, name)}
    content |= {name: checks.dense(getattr(problem, name)).tolist() for name in ("positives", "negatives")}
    return json.dumps(content, separators=(",", ":")) + "\n"


def save_instance(problem: JCCProblem, path: str | Path) -> None:
    """Write an instance file. It holds every row of the data."""
    write_text(path, instance_json(problem))

"""Instance files: a JCC problem as JSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from jccopt.core import checks
from jccopt.core.errors import InputError, unknown
from jccopt.core.files import reading
from jccopt.core.problem import OPTIONAL_SETTINGS, PER_ROW, SETTINGS, JCCProblem
from jccopt.datasets import bundled_instances
from jccopt.io.files import check_format, is_result, read_json_object, write_text

FORMAT = 2  # it added constraints, groups of features and weights per row
REQUIRED = ("format", *SETTINGS, "positives", "negatives")
TEXTS = ("feature_names", "description")
OPTIONAL = (*OPTIONAL_SETTINGS, *TEXTS)


def load_instance(source: str | Path) -> JCCProblem:
    """Read a JCC problem from an instance file, or take one that comes with the package.

    Parameters
    ----------
    source : str or Path
        A file from `save_instance` or `jccopt generate`. A bare name that is no file names a bundled instance.

    Returns
    -------
    JCCProblem
        The rows, settings and constraints as they were saved, ready for `solve_exact` or `solve_acc`.

    Examples
    --------
    >>> from jccopt import load_instance
    >>> problem = load_instance("tiny-plain")
    >>> problem.n_positives, problem.n_negatives, problem.n_clusters
    (8, 10, 2)
    """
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
    """In format 1 where that can hold the problem, so that earlier releases read it."""
    optional = problem.stated_constraints
    if problem.feature_groups is not None:
        optional["feature_groups"] = problem.feature_groups
    has_row_weights = PER_ROW in problem.outline.settings.values()
    content: dict[str, Any] = {"format": FORMAT if optional or has_row_weights else 1}
    content |= {name: np.asarray(getattr(problem, name)).tolist() for name in SETTINGS}
    content |= optional
    content |= {name: getattr(problem, name) for name in TEXTS if getattr(problem, name)}
    content |= {name: checks.dense(getattr(problem, name)).tolist() for name in ("positives", "negatives")}
    return json.dumps(content, separators=(",", ":")) + "\n"


def save_instance(problem: JCCProblem, path: str | Path) -> None:
    """Write a problem as JSON, so that others can solve the very same one.

    The file holds every row of the data, so guard it like the table. It does not hold a table's preprocessing.

    Parameters
    ----------
    problem : JCCProblem
        Sparse rows are written dense.
    path : str or Path
        The file to write. Missing folders are made.

    Examples
    --------
    >>> from jccopt import JCCProblem, load_instance, save_instance
    >>> save_instance(JCCProblem([[2.0], [-2.0]], [[0.0]], l1_budget=5), "problem.json")
    >>> load_instance("problem.json").positives.tolist()
    [[2.0], [-2.0]]
    """
    write_text(path, instance_json(problem))

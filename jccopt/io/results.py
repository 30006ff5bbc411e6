"""Result files: the answer of a solve as JSON, with its preprocessing and without the problem's rows."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jccopt import __version__
from jccopt.core.constraints import CONSTRAINTS
from jccopt.core.errors import InputError
from jccopt.core.files import reading
from jccopt.core.result import Result
from jccopt.io.files import check_format, is_result, read_json_object, validated, write_text

FORMAT = 2  # it added constraints to the settings


def result_content(result: Result) -> dict[str, Any]:
    outline = result.outline
    routing = None if result.routing_features is None else outline.columns(result.routing_features).tolist()
    is_constrained = any(name in outline.settings for name in CONSTRAINTS)
    return {
        "format": FORMAT if is_constrained else 1,  # earlier releases read what they can
        "written_by": f"jccopt {__version__}",
        **result.to_dict(),
        "n_positives": outline.n_positives,
        "n_negatives": outline.n_negatives,
        "n_features": outline.n_features,
        "settings": outline.settings,
        "routing_features": routing,
        "preprocessing": None if outline.preprocessing is None else _plain(outline.preprocessing),
    }


def _plain(preprocessing: Any) -> dict[str, Any]:
    return {
        "origin": None if preprocessing.origin is None else asdict(preprocessing.origin),
        "columns": [asdict(column) for column in preprocessing.encoding.columns],
        "centre": preprocessing.centre.tolist(),
        "scale": preprocessing.scale.tolist(),
    }


def save_result(result: Result, path: str | Path) -> None:
    """Write a result as JSON, with the preprocessing of its table if it had one.

    The file holds none of the problem's rows, and only the number of its pairs. It has each positive's cluster,
    so only its owner may read it.

    Parameters
    ----------
    result : Result
        From `solve_exact`, `solve_acc`, `solve_model` or `load_result`.
    path : str or Path
        The file to write. Missing folders are made.

    Examples
    --------
    >>> from jccopt import load_instance, save_result, solve_exact
    >>> save_result(solve_exact(load_instance("tiny-plain")), "result.json")
    """
    if not isinstance(result, Result):
        raise InputError(f"Only the result of a solve can be saved as one, not a {type(result).__name__}.")
    write_text(path, json.dumps(result_content(result), allow_nan=False) + "\n", private=True)


def load_result(path: str | Path) -> Result:
    """Read a saved result, to predict with or to start a solve from.

    Parameters
    ----------
    path : str or Path
        A file from `save_result` or `jccopt solve -o`.

    Returns
    -------
    Result
        Its `problem` is None, and its objective and bound are those that were saved.

    Examples
    --------
    >>> from jccopt import load_instance, load_result, save_result, solve_exact
    >>> save_result(solve_exact(load_instance("tiny-plain")), "result.json")
    >>> result = load_result("result.json")
    >>> result.status, round(result.objective, 4)
    ('optimal', 2.9783)
    """
    from jccopt.io.result_schema import ResultFile  # pydantic and pandas would slow down every solve

    with reading(path):
        content = read_json_object(path)
        if not is_result(content):
            raise InputError("This is not the result of a solve; `jccopt solve -o` writes one.")
        if "format" not in content:
            raise InputError("This result has no format, and lacks its preprocessing; solve again with -o.")
        check_format(content, FORMAT)
        try:
            return validated(ResultFile, content).result()
        except InputError as error:
            raise InputError(f"The result file is damaged. {error}") from None

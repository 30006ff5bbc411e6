"""Results of solves, as people read them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import typer

from jccopt.cli.output import FAILED, INTERRUPTED, print_table
from jccopt.core.text import number, printable

if TYPE_CHECKING:
    from jccopt.core.checks import Floats
    from jccopt.core.problem import Outline
    from jccopt.core.result import Result

SHOWN_WEIGHTS = 6  # a judgement of what fits on a line
SMALL_LIMIT = 10  # of features; whoever asks for so few wants to see them all


def print_problem(source: str, outline: "Outline") -> None:
    print(f"{printable(source)}: {outline.summary}")


def print_clusters(result: "Result") -> None:
    if result.solution is None:
        return
    labels, coef, intercept = result.solution
    names = result.outline.shown_names
    shows_all = _has_small_limit(result.outline)
    n_shown = len(names) if shows_all else SHOWN_WEIGHTS
    rows: list[list[object]] = [["cluster", "size", "intercept", "weights" if shows_all else "largest weights"]]
    for cluster, weights in enumerate(coef):
        size = (labels == cluster).sum()
        rows.append([cluster, size, number(intercept[cluster], ".3g"), _largest_weights(weights, names, n_shown)])
    print()
    print_table(rows, left=(3,))


def _has_small_limit(outline: "Outline") -> bool:
    from jccopt.core.constraints import FEATURE_LIMITS

    return any(outline.settings[name] <= SMALL_LIMIT for name in FEATURE_LIMITS if name in outline.settings)


def _largest_weights(weights: "Floats", names: Sequence[str], n_shown: int) -> str:
    [nonzero] = weights.nonzero()
    used = sorted(nonzero.tolist(), key=lambda feature: -abs(weights[feature]))
    if not used:
        return "none"
    text = ", ".join(f"{names[feature]} {weights[feature]:+.3g}" for feature in used[:n_shown])
    if len(used) > n_shown:
        text += f" and {len(used) - n_shown} more"
    return text


def exit_for(results: Iterable["Result"]) -> None:
    """End the command if one of the solves was interrupted or infeasible."""
    statuses = {result.status for result in results}
    if "interrupted" in statuses:
        raise typer.Exit(INTERRUPTED)
    if "infeasible" in statuses:
        raise typer.Exit(FAILED)

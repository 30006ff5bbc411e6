"""Results of solves, as people read them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

from jccopt.cli.output import print_table
from jccopt.core.text import number, printable

if TYPE_CHECKING:
    from jccopt.core.problem import Outline
    from jccopt.core.result import Result

SHOWN_WEIGHTS = 6


def print_problem(source: str, outline: "Outline") -> None:
    print(f"{printable(source)}: {outline.summary}")


def print_clusters(result: "Result") -> None:
    if result.solution is None:
        return
    labels, coef, intercept = result.solution
    names = result.outline.shown_names
    rows: list[list[object]] = [["cluster", "size", "intercept", "largest weights"]]
    for cluster, weights in enumerate(coef):
        used = sorted(weights.nonzero()[0], key=lambda position: -abs(weights[position]))
        shown = ", ".join(f"{names[position]} {weights[position]:+.3g}" for position in used[:SHOWN_WEIGHTS])
        more = f" and {len(used) - SHOWN_WEIGHTS} more" if len(used) > SHOWN_WEIGHTS else ""
        rows.append([cluster, (labels == cluster).sum(), number(intercept[cluster], ".3g"), shown + more or "none"])
    print()
    print_table(rows, left=(3,))


def exit_for(results: Iterable["Result"]) -> None:
    statuses = {result.status for result in results}
    if statuses & {"interrupted", "infeasible"}:
        raise typer.Exit(130 if "interrupted" in statuses else 1)

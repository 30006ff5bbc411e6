"""Plots of how a solve went."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jccopt.core.result import Progress, Result
from jccopt.reports import subjects
from jccopt.reports.style import BLUE, GUIDE, VERMILION, line_styles, titled_axes, with_legend
from jccopt.studies.comparison import Comparison


def plot_acc_trace(result: Result | Comparison, ax: Axes | None = None) -> Axes:
    """Draw the objective at each step of ACC's best start, and what a comparison proved about the optimum.

    Parameters
    ----------
    result : Result or Comparison
        What `solve_acc` or `compare` returned.
    ax : Axes, optional
        Where to draw. By default pyplot's current axes.

    Returns
    -------
    Axes
        Those that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from jccopt import compare, load_instance
    >>> from jccopt.reports import plot_acc_trace
    >>> comparison = compare(load_instance("tiny-plain"))
    >>> ax = plot_acc_trace(comparison, Figure().add_subplot())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['improved ACC', 'published ACC', 'optimum']
    """
    searches = subjects.acc_results("plot_acc_trace", result)
    ax = titled_axes(ax, "ACC's best start", "step", "objective")
    for (label, search), style in zip(searches.items(), line_styles(), strict=False):
        objectives = [step.objective or np.nan for step in search.trace]
        ax.plot(objectives, marker="o", markersize=4, label=label, **style)
    if isinstance(result, Comparison):
        _mark_optimum(ax, result)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return with_legend(ax)


def _mark_optimum(ax: Axes, comparison: Comparison) -> None:
    lower, upper = comparison.bracket
    if comparison.is_proved:
        ax.axhline(upper, label="optimum", **GUIDE)
    else:
        ax.axhspan(lower, upper, color="#dddddd", label="where the optimum lies")


def plot_exact_trace(result: Result | Comparison, ax: Axes | None = None) -> Axes:
    """Draw the exact search's best objective and proved bound over time. The optimum lies between them.

    Parameters
    ----------
    result : Result or Comparison
        What `solve_exact`, `solve_model` or `compare` returned.
    ax : Axes, optional
        Where to draw. By default pyplot's current axes.

    Returns
    -------
    Axes
        Those that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from jccopt import compare, load_instance
    >>> from jccopt.reports import plot_exact_trace
    >>> comparison = compare(load_instance("tiny-plain"))
    >>> ax = plot_exact_trace(comparison, Figure().add_subplot())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['incumbent', 'proved bound']
    """
    result = subjects.exact_result("plot_exact_trace", result)
    start = Progress(seconds=0.0, objective=None, lower_bound=0.0)
    end = Progress(result.seconds, result.objective, result.lower_bound)
    seconds, incumbents, bounds = np.array([start, *result.trace, end], float).T  # None becomes NaN, a gap in the line
    ax = titled_axes(ax, "The exact search", "seconds", "objective")
    ax.step(seconds, incumbents, where="post", marker=".", color=BLUE, label="incumbent")
    ax.step(seconds, bounds, where="post", marker=".", color=VERMILION, label="proved bound")
    ax.set(xlim=(0, None), ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(nbins=5))
    return with_legend(ax, "lower right")

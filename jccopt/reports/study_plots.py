"""Plots of a solver study."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from jccopt.core.checks import Floats
from jccopt.reports import subjects
from jccopt.reports.style import line_styles, plain_label, titled_axes, with_legend

if TYPE_CHECKING:
    from jccopt.studies.solver_study import SolverStudy

SHORTEST_SECONDS = 1e-4  # a clock tells nothing under this
MOMENTS = 200  # at which the bounds are drawn


def plot_performance_profile(study: "SolverStudy", ax: Axes | None = None) -> Axes:
    """Draw, for each exact run, the share of instances that it proves within a factor of the fastest's time.

    Parameters
    ----------
    study : SolverStudy
        What `solver_study` returned.
    ax : Axes, optional
        Where to draw. By default pyplot's current axes.

    Returns
    -------
    Axes
        Those that were drawn on.

    Examples
    --------
    >>> from pathlib import Path
    >>> from matplotlib.figure import Figure
    >>> from jccopt import solver_study
    >>> from jccopt.reports import plot_performance_profile
    >>> _ = Path("study.toml").write_text('title = "One"\\ninstances = [{files = ["tiny-plain"]}]')
    >>> ax = plot_performance_profile(solver_study("study.toml"), Figure().add_subplot())
    >>> float(ax.lines[0].get_ydata()[-1])
    1.0
    """
    subjects.check_study("plot_performance_profile", study)
    ax = titled_axes(ax, "Performance profile", "times the fastest's seconds", "share of instances proved")
    runs = study.runs.assign(seconds=study.runs["seconds"].clip(lower=SHORTEST_SECONDS).where(study.is_proved))
    runs["ratio"] = runs["seconds"] / runs.groupby(["instance", "seed"])["seconds"].transform("min")
    end = 2 * np.nanmax([1.0, *runs["ratio"]])
    for (name, own), style in zip(
        runs[runs["method"] == "exact"].groupby("run", sort=False), line_styles(), strict=False
    ):
        ratios = np.sort(own["ratio"].dropna())
        factors = np.concatenate([[1.0], ratios, [end]])
        shares = ratios.searchsorted(factors, "right") / len(own)
        ax.step(factors, shares, where="post", label=plain_label(name), **style)
    ax.set(xscale="log", xlim=(1, end), ylim=(-0.02, 1.02))
    return with_legend(ax, "lower right")


def plot_bounds_over_time(study: "SolverStudy", ax: Axes | None = None) -> Axes:
    """Draw each exact run's proved bound over time, as a mean share of the best objective of each instance.

    Parameters
    ----------
    study : SolverStudy
        What `solver_study` returned.
    ax : Axes, optional
        Where to draw. By default pyplot's current axes.

    Returns
    -------
    Axes
        Those that were drawn on.

    Examples
    --------
    >>> from pathlib import Path
    >>> from matplotlib.figure import Figure
    >>> from jccopt import solver_study
    >>> from jccopt.reports import plot_bounds_over_time
    >>> _ = Path("study.toml").write_text('title = "One"\\ninstances = [{files = ["tiny-plain"]}]')
    >>> ax = plot_bounds_over_time(solver_study("study.toml"), Figure().add_subplot())
    >>> round(float(ax.lines[0].get_ydata()[-1]), 3)
    1.0
    """
    subjects.check_study("plot_bounds_over_time", study)
    ax = titled_axes(ax, "Bounds over time", "seconds", "bound, as a share of the best objective")
    runs = study.runs.assign(best=study.best_objectives, trace=study.traces)
    runs = runs[(runs["method"] == "exact") & (runs["best"] > 0)]
    moments = np.geomspace(SHORTEST_SECONDS, 1.5 * np.nanmax([SHORTEST_SECONDS, *runs["seconds"]]), MOMENTS)
    for (name, own), style in zip(runs.groupby("run", sort=False), line_styles(), strict=False):
        shares = [_bounds_at(moments, trace) / best for trace, best in zip(own["trace"], own["best"], strict=True)]
        ax.plot(moments, np.mean(shares, axis=0), label=plain_label(name), **style)
    ax.set(xscale="log", ylim=(-0.02, 1.02))
    return with_legend(ax, "upper left")


def _bounds_at(moments: Floats, trace: list[list[float | None]]) -> Floats:
    seconds, _, bounds = np.array([[0.0, None, 0.0], *trace], float).T
    return np.fmax.accumulate(bounds)[seconds.searchsorted(moments, "right") - 1]

"""Plots of a fitted model or selector."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from jccopt.core import checks
from jccopt.core.errors import InputError
from jccopt.reports import subjects
from jccopt.reports.style import (
    BLUE,
    GUIDE,
    ORANGE,
    VERMILION,
    ZERO_LINE,
    line_styles,
    plain_label,
    plain_text,
    titled_axes,
    with_legend,
)

if TYPE_CHECKING:
    from jccopt.models.base import RiskClassifier
    from jccopt.models.hsic.estimator import HSICLasso
    from jccopt.models.linear.description import LinearDescription
    from jccopt.models.pipeline import RiskPipeline

    type Linear = RiskPipeline | RiskClassifier | LinearDescription

# Like the margins below, these are judgements of what is easy to read.
MOST_FEATURES = 10  # that one plot names
BAR_HEIGHT = 0.4  # of a row, which has two bars
FEWEST_BAR_ROWS = 4  # so that one or two bars do not fill the plot
FLAT_END = 0.08  # of a curve's width, drawn beyond each outer knot


def plot_cluster(model: "Linear", cluster: int = 0, ax: Axes | None = None) -> Axes:
    """Draw a cluster's heaviest weights, beside how far its patients are from the negatives.

    The weights are log odds per standard deviation, and the distances standard deviations. Those are left out for a
    cluster so small that they would describe individuals.

    Parameters
    ----------
    model : RiskPipeline, estimator or description
        A fitted linear model, such as `jcc`, `slsvm` or `logistic`, or what its `explain()` returned.
    cluster : int, default 0
        Which cluster, counting from 0.
    ax : Axes, optional
        Where to draw. By default pyplot's current axes.

    Returns
    -------
    Axes
        Those that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from jccopt import make_model
    >>> from jccopt.datasets import make_planted
    >>> from jccopt.reports import plot_cluster
    >>> cohort = make_planted(n_features=4)
    >>> model = make_model("logistic").fit(cohort.rows, cohort.outcome)
    >>> ax = plot_cluster(model, ax=Figure().add_subplot())
    >>> ax.get_title("left"), len(ax.get_yticks())
    ('Weights, from 40 rows with "outcome = 1"', 4)
    """
    description = subjects.linear_description("plot_cluster", model)
    shown = description.clusters[checks.integer("cluster", cluster, 0, len(description.clusters) - 1)]
    ax = titled_axes(ax, plain_text(description.title(cluster)), "in standard deviations")

    by_feature = {weight.feature: weight for weight in shown.weights}  # the pieces of a curve share one bar
    weights = sorted(by_feature.values(), key=lambda weight: -abs(weight.standardised))[:MOST_FEATURES]
    rows = np.arange(len(weights))
    ax.barh(
        rows - BAR_HEIGHT / 2,
        [weight.standardised for weight in weights],
        BAR_HEIGHT,
        color=BLUE,
        label="log odds for one",
    )
    distances = [weight.difference for weight in weights if weight.difference is not None]  # all or none
    if distances:
        ax.barh(rows + BAR_HEIGHT / 2, distances, BAR_HEIGHT, color=ORANGE, label="cases' distance from the others")
    ax.set_yticks(rows, [plain_label(weight.feature) for weight in weights])
    ax.set_ylim(max(len(weights), FEWEST_BAR_ROWS) + 0.9, -0.6)  # the heaviest on top, and room for the legend below
    ax.axvline(0, **ZERO_LINE)
    return with_legend(ax, "lower right")


def plot_curve(model: "Linear", column: str, ax: Axes | None = None) -> Axes:
    """Draw what a column that bends adds to the log odds, with a line for each subgroup.

    Parameters
    ----------
    model : RiskPipeline, estimator or description
        A fitted `jcc` model, or what its `explain()` returned.
    column : str
        The column's name.
    ax : Axes, optional
        Where to draw. By default pyplot's current axes.

    Returns
    -------
    Axes
        Those that were drawn on.

    Examples
    --------
    >>> import pandas as pd
    >>> from matplotlib.figure import Figure
    >>> from jccopt import make_model
    >>> from jccopt.reports import plot_curve
    >>> table = pd.DataFrame({"sodium": list(range(120, 160)) * 5})
    >>> model = make_model("jcc").fit(table, abs(table["sodium"] - 140) > 12)
    >>> plot_curve(model, "sodium", Figure().add_subplot()).get_xlabel()
    'sodium'
    """
    description = subjects.linear_description("plot_curve", model)
    checks.choice("column that bends", column, [shape.column for shape in description.clusters[0].shapes])
    ax = titled_axes(ax, "", plain_label(column), "log odds")
    for (label, cluster), style in zip(enumerate(description.clusters), line_styles(), strict=False):
        [shape] = [shape for shape in cluster.shapes if shape.column == column]
        beyond = FLAT_END * (shape.knots[-1] - shape.knots[0])
        values = [shape.knots[0] - beyond, *shape.knots, shape.knots[-1] + beyond]
        name = f"subgroup {label}" if len(description.clusters) > 1 else None
        heights = np.interp(values, shape.knots, shape.log_odds)
        ax.plot(values, heights, marker="o", markersize=3, markevery=slice(1, -1), label=name, **style)
    # On one scale, a slight curve looks slight.
    everywhere = [height for cluster in description.clusters for shape in cluster.shapes for height in shape.log_odds]
    ax.update_datalim([(shape.knots[0], min(everywhere)), (shape.knots[0], max(everywhere))])
    ax.axhline(0, **GUIDE)
    return with_legend(ax)


def plot_stability(model: "Linear", ax: Axes | None = None) -> Axes:
    """Draw the held-out AUC and the folds' agreement for each number of clusters that tuning tried.

    Parameters
    ----------
    model : RiskPipeline, estimator or description
        A fitted `jcc` model that chose among several numbers of clusters, or what its `explain()` returned.
    ax : Axes, optional
        Where to draw. By default pyplot's current axes.

    Returns
    -------
    Axes
        Those that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from jccopt import make_model
    >>> from jccopt.datasets import make_planted
    >>> from jccopt.reports import plot_stability
    >>> cohort = make_planted(n_features=4)
    >>> model = make_model("jcc", n_clusters=[1, 2]).fit(cohort.rows, cohort.outcome)
    >>> plot_stability(model, Figure().add_subplot()).get_xticks().tolist()
    [1, 2]
    """
    description = subjects.linear_description("plot_stability", model)
    if not description.candidates:
        raise InputError("This model tried no numbers of clusters. Fit make_model('jcc', n_clusters=[1, 2, 3]).")
    n_clusters = [candidate.n_clusters for candidate in description.candidates]
    stabilities = [candidate.stability for candidate in description.candidates]
    aucs = [candidate.auc for candidate in description.candidates]
    ax = titled_axes(ax, "Choosing the clusters", "clusters")
    ax.plot(n_clusters, stabilities, "o-", color=BLUE, label="stability (adjusted Rand index)")
    ax.plot(n_clusters, aucs, "s--", color=VERMILION, label="held-out AUC")
    ax.axvline(len(description.clusters), label="chosen", **GUIDE)
    ax.set(xticks=n_clusters, ylim=(0, 1.05))
    return with_legend(ax, "lower left")


def plot_lasso_path(selector: "HSICLasso", ax: Axes | None = None) -> Axes:
    """Draw each feature's weight as the penalty falls. The ten heaviest are named, and the others are grey.

    Parameters
    ----------
    selector : HSICLasso
        A fitted selector.
    ax : Axes, optional
        Where to draw. By default pyplot's current axes.

    Returns
    -------
    Axes
        Those that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from jccopt import HSICLasso
    >>> from jccopt.datasets import make_planted
    >>> from jccopt.reports import plot_lasso_path
    >>> cohort = make_planted(n_clusters=1)
    >>> selector = HSICLasso(2).fit(cohort.rows, cohort.outcome)
    >>> ax = plot_lasso_path(selector, Figure().add_subplot())
    >>> sorted(text.get_text() for text in ax.get_legend().get_texts())
    ['x0', 'x1']
    """
    subjects.check_selector("plot_lasso_path", selector)
    ax = titled_axes(ax, "The lasso's path", "penalty", "weight")
    penalties = selector.path_penalties_
    weights = selector.path_weights_
    named = selector.ranking_[:MOST_FEATURES].tolist()
    for feature, chosen, style in zip(named, selector.summary(), line_styles(), strict=False):
        ax.plot(penalties, weights[:, feature], label=plain_label(chosen["feature"]), **style)
    for feature in np.setdiff1d(np.flatnonzero(weights.any(axis=0)), named):
        ax.plot(penalties, weights[:, feature], color="#bbbbbb", linewidth=0.7)
    ax.invert_xaxis()
    return with_legend(ax, "upper left")

"""Each function draws on `ax`, by default pyplot's current axes, and returns it."""

from collections.abc import Iterator
from itertools import cycle, product
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jccopt.core.text import counted, printable
from jccopt.studies.comparison import METHOD_NAMES, Comparison

if TYPE_CHECKING:
    from jccopt.models.hsic.estimator import HSICLasso
    from jccopt.studies.results import Evaluation

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # told apart by the colour-blind too
GUIDE: dict[str, Any] = {"color": "#777777", "linewidth": 0.8, "linestyle": ":"}
MOST_FEATURES, LONGEST_NAME = 10, 34


def _axes(ax: Axes | None, title: str, x: str, y: str = "") -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()
    ax.set(xlabel=x, ylabel=y)
    ax.set_title(title, loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _styles() -> Iterator[dict[str, Any]]:
    return ({"color": colour, "linestyle": line} for line, colour in cycle(product(("-", "--", "-."), COLOURS)))


def _label(name: str) -> str:
    """A user's text, which Matplotlib must neither typeset as mathematics nor leave out of a legend."""
    text = printable(name)
    if len(text) > LONGEST_NAME:
        text = f"{text[: LONGEST_NAME - 13]}…{text[-12:]}"
    return " " * text.startswith("_") + text.replace("$", r"\$")


def _legend(ax: Axes, **placement: Any) -> Axes:
    handles = ax.get_legend_handles_labels()[0]
    if len(handles) > 6:
        placement = {"loc": "upper left", "bbox_to_anchor": (1.0, 1.0)}
    if handles:
        ax.legend(frameon=False, fontsize="small", **placement)
    return ax


def plot_roc(evaluation: "Evaluation", ax: Axes | None = None) -> Axes:
    ax = _axes(ax, "ROC curve", "false-alarm rate", "detection rate")
    for (name, score), style in zip(evaluation.models.items(), _styles(), strict=False):
        ax.plot(
            [0, *np.linspace(0, 1, len(score.roc))],
            [0, *score.roc],
            label=f"{_label(name)}, AUC {score.auc:.3f}",
            **style,
        )
    ax.plot([0, 1], [0, 1], **GUIDE)
    return _legend(ax, loc="lower right")


def plot_calibration(evaluation: "Evaluation", ax: Axes | None = None) -> Axes:
    ax = _axes(ax, "Calibration", "predicted risk", "observed share")
    for (name, score), style in zip(evaluation.models.items(), _styles(), strict=False):
        ax.plot(
            score.calibration["risk"],
            score.calibration["observed"],
            marker="o",
            markersize=3,
            label=_label(name),
            **style,
        )
    ax.axline((0, 0), slope=1, **GUIDE)
    return _legend(ax, loc="upper left")


def plot_net_benefit(evaluation: "Evaluation", ax: Axes | None = None) -> Axes:
    from jccopt.validation.measures import THRESHOLDS

    ax, share = _axes(ax, "Net benefit", "risk at which one acts", "net detections per patient"), evaluation.prevalence
    for (name, score), style in zip(evaluation.models.items(), _styles(), strict=False):
        ax.plot(THRESHOLDS, score.net_benefit, label=_label(name), **style)
    ax.plot(THRESHOLDS, share - (1 - share) * THRESHOLDS / (1 - THRESHOLDS), label="acting on everyone", **GUIDE)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.set(ylim=(-0.15 * share, 1.05 * share), xlim=(0, min(1.0, 4 * share)))
    return _legend(ax, loc="upper right")


def plot_cluster(model: Any, cluster: int = 0, ax: Axes | None = None) -> Axes:
    """The cluster's heaviest weights, beside how far its patients are from the negatives."""
    clusters = model.explain().clusters
    weights, title = clusters[cluster].weights[:MOST_FEATURES], f"Cluster {cluster}: " * (len(clusters) > 1)
    ax, rows = (
        _axes(ax, title + counted(clusters[cluster].size, "positive"), "in standard deviations"),
        np.arange(len(weights)),
    )
    ax.barh(rows - 0.2, [each.standardised for each in weights], 0.4, color=COLOURS[0], label="weight")
    if weights and weights[0].difference is not None:
        ax.barh(
            rows + 0.2,
            [each.difference for each in weights],
            0.4,
            color=COLOURS[4],
            label="distance from the negatives",
        )
    ax.set_yticks(rows, [_label(each.feature) for each in weights])
    ax.set_ylim(max(len(weights), 4) + 0.9, -0.6)
    ax.axvline(0, color="black", linewidth=0.6)
    return _legend(ax, loc="lower right")


def plot_stability(model: Any, ax: Axes | None = None) -> Axes:
    ax, tried = _axes(ax, "Choosing the clusters", "clusters"), model.explain()
    counts = [each.n_clusters for each in tried.candidates]
    ax.plot(
        counts,
        [each.stability for each in tried.candidates],
        "o-",
        color=COLOURS[0],
        label="stability (adjusted Rand index)",
    )
    ax.plot(counts, [each.auc for each in tried.candidates], "s--", color=COLOURS[1], label="held-out AUC")
    ax.axvline(len(tried.clusters), label="chosen", **GUIDE)
    ax.set(xticks=counts, ylim=(0, 1.05))
    return _legend(ax, loc="lower left")


def plot_acc_trace(comparison: Comparison, ax: Axes | None = None) -> Axes:
    ax, (lower, upper) = _axes(ax, "ACC's best start", "step", "objective"), comparison.bracket
    searches = {method: result for method, result in comparison.results.items() if method != "exact"}
    for (method, result), style in zip(searches.items(), _styles(), strict=False):
        remark = ", without cohesion" * bool(method == "acc-paper" and result.outline.settings["cohesion"])
        ax.plot(
            [each.objective or np.nan for each in result.trace],
            marker="o",
            markersize=4,
            label=METHOD_NAMES[method] + remark,
            **style,
        )
    if comparison.is_proved:
        ax.axhline(upper, label="optimum", **GUIDE)
    else:
        ax.axhspan(lower, upper, color="#dddddd", label="where the optimum lies")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return _legend(ax)


def plot_exact_trace(comparison: Comparison, ax: Axes | None = None) -> Axes:
    ax, result = _axes(ax, "The exact search", "seconds", "objective"), comparison.results["exact"]
    points = np.array([(0.0, None, 0.0), *result.trace, (result.seconds, result.objective, result.lower_bound)], float)
    for column, name in ((1, "incumbent"), (2, "proved bound")):
        ax.step(points[:, 0], points[:, column], where="post", marker=".", color=COLOURS[column - 1], label=name)
    ax.set(xlim=(0, None), ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(5))
    return _legend(ax, loc="lower right")


def plot_lasso_path(selector: "HSICLasso", ax: Axes | None = None) -> Axes:
    ax = _axes(ax, "The lasso's path", "penalty", "weight")
    named = dict(zip(selector.ranking_[:MOST_FEATURES].tolist(), selector.summary(), strict=False))
    for (feature, chosen), style in zip(named.items(), _styles(), strict=False):
        ax.plot(selector.path_penalties_, selector.path_weights_[:, feature], label=_label(chosen["feature"]), **style)
    for feature in set(np.flatnonzero(selector.path_weights_.any(axis=0))) - named.keys():
        ax.plot(selector.path_penalties_, selector.path_weights_[:, feature], color="#bbbbbb", linewidth=0.7)
    ax.invert_xaxis()
    return _legend(ax, loc="upper left")

"""What each kind of result puts on its page."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from jccopt import __version__
from jccopt.core.errors import InputError
from jccopt.core.text import counted, listed
from jccopt.io.files import write_text
from jccopt.reports import plots
from jccopt.studies.comparison import Comparison

Table = Sequence[Sequence[object]]  # the header first


@dataclass
class Chapter:
    kind: str
    conclusion: str
    summary: str = ""
    figures: Mapping[str, Callable[..., Any]] = field(default_factory=dict)  # by their captions
    tables: Mapping[str, Table] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)


def write_report(result: Any, path: str | Path, settings: Mapping[str, Any] | None = None) -> None:
    """One self-contained page, without patient rows, on an evaluation, a comparison, a fitted pipeline or HSICLasso.

    A mapping from names to such results gives each a chapter. `settings` are recorded beside the result's own.
    """
    chapters = {
        name: _chapter(each) for name, each in (result if isinstance(result, Mapping) else {"": result}).items()
    }
    recorded = {name: value for each in chapters.values() for name, value in each.settings.items()} | dict(
        settings or {}
    )
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn", "pandas", "numba"))
    template = jinja2.Template(Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True)
    page = template.render(
        chapters=chapters,
        drawn=_drawn,
        settings={name: value for name, value in recorded.items() if value is not None and value is not False},
        versions=f"jccopt {__version__}, Python {python_version()}, {libraries}",
        today=date.today(),
    )
    write_text(path, page)


def _drawn(plot: Callable[..., Any]) -> str:
    """As an image of its own, in which nothing can run."""
    style: Any = {"svg.fonttype": "none", "font.size": 9}
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore", category=UserWarning):  # missing glyphs
        figure, svg = Figure((5.6, 3.6), layout="constrained"), io.BytesIO()
        plot(ax=figure.add_subplot())
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _chapter(result: Any) -> Chapter:
    if isinstance(result, Comparison):
        return _comparison(result)
    from jccopt.models.hsic.estimator import HSICLasso
    from jccopt.models.pipeline import RiskPipeline
    from jccopt.studies.results import Evaluation

    kinds: dict[type, Callable[[Any], Chapter]] = {Evaluation: _evaluation, RiskPipeline: _model, HSICLasso: _selection}
    if type(result) not in kinds or (isinstance(result, RiskPipeline) and not hasattr(result, "explain")):
        raise InputError(
            "A report is made from an evaluation, a comparison, a model that can be explained, or HSICLasso."
        )
    return kinds[type(result)](result)


def _comparison(comparison: Comparison) -> Chapter:
    figures = {"Each step of the best start, against the optimum.": partial(plots.plot_acc_trace, comparison)}
    figures["The optimum lies between the two lines."] = partial(plots.plot_exact_trace, comparison)
    summary = comparison.best.outline.summary + "."
    return Chapter(
        "Exact against ACC",
        comparison.conclusion,
        summary,
        figures,
        {"Methods": comparison.table()},
        comparison.remarks(),
    )


def _evaluation(evaluation: Any) -> Chapter:
    figures = {
        "Higher is better. The diagonal is chance.": partial(plots.plot_roc, evaluation),
        "Honest risks lie on the diagonal.": partial(plots.plot_calibration, evaluation),
        "A model helps where it is above both acting on everyone and zero.": partial(
            plots.plot_net_benefit, evaluation
        ),
    }
    return Chapter(
        "Evaluation",
        evaluation.conclusion,
        evaluation.summary,
        figures if evaluation.models else {},
        evaluation.tables(),
        evaluation.remarks(),
        {"random_state": evaluation.random_state},
    )


def _model(model: Any) -> Chapter:
    described, used = model.explain(), model.used_columns_
    clusters = getattr(described, "clusters", [])
    found = f"finds {len(clusters)} subgroups among the positives, and " if len(clusters) > 1 else ""
    conclusion = (
        f"The {model.name} model {found}uses {len(used):,} of {counted(model.preprocessor.n_features_in_, 'column')}."
    )
    figures: dict[str, Callable[..., Any]] = {
        f"The heaviest weights of cluster {at}, and its profile."
        if len(clusters) > 1
        else "The heaviest weights.": partial(plots.plot_cluster, model, at)
        for at, cluster in enumerate(clusters)
        if cluster.weights
    }
    if len(getattr(described, "candidates", ())) > 1:
        figures["Clusters count if the folds agree on them."] = partial(plots.plot_stability, model)
    settings = model.classifier.get_params() | {"threshold": model.threshold_}
    summary = f"Positive class: {model.pos_label_}. Columns used: {listed(used, 5) or 'none'}."
    return Chapter(
        "Risk model",
        conclusion,
        summary,
        figures,
        described.tables(),
        [*described.remarks(), *model.preprocessor.report()],
        settings,
    )


def _selection(selector: Any) -> Chapter:
    names = [each["feature"] for each in selector.summary()]
    conclusion = f"HSIC Lasso selects {len(names):,} of {counted(selector.n_features_in_, 'feature')}"
    return Chapter(
        "Feature selection",
        conclusion + (f", led by {listed(names, 3)}." if names else "."),
        (
            "Relevance is a feature's own dependence with the target, "
            "from 0 to 1. Its weight discounts what others say too."
        ),
        {"Features enter as the penalty falls.": partial(plots.plot_lasso_path, selector)},
        {"Selected features": selector.table()},
        settings=selector.get_params(),
    )

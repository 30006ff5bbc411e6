"""What each kind of result puts on its page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from jccopt.core.errors import InputError
from jccopt.core.privacy import FEWEST_PATIENTS
from jccopt.core.text import Summary, counted, listed
from jccopt.reports import evaluation_plots, model_plots, solve_plots, study_plots
from jccopt.studies.comparison import Comparison

if TYPE_CHECKING:
    from jccopt.models.hsic.estimator import HSICLasso
    from jccopt.models.linear.description import LinearDescription
    from jccopt.models.pipeline import RiskPipeline
    from jccopt.studies.results import Evaluation
    from jccopt.studies.solver_study import SolverStudy

    type Reportable = Evaluation | Comparison | SolverStudy | RiskPipeline | HSICLasso

Plot = Callable[[Axes], Axes]
Table = Sequence[Sequence[object]]  # the header first

# How many names a sentence lists before "and 7 more"; a judgement of what reads well.
LISTED_COLUMNS = 5
LISTED_FEATURES = 3


@dataclass(frozen=True)
class Chapter:
    kind: str
    conclusion: str
    summary: str
    figures: Mapping[str, Plot]  # by their captions
    tables: Mapping[str, Table]  # by their titles
    remarks: Sequence[str] = ()
    settings: Mapping[str, object] = field(default_factory=dict)
    curves: Mapping[str, Plot] = field(default_factory=dict)  # small figures, by their columns
    appendix: Sequence[str] = ()


def chapter_of(result: "Reportable") -> Chapter:
    if isinstance(result, Comparison):
        return _comparison(result)
    # These load scikit-learn, which a comparison does without.
    from jccopt.models.hsic.estimator import HSICLasso
    from jccopt.models.pipeline import RiskPipeline
    from jccopt.studies.results import Evaluation
    from jccopt.studies.solver_study import SolverStudy

    if isinstance(result, SolverStudy):
        return _study(result)
    if isinstance(result, Evaluation):
        return _evaluation(result)
    if isinstance(result, HSICLasso):
        return _selection(result)
    if isinstance(result, RiskPipeline) and result.can_be_explained:
        return _model(result)
    raise InputError(
        "A report is made from an evaluation, a comparison, a study, a model that can be explained, or HSICLasso."
    )


def _comparison(comparison: Comparison) -> Chapter:
    figures: dict[str, Plot] = {}
    if comparison.best.solution is not None:
        figures["Each step of the best start, against the optimum."] = partial(solve_plots.plot_acc_trace, comparison)
        if "exact" in comparison.results:
            figures["The optimum lies between the two lines."] = partial(solve_plots.plot_exact_trace, comparison)
    tables = {"Methods": comparison.table(), "What each constraint costs": comparison.cost_table()}
    return Chapter(
        kind="Exact against ACC",
        conclusion=comparison.conclusion,
        summary=f"{comparison.best.outline.summary}.",
        figures=figures,
        tables={title: table for title, table in tables.items() if table},
        remarks=comparison.remarks(),
    )


def _study(study: "SolverStudy") -> Chapter:
    runs = study.runs
    drawings = {
        "Higher and further left is better.": study_plots.plot_performance_profile,
        "At 1, every instance is proved.": study_plots.plot_bounds_over_time,
    }
    n_instances = len(runs) // runs["run"].nunique()
    return Chapter(
        kind="Solver study",
        conclusion=study.title,
        summary=f"{counted(len(runs), 'run')} on {counted(n_instances, 'instance')}; {study.is_proved.sum():,} proved.",
        figures={caption: partial(draw, study) for caption, draw in drawings.items() if "exact" in set(runs["method"])},
        tables=study.tables(),
        remarks=[
            "A failed run counts with its time limit. The gap is the mean of what each run left open, and "
            "above best the mean distance from the lowest objective of any run on the same instance."
        ],
    )


def _evaluation(evaluation: "Evaluation") -> Chapter:
    drawings = {
        "Higher is better. The diagonal is chance.": evaluation_plots.plot_roc,
        "Honest risks lie on the diagonal.": evaluation_plots.plot_calibration,
        "A model helps where it is above both acting on everyone and zero.": evaluation_plots.plot_net_benefit,
    }
    figures = {caption: partial(draw, evaluation) for caption, draw in drawings.items()}
    return Chapter(
        kind="Evaluation",
        conclusion=evaluation.conclusion,
        summary=evaluation.summary,
        figures=figures if evaluation.models else {},
        tables=evaluation.tables(),
        remarks=evaluation.remarks(),
        settings={"random_state": evaluation.random_state},
    )


def _model(model: "RiskPipeline") -> Chapter:
    from jccopt.models.linear.description import LinearDescription

    if model.describes_few_patients:
        raise InputError(f"A class has under {FEWEST_PATIENTS} patients, so a report would describe them.")
    description: Summary = model.explain()
    used = model.used_columns_
    finding = f"uses {len(used):,} of {counted(model.preprocessor.n_features_in_, 'column')}"
    chapter = Chapter(
        kind="Risk model",
        conclusion=f'The {model.name} model of "{model.classifier.outcome_words_.event}" {finding}.',
        summary=f"Columns used: {listed(used, LISTED_COLUMNS) or 'none'}.",
        figures={},
        tables=description.tables(),
        remarks=[*description.remarks(), *model.preprocessor.report()],
        settings=model.classifier.get_params() | {"threshold": model.threshold_},
        appendix=description.appendix(),
    )
    if not isinstance(description, LinearDescription):
        return chapter
    columns = [shape.column for shape in description.clusters[0].shapes]
    return replace(
        chapter,
        conclusion=f"{chapter.conclusion} {_subgroup_finding(description)}".strip(),
        figures=_linear_figures(description),
        curves={column: partial(model_plots.plot_curve, description, column) for column in columns},
    )


def _subgroup_finding(description: "LinearDescription") -> str:
    evidence = description.evidence
    n_clusters = len(description.clusters)
    if n_clusters == 1:
        if evidence is not None and evidence.supports_subgroups:
            return "It has no subgroups, though held-out patients support some."
        return "" if evidence is None else "It finds no subgroups."
    if evidence is None:
        return f"It has {n_clusters} subgroups, which were not tested."
    if evidence.supports_subgroups:
        return f"It finds {n_clusters} subgroups, which held-out patients support."
    return f"It has {n_clusters} subgroups as asked, but held-out patients do not support them."


def _linear_figures(description: "LinearDescription") -> dict[str, Plot]:
    figures: dict[str, Plot] = {}
    is_clustered = len(description.clusters) > 1
    for number, cluster in enumerate(description.clusters):
        if cluster.weights:
            whose = f" of subgroup {number}, and its profile" if is_clustered else ""
            figures[f"The heaviest weights{whose}."] = partial(model_plots.plot_cluster, description, number)
    if is_clustered and len(description.candidates) > 1:
        figures["How well each number of subgroups did on held-out folds."] = partial(
            model_plots.plot_stability, description
        )
    return figures


def _selection(selector: "HSICLasso") -> Chapter:
    names = [chosen["feature"] for chosen in selector.summary()]
    leaders = f", led by {listed(names, LISTED_FEATURES)}" if names else ""
    return Chapter(
        kind="Feature selection",
        conclusion=f"HSIC Lasso selects {len(names):,} of {counted(selector.n_features_in_, 'feature')}{leaders}.",
        summary=(
            "Relevance is a feature's own dependence with the target, from 0 to 1. "
            "Its weight discounts what others say too."
        ),
        figures={"Features enter as the penalty falls.": partial(model_plots.plot_lasso_path, selector)},
        tables={"Selected features": selector.table()},
        settings=selector.get_params(),
    )

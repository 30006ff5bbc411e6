"""What an evaluation found, and how it is told."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np

from jccopt.core.text import Summary, number
from jccopt.validation.auc import CHANCE
from jccopt.validation.measures import THRESHOLDS

SIGNIFICANCE = 0.05  # the conventional level, which matches the 95% intervals
SMALLEST_P = 0.001  # that three decimals can show


@dataclass(frozen=True)
class Part:
    """One model's figures on the rows with one value of `by`."""

    name: str
    n_rows: int
    prevalence: float
    mean_risk: float
    auc: float | None
    auc_interval: tuple[float, float] | None


@dataclass(frozen=True)
class Score:
    """One model's figures. docs/evaluation.md defines them."""

    auc: float
    auc_interval: tuple[float, float]
    average_precision: float
    brier: float
    ece: float
    calibration_slope: float
    mean_risk: float
    detection_rates: list[float]  # at the evaluation's false-alarm rates
    features_used: float | None
    path_length: float | None
    n_clusters: float | None
    seconds: float  # for one split
    breakdown: list[Part]
    roc: list[float]  # at ROC_GRID
    net_benefit: list[float]  # at THRESHOLDS
    calibration: dict[str, list[float]]


@dataclass(frozen=True)
class Difference:
    """Of AUC, first less second."""

    first: str
    second: str
    difference: float
    interval: tuple[float, float] | None
    p_value: float


@dataclass(frozen=True)
class Evaluation(Summary):
    """`models` has the scores of those that ran, and `failures` the errors of the others."""

    models: dict[str, Score]
    failures: dict[str, str]
    shareable_failures: dict[str, str]  # the same without any cell of the table, for reports and JSON
    differences: list[Difference]
    design: str
    intervals: str
    n_rows: int
    n_patients: int
    prevalence: float
    false_alarm_rates: list[float]
    by: str | None
    notes: list[str]
    random_state: int | None

    @property
    def conclusion(self) -> str:
        """One sentence: which model ranks patients best, and whether its lead is clear."""
        if not self.models:
            return "No model could be evaluated."
        best, *others = sorted(self.models, key=lambda name: -self.models[name].auc)
        score = self.models[best]
        figure = f"an AUC of {score.auc:.3f} (95% interval {span(score.auc_interval)})"
        lowest_auc, _ = score.auc_interval
        if lowest_auc <= CHANCE:
            return f"No model is clearly better than chance; the highest is {best}, with {figure}."
        if not others:
            return f"{best} has {figure}."
        runner_up = others[0]
        [lead] = [pair for pair in self.differences if {pair.first, pair.second} == {best, runner_up}]
        verdict = "clearly" if lead.p_value < SIGNIFICANCE else "not clearly"
        p_value = p_text(lead.p_value, with_sign=True)
        return f"{best} ranks patients best, with {figure}, {verdict} ahead of {runner_up} (p {p_value})."

    @property
    def summary(self) -> str:
        """What was tested, and how."""
        patients = f" of {self.n_patients:,} patients" if self.n_patients < self.n_rows else ""
        return (
            f"{self.n_rows:,} rows{patients}; {self.design}. "
            f"Of the tested rows {self.prevalence:.1%} are positive. Intervals: {self.intervals}."
        )

    def tables(self) -> dict[str, list[list[str]]]:
        """By title, each with its header first. One that would have no rows is left out."""
        tables = {
            "Models": self._model_table(),
            "Paired differences of AUC, not corrected for their number": difference_table(self.differences),
            f"By {self.by}": self._breakdown_table(),
        }
        return {title: table for title, table in tables.items() if len(table) > 1}

    def _model_table(self) -> list[list[str]]:
        """A column for each model, and a row for each measure that some model has."""
        table = [["", *self.models]]
        columns = [self._model_column(score) for score in self.models.values()]
        for row in zip(*columns, strict=True):
            names, cells = zip(*row, strict=True)
            if set(cells) != {"-"}:
                table.append([names[0], *cells])
        return table

    def _model_column(self, score: Score) -> list[tuple[str, str]]:
        """Each measure's name and its value as text."""
        detections = [
            (f"detected at {100 * rate:.3g}% false alarms", f"{detected:.3f}")
            for rate, detected in zip(self.false_alarm_rates, score.detection_rates, strict=True)
        ]
        near_prevalence = int(np.abs(THRESHOLDS - self.prevalence).argmin())
        return [
            ("AUC", f"{score.auc:.3f}"),
            ("95% interval", span(score.auc_interval)),
            ("average precision", f"{score.average_precision:.3f}"),
            *detections,
            ("Brier score", f"{score.brier:.3f}"),
            ("calibration error", f"{score.ece:.3f}"),
            ("calibration slope", f"{score.calibration_slope:.2f}"),
            ("mean risk", f"{score.mean_risk:.3f}"),
            (f"net benefit at risk {THRESHOLDS[near_prevalence]:.2f}", f"{score.net_benefit[near_prevalence]:.3f}"),
            ("columns used", number(score.features_used, ".1f")),
            ("path length", number(score.path_length, ".1f")),
            ("clusters", number(score.n_clusters, ".1f")),
            ("seconds per split", f"{score.seconds:.2f}"),
        ]

    def _breakdown_table(self) -> list[list[str]]:
        table = [[str(self.by), "model", "rows", "positive", "mean risk", "AUC", "95% interval"]]
        for model, score in self.models.items():
            for part in score.breakdown:
                figures = [f"{part.n_rows:,}", f"{part.prevalence:.3f}", f"{part.mean_risk:.3f}"]
                table.append([part.name, model, *figures, number(part.auc, ".3f"), span(part.auc_interval)])
        return table

    def remarks(self) -> list[str]:
        """The notes, and why any model failed."""
        return [*self.notes, *(f"{name} failed: {error}" for name, error in self.shareable_failures.items())]

    def __str__(self) -> str:
        """For whoever has the table, so with the whole text of any error."""
        in_full = replace(self, shareable_failures=self.failures)
        return "\n\n".join([self.summary, Summary.__str__(in_full).strip(), self.conclusion])

    def to_dict(self) -> dict[str, Any]:
        """Every figure in plain values, ready for JSON."""
        fields = asdict(self)
        fields["failures"] = fields.pop("shareable_failures")
        return {"conclusion": self.conclusion, **fields}


def span(interval: tuple[float, float] | None) -> str:
    """An interval as text."""
    if interval is None:
        return "-"
    low, high = interval
    return f"{low:.3f} to {high:.3f}"


def p_text(p_value: float, with_sign: bool = False) -> str:
    """A p-value as text; `with_sign` makes it fit after the letter p."""
    if p_value < SMALLEST_P:
        return f"< {SMALLEST_P}"
    return f"= {p_value:.3f}" if with_sign else f"{p_value:.3f}"


def difference_table(differences: Sequence[Difference]) -> list[list[str]]:
    """A row for each pair of models, after the header."""
    rows = (
        [f"{pair.first} minus {pair.second}", f"{pair.difference:+.3f}", span(pair.interval), p_text(pair.p_value)]
        for pair in differences
    )
    return [["", "difference", "95% interval", "p"], *rows]


def across_tables(evaluations: Sequence[Evaluation]) -> list[Difference]:
    """Wilcoxon's signed-rank test of each two models' AUCs, over the tables on which both ran.

    Parameters
    ----------
    evaluations : list of Evaluation
        What `evaluate` returned for each table.

    Returns
    -------
    list of Difference
        For each pair that shares two tables or more, the mean difference of AUC and its two-sided `p_value`.
    """
    from scipy.stats import wilcoxon  # slow to load, and rarely needed

    tables = [evaluation.models for evaluation in evaluations]
    names = dict.fromkeys(name for scores in tables for name in scores)
    differences = []
    for first, second in combinations(names, 2):
        gaps = [scores[first].auc - scores[second].auc for scores in tables if first in scores and second in scores]
        if len(gaps) > 1:
            p_value = float(wilcoxon(gaps).pvalue) if any(gaps) else 1.0
            differences.append(Difference(first, second, fmean(gaps), None, p_value))
    return differences

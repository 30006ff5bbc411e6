"""What an evaluation found, and how it is told."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np

from jccopt.core.text import Summary, number
from jccopt.validation import measures as metrics


@dataclass(frozen=True)
class Part:
    name: str
    n_rows: int
    prevalence: float
    mean_risk: float
    auc: float | None
    auc_interval: tuple[float, float] | None


@dataclass(frozen=True)
class Score:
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
    roc: list[float]  # at metrics.ROC_GRID
    net_benefit: list[float]  # at metrics.THRESHOLDS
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
        if not self.models:
            return "No model could be evaluated."
        ranked = sorted(self.models, key=lambda name: -self.models[name].auc)
        best = self.models[ranked[0]]
        figure = f"an AUC of {best.auc:.3f} (95% interval {span(best.auc_interval)})"
        if best.auc_interval[0] <= 0.5:
            return f"No model is clearly better than chance; the highest is {ranked[0]}, with {figure}."
        if len(ranked) == 1:
            return f"{ranked[0]} has {figure}."
        [lead] = [each for each in self.differences if {each.first, each.second} == set(ranked[:2])]
        verdict = "clearly" if lead.p_value < 0.05 else "not clearly"
        return (
            f"{ranked[0]} ranks patients best, with {figure}, "
            f"{verdict} ahead of {ranked[1]} (p {p_text(lead.p_value, True)})."
        )

    @property
    def summary(self) -> str:
        patients = f" of {self.n_patients:,} patients" * (self.n_patients < self.n_rows)
        return (
            f"{self.n_rows:,} rows{patients}; {self.design}. "
            f"Of the tested rows {self.prevalence:.1%} are positive. Intervals: {self.intervals}."
        )

    def tables(self) -> dict[str, list[list[str]]]:
        detected = [f"detected at {rate:.3g}% false alarms" for rate in 100 * np.array(self.false_alarm_rates)]
        threshold = int(np.abs(metrics.THRESHOLDS - self.prevalence).argmin())
        names = [
            "AUC",
            "95% interval",
            "average precision",
            *detected,
            "Brier score",
            "calibration error",
            "calibration slope",
            "mean risk",
        ]
        names += [
            f"net benefit at risk {metrics.THRESHOLDS[threshold]:.2f}",
            "columns used",
            "path length",
            "clusters",
            "seconds per split",
        ]
        columns = [
            [
                f"{each.auc:.3f}",
                span(each.auc_interval),
                *(f"{value:.3f}" for value in (each.average_precision, *each.detection_rates, each.brier, each.ece)),
                f"{each.calibration_slope:.2f}",
                f"{each.mean_risk:.3f}",
                f"{each.net_benefit[threshold]:.3f}",
                *(number(value, ".1f") for value in (each.features_used, each.path_length, each.n_clusters)),
                f"{each.seconds:.2f}",
            ]
            for each in self.models.values()
        ]
        rows = [list(row) for row in zip(names, *columns, strict=True) if set(row[1:]) - {"-"}]
        parts = [
            [
                part.name,
                name,
                f"{part.n_rows:,}",
                f"{part.prevalence:.3f}",
                f"{part.mean_risk:.3f}",
                number(part.auc, ".3f"),
                span(part.auc_interval),
            ]
            for name, each in self.models.items()
            for part in each.breakdown
        ]
        tables = {
            "Models": [["", *self.models], *rows],
            "Paired differences of AUC, not corrected for their number": difference_table(self.differences),
            f"By {self.by}": [[str(self.by), "model", "rows", "positive", "mean risk", "AUC", "95% interval"], *parts],
        }
        return {title: table for title, table in tables.items() if len(table) > 1}

    def remarks(self) -> list[str]:
        return [*self.notes, *(f"{name} failed: {error}" for name, error in self.failures.items())]

    def __str__(self) -> str:
        return "\n\n".join([self.summary, super().__str__().strip(), self.conclusion])

    def to_dict(self) -> dict[str, Any]:
        return {"conclusion": self.conclusion, **asdict(self)}


def span(interval: tuple[float, float] | None) -> str:
    return "-" if interval is None else f"{interval[0]:.3f} to {interval[1]:.3f}"


def p_text(p_value: float, with_sign: bool = False) -> str:
    return "< 0.001" if p_value < 0.001 else f"{'= ' * with_sign}{p_value:.3f}"


def difference_table(differences: Sequence[Difference]) -> list[list[str]]:
    rows = (
        [f"{each.first} minus {each.second}", f"{each.difference:+.3f}", span(each.interval), p_text(each.p_value)]
        for each in differences
    )
    return [["", "difference", "95% interval", "p"], *rows]


def across_tables(evaluations: Sequence[Evaluation]) -> list[Difference]:
    """Wilcoxon's signed-rank test of each two models' AUCs, over the tables on which both ran."""
    from scipy.stats import wilcoxon

    found = []
    for first, second in combinations(dict.fromkeys(name for each in evaluations for name in each.models), 2):
        gaps = [
            each.models[first].auc - each.models[second].auc
            for each in evaluations
            if {first, second} <= each.models.keys()
        ]
        if len(gaps) > 1:
            found.append(
                Difference(first, second, fmean(gaps), None, float(wilcoxon(gaps).pvalue) if any(gaps) else 1.0)
            )
    return found

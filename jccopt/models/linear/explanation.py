"""What `explain` returns for linear models: records that print as text, and that `dataclasses.asdict` makes plain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jccopt.core.checks import Floats
from jccopt.core.text import Summary, aligned, counted, number
from jccopt.models.explanation import SHOWN, risk_remarks, risk_step
from jccopt.validation.calibration import Calibration

RULES = {
    "softmax": "The score is a soft maximum, ln(sum of exp(2 * cluster score)) / 2",
    "paper": "The score is that of the cluster with the largest projection (Algorithm 3)",
}


@dataclass(frozen=True)
class Contribution:
    feature: str
    value: float
    reference: float  # the negatives' mean
    contribution: float
    is_filled: bool = False  # the patient has no value, and this is the training median


def contributions(names: Sequence[str], coef: Floats, row: Floats, reference: Floats) -> list[Contribution]:
    """Of the features in use, the largest first."""
    used, amounts = np.flatnonzero(coef), coef * (row - reference)
    used = used[np.argsort(-np.abs(amounts[used]), kind="stable")]
    parts = zip(used.tolist(), row[used].tolist(), reference[used].tolist(), amounts[used].tolist(), strict=True)
    return [Contribution(names[feature], *numbers) for feature, *numbers in parts]


@dataclass(frozen=True)
class LinearExplanation:
    """`baseline` and the contributions add up to `linear_score`, the score of the patient's cluster."""

    risk: float
    cluster: int
    baseline: float
    contributions: list[Contribution]
    linear_score: float
    cluster_scores: list[float]
    rule: str
    score: float
    calibration: Calibration

    def __str__(self) -> str:
        shown, rest = self.contributions[:SHOWN], self.contributions[SHOWN:]
        rows = [
            ["feature", "value", "negatives' mean", "contribution"],
            ["an average negative", "", "", f"{self.baseline:+.3f}"],
            *(
                [
                    each.feature,
                    "missing, taken as " * each.is_filled + f"{each.value:.6g}",
                    f"{each.reference:.4g}",
                    f"{each.contribution:+.3f}",
                ]
                for each in shown
            ),
            *([[f"{len(rest)} more", "", "", f"{sum(each.contribution for each in rest):+.3f}"]] if rest else []),
            ["linear score", "", "", f"{self.linear_score:+.3f}"],
        ]
        is_clustered = len(self.cluster_scores) > 1
        lines = [
            f"Risk {self.risk:.3g}" + f", in cluster {self.cluster}" * is_clustered + ".",
            aligned(rows, indent="  "),
        ]
        if is_clustered:
            scores = ", ".join(f"{each:+.3f}" for each in self.cluster_scores)
            lines.append(f"Cluster scores: {scores}. {RULES[self.rule]}: {self.score:+.3f}.")
        return "\n".join([*lines, risk_step(self.calibration, self.score, self.risk)])


@dataclass(frozen=True)
class Weight:
    feature: str
    weight: float  # per unit of the feature
    standardised: float  # per standard deviation
    cluster_mean: float | None  # None in a cluster so small that it would describe individuals
    negative_mean: float
    difference: float | None  # of the two means, in standard deviations

    def cells(self) -> list[str]:
        means = number(self.cluster_mean, ".4g"), f"{self.negative_mean:.4g}"
        return [self.feature, f"{self.weight:+.4g}", f"{self.standardised:+.3f}", *means]


@dataclass(frozen=True)
class ClusterDescription:
    size: int
    intercept: float
    weights: list[Weight]


@dataclass(frozen=True)
class Bound:
    name: str
    statement: str
    is_vacuous: bool


@dataclass(frozen=True)
class Candidate:
    """The best setting found for one number of clusters, judged on held-out folds."""

    n_clusters: int
    l1_budget: float
    auc: float
    stability: float  # the mean adjusted Rand index between the folds' clusters
    overlap: float  # the cosine between the two most alike classifiers

    def cells(self) -> list[str]:
        return [
            f"{self.n_clusters}",
            f"{self.l1_budget:g}",
            *(f"{x:.3f}" for x in (self.auc, self.stability, self.overlap)),
        ]


@dataclass(frozen=True)
class LinearDescription(Summary):
    clusters: list[ClusterDescription]
    n_negatives: int
    rule: str
    calibration: Calibration
    held_out_auc: float
    candidates: list[Candidate]
    bounds: list[Bound]

    def tables(self) -> dict[str, list[list[str]]]:
        tables = {}
        for at, cluster in enumerate(self.clusters):
            title = f"Cluster {at}, " * (len(self.clusters) > 1) + counted(cluster.size, "positive")
            tables[title] = [
                ["feature", "weight", "per SD", "their mean", "negatives' mean"],
                *(each.cells() for each in cluster.weights),
                ["intercept", f"{cluster.intercept:+.4g}", "", "", ""],
            ]
        if len(self.candidates) > 1:
            tables["Tried"] = [
                ["clusters", "budget", "AUC", "stability", "overlap"],
                *(each.cells() for each in self.candidates),
            ]
        return tables

    def remarks(self) -> list[str]:
        return [
            *([f"{RULES[self.rule]}."] if len(self.clusters) > 1 else []),
            *risk_remarks(self.calibration, self.held_out_auc),
            *(f"{each.name}{' (vacuous)' * each.is_vacuous}: {each.statement}" for each in self.bounds),
        ]

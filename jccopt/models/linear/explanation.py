"""What `explain` returns for linear models: records that print as text, and that `dataclasses.asdict` makes plain."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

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
    is_limited: bool = False  # the patient's value lies beyond this one, which is the column's limit

    def cells(self) -> list[str]:
        value = f"{self.value:.6g}"
        if self.is_filled or self.is_limited:
            value = f"{'missing' if self.is_filled else 'out of range'}, taken as {value}"
        return [self.feature, value, f"{self.reference:.4g}", f"{self.contribution:+.3f}"]


def contributions(names: Sequence[str], coef: Floats, row: Floats, reference: Floats) -> list[Contribution]:
    """Of the features in use, the largest first."""
    amounts = coef * (row - reference)
    used = np.flatnonzero(coef)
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

    def mark(self, filled: Collection[str], limited: Collection[str]) -> None:
        """Record the features whose values are not the patient's own."""
        for position, term in enumerate(self.contributions):
            if term.feature in filled or term.feature in limited:
                marked = replace(term, is_filled=term.feature in filled, is_limited=term.feature in limited)
                self.contributions[position] = marked

    def __str__(self) -> str:
        table = aligned(self._table(), indent="  ")
        last_step = risk_step(self.calibration, self.score, self.risk)
        if len(self.cluster_scores) <= 1:
            return "\n".join([f"Risk {self.risk:.3g}.", table, last_step])
        scores = ", ".join(f"{score:+.3f}" for score in self.cluster_scores)
        combination = f"Cluster scores: {scores}. {RULES[self.rule]}: {self.score:+.3f}."
        return "\n".join([f"Risk {self.risk:.3g}, in cluster {self.cluster}.", table, combination, last_step])

    def _table(self) -> list[list[str]]:
        rows = [["feature", "value", "negatives' mean", "contribution"]]
        rows.append(["an average negative", "", "", f"{self.baseline:+.3f}"])
        rows += [term.cells() for term in self.contributions[:SHOWN]]
        rest = self.contributions[SHOWN:]
        if rest:
            rows.append([f"{len(rest)} more", "", "", f"{sum(term.contribution for term in rest):+.3f}"])
        rows.append(["linear score", "", "", f"{self.linear_score:+.3f}"])
        return rows


@dataclass(frozen=True)
class Weight:
    feature: str
    weight: float  # per unit of the feature
    standardised: float  # per standard deviation
    cluster_mean: float | None  # None in a cluster so small that it would describe individuals
    negative_mean: float
    difference: float | None  # of the two means, in standard deviations

    def cells(self) -> list[str]:
        means = [number(self.cluster_mean, ".4g"), f"{self.negative_mean:.4g}"]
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

    def sentence(self) -> str:
        title = f"{self.name} (vacuous)" if self.is_vacuous else self.name
        return f"{title}: {self.statement}"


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
            f"{self.auc:.3f}",
            f"{self.stability:.3f}",
            f"{self.overlap:.3f}",
        ]


@dataclass(frozen=True)
class Proof:
    """How the exact solver ended, on the standardised features that tuning kept."""

    status: str
    objective: float
    lower_bound: float | None
    gap: float | None
    n_left_out: int  # clusters of the solution that took some patients, but under five

    def sentence(self) -> str:
        if self.status == "optimal":
            verdict = f"These weights are proved optimal, with an objective of {self.objective:.6g}"
        else:
            verdict = f"These weights are not proved optimal: their objective is {self.objective:.6g}"
        figures = f"status {self.status}, lower bound {number(self.lower_bound)}, gap {number(self.gap, '.2%')}"
        rest = f" The solution has {counted(self.n_left_out, 'more cluster')}, too small to show or use."
        return f"{verdict} ({figures}).{rest if self.n_left_out else ''}"


@dataclass(frozen=True)
class LinearDescription(Summary):
    clusters: list[ClusterDescription]
    n_negatives: int
    rule: str
    calibration: Calibration
    held_out_auc: float
    candidates: list[Candidate]
    bounds: list[Bound]
    proof: Proof | None

    def tables(self) -> dict[str, list[list[str]]]:
        tables = {}
        for label, cluster in enumerate(self.clusters):
            size = counted(cluster.size, "positive")
            title = f"Cluster {label}, {size}" if len(self.clusters) > 1 else size
            tables[title] = [
                ["feature", "weight", "per SD", "their mean", "negatives' mean"],
                *(weight.cells() for weight in cluster.weights),
                ["intercept", f"{cluster.intercept:+.4g}", "", "", ""],
            ]
        if len(self.candidates) > 1:
            tables["Tried"] = [
                ["clusters", "budget", "AUC", "stability", "overlap"],
                *(candidate.cells() for candidate in self.candidates),
            ]
        return tables

    def remarks(self) -> list[str]:
        remarks = [] if self.proof is None else [self.proof.sentence()]
        if len(self.clusters) > 1:
            remarks.append(f"{RULES[self.rule]}.")
        remarks += risk_remarks(self.calibration, self.held_out_auc)
        remarks += [bound.sentence() for bound in self.bounds]
        return remarks

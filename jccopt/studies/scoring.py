"""From the risks of tested rows to an evaluation's figures. None of them is about one patient."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from jccopt.algorithms.levels import equal_count_levels, is_discrete
from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.core.labels import category_key
from jccopt.core.text import Told, counted, number
from jccopt.studies import metrics
from jccopt.studies.auc import Estimate, estimate_auc
from jccopt.studies.pieces import Piece
from jccopt.studies.splits import Plan

SMALLEST_PART, MOST_PARTS = 10, 30  # patients in one part of a breakdown, and parts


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
class Evaluation(Told):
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
            f"{self.n_rows:,} rows{patients}, {self.prevalence:.1%} of those tested positive; "
            f"{self.design}. Intervals: {self.intervals}."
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


def score(
    pieces: Mapping[str, list[Piece]],
    plan: Plan,
    is_positive: np.ndarray,
    patients: Ints,
    false_alarm_rates: list[float],
    by: pd.Series | None,
    seed: int | None,
) -> Evaluation:
    tests = [split.test for repeat in plan.repeats for split in repeat]
    tested, repeat_ends = (
        np.concatenate(tests),
        np.cumsum([sum(split.test.size for split in each) for each in plan.repeats]),
    )
    n_tested, drawn = np.unique(patients[tested]).size, int(np.random.default_rng(seed).integers(2**31))
    resampled = patients if n_tested < tested.size else None
    parts = {} if by is None else _parts(by, patients, np.unique(tested))
    failures = {
        name: errors[0]
        for name, own in pieces.items()
        if (errors := [each["error"] for each in own if "error" in each])
    }
    models, aucs = {}, dict[str, Estimate]()
    for name, own in ((name, own) for name, own in pieces.items() if name not in failures):
        risks = [np.array(each["risk"]) for each in own]
        aucs[name], risk = estimate_auc(is_positive, tests, risks, resampled, drawn), np.concatenate(risks)
        passes = zip(*(np.split(each, repeat_ends[:-1]) for each in (is_positive[tested], risk)), strict=True)
        measured = [metrics.measures(classes, own_risk, false_alarm_rates) for classes, own_risk in passes]
        sizes: dict[str, Any] = {
            key: fmean(each[key] for each in own) if key in own[0] else None
            for key in ("features_used", "path_length", "n_clusters")
        }
        models[name] = Score(
            auc=aucs[name].value,
            auc_interval=aucs[name].interval(),
            seconds=fmean(each["seconds"] for each in own),
            breakdown=[
                _part(title, is_member, is_positive, tests, risks, resampled, drawn)
                for title, is_member in parts.items()
            ],
            calibration=metrics.calibration_curve(is_positive[tested], risk, n_tested),
            **{key: np.mean([each[key] for each in measured], axis=0).tolist() for key in measured[0]},
            **sizes,
        )
    gaps = {pair: aucs[pair[0]].minus(aucs[pair[1]]) for pair in combinations(aucs, 2)}
    identifiers = dict.fromkeys(name for own in pieces.values() for each in own for name in each.get("left_out", ()))
    return Evaluation(
        models,
        failures,
        [Difference(*pair, gap.value, gap.interval(-1.0), gap.p_value) for pair, gap in gaps.items()],
        plan.description,
        "DeLong's" if resampled is None else "by a bootstrap of patients",
        patients.size,
        int(patients.max()) + 1,
        float(is_positive[tested].mean()),
        false_alarm_rates,
        None if by is None else str(by.name),
        [f"Left out {counted(len(identifiers), 'identifier')}: {', '.join(identifiers)}."] if identifiers else [],
        seed,
    )


def _parts(by: pd.Series, patients: Ints, tested: Ints) -> dict[str, np.ndarray]:
    """Which rows are in each part. Parts of a few patients are pooled, or else left out."""
    if pd.api.types.is_numeric_dtype(by) and not is_discrete(values := by.to_numpy(float, na_value=np.nan), 12):
        levels = equal_count_levels(values, 4)
        codes, names = levels.encode(values, ""), [levels.words("", each).strip() for each in range(len(levels))]
    else:
        spelt = {
            category_key(each): each if isinstance(each, str) else category_key(each) for each in by.dropna().unique()
        }
        codes, found = pd.factorize(
            by.astype(object).map(lambda each: spelt.get(category_key(each), "(missing)")), sort=True
        )
        names = list(found)
    sizes = pd.Series(patients[tested]).groupby(codes[tested]).nunique()
    shown = sorted(sizes[sizes >= SMALLEST_PART].nlargest(MOST_PARTS).index)
    parts = {names[each]: codes == each for each in shown}
    if sizes.drop(shown).sum() >= SMALLEST_PART:
        parts["(other)"] = ~np.isin(codes, shown)
    return parts


def _part(
    name: str,
    is_member: np.ndarray,
    is_positive: np.ndarray,
    tests: list[Ints],
    risks: list[Floats],
    patients: Ints | None,
    seed: int,
) -> Part:
    own = [
        (rows[is_member[rows]], risk[is_member[rows]])
        for rows, risk in zip(tests, risks, strict=True)
        if is_member[rows].any()
    ]
    own_tests, own_risks = zip(*own, strict=True)
    rows = np.concatenate(own_tests)
    figures = name, np.unique(rows).size, float(is_positive[rows].mean()), float(np.concatenate(own_risks).mean())
    try:
        auc = estimate_auc(is_positive, own_tests, own_risks, patients, seed)
    except InputError:  # the part has one class
        return Part(*figures, None, None)
    return Part(*figures, auc.value, auc.interval())

"""From the risks of tested rows to an evaluation's figures. None of them is about one patient."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.core.privacy import FEWEST_PATIENTS
from jccopt.core.text import counted
from jccopt.models.cohort import Cohort
from jccopt.studies.breakdown import breakdown_parts
from jccopt.studies.results import Difference, Evaluation, Part, Score
from jccopt.validation.auc import Estimate, estimate_auc
from jccopt.validation.measures import calibration_curve, measures
from jccopt.validation.plans import Plan
from jccopt.validation.splits import patients_in_rarer_class

FEWEST_TRUSTED = 20  # patients of the rarer class; a rule of thumb for the intervals' normal approximation


class FoldResult(NamedTuple):
    """One model on one split, in plain values that a checkpoint can hold."""

    risks: Sequence[float] = ()  # of the tested rows
    seconds: float = 0.0
    sizes: Mapping[str, float] = {}  # as `RiskPipeline.sizes` gives them
    warnings: Sequence[str] = ()
    error: str | None = None  # without any cell of the table
    full_error: str | None = None  # where that says more


def summarise(
    results: Mapping[str, list[FoldResult]],
    plan: Plan,
    cohort: Cohort,
    is_positive: np.ndarray,
    false_alarm_rates: list[float],
    by: pd.Series | None,
    seed: int | None,
) -> Evaluation:
    """`results` holds each model's, one for each of the plan's splits."""
    scorer = _Scorer(plan, cohort, is_positive, false_alarm_rates, by, seed)
    scores = {}
    aucs = {}
    failed = {}
    for name, folds in results.items():
        first_failed = next((fold for fold in folds if fold.error is not None), None)
        if first_failed is None:
            scores[name], aucs[name] = scorer.score(folds)
        else:
            failed[name] = first_failed
    return Evaluation(
        models=scores,
        failures={name: str(fold.full_error or fold.error) for name, fold in failed.items()},
        shareable_failures={name: str(fold.error) for name, fold in failed.items()},
        differences=_paired_differences(aucs),
        design=plan.description if cohort.weights is None else f"{plan.description}, with weighted rows",
        intervals="DeLong's" if scorer.resampled is None else "by a bootstrap of patients",
        n_rows=is_positive.size,
        n_patients=cohort.patients.n_patients,
        prevalence=scorer.mean(is_positive[scorer.tested], scorer.tested),
        false_alarm_rates=false_alarm_rates,
        by=None if by is None else str(by.name),
        notes=_notes(plan, is_positive, cohort.patients.codes, scorer.tested),
        random_state=seed,
    )


class _Scorer:
    """The tested rows of a plan. Every model is scored on them with the same bootstrap, so differences are paired."""

    def __init__(
        self,
        plan: Plan,
        cohort: Cohort,
        is_positive: np.ndarray,
        false_alarm_rates: list[float],
        by: pd.Series | None,
        seed: int | None,
    ) -> None:
        self.is_positive = is_positive
        self.false_alarm_rates = false_alarm_rates
        self.tests = [split.test for split in plan.splits]
        self.tested = np.concatenate(self.tests)
        self.repeat_sizes = [sum(split.test.size for split in repeat) for repeat in plan.repeats]
        self.weights = cohort.row_weights / cohort.row_weights.mean()
        self.patients = cohort.patients
        self.tested_patients = cohort.patients.take(self.tested)
        if self.tested_patients.n_patients < FEWEST_PATIENTS:
            raise InputError(f"Under {FEWEST_PATIENTS} patients are tested, and any figure would describe them.")
        # DeLong's error holds only if no patient is tested twice, or weighs more than another.
        is_plain = cohort.weights is None and not self.tested_patients.have_repeats
        self.resampled = None if is_plain else cohort.patients.codes
        self.bootstrap_seed = int(np.random.default_rng(seed).integers(2**31))
        self.parts = {} if by is None else breakdown_parts(by, cohort.patients, np.unique(self.tested))

    def score(self, folds: list[FoldResult]) -> tuple[Score, Estimate]:
        """One model's figures, and its AUC in the form that can be compared with another's."""
        risks = [np.array(fold.risks) for fold in folds]
        pooled = np.concatenate(risks)
        auc = self._auc(self.tests, risks)
        score = Score(
            auc=auc.value,
            auc_interval=auc.interval(),
            features_used=_mean_size(folds, "features_used"),
            path_length=_mean_size(folds, "path_length"),
            n_clusters=_mean_size(folds, "n_clusters"),
            seconds=fmean(fold.seconds for fold in folds),
            breakdown=[self._part(name, is_member, risks) for name, is_member in self.parts.items()],
            calibration=calibration_curve(
                self.is_positive[self.tested], pooled, self.weights[self.tested], self.tested_patients
            ),
            **self._mean_measures(pooled),
        )
        return score, auc

    def _auc(self, tests: list[Ints], risks: list[Floats]) -> Estimate:
        return estimate_auc(self.is_positive, tests, risks, self.resampled, self.bootstrap_seed, self.weights)

    def mean(self, values: np.ndarray, rows: Ints) -> float:
        return float(np.average(values, weights=self.weights[rows]))

    def _mean_measures(self, pooled: Floats) -> dict[str, Any]:
        """Each measure is taken over one repeat's tested rows, and averaged over the repeats."""
        cuts = np.cumsum(self.repeat_sizes)[:-1]
        repeats = zip(np.split(self.tested, cuts), np.split(pooled, cuts), strict=True)
        measured = [
            measures(self.is_positive[rows], risk, self.weights[rows], self.false_alarm_rates) for rows, risk in repeats
        ]
        return {name: np.mean([repeat[name] for repeat in measured], axis=0).tolist() for name in measured[0]}

    def _part(self, name: str, is_member: np.ndarray, risks: list[Floats]) -> Part:
        part_tests = []
        part_risks = []
        for test, risk in zip(self.tests, risks, strict=True):
            is_kept = is_member[test]
            if is_kept.any():
                part_tests.append(test[is_kept])
                part_risks.append(risk[is_kept])
        rows = np.concatenate(part_tests)
        auc = None
        # The AUC of a few positives, or of a few negatives, tells their ranks.
        if patients_in_rarer_class(self.is_positive[rows], self.patients.codes[rows]) >= FEWEST_PATIENTS:
            with suppress(InputError):  # no fold has both classes
                auc = self._auc(part_tests, part_risks)
        return Part(
            name=name,
            n_rows=np.unique(rows).size,
            prevalence=self.mean(self.is_positive[rows], rows),
            mean_risk=self.mean(np.concatenate(part_risks), rows),
            auc=None if auc is None else auc.value,
            auc_interval=None if auc is None else auc.interval(),
        )


def _mean_size(folds: list[FoldResult], size: str) -> float | None:
    values = [fold.sizes[size] for fold in folds if size in fold.sizes]
    return fmean(values) if values else None


def _paired_differences(aucs: dict[str, Estimate]) -> list[Difference]:
    differences = []
    for first, second in combinations(aucs, 2):
        gap = aucs[first].minus(aucs[second])
        differences.append(Difference(first, second, gap.value, gap.interval(lowest=-1.0), gap.p_value))
    return differences


def _notes(plan: Plan, is_positive: np.ndarray, patients: Ints, tested: Ints) -> list[str]:
    notes = []
    n_rarer = patients_in_rarer_class(is_positive[tested], patients[tested])
    if n_rarer < FEWEST_TRUSTED:
        notes.append(f"The rarer class has only {counted(n_rarer, 'tested patient')}, too few to trust the intervals.")
    n_unused = max(patients.size - split.train.size - split.test.size for split in plan.splits)
    if n_unused:
        notes.append(f"Up to {counted(n_unused, 'row')} were kept out of training, since their patients were tested.")
    return notes

"""Fitting one setting of JCC on every fold, and measuring the fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from jccopt.core.checks import Ints
from jccopt.core.text import counted
from jccopt.models.jcc.training import ClusterFit, FixedSettings, TrainingSet
from jccopt.models.linear.bends import clear_bends
from jccopt.models.linear.curves import Knots
from jccopt.models.linear.penalties import DENSE, ELASTIC, Strength
from jccopt.models.linear.polish import held_out_loss
from jccopt.models.linear.rule import ClusterRule
from jccopt.runtime.monitor import log_progress
from jccopt.validation.agreement import adjusted_rand_index
from jccopt.validation.calibration import calibrate
from jccopt.validation.held_out import HeldOut, Scored
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import patients_in_rarer_class, stratified_folds, tuning_splits
from jccopt.validation.tuning import Folds, Trial, held_out_scores

# A fold is fitted on this many rows of the rarer class, or so many for each feature if that is more.
ENOUGH_ROWS = 600
ROWS_PER_FEATURE = 10  # the usual rule of events per variable
COMMONER_SHARE = 2  # rows of the other class for each of those, which give two thirds of what any number would
LIKE_THE_WHOLE = 0.6  # a fit on a larger share of the rows is penalised about as hard as one on all


class Setting(NamedTuple):
    n_clusters: int
    l1_budget: float
    penalty: Strength | None = None  # of the polish; None for the program's own weights
    bends: bool = False


@dataclass(frozen=True, eq=False)
class ClusterTrial(Trial):
    """A trial that keeps each fold's fit, so that the next one can start from it."""

    setting: Setting
    fits: Sequence[ClusterFit]
    rules: Sequence[ClusterRule]


class ClusterFolds(Folds):
    """The folds of a sample, each standardised once for all trials."""

    def __init__(self, sample: TrainingSample, fixed: FixedSettings, generator: Generator, n_jobs: int | None) -> None:
        classes = sample.is_positive, sample.patients.codes
        self.are_halves = patients_in_rarer_class(*classes) >= 2 * ENOUGH_ROWS  # either is then enough to fit on
        splits = (
            list(stratified_folds(*classes, 2, generator)) if self.are_halves else tuning_splits(*classes, generator)
        )
        trained = [_enough(split.train, sample, generator) for split in splits]
        sets = [TrainingSet(sample.take(rows), fixed, int(generator.integers(2**31))) for rows in trained]
        super().__init__(sets, splits, sample, n_jobs)
        self._trained = trained
        self._test_rows = [sample.rows[split.test] for split in splits]
        self._positives = sample.rows[np.flatnonzero(sample.is_positive)]

    def plain(self, n_clusters: int, l1_budget: float) -> ClusterTrial:
        """With the program's own weights."""
        log_progress(f"Trying {counted(n_clusters, 'cluster')} with budget {l1_budget:g}")
        fits, rules = zip(*self.map(_fit_plain, [(n_clusters, l1_budget)] * len(self)), strict=True)
        return self._judged(Setting(n_clusters, l1_budget), fits, rules)

    def singles(self, l1_budget: float) -> list[ClusterTrial]:
        """One straight classifier, under the best of the dense penalties and under the best of the sparse ones."""
        log_progress("Trying one classifier")
        fits, paths = zip(*self.map(_fit_single, [(l1_budget,)] * len(self)), strict=True)
        return [
            self._best_on_paths(Setting(1, l1_budget), fits, ELASTIC[part], [path[part] for path in paths])
            for part in (slice(len(DENSE)), slice(len(DENSE), None))
        ]

    def polished(self, trial: ClusterTrial, penalties: Sequence[Strength], knots: Knots | None = None) -> ClusterTrial:
        """The trial's programs again, polished under the best penalty. With `knots`, those features may bend."""
        by_fold = zip(trial.fits, trial.rules, strict=True)
        paths = self.map(_polish, [(fit, rule, penalties, knots or {}) for fit, rule in by_fold])
        return self._best_on_paths(trial.setting._replace(bends=bool(knots)), trial.fits, penalties, paths)

    def _best_on_paths(
        self,
        setting: Setting,
        fits: Sequence[ClusterFit],
        penalties: Sequence[Strength],
        paths: Sequence[Sequence[ClusterRule]],
    ) -> ClusterTrial:
        trials = [
            self._judged(setting._replace(penalty=penalty), fits, rules)
            for penalty, rules in zip(penalties, zip(*paths, strict=True), strict=True)
        ]
        return min(trials, key=lambda polished: held_out_loss(polished.held_out))

    def clear_bends(self, trial: ClusterTrial, knots: Knots) -> Knots:
        """Of the columns in which the held-out patients clearly leave a straight trial's risks."""
        tested = np.concatenate([split.test for split in self.splits])
        return clear_bends(self.sample.take(tested), trial.held_out.pooled().scores, knots)

    def optimism(self, trial: ClusterTrial, whole: TrainingSample) -> float | None:
        """By what factor a fit on the `whole` sample is too confident on its own rows.

        That is measured on the folds, and falls as the rows grow. None if the folds' fits are nearly that one.
        """
        share = np.mean([rows.size for rows in self._trained]) / whole.n_rows
        if share > LIKE_THE_WHOLE:
            return None
        sample = self.sample
        own = [
            Scored(sample.is_positive[rows], rule.scores(sample.rows[rows]), sample.weights[rows])
            for rule, rows in zip(trial.rules, self._trained, strict=True)
        ]
        totals = whole.positive_total, whole.negative_total
        ratio = calibrate(HeldOut(own), *totals).slope / calibrate(trial.held_out, *totals).slope
        return float(1 + max(ratio - 1, 0.0) * share)

    def stability(self, trial: ClusterTrial) -> float:
        """How alike the folds' models cluster all the positives. A fold that loses a cluster agrees with none."""
        if trial.setting.n_clusters == 1:
            return 1.0
        whole = [rule for rule in trial.rules if rule.n_clusters == trial.setting.n_clusters]
        clusterings = [rule.clusters(self._positives) for rule in whole]
        n_pairs = max(1, comb(len(trial.rules), 2))
        return sum(adjusted_rand_index(*pair) for pair in combinations(clusterings, 2)) / n_pairs

    def _judged(self, setting: Setting, fits: Sequence[ClusterFit], rules: Sequence[ClusterRule]) -> ClusterTrial:
        scores = [rule.scores(rows) for rule, rows in zip(rules, self._test_rows, strict=True)]
        return ClusterTrial(setting, held_out_scores(self.sample, self.splits, scores), fits, rules)


def _enough(train: Ints, sample: TrainingSample, generator: Generator) -> Ints:
    """Fitting takes the time and testing gives the evidence, so a large fold is fitted on part of its rows."""
    rarer, commoner = sorted((train[sample.is_positive[train]], train[~sample.is_positive[train]]), key=len)
    n_rarer = min(rarer.size, max(ENOUGH_ROWS, ROWS_PER_FEATURE * sample.rows.shape[1]))
    n_commoner = COMMONER_SHARE * max(ENOUGH_ROWS, n_rarer)
    if rarer.size <= n_rarer and commoner.size <= n_commoner:
        return train
    return np.sort(np.append(generator.permutation(rarer)[:n_rarer], generator.permutation(commoner)[:n_commoner]))


def _fit_plain(sets: list[TrainingSet], fold: int, n_clusters: int, l1_budget: float) -> tuple[ClusterFit, ClusterRule]:
    fit = sets[fold].fit(n_clusters, l1_budget)
    return fit, sets[fold].plain_rule(fit)


def _fit_single(sets: list[TrainingSet], fold: int, l1_budget: float) -> tuple[ClusterFit, list[ClusterRule]]:
    fit = sets[fold].single_start(l1_budget)
    return fit, sets[fold].polished_rules(fit, ELASTIC, {})


def _polish(
    sets: list[TrainingSet], fold: int, fit: ClusterFit, rule: ClusterRule, penalties: Sequence[Strength], knots: Knots
) -> list[ClusterRule]:
    return sets[fold].polished_rules(fit, penalties, sets[fold].promising_knots(knots, rule))

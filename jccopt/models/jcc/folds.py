"""Fitting one setting of JCC on every fold, and measuring the fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb
from statistics import fmean
from typing import Any

import numpy as np
from numpy.random import Generator

from jccopt.core.checks import Ints
from jccopt.core.text import counted
from jccopt.models.jcc.training import ClusterFit, FixedSettings, TrainingSet, TunedSettings
from jccopt.models.linear.fitted import ClusterRule
from jccopt.runtime.monitor import log_progress
from jccopt.validation.agreement import adjusted_rand_index
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import tuning_splits
from jccopt.validation.tuning import Folds, Trial, held_out_scores


@dataclass(frozen=True, eq=False)
class ClusterTrial(Trial):
    """A trial that keeps each fold's fit, so that the next one can start from it."""

    setting: TunedSettings
    fits: list[ClusterFit]
    rules: list[ClusterRule]

    @property
    def is_flat(self) -> bool:
        """Whether every weight of every fold is zero."""
        return not any(fit.solution.coef.any() for fit in self.fits)

    @property
    def overlap(self) -> float:
        """The cosine between the two most alike classifiers, averaged over the folds."""
        cosines = []
        for fit in self.fits:
            coef = fit.solution.coef
            lengths = np.linalg.norm(coef, axis=1, keepdims=True)
            directions = coef / np.where(lengths > 0, lengths, 1.0)
            cosines.append(np.triu(directions @ directions.T, 1).max())
        return float(np.mean(cosines))


class ClusterFolds(Folds):
    """The folds of a sample, each standardised once for all trials."""

    def __init__(self, sample: TrainingSample, fixed: FixedSettings, generator: Generator, n_jobs: int | None) -> None:
        splits = tuning_splits(sample.is_positive, sample.patients.codes, generator)
        self._training_sets = [
            TrainingSet(sample.take(split.train), fixed, int(generator.integers(2**31))) for split in splits
        ]
        super().__init__(self._training_sets, splits, sample, n_jobs)
        self._test_rows = [sample.rows[split.test] for split in splits]
        self._positives = sample.rows[np.flatnonzero(sample.is_positive)]

    def first_labels(self, n_clusters: int) -> list[Ints]:
        """Each fold's starting clusters."""
        return self._on_all_folds(TrainingSet.first_labels, [(n_clusters,)] * len(self))

    def trial(self, setting: TunedSettings, labels: list[Ints]) -> ClusterTrial:
        """ACC on each fold, from that fold's `labels`."""
        log_progress(f"Trying {counted(setting.n_clusters, 'cluster')} with budget {setting.l1_budget:g}")
        fits = self._on_all_folds(TrainingSet.fit, [(setting, start) for start in labels])
        return self._judged(setting, fits)

    def narrowed(self, trial: ClusterTrial, n_columns: int) -> ClusterTrial:
        """The trial again, on each fold's weightiest columns."""
        log_progress(f"Trying {counted(n_columns, 'column')}")
        setting = trial.setting._replace(n_columns=n_columns)
        fits = self._on_all_folds(TrainingSet.narrowed, [(fit, setting) for fit in trial.fits])
        return self._judged(setting, fits)

    def stability(self, trial: ClusterTrial) -> float:
        """How alike the folds' models cluster all the positives. A fold that loses a cluster agrees with none."""
        whole = [rule for rule in trial.rules if rule.n_clusters == trial.setting.n_clusters]
        clusterings = [rule.clusters(self._positives) for rule in whole]
        n_pairs = max(1, comb(len(trial.rules), 2))
        return sum(adjusted_rand_index(*pair) for pair in combinations(clusterings, 2)) / n_pairs

    def n_columns(self, trial: ClusterTrial) -> float:
        """The mean number of table columns that a fold uses."""
        by_fold = zip(self._training_sets, trial.fits, strict=True)
        return fmean(training.columns_by_weight(fit).size for training, fit in by_fold)

    def _judged(self, setting: TunedSettings, fits: list[ClusterFit]) -> ClusterTrial:
        rules = self._on_all_folds(TrainingSet.rule, [(fit,) for fit in fits])
        scores = [rule.scores(rows) for rule, rows in zip(rules, self._test_rows, strict=True)]
        return ClusterTrial(setting, held_out_scores(self.sample, self.splits, scores), fits, rules)

    def _on_all_folds(self, method: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Call a method of TrainingSet, with each fold's own arguments."""
        return self.map(_on_fold, [(method, *own) for own in arguments])


def _on_fold(training_sets: list[TrainingSet], fold: int, method: Callable[..., Any], *arguments: Any) -> Any:
    return method(training_sets[fold], *arguments)

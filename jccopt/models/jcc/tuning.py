"""Choosing the clusters, the budget and the columns on held-out folds; see docs/models.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from jccopt.core.checks import Ints
from jccopt.core.text import counted
from jccopt.models.jcc.training import ClusterFit, Design, Setting, TrainingSet
from jccopt.models.linear.explanation import Candidate
from jccopt.models.linear.fitted import ClusterRule
from jccopt.runtime.monitor import log_progress
from jccopt.validation.agreement import adjusted_rand_index
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import FEW_ROWS, tuning_rows, tuning_splits
from jccopt.validation.tuning import Folds, Trial, held_out_scores, never, try_in_order

BUDGETS = (0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 4.5, 7.0, 10.0, 15.0, 22.0)
MOST_CLUSTERS = 8
POSITIVES_PER_CLUSTER = 15
LEAST_STABILITY = 0.6
MOST_OVERLAP = 0.7  # the cosine between two clusters' weights
# AUC given up for a simpler model, as a share of what the best lacks to 1.
TOLERANCE = 0.005
FEW_COLUMNS, WIDE = 10, 30


@dataclass(frozen=True, eq=False)
class ClusterTrial(Trial):
    setting: Setting
    fits: list[ClusterFit]  # of each fold
    rules: list[ClusterRule]

    @property
    def is_flat(self) -> bool:
        return not any(fit.solution.coef.any() for fit in self.fits)


class Tuned(NamedTuple):
    trial: ClusterTrial
    candidates: list[Candidate]


def _on_fold(sets: list[TrainingSet], fold: int, method: Callable[..., Any], *arguments: Any) -> Any:
    return method(sets[fold], *arguments)


class _Folds(Folds):
    def __init__(self, sample: TrainingSample, design: Design, generator: Generator, n_jobs: int | None) -> None:
        splits = tuning_splits(sample.is_positive, sample.patients, generator)
        self.sets = [TrainingSet(sample.take(train), design, int(generator.integers(2**31))) for train, _ in splits]
        super().__init__(self.sets, splits, sample.is_positive, n_jobs)
        self._tests = [sample.rows[test] for _, test in splits]
        self._positives = sample.rows[np.flatnonzero(sample.is_positive)]

    def _each(self, method: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        return self.map(_on_fold, [(method, *own) for own in arguments])

    def first_labels(self, n_clusters: int) -> list[Ints]:
        return self._each(TrainingSet.first_labels, [(n_clusters,)] * len(self.sets))

    def trial(self, setting: Setting, labels: list[Ints]) -> ClusterTrial:
        log_progress(f"Trying {counted(setting.n_clusters, 'cluster')} with budget {setting.l1_budget:g}")
        return self._judged(setting, self._each(TrainingSet.fit, [(setting, first) for first in labels]))

    def narrowed(self, trial: ClusterTrial, n_columns: int) -> ClusterTrial:
        log_progress(f"Trying {counted(n_columns, 'column')}")
        setting = trial.setting._replace(n_columns=n_columns)
        return self._judged(setting, self._each(TrainingSet.narrowed, [(fit, setting) for fit in trial.fits]))

    def _judged(self, setting: Setting, fits: list[ClusterFit]) -> ClusterTrial:
        rules = self._each(TrainingSet.rule, [(fit,) for fit in fits])
        scores = [rule.scores(test) for rule, test in zip(rules, self._tests, strict=True)]
        return ClusterTrial(setting, held_out_scores(self.is_positive, self.splits, scores), fits, rules)

    def stability(self, trial: ClusterTrial) -> float:
        """How alike the folds' models cluster all the positives. A fold that loses a cluster agrees with none."""
        rules = trial.rules
        whole = [each.clusters(self._positives) for each in rules if each.n_clusters == trial.setting.n_clusters]
        n_pairs = max(1, len(rules) * (len(rules) - 1) // 2)
        return sum(adjusted_rand_index(*pair) for pair in combinations(whole, 2)) / n_pairs

    def n_columns(self, trial: ClusterTrial) -> float:
        return fmean(each.columns_by_weight(fit).size for each, fit in zip(self.sets, trial.fits, strict=True))


def tune(
    sample: TrainingSample,
    design: Design,
    n_clusters: Sequence[int] | None,
    l1_budget: float | None,
    max_columns: int | None,
    generator: Generator,
    n_jobs: int | None,
) -> Tuned:
    """Whatever is None is chosen."""
    tuned = sample.take(tuning_rows(sample.is_positive, generator))
    with _Folds(tuned, design, generator, n_jobs) as folds:
        trial, candidates = _best_clusters(
            folds, n_clusters, BUDGETS if l1_budget is None else (l1_budget,), sample.n_positives
        )
        is_small_sample = 1.5 * tuned.n_rows < sample.n_rows
        if l1_budget is None and is_small_sample:  # all the rows can pay for more weights than the sample can
            looser = BUDGETS[min(BUDGETS.index(trial.setting.l1_budget) + 2, len(BUDGETS) - 1)]
            trial = folds.trial(trial.setting._replace(l1_budget=looser), [fit.solution.labels for fit in trial.fits])
        if max_columns is not None:
            return Tuned(folds.narrowed(trial, max_columns), candidates)
        n_offered = np.unique(design.column[~design.is_covariate]).size
        if l1_budget is None and design.table_width > WIDE and n_offered > 1:
            single_auc = next((each.auc for each in candidates if each.n_clusters == 1), np.inf)
            allowance = max(0.007, 0.3 / np.sqrt(tuned.n_rows))
            trial = _halved(folds, trial, n_offered, single_auc, allowance)
        if l1_budget is None and tuned.n_rows >= FEW_ROWS:  # on fewer, the folds' noise would do the choosing
            trial = _fewest_columns(folds, trial, 0.0 if is_small_sample else TOLERANCE)
    return Tuned(trial, candidates)


def _best_clusters(
    folds: _Folds, n_clusters: Sequence[int] | None, budgets: Sequence[float], n_positives: int
) -> Tuned:
    most = int(np.clip(n_positives // POSITIVES_PER_CLUSTER, 1, MOST_CLUSTERS))
    trials: list[ClusterTrial] = []

    def run_trial(count: int) -> Candidate:
        start = min(budgets.index(trial.setting.l1_budget) for trial in trials) if trials else None
        trial = _best_budget(folds, count, budgets, start)
        trials.append(trial)
        stability = 1.0 if count == 1 else folds.stability(trial)
        return Candidate(count, trial.setting.l1_budget, trial.auc, stability, _overlap(trial))

    if n_clusters is None:
        candidates = try_in_order(range(1, most + 1), run_trial, _have_stalled)
    else:
        candidates = try_in_order(n_clusters, run_trial, never)
    return Tuned(trials[candidates.index(_preferred(candidates))], candidates)


def _is_as_good(auc: float, best: float, tolerance: float = TOLERANCE) -> bool:
    return auc >= best - tolerance * (1 - best) - 1e-4


def _best_budget(folds: _Folds, n_clusters: int, budgets: Sequence[float], start: int | None) -> ClusterTrial:
    """Walk from `start` each way while the AUC rises. With no start, walk up from the tightest, patiently."""
    labels = folds.first_labels(n_clusters)
    position = start or 0

    def run_trial(budget: float) -> ClusterTrial:
        return folds.trial(Setting(n_clusters, budget), labels)

    first = run_trial(budgets[position])
    if n_clusters > 1 and start is not None and folds.stability(first) < LEAST_STABILITY * 2 / 3:
        return first  # no budget will make these clusters credible
    patience = 3 if start is None else 1
    trials = [first]
    trials += try_in_order(budgets[:position][::-1], run_trial, partial(_has_stopped_rising, first, patience))
    if max(trials, key=lambda trial: trial.auc) is first:
        trials += try_in_order(budgets[position + 1 :], run_trial, partial(_has_stopped_rising, first, patience))
    best = max(trial.auc for trial in trials)
    good = (trial for trial in trials if _is_as_good(trial.auc, best))
    return min(good, key=lambda trial: trial.setting.l1_budget)


def _has_stopped_rising(first: ClusterTrial, patience: int, trials: Sequence[ClusterTrial]) -> bool:
    """A looser budget that still leaves every weight at zero does not count as a failure."""
    best = first.auc
    failures = 0
    for trial in trials:
        is_still_flat = trial.is_flat and trial.setting.l1_budget > first.setting.l1_budget
        failures = 0 if trial.auc > best + 1e-4 or is_still_flat else failures + 1
        best = max(best, trial.auc)
    return failures >= patience


def _overlap(trial: ClusterTrial) -> float:
    """The cosine between the two most alike classifiers, averaged over the folds."""
    cosines = []
    for fit in trial.fits:
        coef = fit.solution.coef
        directions = coef / np.maximum(np.linalg.norm(coef, axis=1, keepdims=True), 1e-300)
        cosines.append(np.triu(directions @ directions.T, 1).max())
    return float(np.mean(cosines))


def _is_credible(candidate: Candidate) -> bool:
    return candidate.stability >= LEAST_STABILITY and candidate.overlap <= MOST_OVERLAP


def _have_stalled(candidates: Sequence[Candidate]) -> bool:
    """Whether the last two counts both failed to predict better than fewer clusters."""
    earlier, last = candidates[:-2], candidates[-2:]
    return bool(earlier) and _is_as_good(max(each.auc for each in earlier), max(each.auc for each in last))


def _preferred(candidates: list[Candidate]) -> Candidate:
    """The most stable clusters that use distinct features and predict as well as any such; else one."""
    credible = [each for each in candidates if _is_credible(each)]
    if not credible:
        return max(candidates, key=lambda each: each.stability)
    best = max(each.auc for each in credible)
    equals = [each for each in credible if _is_as_good(each.auc, best)]
    return max(equals, key=lambda each: (each.n_clusters > 1, each.stability))


def _halved(folds: _Folds, trial: ClusterTrial, n_offered: int, single_auc: float, allowance: float) -> ClusterTrial:
    """Half the columns are worth a little AUC, if the model stays about as good as a single classifier."""
    halved = folds.narrowed(trial, n_offered // 2)
    is_worth_it = _is_as_good(halved.auc, trial.auc) or halved.auc >= max(trial.auc, single_auc) - allowance
    return halved if is_worth_it else trial


def _fewest_columns(folds: _Folds, trial: ClusterTrial, tolerance: float) -> ClusterTrial:
    """Drop a third of the columns at a time, while that costs nothing to speak of."""
    best = trial.auc
    while (n_columns := int(folds.n_columns(trial) * 2 / 3)) >= FEW_COLUMNS:
        best = max(best, trial.auc)
        narrower = folds.narrowed(trial, n_columns)
        if not _is_as_good(narrower.auc, best, tolerance):
            break
        trial = narrower
    return trial

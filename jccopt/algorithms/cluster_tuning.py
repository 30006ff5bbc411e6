"""Choosing the clusters, the budget and the columns on held-out folds; see docs/models.md."""

from collections.abc import Callable, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from jccopt.algorithms.cluster_fit import ClusterFit, Design, Setting, TrainingSet
from jccopt.algorithms.explanations import Candidate
from jccopt.algorithms.held_out import FEW_ROWS, HeldOut, inner_splits, progress, tuning_sample
from jccopt.algorithms.linear_risk import ClusterRule
from jccopt.algorithms.subgroups import adjusted_rand_index
from jccopt.algorithms.workers import Workers
from jccopt.core.checks import Ints, Matrix
from jccopt.core.text import counted

BUDGETS = (0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 4.5, 7.0, 10.0, 15.0, 22.0)
MOST_CLUSTERS = 8
POSITIVES_PER_CLUSTER = 15
LEAST_STABILITY = 0.6
MOST_OVERLAP = 0.7  # the cosine between two clusters' weights
# AUC given up for a simpler model, as a share of what the best lacks to 1.
TOLERANCE = 0.005
FEW_COLUMNS, WIDE = 10, 30


class Trial(NamedTuple):
    """One setting, fitted on every fold."""

    setting: Setting
    fits: list[ClusterFit]
    rules: list[ClusterRule]
    held_out: HeldOut
    auc: float


class Tuned(NamedTuple):
    trial: Trial
    candidates: list[Candidate]


def _on_fold(sets: list[TrainingSet], fold: int, method: Callable[..., Any], *arguments: Any) -> Any:
    return method(sets[fold], *arguments)


class _Folds:
    def __init__(
        self, rows: Matrix, is_positive: np.ndarray, design: Design, generator: Generator, n_jobs: int | None
    ) -> None:
        splits = inner_splits(is_positive, generator)
        self.sets = [
            TrainingSet(rows[train], is_positive[train], design, int(generator.integers(2**31))) for train, _ in splits
        ]
        self.workers = Workers(self.sets, n_jobs)
        self._tests = [rows[test] for _, test in splits]
        self._classes = [is_positive[test] for _, test in splits]
        self._positives = rows[np.flatnonzero(is_positive)]

    def _each(self, method: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        return self.workers.map(_on_fold, [(fold, method, *each) for fold, each in enumerate(arguments)])

    def first_labels(self, n_clusters: int) -> list[Ints]:
        return self._each(TrainingSet.first_labels, [(n_clusters,)] * len(self.sets))

    def trial(self, setting: Setting, labels: list[Ints]) -> Trial:
        progress(f"Trying {counted(setting.n_clusters, 'cluster')} with budget {setting.l1_budget:g}")
        return self._judged(setting, self._each(TrainingSet.fit, [(setting, first) for first in labels]))

    def narrowed(self, trial: Trial, n_columns: int) -> Trial:
        progress(f"Trying {counted(n_columns, 'column')}")
        setting = trial.setting._replace(n_columns=n_columns)
        return self._judged(setting, self._each(TrainingSet.narrowed, [(fit, setting) for fit in trial.fits]))

    def _judged(self, setting: Setting, fits: list[ClusterFit]) -> Trial:
        rules = self._each(TrainingSet.rule, [(fit,) for fit in fits])
        # Rows on a margin tie, and rounding must not rank them.
        held_out = HeldOut(
            self._classes, [rule.scores(test).round(6) for rule, test in zip(rules, self._tests, strict=True)]
        )
        return Trial(setting, fits, rules, held_out, held_out.auc)

    def stability(self, trial: Trial) -> float:
        """How alike the folds' models cluster all the positives. A fold that loses a cluster agrees with none."""
        rules = trial.rules
        whole = [each.clusters(self._positives) for each in rules if each.n_clusters == trial.setting.n_clusters]
        n_pairs = max(1, len(rules) * (len(rules) - 1) // 2)
        return sum(adjusted_rand_index(*pair) for pair in combinations(whole, 2)) / n_pairs

    def n_columns(self, trial: Trial) -> float:
        return fmean(each.columns_by_weight(fit).size for each, fit in zip(self.sets, trial.fits, strict=True))


def tune(
    rows: Matrix,
    is_positive: np.ndarray,
    design: Design,
    n_clusters: Sequence[int] | None,
    l1_budget: float | None,
    max_columns: int | None,
    generator: Generator,
    n_jobs: int | None,
) -> Tuned:
    """Whatever is None is chosen."""
    sample = tuning_sample(is_positive, generator)
    folds = _Folds(rows[sample], is_positive[sample], design, generator, n_jobs)
    with folds.workers:
        trial, candidates = _best_clusters(
            folds, n_clusters, BUDGETS if l1_budget is None else (l1_budget,), int(is_positive.sum())
        )
        is_small_sample = 1.5 * sample.size < is_positive.size
        if l1_budget is None and is_small_sample:  # all the rows can pay for more weights than the sample can
            looser = BUDGETS[min(BUDGETS.index(trial.setting.l1_budget) + 2, len(BUDGETS) - 1)]
            trial = folds.trial(trial.setting._replace(l1_budget=looser), [fit.solution.labels for fit in trial.fits])
        if max_columns is not None:
            return Tuned(folds.narrowed(trial, max_columns), candidates)
        n_offered = np.unique(design.column[~design.is_covariate]).size
        if l1_budget is None and design.table_width > WIDE and n_offered > 1:
            single_auc = next((each.auc for each in candidates if each.n_clusters == 1), np.inf)
            allowance = max(0.007, 0.3 / np.sqrt(sample.size))
            trial = _halved(folds, trial, n_offered, single_auc, allowance)
        if l1_budget is None and sample.size >= FEW_ROWS:  # on fewer, the folds' noise would do the choosing
            trial = _fewest_columns(folds, trial, 0.0 if is_small_sample else TOLERANCE)
    return Tuned(trial, candidates)


def _best_clusters(
    folds: _Folds, n_clusters: Sequence[int] | None, budgets: Sequence[float], n_positives: int
) -> Tuned:
    most = int(np.clip(n_positives // POSITIVES_PER_CLUSTER, 1, MOST_CLUSTERS))
    trials: list[Trial] = []
    candidates: list[Candidate] = []
    for count in n_clusters or range(1, most + 1):
        start = min(budgets.index(each.setting.l1_budget) for each in trials) if trials else None
        trials.append(_best_budget(folds, count, budgets, start))
        stability = 1.0 if count == 1 else folds.stability(trials[-1])
        candidates.append(
            Candidate(count, trials[-1].setting.l1_budget, trials[-1].auc, stability, _overlap(trials[-1]))
        )
        if n_clusters is None and _have_stalled(candidates):
            break
    return Tuned(trials[candidates.index(_preferred(candidates))], candidates)


def _is_as_good(auc: float, best: float, tolerance: float = TOLERANCE) -> bool:
    return auc >= best - tolerance * (1 - best) - 1e-4


def _best_budget(folds: _Folds, n_clusters: int, budgets: Sequence[float], start: int | None) -> Trial:
    """Walk from `start` each way while the AUC rises. With no start, walk up from the tightest, patiently."""
    labels, first = folds.first_labels(n_clusters), start or 0
    trials = {first: folds.trial(Setting(n_clusters, budgets[first]), labels)}
    if n_clusters > 1 and start is not None and folds.stability(trials[first]) < LEAST_STABILITY * 2 / 3:
        return trials[first]  # no budget will make these clusters credible
    for step in (-1, 1):
        at, failures = first + step, 0
        while 0 <= at < len(budgets) and failures < (3 if start is None else 1):
            best = max(each.auc for each in trials.values())
            trials[at] = folds.trial(Setting(n_clusters, budgets[at]), labels)
            is_flat = not any(fit.solution.coef.any() for fit in trials[at].fits)
            failures = 0 if trials[at].auc > best + 1e-4 or (is_flat and step > 0) else failures + 1
            at += step
        if max(trials.values(), key=lambda each: each.auc) is not trials[first]:
            break
    best = max(each.auc for each in trials.values())
    return next(trials[at] for at in sorted(trials) if _is_as_good(trials[at].auc, best))


def _overlap(trial: Trial) -> float:
    """The cosine between the two most alike classifiers, averaged over the folds."""
    cosines = []
    for fit in trial.fits:
        coef = fit.solution.coef
        directions = coef / np.maximum(np.linalg.norm(coef, axis=1, keepdims=True), 1e-300)
        cosines.append(np.triu(directions @ directions.T, 1).max())
    return float(np.mean(cosines))


def _is_credible(candidate: Candidate) -> bool:
    return candidate.stability >= LEAST_STABILITY and candidate.overlap <= MOST_OVERLAP


def _have_stalled(candidates: list[Candidate]) -> bool:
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


def _halved(folds: _Folds, trial: Trial, n_offered: int, single_auc: float, allowance: float) -> Trial:
    """Half the columns are worth a little AUC, if the model stays about as good as a single classifier."""
    halved = folds.narrowed(trial, n_offered // 2)
    is_worth_it = _is_as_good(halved.auc, trial.auc) or halved.auc >= max(trial.auc, single_auc) - allowance
    return halved if is_worth_it else trial


def _fewest_columns(folds: _Folds, trial: Trial, tolerance: float) -> Trial:
    """Drop a third of the columns at a time, while that costs nothing to speak of."""
    best = trial.auc
    while (n_columns := int(folds.n_columns(trial) * 2 / 3)) >= FEW_COLUMNS:
        best = max(best, trial.auc)
        narrower = folds.narrowed(trial, n_columns)
        if not _is_as_good(narrower.auc, best, tolerance):
            break
        trial = narrower
    return trial

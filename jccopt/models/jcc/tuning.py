"""Choosing the clusters, the budget and the columns on held-out folds; see docs/models.md.

The thresholds below are judgements, not derived. Each trades AUC against simplicity or against time.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from jccopt.models.jcc.folds import ClusterFolds, ClusterTrial
from jccopt.models.jcc.training import FixedSettings, TunedSettings
from jccopt.models.linear.explanation import Candidate
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import FEW_ROWS, tuning_rows
from jccopt.validation.tuning import AUC_DIGITS, never, try_in_order

# What counts as predicting as well.
TOLERANCE = 0.005  # AUC given up for a simpler model, as a share of what the best lacks to 1
AUC_RESOLUTION = 10.0**-AUC_DIGITS

# The budget.
BUDGETS = (0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 4.5, 7.0, 10.0, 15.0, 22.0)  # each about 1.5 times the last
FIRST_PATIENCE = 3  # budgets in a row without a gain that end the first walk, which starts far from the best
LATER_PATIENCE = 1  # the same for later walks, which start at an earlier one's best
SMALL_SAMPLE_RATIO = 1.5  # with over this many rows for each one that tuning saw, the budget is loosened
LOOSENING_STEPS = 2  # along BUDGETS, which about doubles it

# The clusters.
MOST_AUTO_CLUSTERS = 8
POSITIVES_PER_CLUSTER = 15  # no count is tried that would leave fewer on average
STALLED_COUNTS = 2  # so many counts in a row without a gain end the search
LEAST_STABILITY = 0.6  # the mean adjusted Rand index between the folds' clusters
HOPELESS_STABILITY = LEAST_STABILITY * 2 / 3  # below it, no other budget is tried for these clusters
MOST_OVERLAP = 0.7  # the cosine between two clusters' weights; at 0.7 they are 45 degrees apart

# The columns.
WIDE_TABLE = 30  # of more columns than this, half are dropped if that costs little
HALVING_ALLOWANCE = 0.007  # the AUC that halving may cost
HALVING_NOISE = 0.3  # divided by the root of the rows, the allowance on a small table, whose folds are noisy
FEWEST_COLUMNS = 10  # dropping a third at a time stops here


class TuningResult(NamedTuple):
    trial: ClusterTrial  # the chosen one
    candidates: list[Candidate]  # the best for each number of clusters tried


def tune(
    sample: TrainingSample,
    fixed: FixedSettings,
    n_clusters: Sequence[int] | None,
    l1_budget: float | None,
    max_columns: int | None,
    generator: Generator,
    n_jobs: int | None,
) -> TuningResult:
    """Choose whatever is None. With a given budget, the columns are not chosen either."""
    subsample = sample.take(tuning_rows(sample.is_positive, generator))
    is_small_sample = SMALL_SAMPLE_RATIO * subsample.n_rows < sample.n_rows
    budgets = BUDGETS if l1_budget is None else (l1_budget,)
    with ClusterFolds(subsample, fixed, generator, n_jobs) as folds:
        trial, candidates = _best_clusters(folds, n_clusters, budgets, sample.patients.count(sample.is_positive))
        if l1_budget is None and is_small_sample:
            trial = _loosened(folds, trial)
        if max_columns is not None:
            trial = folds.narrowed(trial, max_columns)
        elif l1_budget is None:
            trial = _halved_if_wide(folds, trial, fixed, candidates, subsample.n_rows)
            if subsample.n_rows >= FEW_ROWS:  # on fewer, the folds' noise would do the choosing
                trial = _fewest_columns(folds, trial, 0.0 if is_small_sample else TOLERANCE)
    return TuningResult(trial, candidates)


def _is_as_good(auc: float, best: float, tolerance: float = TOLERANCE) -> bool:
    return auc >= best - tolerance * (1 - best) - AUC_RESOLUTION


def _best_clusters(
    folds: ClusterFolds, n_clusters: Sequence[int] | None, budgets: Sequence[float], n_positives: int
) -> TuningResult:
    """Find the best budget for each number of clusters, starting from the tightest that has won so far."""
    trials: list[ClusterTrial] = []

    def run_trial(count: int) -> Candidate:
        start = min((budgets.index(trial.setting.l1_budget) for trial in trials), default=None)
        trial = _best_budget(folds, count, budgets, start)
        trials.append(trial)
        stability = 1.0 if count == 1 else folds.stability(trial)
        return Candidate(count, trial.setting.l1_budget, trial.auc, stability, trial.overlap)

    if n_clusters is None:
        most = int(np.clip(n_positives // POSITIVES_PER_CLUSTER, 1, MOST_AUTO_CLUSTERS))
        candidates = try_in_order(range(1, most + 1), run_trial, _have_stalled)
    else:
        candidates = try_in_order(n_clusters, run_trial, never)
    chosen = candidates.index(_preferred(candidates))
    return TuningResult(trials[chosen], candidates)


def _have_stalled(candidates: Sequence[Candidate]) -> bool:
    """Whether the last counts all failed to predict better than fewer clusters."""
    aucs = [candidate.auc for candidate in candidates]
    if len(aucs) <= STALLED_COUNTS:
        return False
    return _is_as_good(max(aucs[:-STALLED_COUNTS]), max(aucs[-STALLED_COUNTS:]))


def _preferred(candidates: list[Candidate]) -> Candidate:
    """The most stable clusters that use distinct features and predict as well as any such; else one."""
    credible = [candidate for candidate in candidates if _is_credible(candidate)]
    if not credible:
        return max(candidates, key=lambda candidate: candidate.stability)
    best = max(candidate.auc for candidate in credible)
    equals = [candidate for candidate in credible if _is_as_good(candidate.auc, best)]
    return max(equals, key=lambda candidate: (candidate.n_clusters > 1, candidate.stability))


def _is_credible(candidate: Candidate) -> bool:
    return candidate.stability >= LEAST_STABILITY and candidate.overlap <= MOST_OVERLAP


def _best_budget(folds: ClusterFolds, n_clusters: int, budgets: Sequence[float], start: int | None) -> ClusterTrial:
    """Walk from `start` each way while the AUC rises. With no start, walk up from the tightest, patiently."""
    labels = folds.first_labels(n_clusters)
    position = start or 0

    def run_trial(budget: float) -> ClusterTrial:
        return folds.trial(TunedSettings(n_clusters, budget), labels)

    first = run_trial(budgets[position])
    if n_clusters > 1 and start is not None and folds.stability(first) < HOPELESS_STABILITY:
        return first
    should_stop = partial(_has_stopped_rising, first, FIRST_PATIENCE if start is None else LATER_PATIENCE)
    tighter = budgets[:position][::-1]
    looser = budgets[position + 1 :]
    trials = [first, *try_in_order(tighter, run_trial, should_stop)]
    if max(trials, key=lambda trial: trial.auc) is first:
        trials += try_in_order(looser, run_trial, should_stop)
    best = max(trial.auc for trial in trials)
    good = (trial for trial in trials if _is_as_good(trial.auc, best))
    return min(good, key=lambda trial: trial.setting.l1_budget)


def _has_stopped_rising(first: ClusterTrial, patience: int, trials: Sequence[ClusterTrial]) -> bool:
    """A looser budget that still leaves every weight at zero does not count as a failure."""
    best = first.auc
    failures = 0
    for trial in trials:
        has_risen = trial.auc > best + AUC_RESOLUTION
        is_still_flat = trial.is_flat and trial.setting.l1_budget > first.setting.l1_budget
        failures = 0 if has_risen or is_still_flat else failures + 1
        best = max(best, trial.auc)
    return failures >= patience


def _loosened(folds: ClusterFolds, trial: ClusterTrial) -> ClusterTrial:
    """All the rows can pay for more weights than the sample that tuning saw."""
    position = min(BUDGETS.index(trial.setting.l1_budget) + LOOSENING_STEPS, len(BUDGETS) - 1)
    labels = [fit.solution.labels for fit in trial.fits]
    return folds.trial(trial.setting._replace(l1_budget=BUDGETS[position]), labels)


def _halved_if_wide(
    folds: ClusterFolds, trial: ClusterTrial, fixed: FixedSettings, candidates: list[Candidate], n_rows: int
) -> ClusterTrial:
    """Half the columns are worth a little AUC, if the model stays about as good as a single classifier."""
    n_offered = np.unique(fixed.column[~fixed.is_covariate]).size
    if fixed.table_width <= WIDE_TABLE or n_offered <= 1:
        return trial
    halved = folds.narrowed(trial, n_offered // 2)
    # If one cluster was not tried, there is nothing to compare with, and so no allowance.
    single_auc = next((candidate.auc for candidate in candidates if candidate.n_clusters == 1), np.inf)
    allowance = max(HALVING_ALLOWANCE, HALVING_NOISE / np.sqrt(n_rows))
    is_within_allowance = halved.auc >= max(trial.auc, single_auc) - allowance
    return halved if _is_as_good(halved.auc, trial.auc) or is_within_allowance else trial


def _fewest_columns(folds: ClusterFolds, trial: ClusterTrial, tolerance: float) -> ClusterTrial:
    """Drop a third of the columns at a time, while that costs nothing to speak of.

    Each step is made from the last one's fits, so there is no list of settings to give `try_in_order`.
    """
    best = trial.auc
    while True:
        n_columns = int(folds.n_columns(trial) * 2 / 3)
        if n_columns < FEWEST_COLUMNS:
            return trial
        narrower = folds.narrowed(trial, n_columns)
        if not _is_as_good(narrower.auc, best, tolerance):
            return trial
        trial = narrower
        best = max(best, trial.auc)

"""The one tuning loop: try settings in order, each on every fold, until a rule says to stop."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from jccopt.core.checks import Floats
from jccopt.runtime.monitor import log_progress
from jccopt.runtime.workers import Workers
from jccopt.validation.held_out import HeldOut, Scored
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import Split

SCORE_DIGITS = 6  # rows on a margin tie, and a solver's rounding must not rank them
AUC_DIGITS = 4  # a smaller gain is no reason to go on


@dataclass(frozen=True, eq=False)
class Trial:
    """One setting, judged on every fold."""

    setting: Any
    held_out: HeldOut

    @property
    def auc(self) -> float:
        return self.held_out.auc


type StoppingRule = Callable[[Sequence[Any]], bool]  # a function of the trials so far


def try_in_order(settings: Iterable[Any], run_trial: Callable[[Any], Any], should_stop: StoppingRule) -> list[Any]:
    """Try each setting until `should_stop` says so, and return the trials that were run."""
    trials = []
    for setting in settings:
        trials.append(run_trial(setting))
        if should_stop(trials):
            break
    return trials


def never(_: Sequence[Trial]) -> bool:
    """The stopping rule that tries every setting."""
    return False


def without_gain(patience: int) -> StoppingRule:
    """Stop once so many settings in a row have not raised the AUC, unless the best still scores everyone alike."""

    def should_stop(trials: Sequence[Trial]) -> bool:
        best = best_trial(trials)
        is_flat = not any(np.ptp(fold.scores) for fold in best.held_out.folds)
        return len(trials) > trials.index(best) + patience and not is_flat

    return should_stop


def best_trial[Kind: Trial](trials: Sequence[Kind]) -> Kind:
    """The first of those with the highest AUC."""
    return max(trials, key=lambda trial: round(trial.auc, AUC_DIGITS))


def held_out_scores(
    sample: TrainingSample, splits: Sequence[Split], scores: Iterable[Floats], digits: int = SCORE_DIGITS
) -> HeldOut:
    """`scores` holds those of each split's test rows."""
    tested = zip((split.test for split in splits), scores, strict=True)
    return HeldOut([Scored(sample.is_positive[rows], own.round(digits), sample.weights[rows]) for rows, own in tested])


class Folds:
    """Runs `work(data, fold, *arguments)` for every fold, on cores or a cluster. Use it as a context manager."""

    def __init__(self, data: Any, splits: list[Split], sample: TrainingSample, n_jobs: int | None) -> None:
        self._workers = Workers(data, n_jobs)
        self.splits = splits
        self.sample = sample

    def __enter__(self) -> Self:
        self._workers.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._workers.__exit__(*error)

    def __len__(self) -> int:
        return len(self.splits)

    def map(self, work: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> list[Any]:
        """`arguments` holds those of each fold."""
        return self._workers.map(work, [(fold, *own) for fold, own in enumerate(arguments)])

    def best_setting(
        self, test_scores: Callable[..., Floats], settings: Sequence[Any], should_stop: StoppingRule
    ) -> Trial:
        """`test_scores(data, fold, setting)` fits on that fold's training rows and scores its test rows."""

        def run_trial(position: int) -> Trial:
            log_progress(f"Trying setting {position + 1} of at most {len(settings)}")
            scores = self.map(test_scores, [(settings[position],)] * len(self))
            return Trial(settings[position], held_out_scores(self.sample, self.splits, scores))

        return best_trial(try_in_order(range(len(settings)), run_trial, should_stop))

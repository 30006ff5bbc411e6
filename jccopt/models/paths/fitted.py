"""A fitted path model: the discretised training rows, which are searched anew for each patient."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import ClassVar, Literal

import numpy as np
from joblib import cpu_count
from numpy.random import Generator
from scipy.special import expit, gammaln, logit, xlogy

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import require
from jccopt.models.fitted import Names
from jccopt.models.levels import Columns, Levels, encode_all
from jccopt.models.paths.base import RuleModel
from jccopt.models.paths.conditions import Condition, Conditions
from jccopt.models.paths.explanation import (
    EnsembleExplanation,
    Explanation,
    PathsDescription,
    WeighedCondition,
    outcome_words,
    paths_description,
    rule_explanation,
    shown_class,
)
from jccopt.models.paths.search import Found, Offer, Rows, find_paths
from jccopt.runtime.monitor import log_progress
from jccopt.runtime.threads import on_threads
from jccopt.tables.stored import CodeGrid
from jccopt.validation.calibration import Calibration, calibrate
from jccopt.validation.held_out import HeldOut

MOST_PATHS = 10_000
ROW_SHARE, MOST_ROWS = 0.63, 8192  # of one path in an ensemble
LEAST_SIZE = 3
COLUMN_SHARE = 0.5
CUTS = 4  # offered of each ordered column
CALIBRATION_ROWS = 3000
THREADED_CELLS = 30_000  # of the patients' table, for each thread


@dataclass(frozen=True)
class Paths(RuleModel):
    holds_rows: ClassVar[bool] = True

    criterion: Literal["bayes", "entropy"]
    n_paths: int
    seed: int
    levels: list[Levels]
    class_sizes: list[int]
    calibrations: list[Calibration]  # of an ensemble, one for each class
    codes: CodeGrid  # [column, row], one class after another
    kind: Literal["paths"] = "paths"

    def __post_init__(self) -> None:
        require(
            self.codes.shape == (len(self.levels), sum(self.class_sizes)) and min(self.class_sizes) > 0,
            "rows and classes",
        )
        require(self.codes.min() >= 0 and (self.codes.max(axis=1) < [*map(len, self.levels)]).all(), "rows and levels")
        require(
            1 <= self.n_paths <= MOST_PATHS and self.seed >= 0 and len(self.calibrations) in (0, self.n_classes),
            "settings",
        )

    @property
    def n_classes(self) -> int:
        return len(self.class_sizes)

    @property
    def is_used(self) -> np.ndarray:
        return np.ones(len(self.levels), bool)

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.levels, self.codes, self.class_sizes, one_sided=self.n_paths > 1)

    @cached_property
    def _rows(self) -> Rows:
        """Equation 6 of the paper, or equation 9."""
        sizes, r = np.arange(self.codes.shape[1] + 1.0), self.n_classes
        if self.criterion == "bayes":
            terms = gammaln(sizes + 1), gammaln(sizes + r) - gammaln(r)
        else:
            terms = (xlogy(sizes, sizes) / np.log(2),) * 2
        return Rows(
            self.conditions.members,
            self.conditions.class_of_word,
            *terms,
            self.n_paths > 1,
            1 if self.n_paths == 1 else LEAST_SIZE,
        )

    @cached_property
    def _offers(self) -> list[Offer]:
        n_columns, n_rows = self.codes.shape
        if self.n_paths == 1:
            return [
                Offer(self.conditions.packed(np.ones(n_rows, bool)), np.arange(n_columns), self.conditions.equalities)
            ]
        # A stream that NumPy keeps fixed, so that a saved model predicts the same under later releases.
        generator, offers = np.random.RandomState(self.seed), []
        varying = np.flatnonzero(self.codes.min(axis=1) < self.codes.max(axis=1))
        for _ in range(self.n_paths):
            columns = np.sort(generator.permutation(varying)[: int(np.ceil(COLUMN_SHARE * varying.size))])
            columns = np.repeat(columns, np.minimum(np.maximum(self.conditions.n_cuts[columns], 1), CUTS))
            start = self.conditions.packed(self._resample(generator.randint(2**31)))
            offers.append(Offer(start, columns, self.conditions.at_random_cuts(columns, generator)))
        return offers

    def _resample(self, seed: int) -> np.ndarray:
        """Rows of each class. On a large table they are neighbours, which fill few words; the order is random."""
        share, parts = MOST_ROWS / self.codes.shape[1], []
        for size in self.class_sizes:
            generator = np.random.RandomState([seed, size])  # whatever order the classes' names put them in
            is_taken = np.arange(size) < np.ceil(min(share, ROW_SHARE) * size)
            parts.append(
                np.roll(is_taken, generator.randint(size)) if share < ROW_SHARE else generator.permutation(is_taken)
            )
        return np.concatenate(parts)

    def _found(self, codes: np.ndarray, keep_steps: bool = False) -> Iterator[tuple[Offer, Found]]:
        n_threads = (
            min(cpu_count(), 1 + codes.size // THREADED_CELLS, codes.shape[1]) if codes.size > THREADED_CELLS else 1
        )
        pieces = np.array_split(np.ascontiguousarray(codes.T), n_threads)
        for number, offer in enumerate(self._offers):
            log_progress(f"Path {number + 1} of {self.n_paths}")
            search = partial(find_paths, self._rows, offer, n_classes=self.n_classes, keep_steps=keep_steps)
            yield offer, Found(*map(np.concatenate, zip(*on_threads(search, pieces, n_threads), strict=True)))

    def _estimate(self, counts: Ints) -> Floats:
        """Equation 1 of the paper, or equation 10."""
        smoothed = counts + (self.criterion == "bayes")
        return smoothed / smoothed.sum(axis=-1, keepdims=True)

    def _calibrated(self, averages: Floats) -> Floats:
        if not self.calibrations:
            return averages
        risks = np.stack(
            [expit(each.log_odds(_log_odds(averages[..., at]))) for at, each in enumerate(self.calibrations)], -1
        )
        return risks / risks.sum(axis=-1, keepdims=True)

    def _mean(self, by_path: Iterable[np.ndarray]) -> Floats:
        return reduce(np.add, by_path) / self.n_paths

    def probabilities(self, rows: Columns, names: Names) -> Floats:
        codes = encode_all(self.levels, rows)
        return self._calibrated(self._mean(self._estimate(found.counts) for _, found in self._found(codes)))

    def lengths(self, codes: np.ndarray) -> Floats:
        return self._mean(found.lengths for _, found in self._found(codes))

    def with_calibration(self) -> "Paths":
        """Fitted to training rows, each judged by the paths that left it out."""
        classes = np.repeat(np.arange(self.n_classes), self.class_sizes)
        most = CALIBRATION_ROWS // self.n_classes + 1
        sample = np.concatenate([np.flatnonzero(classes == each)[:most] for each in range(self.n_classes)])
        totals, counts = np.zeros((sample.size, self.n_classes)), np.zeros(sample.size)
        positions = self.conditions.positions(sample)
        for offer, found in self._found(self.codes[:, sample]):
            is_out = np.unpackbits(offer.start.view(np.uint8))[positions] == 0
            totals[is_out] += self._estimate(found.counts[is_out])
            counts += is_out
        is_judged = counts > 0
        if np.unique(classes[sample[is_judged]]).size < self.n_classes:
            return self
        judged, scores = classes[sample[is_judged]], _log_odds(totals[is_judged] / counts[is_judged, None])
        calibrations = [
            calibrate(HeldOut([judged == each], [scores[:, each]]), size, classes.size - size)
            for each, size in enumerate(self.class_sizes)
        ]
        return replace(self, calibrations=calibrations)

    def _words(self, condition: Condition, names: Names) -> str:
        return self.levels[condition.column].words(names.features[condition.column], condition.first, condition.last)

    def explain(self, rows: Columns, names: Names) -> list[Explanation]:
        codes = encode_all(self.levels, rows)
        if self.n_paths > 1:
            return self._explain_ensemble(codes, names)
        [(_, found)] = self._found(codes, keep_steps=True)
        return [
            rule_explanation(
                [self._words(self.conditions[step], names) for step in steps[:length]],
                counts,
                self._estimate(counts),
                names,
            )
            for counts, length, steps in zip(*found, strict=True)
        ]

    def _explain_ensemble(self, codes: np.ndarray, names: Names) -> list[Explanation]:
        """A condition weighs what it adds to the estimate, averaged over all the paths."""
        searched = list(self._found(codes, keep_steps=True))
        averages = self._mean(self._estimate(found.counts) for _, found in searched)
        explanations: list[Explanation] = []
        for patient, probabilities in enumerate(self._calibrated(averages)):
            shown, baseline = shown_class(probabilities, names), 0.0
            changes: dict[int, list[float]] = defaultdict(list)
            for offer, found in searched:
                steps = found.steps[patient, : found.lengths[patient]]
                subsets = np.bitwise_and.accumulate(np.vstack([offer.start, self.conditions.members[steps]]))
                estimates = self._estimate(self.conditions.class_counts(subsets))[:, shown] / self.n_paths
                baseline += estimates[0]
                for step, change in zip(steps.tolist(), np.diff(estimates).tolist(), strict=True):
                    changes[step].append(change)
            by_column: dict[int, list[int]] = defaultdict(list)
            for step in sorted(changes, key=lambda step: -abs(sum(changes[step]))):
                by_column[self.conditions[step].column].append(step)
            weights = []
            for column, steps_of_column in by_column.items():
                counts = self.conditions.class_counts(self.conditions.members[steps_of_column[0]])
                amounts = [change for step in steps_of_column for change in changes[step]]
                words = self._words(self.conditions[steps_of_column[0]], names)
                weights.append(
                    WeighedCondition(
                        names.features[column], words, sum(amounts), len(amounts), int(counts[shown]), int(counts.sum())
                    )
                )
            weights.sort(key=lambda each: -abs(each.weight))
            explanations.append(
                EnsembleExplanation(
                    float(probabilities[shown]),
                    outcome_words(names)[shown],
                    float(baseline),
                    weights,
                    float(averages[patient, shown]),
                    self.n_paths,
                )
            )
        return explanations

    def describe(self, names: Names) -> PathsDescription:
        lengths = self.lengths(self.codes[:, :: 1 + self.codes.shape[1] // 300])
        method = (
            f"One {self.criterion} path"
            if self.n_paths == 1
            else f"An average of {self.n_paths} {self.criterion} paths"
        )
        return paths_description(f"{method}, built for each patient", self.class_sizes, names, lengths)


def _log_odds(probabilities: Floats) -> Floats:
    return logit(np.clip(probabilities, 1e-4, 1 - 1e-4))


def fit_paths(
    levels: list[Levels], codes: np.ndarray, classes: Ints, criterion: str, n_paths: int, generator: Generator
) -> Paths:
    """The rows are kept in an order that depends on their values and the seed alone."""
    seed, sizes, varies = int(generator.integers(2**31)), np.bincount(classes), np.ptp(codes, axis=1) > 0
    weights = np.zeros(len(codes), np.int32)
    weights[varies] = generator.integers(2**31, size=varies.sum())
    fingerprints = np.einsum("c,cr->r", weights, codes)
    by_class = np.split(np.lexsort((fingerprints, classes)), sizes.cumsum()[:-1])
    order = np.concatenate([np.random.default_rng([seed, rows.size]).permutation(rows) for rows in by_class])
    rule: Literal["bayes", "entropy"] = "bayes" if criterion == "bayes" else "entropy"
    paths = Paths(rule, n_paths, seed, levels, sizes.tolist(), [], codes.take(order, axis=1))
    return paths if n_paths == 1 else paths.with_calibration()

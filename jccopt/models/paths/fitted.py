"""A fitted path model: the discretised training rows, which are searched anew for each patient."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import ClassVar, Literal

import numpy as np
from joblib import cpu_count
from scipy.special import expit, logit

from jccopt.core.checks import Floats
from jccopt.core.errors import require
from jccopt.models.levels import Columns, Levels, encode_all
from jccopt.models.names import Names
from jccopt.models.paths.attribution import ColumnWeight, attribute
from jccopt.models.paths.base import RuleModel
from jccopt.models.paths.conditions import Conditions
from jccopt.models.paths.criteria import Criterion, estimate, evidence_terms
from jccopt.models.paths.ensemble import LEAST_SIZE, draw_search_spaces
from jccopt.models.paths.explanation import (
    EnsembleExplanation,
    PathsDescription,
    RuleExplanation,
    WeighedCondition,
    outcome_words,
    paths_description,
    rule_explanation,
    shown_class,
)
from jccopt.models.paths.search import PatientPaths, Scoring, SearchSpace, find_paths
from jccopt.runtime.monitor import log_progress
from jccopt.runtime.threads import on_threads
from jccopt.tables.stored import CodeGrid
from jccopt.validation.calibration import Calibration

# These four are judgements.
MOST_PATHS = 10_000  # bounds the work that a setting or a model file can ask for
THREAD_CELLS = 30_000  # of the patients' table, that are worth the start of another thread
DESCRIBED_ROWS = 300  # a description gives the lengths of at most so many training rows' paths, to stay quick
LEAST_PROBABILITY = 1e-4  # keeps finite the log odds of an estimate of 0 or 1; saved calibrations depend on it


@dataclass(frozen=True)
class Paths(RuleModel):
    """One path for each patient, or with `n_paths` above 1 an ensemble, which is redrawn from `seed`."""

    holds_rows: ClassVar[bool] = True

    criterion: Criterion
    n_paths: int
    seed: int
    levels: list[Levels]
    class_sizes: list[int]
    calibrations: list[Calibration]  # of an ensemble, one for each class
    codes: CodeGrid  # [column, row], one class after another
    kind: Literal["paths"] = "paths"

    def __post_init__(self) -> None:
        require(self.codes.shape == (len(self.levels), self.n_rows) and min(self.class_sizes) > 0, "rows and classes")
        n_levels = [len(column) for column in self.levels]
        require(self.codes.min() >= 0 and (self.codes.max(axis=1) < n_levels).all(), "rows and levels")
        require(1 <= self.n_paths <= MOST_PATHS and self.seed >= 0, "settings")
        require(len(self.calibrations) in (0, self.n_classes), "settings")

    @property
    def n_rows(self) -> int:
        return sum(self.class_sizes)

    @property
    def n_classes(self) -> int:
        return len(self.class_sizes)

    @property
    def is_ensemble(self) -> bool:
        return self.n_paths > 1

    @property
    def is_used(self) -> np.ndarray:
        return np.ones(len(self.levels), bool)

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.levels, self.codes, self.class_sizes, one_sided=self.is_ensemble)

    @cached_property
    def _scoring(self) -> Scoring:
        class_term, size_term = evidence_terms(self.criterion, self.n_rows, self.n_classes)
        return Scoring(
            members=self.conditions.members,
            class_of_word=self.conditions.class_of_word,
            class_term=class_term,
            size_term=size_term,
            weighs_rest=self.is_ensemble,  # the published score chases pure subsets, whose average ranks worse
            least_size=LEAST_SIZE if self.is_ensemble else 1,
        )

    @cached_property
    def _spaces(self) -> list[SearchSpace]:
        if self.is_ensemble:
            return draw_search_spaces(self.conditions, self.codes, self.class_sizes, self.n_paths, self.seed)
        all_rows = self.conditions.packed(np.ones(self.n_rows, bool))
        return [SearchSpace(all_rows, np.arange(len(self.levels)), self.conditions.equalities)]

    def search(self, codes: np.ndarray, keep_steps: bool = False) -> Iterator[tuple[SearchSpace, PatientPaths]]:
        """Each of the `n_paths` search spaces, with the patients' paths in it. `codes` come from `encode_all`."""
        n_threads = _n_threads(codes)
        batches = np.array_split(np.ascontiguousarray(codes.T), n_threads)
        for number, space in enumerate(self._spaces, 1):
            log_progress(f"Path {number} of {self.n_paths}")
            find = partial(find_paths, self._scoring, space, n_classes=self.n_classes, keep_steps=keep_steps)
            fields = zip(*on_threads(find, batches, n_threads), strict=True)
            yield space, PatientPaths(*map(np.concatenate, fields))

    def probabilities(self, rows: Columns, names: Names) -> Floats:
        return self.calibrated(self.mean_estimate(self.search(encode_all(self.levels, rows))))

    def lengths(self, codes: np.ndarray) -> Floats:
        return self._mean(paths.lengths for _, paths in self.search(codes))

    def _mean(self, by_path: Iterable[np.ndarray]) -> Floats:
        return reduce(np.add, by_path) / self.n_paths

    def mean_estimate(self, searches: Iterable[tuple[SearchSpace, PatientPaths]]) -> Floats:
        return self._mean(estimate(self.criterion, paths.counts) for _, paths in searches)

    def calibrated(self, averages: Floats) -> Floats:
        """Each class is calibrated against the rest, and the results are scaled to add up to 1."""
        if not self.calibrations:
            return averages
        by_class = [
            expit(calibration.log_odds(clipped_log_odds(averages[:, label])))
            for label, calibration in enumerate(self.calibrations)
        ]
        risks = np.column_stack(by_class)
        return risks / risks.sum(axis=1, keepdims=True)

    def explain(self, rows: Columns, names: Names) -> list[RuleExplanation] | list[EnsembleExplanation]:
        searches = list(self.search(encode_all(self.levels, rows), keep_steps=True))
        if self.is_ensemble:
            return self._explain_ensemble(searches, names)
        [(_, paths)] = searches
        explanations = []
        for counts, length, steps in zip(paths.counts, paths.lengths, paths.steps, strict=True):
            rule = [self._words(step, names) for step in steps[:length]]
            explanations.append(rule_explanation(rule, counts, estimate(self.criterion, counts), names))
        return explanations

    def _explain_ensemble(
        self, searches: list[tuple[SearchSpace, PatientPaths]], names: Names
    ) -> list[EnsembleExplanation]:
        averages = self.mean_estimate(searches)
        explanations = []
        for patient, probabilities in enumerate(self.calibrated(averages)):
            shown = shown_class(probabilities, names)
            baseline, weights = attribute(self.conditions, self.criterion, searches, patient, shown)
            explanation = EnsembleExplanation(
                risk=float(probabilities[shown]),
                outcome=outcome_words(names)[shown],
                baseline=baseline,
                conditions=[self._weighed_condition(weight, shown, names) for weight in weights],
                average=float(averages[patient, shown]),
                n_paths=self.n_paths,
            )
            explanations.append(explanation)
        return explanations

    def _weighed_condition(self, column: ColumnWeight, label: int, names: Names) -> WeighedCondition:
        number = column.weightiest_condition
        counts = self.conditions.class_counts(self.conditions.members[number])
        return WeighedCondition(
            feature=names.features[self.conditions[number].column],
            condition=self._words(number, names),
            weight=column.weight,
            n_paths=column.n_uses,
            n_with_outcome=int(counts[label]),
            n_matching=int(counts.sum()),
        )

    def _words(self, number: int, names: Names) -> str:
        column, first, last = self.conditions[number]
        return self.levels[column].words(names.features[column], first, last)

    def describe(self, names: Names) -> PathsDescription:
        stride = 1 + self.n_rows // DESCRIBED_ROWS
        lengths = self.lengths(self.codes[:, ::stride])
        if self.is_ensemble:
            method = f"An average of {self.n_paths} {self.criterion} paths"
        else:
            method = f"One {self.criterion} path"
        return paths_description(f"{method}, built for each patient", self.class_sizes, names, lengths)


def clipped_log_odds(probabilities: Floats) -> Floats:
    """The score that an ensemble's calibrations take."""
    return logit(np.clip(probabilities, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))


def _n_threads(codes: np.ndarray) -> int:
    if codes.size <= THREAD_CELLS:
        return 1  # without counting the cores, which takes time too
    n_patients = codes.shape[1]
    return min(cpu_count(), 1 + codes.size // THREAD_CELLS, n_patients)

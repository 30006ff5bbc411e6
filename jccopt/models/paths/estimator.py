"""Decision paths and the entropy tree as estimators."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from jccopt.core import checks
from jccopt.core.checks import Floats
from jccopt.models.base import RiskClassifier
from jccopt.models.inputs import mixed_columns, seeded
from jccopt.models.levels import (
    Cells,
    Columns,
    Levels,
    counting_levels,
    encode_all,
    equal_count_levels,
    is_discrete,
    is_numeric,
    value_levels,
)
from jccopt.models.paths.base import RuleModel
from jccopt.models.paths.fitted import MOST_PATHS, Paths, fit_paths
from jccopt.models.paths.tree import Tree, fit_tree
from jccopt.validation.sample import TrainingSample

MOST_CODES = 12  # whole numbers with more values than this are measurements
LEVELS, ENSEMBLE_LEVELS = 3, 16


class _RuleClassifier(RiskClassifier):
    """Takes numbers, text and gaps, and any number of classes."""

    takes_many_classes = True
    n_levels: int | None
    model_: RuleModel

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _rows(self, X: Any, reset: bool = False) -> Columns:
        return mixed_columns(self, X, reset=reset, allow_missing=True)

    def _levels_of_all(self, columns: Columns) -> list[Levels]:
        if self.n_levels is not None:
            checks.integer("n_levels", self.n_levels, 2, 100)
        cells = columns.cells
        is_bytes = isinstance(cells, np.ndarray) and cells.dtype == np.int8
        sizes = (np.max(cells, axis=1).astype(int) + 1).tolist() if is_bytes else [np.inf] * len(cells)
        most = self._most_codes
        return [
            counting_levels(size) if size <= most else self._levels(cells[at], columns.names[at])
            for at, size in enumerate(sizes)
        ]

    @property
    def _is_ensemble(self) -> bool:
        return getattr(self, "n_paths", 1) != 1

    @property
    def _most_codes(self) -> int:
        return 2 if self._is_ensemble else MOST_CODES  # an ensemble makes use of their order

    def _levels(self, cells: Cells, name: str) -> Levels:
        if not is_numeric(cells) or is_discrete(cells, self._most_codes):
            return value_levels(cells, name)
        return equal_count_levels(
            np.asarray(cells, float), self.n_levels or (ENSEMBLE_LEVELS if self._is_ensemble else LEVELS)
        )

    def path_lengths(self, X: Any) -> Floats:
        """The number of conditions in each row's path; of an ensemble, the mean."""
        columns = self._rows(X)
        return self.model_.lengths(encode_all(self.model_.levels, columns))


class DecisionPathClassifier(_RuleClassifier):
    """For each patient, add the condition of theirs that most raises the score of the rows that match, until none does.

    With N_k of N such rows in class k of r, `criterion="bayes"` scores ln[(r−1)!·∏N_k! / (N+r−1)!] / N and
    estimates (1 + N_k)/(r + N); `"entropy"` scores Σ (N_k/N)·log₂(N_k/N) and estimates N_k/N. `n_paths=1` is
    the published method; more are averaged over resampled rows, columns and cuts, and calibrated.
    Measurements are cut into `n_levels`. `pos_label` is the class that explanations speak of.
    """

    def __init__(
        self,
        criterion: str = "bayes",
        n_paths: int = 1,
        *,
        n_levels: int | None = None,
        pos_label: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.criterion = criterion
        self.n_paths = n_paths
        self.n_levels = n_levels
        self.pos_label = pos_label
        self.random_state = random_state

    def _fit(self, sample: TrainingSample) -> tuple[Paths, None]:
        criterion = checks.choice("criterion", self.criterion, ("bayes", "entropy"))
        n_paths = checks.integer("n_paths", self.n_paths, 1, MOST_PATHS)
        levels = self._levels_of_all(sample.rows)
        codes = encode_all(levels, sample.rows)
        return fit_paths(levels, codes, sample.outcome, criterion, n_paths, seeded(self.random_state)), None


class EntropyTreeClassifier(_RuleClassifier):
    """One unpruned tree for everybody, with a branch for each value; it splits while that lowers the entropy."""

    def __init__(self, *, n_levels: int | None = None, pos_label: Any = None) -> None:
        self.n_levels = n_levels
        self.pos_label = pos_label

    def _fit(self, sample: TrainingSample) -> tuple[Tree, None]:
        levels = self._levels_of_all(sample.rows)
        return fit_tree(levels, encode_all(levels, sample.rows), sample.outcome), None

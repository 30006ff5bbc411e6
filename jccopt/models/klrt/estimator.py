"""K-LRT as an estimator."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils import Tags

from jccopt.core import checks
from jccopt.core.errors import InputError
from jccopt.models.base import RiskClassifier
from jccopt.models.inputs import mixed_columns, seeded
from jccopt.models.klrt.fitted import KLRTRisk, fit_klrt, paper_levels
from jccopt.models.levels import (
    Cells,
    Columns,
    Intervals,
    Levels,
    equal_count_levels,
    is_discrete,
    is_numeric,
    value_levels,
)
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample


class KLRTClassifier(RiskClassifier):
    """Score a patient by the sum of their `k` largest log likelihood ratios, one per feature.

    `k="auto"` is chosen on held-out folds, which also calibrate the risk; `k` = all features is naive Bayes.
    Numbers are cut into `n_levels` of about equal size, fewer on small tables, or with `quantiser="paper"` at
    the published shares of their maximum. `cuts` gives named columns their own. Text columns are categories.
    Gaps are refused unless `allow_missing` makes them a level.
    """

    model_: KLRTRisk

    def __init__(
        self,
        k: int | str = "auto",
        *,
        n_levels: int = 7,
        quantiser: str = "equal",
        cuts: Mapping[int | str, Sequence[float]] | None = None,
        allow_missing: bool = False,
        pos_label: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.k = k
        self.n_levels = n_levels
        self.quantiser = quantiser
        self.cuts = cuts
        self.allow_missing = allow_missing
        self.pos_label = pos_label
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.allow_missing
        return tags

    @property
    def k_(self) -> int:
        return self.model_.k

    def _rows(self, X: Any, reset: bool = False) -> Columns:
        return mixed_columns(self, X, reset=reset, allow_missing=self.allow_missing)

    def _fit(self, sample: TrainingSample) -> tuple[KLRTRisk, HeldOut]:
        rows = sample.rows.cells
        k = None if self.k == "auto" else checks.integer('k, unless "auto",', self.k, 1)
        checks.choice("quantiser", self.quantiser, ("equal", "paper"))
        rarer = min(sample.n_positives, sample.n_negatives)
        names = sample.sources.features
        n_levels = min(checks.integer("n_levels", self.n_levels, 2, 100), max(3, int(np.sqrt(rarer) / 2)))
        levels = [self._levels(cells, name, n_levels) for cells, name in zip(rows, names, strict=True)]
        for column, cuts in (self.cuts or {}).items():
            at = int(sample.sources.mask("cuts", [column]).argmax())
            if not is_numeric(rows[at]):
                raise InputError(f"Column {names[at]!r} holds text, which cannot be cut.")
            levels[at] = Intervals(np.unique(checks.matrix("cuts", [np.ravel(cuts)])).tolist())
        return fit_klrt(sample, levels, k, seeded(self.random_state))

    def _levels(self, cells: Cells, name: str, n_levels: int) -> Levels:
        if not is_numeric(cells) or is_discrete(cells, 2):
            return value_levels(cells, name)
        return (
            paper_levels(np.asarray(cells))
            if self.quantiser == "paper"
            else equal_count_levels(np.asarray(cells), n_levels)
        )

"""Decision paths and the entropy tree as estimators."""

from typing import Any, NamedTuple, cast, get_args

import numpy as np
from sklearn.utils import Tags

from jccopt.core import checks
from jccopt.core.checks import Floats
from jccopt.models.base import RiskClassifier
from jccopt.models.inputs import mixed_columns, seeded
from jccopt.models.levels import (
    MOST_LEVELS,
    Columns,
    Levels,
    counting_levels,
    encode_all,
    equal_count_levels,
    is_discrete,
    is_numeric,
    is_small_codes,
    value_levels,
)
from jccopt.models.paths.base import RuleModel
from jccopt.models.paths.criteria import Criterion
from jccopt.models.paths.fitted import MOST_PATHS, Paths
from jccopt.models.paths.fitting import fit_paths
from jccopt.models.paths.tree import Tree
from jccopt.models.paths.tree_fitting import fit_tree
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample


class _Discretisation(NamedTuple):
    most_codes: int  # whole numbers with more values than this are measurements
    n_levels: int  # of a measurement, unless the user says otherwise


# Both are judgements. A single rule keeps the rows at one level, so it needs few and large levels. An ensemble
# keeps a whole side of a cut, so it can afford many, and it makes use of the order of any three numbers.
_FOR_ONE_RULE = _Discretisation(most_codes=12, n_levels=3)
_FOR_ENSEMBLE = _Discretisation(most_codes=2, n_levels=16)


class _RuleClassifier(RiskClassifier):
    """Takes numbers, text and gaps, and any number of classes."""

    takes_many_classes = True
    counts_rows = True
    n_levels: int | None
    model_: RuleModel

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _rows(self, X: Any, reset: bool = False) -> Columns:
        return mixed_columns(self, X, reset=reset, allow_missing=True)

    def _learn_levels(self, columns: Columns, discretisation: _Discretisation) -> list[Levels]:
        n_levels = discretisation.n_levels
        if self.n_levels is not None:
            n_levels = checks.integer("n_levels", self.n_levels, 2, MOST_LEVELS)
        # In a table of small codes, one pass finds the columns whose values can be their own levels.
        largest = np.max(columns.cells, axis=1).tolist() if is_small_codes(columns.cells) else None
        levels: list[Levels] = []
        for column, (cells, name) in enumerate(zip(columns.cells, columns.names, strict=True)):
            if largest is not None and largest[column] < discretisation.most_codes:
                levels.append(counting_levels(largest[column] + 1))
            elif not is_numeric(cells) or is_discrete(cells, discretisation.most_codes):
                levels.append(value_levels(cells, name))
            else:
                levels.append(equal_count_levels(np.asarray(cells, float), n_levels))
        return levels

    def path_lengths(self, X: Any) -> Floats:
        """The number of conditions in each row's path; of an ensemble, the mean."""
        columns = self._rows(X)
        return self.model_.lengths(encode_all(self.model_.levels, columns))


class DecisionPathClassifier(_RuleClassifier):
    """For each patient, add the condition of theirs that most raises the score of the rows that match, until none does.

    If N_k of the N matching training rows are in class k of r, then::

        criterion    score                                estimate of class k
        "bayes"      ln[(r−1)!·∏ N_k! / (N+r−1)!] / N     (1 + N_k) / (r + N)
        "entropy"    Σ (N_k/N)·log₂(N_k/N)                N_k / N

    Use it for a short rule about one patient. It takes numbers, text, gaps and any number of classes. The fitted
    model holds the training rows, so it is patient data.

    Parameters
    ----------
    criterion : {"bayes", "entropy"}, default "bayes"
        The score and the estimate, as above.
    n_paths : int, default 1
        One path is the published method. More, up to 10,000, are averaged over resampled rows, columns and
        cuts, and calibrated. Their score also counts the rows that a condition sets aside.
    n_levels : int, optional
        Measurements are cut into this many levels of about equal size, from 2 to 100. By default 3, or 16 in an
        ensemble. Text is not cut, nor are whole numbers with at most 12 values, or 2 in an ensemble.
    pos_label : optional
        Of two classes, the one that explanations speak of. By default 1 or True, else the rarer class.
    random_state : int or None, default 0
        The seed of an ensemble, and of the order in which the training rows are stored.

    Attributes
    ----------
    model_ : Paths
        Each column's levels, the training rows as levels, and an ensemble's seed and calibration.
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of `predict_proba`'s columns.
    pos_label_ : label
        The positive class.
    n_features_in_, feature_names_in_
        The number of columns, and their names if they had any.

    Examples
    --------
    >>> import pandas as pd
    >>> from jccopt import DecisionPathClassifier
    >>> table = pd.DataFrame({"cough": list("yyynyynn"), "fever": list("yyyynnnn")})
    >>> model = DecisionPathClassifier().fit(table, [1, 1, 1, 0, 0, 0, 1, 0])
    >>> print(model.explain(table[:1])[0])
    fever = y and cough = y: 3 of 3 such patients had the outcome 1; risk 0.80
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

    def _fit(self, sample: TrainingSample) -> tuple[Paths, HeldOut | None]:
        criterion = cast(Criterion, checks.choice("criterion", self.criterion, get_args(Criterion.__value__)))
        n_paths = checks.integer("n_paths", self.n_paths, 1, MOST_PATHS)
        levels = self._learn_levels(sample.rows, _FOR_ONE_RULE if n_paths == 1 else _FOR_ENSEMBLE)
        codes = encode_all(levels, sample.rows)
        return fit_paths(levels, codes, sample, criterion, n_paths, seeded(self.random_state))


class EntropyTreeClassifier(_RuleClassifier):
    """Split each node on the column whose branches have the least mean entropy, until no column lowers it.

    A node of N rows, N_k of them in class k, has the entropy −Σ (N_k/N)·log₂(N_k/N) and estimates N_k / N. A
    split has a branch for each level, weighted by its rows, and nothing is pruned. This is the one tree for
    everybody that `DecisionPathClassifier` is compared with. It takes numbers, text, gaps and any number of classes.

    Parameters
    ----------
    n_levels : int, optional
        Measurements are cut into this many levels of about equal size, from 2 to 100. By default 3. Text is not
        cut, nor are whole numbers with at most 12 values.
    pos_label : optional
        Of two classes, the one that explanations speak of. By default 1 or True, else the rarer class.

    Attributes
    ----------
    model_ : Tree
        Each column's levels, the nodes, and their counts of each class.
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of `predict_proba`'s columns.
    pos_label_ : label
        The positive class.
    n_features_in_, feature_names_in_
        The number of columns, and their names if they had any.

    Examples
    --------
    >>> import pandas as pd
    >>> from jccopt import EntropyTreeClassifier
    >>> table = pd.DataFrame({"cough": list("yyynyynn"), "fever": list("yyyynnnn")})
    >>> model = EntropyTreeClassifier().fit(table, [1, 1, 1, 0, 0, 0, 1, 0])
    >>> print(model.explain(table[:1])[0])
    fever = y and cough = y: 3 of 3 such patients had the outcome 1; risk 1.00
    """

    def __init__(self, *, n_levels: int | None = None, pos_label: Any = None) -> None:
        self.n_levels = n_levels
        self.pos_label = pos_label

    def _fit(self, sample: TrainingSample) -> tuple[Tree, None]:
        levels = self._learn_levels(sample.rows, _FOR_ONE_RULE)
        return fit_tree(levels, encode_all(levels, sample.rows), sample.outcome), None

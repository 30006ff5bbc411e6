"""From a raw table to a JCC problem."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jccopt.core import checks
from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.core.problem import JCCProblem
from jccopt.core.scaling import centre_and_scale
from jccopt.tables.encoding import TableEncoding
from jccopt.tables.frames import as_frame, column_or_values
from jccopt.tables.labels import find_columns, named_columns
from jccopt.tables.learning import learn_encoding
from jccopt.tables.origin import TableOrigin
from jccopt.tables.patients.finding import find_patients
from jccopt.tables.patients.record import Patients
from jccopt.tables.signs import feature_signs
from jccopt.tables.surprises import quietly
from jccopt.tables.target import binary_target
from jccopt.tables.weights import ClassRows, weighted_classes

GROUPS_ARE_COLUMNS = "is not for a table, whose features are grouped by their columns"


@dataclass(frozen=True, eq=False)
class StandardisedFeatures:
    """A table's encoding, followed by each feature's mean and standard deviation in the training rows."""

    encoding: TableEncoding
    centre: Floats
    scale: Floats
    origin: TableOrigin | None = None

    @classmethod
    def learn(
        cls, table: pd.DataFrame, is_positive: np.ndarray, patients: Patients, keep: Sequence[str]
    ) -> tuple[Floats, Self]:
        """The table's own features, and how to make them for others."""
        encoding = learn_encoding(table, patients, is_positive, keep=keep, is_for_program=True)
        with quietly():
            encoded = encoding.encode(table).to_numpy()
        centre, scale, _ = centre_and_scale(encoded)
        return (encoded - centre) / scale, cls(encoding, centre, scale)

    def features(self, table: Any, used: np.ndarray | None = None, allow_shift: bool = False) -> Floats:
        """`used` marks the features that a solution weighs. The table needs only their columns."""
        encoded = self.encoding.encode(as_frame(table), self.columns_of(used), allow_shift)
        return (encoded.to_numpy() - self.centre) / self.scale

    def columns_of(self, used: np.ndarray | None) -> set[str]:
        columns = np.array(self.encoding.sources.columns, object)
        return set(columns if used is None else columns[used])


@dataclass(frozen=True, eq=False)
class PreparedTable:
    """The features of a table's rows that have a weight."""

    rows: Floats
    table_rows: Ints  # the position of each in the table
    classes: tuple[ClassRows, ClassRows]  # the positives, then the negatives
    preprocessing: StandardisedFeatures

    @classmethod
    def of(
        cls, table: pd.DataFrame, classes: tuple[ClassRows, ClassRows], patients: Patients, keep: Sequence[str]
    ) -> Self:
        positives, negatives = classes
        table_rows = np.union1d(positives.positions, negatives.positions)
        if table_rows.size < len(table):
            table = table.iloc[table_rows]
            patients = patients.take(table_rows)
        is_positive = np.isin(table_rows, positives.positions)
        rows, preprocessing = StandardisedFeatures.learn(table, is_positive, patients, keep)
        return cls(rows, table_rows, classes, preprocessing)

    def problem(self, sample: int | None, random_state: int | None, settings: Mapping[str, Any]) -> JCCProblem:
        """`settings` are those of `JCCProblem`, but name columns where it would name features."""
        if "feature_groups" in settings:
            raise InputError(f"feature_groups {GROUPS_ARE_COLUMNS}.")
        encoding = self.preprocessing.encoding
        signs = feature_signs(encoding.sources, settings.get("increasing"), settings.get("decreasing"))
        positives, negatives = _stratified_sample(*self.classes, sample, random_state)
        from_table = {
            "positive_weight": positives.weight,
            "negative_weight": negatives.weight,
            "increasing": np.flatnonzero(signs.is_increasing),
            "decreasing": np.flatnonzero(signs.is_decreasing),
            "feature_groups": encoding.sources.groups,
            "feature_names": encoding.sources.features,
            "preprocessing": self.preprocessing,
        }
        return JCCProblem(self._features(positives), self._features(negatives), **{**settings, **from_table})

    def _features(self, members: ClassRows) -> Floats:
        return self.rows[self.table_rows.searchsorted(members.positions)]


@checks.checked_keywords(feature_groups=GROUPS_ARE_COLUMNS)
def problem_from_table(
    table: Any,
    outcome: str | ArrayLike,
    *,
    sample: int | None = None,
    random_state: int | None = 0,
    pos_label: Any = None,
    groups: str | ArrayLike | None = None,
    keep: Sequence[str] = (),
    categorical: Sequence[str] = (),
    n_clusters: int = 2,
    l1_budget: float | Sequence[float] = 3.0,
    positive_weight: float | ArrayLike = 1.0,
    negative_weight: float | ArrayLike | None = None,
    sample_weight: str | ArrayLike | None = None,
    cohesion: float = 0.0,
    max_features: int | None = None,
    max_total_features: int | None = None,
    increasing: Sequence[int | str] | None = (),
    decreasing: Sequence[int | str] | None = (),
    min_cluster_size: int | None = None,
    together: Sequence[Sequence[int]] | None = (),
    apart: Sequence[Sequence[int]] | None = (),
) -> JCCProblem:
    """Make a JCC problem from a raw table, with the preprocessing of `make_model`.

    Gaps are filled, text is one-hot encoded, identifiers and constant columns are left out, and every feature
    is standardised. A result of the problem predicts from raw tables.

    Parameters
    ----------
    table : DataFrame
        One row for each patient.
    outcome : str or array-like
        The name of the table's outcome column, or each row's outcome. It has two classes.
    sample : int, optional
        Keep this many rows, with the table's share of positives. Preprocessing is learnt from all rows, so that
        the solution of a sample can start a solve of the whole table.
    random_state : int or None, default 0
        The seed of the sample.
    pos_label : optional
        The positive class, or a list of the positive classes. By default 1 or True, else the rarer class.
    groups : str or array-like, optional
        The column that names the patient, or each row's patient. By default it is found as in `make_model`.
    keep : list of str
        Columns to learn from though they look like identifiers.
    categorical : list of str
        Columns whose numbers are codes.
    n_clusters, l1_budget, cohesion, min_cluster_size
        As in `JCCProblem`.
    positive_weight, negative_weight : float or array-like
        One number, or one for each of the table's rows of that class, before any sampling. By default 1, and
        1 / `n_clusters`, since every cluster pays for the negatives.
    sample_weight : str or array-like, optional
        The column of weights, which is then no feature, or each row's weight. It multiplies the class weights, and
        does not enter the preprocessing. A row whose weight is 0 is left out altogether.
    max_features, max_total_features : int, optional
        As in `JCCProblem`, but they count columns: all levels of a category are one, and so is a number with the
        indicator of its gaps. The problem's `feature_groups` see to that, also after `replace`.
    increasing, decreasing : list of str or int, optional
        What may only raise, or only lower, the score of every cluster: a numeric column, a level such as
        "smoker = yes", gaps such as "age is missing", or a column of yes and no, which stands for its yes.
        A position counts the columns without the outcome and the weights.
    together, apart : list of pairs of int, optional
        Positions among the problem's positives, which are those that sampling and weights of 0 leave. They are not
        rows of the table.

    Returns
    -------
    JCCProblem
        Its rows are in the table's order within each class, and its features keep their names.

    Examples
    --------
    >>> import pandas as pd
    >>> from jccopt import problem_from_table
    >>> table = pd.DataFrame({"age": [71, 64, None, 58, 49, 66], "died": [1, 1, 0, 0, 0, 0]})
    >>> problem = problem_from_table(table, "died", sample=3)
    >>> problem.n_positives, problem.n_negatives, problem.feature_names
    (1, 2, ('age',))
    >>> problem_from_table(table, "died", increasing=["Age"]).increasing
    (0,)
    """
    columns, target = _columns_and_target(as_frame(table), outcome)
    columns, weights = _columns_and_weights(columns, sample_weight)
    codes = named_columns(categorical, list(columns))
    columns = columns.astype(dict.fromkeys(codes, "category"))
    is_positive, _ = binary_target(target, _positive_classes(pos_label), option="pos_label")
    settings = {
        "n_clusters": n_clusters,
        "l1_budget": l1_budget,
        "positive_weight": positive_weight,
        "cohesion": cohesion,
        "max_features": max_features,
        "max_total_features": max_total_features,
        "increasing": increasing,
        "decreasing": decreasing,
        "min_cluster_size": min_cluster_size,
        "together": together,
        "apart": apart,
    }
    if negative_weight is not None:
        settings["negative_weight"] = negative_weight
    patients = find_patients(columns, is_positive, groups, keep)
    prepared = PreparedTable.of(columns, weighted_classes(is_positive, settings, weights), patients, keep)
    return prepared.problem(sample, random_state, settings)


def _positive_classes(pos_label: Any) -> list[Any]:
    if pos_label is None:
        return []
    return list(pos_label) if isinstance(pos_label, list | tuple | set) else [pos_label]


def _columns_and_target(table: pd.DataFrame, outcome: Any) -> tuple[pd.DataFrame, pd.Series]:
    if isinstance(outcome, str):
        [name] = find_columns([outcome], list(table))
        return table.drop(columns=name), table[name]
    if np.shape(outcome) != (len(table),):
        raise InputError(f"outcome must name a column, or give one value for each of the {len(table):,} rows.")
    name = str(getattr(outcome, "name", None) or "outcome")
    target = pd.Series(np.asarray(outcome, object), table.index, name=name).infer_objects()
    is_own_column = name in table and table[name].astype(object).equals(target.astype(object))
    return table.drop(columns=name) if is_own_column else table, target


def _columns_and_weights(table: pd.DataFrame, sample_weight: Any) -> tuple[pd.DataFrame, Floats | None]:
    given = column_or_values(table, sample_weight, "sample_weight")
    if given is None:
        return table, None
    weights = checks.row_weights("sample_weight", given, len(table))
    return table.drop(columns=given.name) if np.ndim(sample_weight) == 0 else table, weights


def _stratified_sample(
    positives: ClassRows, negatives: ClassRows, size: int | None, random_state: int | None
) -> tuple[ClassRows, ClassRows]:
    """At least one row of each class. A larger sample holds a smaller."""
    n_positives = positives.positions.size
    n_negatives = negatives.positions.size
    if size is None or checks.integer("sample", size, 2) >= n_positives + n_negatives:
        return positives, negatives
    generator = np.random.default_rng(checks.seed(random_state))
    n_sampled = min(max(round(size * n_positives / (n_positives + n_negatives)), 1), size - 1)
    sampled_positives = generator.permutation(n_positives)[:n_sampled]
    sampled_negatives = generator.permutation(n_negatives)[: size - n_sampled]
    return positives.take(np.sort(sampled_positives)), negatives.take(np.sort(sampled_negatives))

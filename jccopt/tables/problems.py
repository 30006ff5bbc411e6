"""From a raw table to a JCC problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from jccopt.core import checks
from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.core.problem import MOST_CLUSTERS, JCCProblem
from jccopt.core.scaling import centre_and_scale
from jccopt.tables.encoding import TableEncoding
from jccopt.tables.frames import as_frame
from jccopt.tables.labels import find_columns, named_columns
from jccopt.tables.learning import learn_encoding
from jccopt.tables.origin import TableOrigin
from jccopt.tables.patients.finding import find_patients
from jccopt.tables.patients.record import Patients
from jccopt.tables.surprises import quietly
from jccopt.tables.target import binary_target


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


@checks.checked_keywords()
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
    positive_weight: float = 1.0,
    negative_weight: float | None = None,
    cohesion: float = 0.0,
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
    n_clusters, l1_budget, positive_weight, cohesion
        As in `JCCProblem`.
    negative_weight : float, optional
        By default 1 / `n_clusters`, since every cluster pays for the negatives.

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
    """
    columns, target = _columns_and_target(as_frame(table), outcome)
    codes = named_columns(categorical, list(columns))
    columns = columns.astype(dict.fromkeys(codes, "category"))
    is_positive, _ = binary_target(target, _positive_classes(pos_label), option="pos_label")
    patients = find_patients(columns, is_positive, groups, keep)
    rows, preprocessing = StandardisedFeatures.learn(columns, is_positive, patients, keep)
    settings = {
        "n_clusters": n_clusters,
        "l1_budget": l1_budget,
        "positive_weight": positive_weight,
        "cohesion": cohesion,
    }
    if negative_weight is not None:
        settings["negative_weight"] = negative_weight
    return table_problem(rows, is_positive, preprocessing, sample, random_state, settings)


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


def table_problem(
    rows: Floats,
    is_positive: NDArray[np.bool_],
    preprocessing: StandardisedFeatures,
    sample: int | None,
    random_state: int | None,
    settings: dict[str, Any],
) -> JCCProblem:
    n_clusters = checks.integer("n_clusters", settings.get("n_clusters", JCCProblem.n_clusters), 1, MOST_CLUSTERS)
    settings = {"negative_weight": 1 / n_clusters} | settings  # every cluster pays for the negatives
    positives, negatives = _stratified_sample(is_positive, sample, random_state)
    names = preprocessing.encoding.sources.features
    return JCCProblem(rows[positives], rows[negatives], feature_names=names, preprocessing=preprocessing, **settings)


def _stratified_sample(is_positive: NDArray[np.bool_], size: int | None, random_state: int | None) -> tuple[Ints, Ints]:
    """The positions of the sample's positives and negatives, at least one of each. A larger sample holds a smaller."""
    positives = np.flatnonzero(is_positive)
    negatives = np.flatnonzero(~is_positive)
    if size is None or checks.integer("sample", size, 2) >= is_positive.size:
        return positives, negatives
    generator = np.random.default_rng(checks.seed(random_state))
    n_positives = min(max(round(size * positives.size / is_positive.size), 1), size - 1)
    sampled_positives = generator.permutation(positives)[:n_positives]
    sampled_negatives = generator.permutation(negatives)[: size - n_positives]
    return np.sort(sampled_positives), np.sort(sampled_negatives)

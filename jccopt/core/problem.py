"""A JCC problem, and the one function that scores every solution to it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from jccopt.core import checks, stated
from jccopt.core.checks import Floats, Ints, Matrix
from jccopt.core.constraints import CONSTRAINTS, SIGNS, Constraints
from jccopt.core.errors import InputError
from jccopt.core.feature_limits import binding_limits
from jccopt.core.membership import Membership
from jccopt.core.routing import own_scores
from jccopt.core.svm import SVMProblem
from jccopt.core.text import counted, listed

MOST_CLUSTERS = 100
SETTINGS = ("n_clusters", "l1_budget", "positive_weight", "negative_weight", "cohesion")
OPTIONAL_SETTINGS = (*CONSTRAINTS, "feature_groups")  # all off by default
LISTED_FEATURES = 6  # in a summary
PER_ROW = "per row"  # stands for a weight in an outline, which holds nothing of single rows
TERMS = ("margin", "positive_loss", "negative_loss", "cohesion")
ADDED = "added"  # the further term of an edited model


class Terms(dict[str, float]):
    """The parts of the objective under the names in TERMS."""

    @property
    def total(self) -> float:
        return sum(self.values())


class Solution(NamedTuple):
    """Each positive's cluster, and each cluster's classifier."""

    labels: Ints
    coef: Floats
    intercept: Floats


class Preprocessing(Protocol):
    """How a table's columns became a problem's features."""

    def features(self, table: Any, used: np.ndarray | None = None) -> Floats: ...


class Outline(NamedTuple):
    """All that is known of a problem without its rows."""

    n_positives: int
    n_negatives: int
    n_features: int
    settings: dict[str, Any]  # under the names in SETTINGS, and those in CONSTRAINTS that are stated
    feature_names: Sequence[str] | None
    preprocessing: Preprocessing | None

    @property
    def summary(self) -> str:
        sizes = f"{self.n_positives:,} positives, {self.n_negatives:,} negatives, {self.n_features:,} features"
        settings = (self.setting_text(name) for name in self.settings)
        return f"{sizes}; {', '.join(settings)}"

    def setting_text(self, name: str) -> str:
        value = self.settings[name]
        if name in SIGNS:
            return f"{name} ({listed([self.shown_names[feature] for feature in value], LISTED_FEATURES)})"
        if name in ("together", "apart"):
            return f"{name} ({counted(value, 'pair')})"
        text = value if isinstance(value, str) else "/".join(f"{number:g}" for number in np.ravel(value))
        return f"{name} {text}"

    @property
    def has_signs(self) -> bool:
        return any(name in self.settings for name in SIGNS)

    @property
    def shown_names(self) -> list[str]:
        """The features' names, or x0, x1 and so on."""
        return list(self.feature_names or (f"x{position}" for position in range(self.n_features)))

    def columns(self, features: Sequence[int | str] | None) -> Ints:
        """The positions of features given by name or position; all of them for None."""
        if features is None:
            return np.arange(self.n_features)
        if isinstance(features, str) or not np.iterable(features) or not len(features):
            raise InputError(f"routing_features must list at least one feature, not {features!r}.")
        return np.array(stated.features("routing_features", features, self.n_features, self.feature_names), np.intp)


@dataclass(frozen=True, eq=False, repr=False)
class JCCProblem:
    """Split the positives into clusters, each with a sparse classifier against all negatives.

    With h(t) = max(0, 1 − t), minimise over labels, coefficients β_l and intercepts b_l

        Σ_l [ ½‖β_l‖² + positive_weight·Σ_{i in l} h(β_l·x_i + b_l) + negative_weight·Σ_j h(−β_l·x_j − b_l) ]
          + cohesion·Σ_{ordered pairs (i, k) in one cluster} ‖x_i − x_k‖²

    subject to ‖β_l‖₁ ≤ l1_budget, which is one number or one per cluster, and to any of the constraints below.

    Parameters
    ----------
    positives, negatives : array-like or sparse matrix of shape (n_rows, n_features)
        The cases, and the controls. They are copied and used as given, never rescaled. Sparse rows stay sparse.
    n_clusters : int, default 2
        From 1 to 100. A cluster may stay empty.
    l1_budget : float or list of float, default 3
        The limit on the sum of a classifier's absolute weights. A smaller one gives fewer features.
    positive_weight : float or array-like, default 1
        The cost of a positive's hinge loss, which it pays in its own cluster. One number, or one for each positive.
    negative_weight : float or array-like, default 0.5
        The cost of a negative's hinge loss, which it pays in every cluster. One number, or one for each negative.
    cohesion : float, default 0
        The cost of squared distances within a cluster.
    feature_names : list of str, optional
        For output, and for naming features in other settings.
    description : str, optional
        Kept in an instance file.
    preprocessing : optional
        How a table's columns became the features. `problem_from_table` sets it.
    max_features : int, optional
        The most non-zero weights in each cluster's classifier.
    max_total_features : int, optional
        The most features that any of the classifiers use.
    feature_groups : list of int or str, optional
        A group for each feature. Both limits then count groups.
    increasing, decreasing : list of int or str, optional
        Features, by position or name, whose weight is at least 0, or at most 0, in every cluster.
    min_cluster_size : int, optional
        The fewest positives in every cluster, so that none is empty.
    together, apart : list of pairs of int, optional
        Positives, by position, that must share a cluster, or must not.

    Attributes
    ----------
    rows : ndarray or sparse matrix
        The positives, then the negatives.
    constraints : Constraints
        The budgets and the constraints, as solvers take them. `violations` lists those that a solution breaks.

    Examples
    --------
    The cases lie on both sides of the controls, so one classifier cannot find them and two can.

    >>> from jccopt import JCCProblem
    >>> problem = JCCProblem(positives=[[-2.0], [2.0]], negatives=[[0.0]], n_clusters=2)
    >>> problem.objective(labels=[0, 1], coef=[[-1.0], [1.0]], intercept=[-1.0, -1.0])
    1.0
    >>> problem.replace(together=[(0, 1)]).violations(labels=[0, 1], coef=[[-1.0], [1.0]])
    ['Positives 0 and 1 must be together, and are not.']
    """

    positives: Matrix
    negatives: Matrix
    n_clusters: int = 2
    l1_budget: float | Sequence[float] = 3.0
    positive_weight: float | Floats = 1.0
    negative_weight: float | Floats = 0.5
    cohesion: float = 0.0
    feature_names: Sequence[str] | None = None
    description: str = ""
    preprocessing: Preprocessing | None = None  # set by `problem_from_table`
    _: KW_ONLY
    max_features: int | None = None
    max_total_features: int | None = None
    feature_groups: Sequence[int | str] | None = None
    increasing: Sequence[int | str] | None = ()  # these two are kept as positions
    decreasing: Sequence[int | str] | None = ()
    min_cluster_size: int | None = None
    together: Sequence[Sequence[int]] | None = ()
    apart: Sequence[Sequence[int]] | None = ()
    rows: Matrix = field(init=False)  # the positives, then the negatives

    def __post_init__(self) -> None:
        names = self._checked_names()
        positives = checks.matrix("positives", self.positives, names)
        negatives = checks.matrix("negatives", self.negatives, names)
        n_positives, n_features = positives.shape
        if negatives.shape[1] != n_features:
            raise InputError(f"The positives have {n_features} features and the negatives {negatives.shape[1]}.")
        if names is not None and len(names) != n_features:
            raise InputError(f"feature_names has {len(names)} names for {n_features} features.")
        rows = checks.stack(positives, negatives)
        if not checks.is_sparse(rows):
            rows.flags.writeable = False
        n_clusters = checks.integer("n_clusters", self.n_clusters, 1, MOST_CLUSTERS)
        vars(self).update(
            rows=rows,
            positives=rows[:n_positives],
            negatives=rows[n_positives:],
            feature_names=names,
            n_clusters=n_clusters,
            l1_budget=_checked_budget(self.l1_budget, n_clusters),
            positive_weight=_checked_weight("positive", self.positive_weight, n_positives),
            negative_weight=_checked_weight("negative", self.negative_weight, negatives.shape[0]),
            cohesion=checks.number("cohesion", self.cohesion),
            max_features=stated.count("max_features", self.max_features),
            max_total_features=stated.count("max_total_features", self.max_total_features),
            feature_groups=stated.groups(self.feature_groups, n_features),
            increasing=stated.features("increasing", self.increasing, n_features, names),
            decreasing=stated.features("decreasing", self.decreasing, n_features, names),
            min_cluster_size=stated.count("min_cluster_size", self.min_cluster_size) or None,
            together=stated.pairs("together", self.together, n_positives),
            apart=stated.pairs("apart", self.apart, n_positives),
        )

    def _checked_names(self) -> tuple[str, ...] | None:
        names = self.feature_names
        if names is None:
            return None
        if isinstance(names, str) or not np.iterable(names) or not all(isinstance(name, str) for name in names):
            raise InputError("feature_names must be a list of texts.")
        return tuple(names)

    def __repr__(self) -> str:
        return f"JCCProblem({self.summary})"

    @property
    def summary(self) -> str:
        return self.outline.summary

    @property
    def outline(self) -> Outline:
        given = {name: getattr(self, name) for name in SETTINGS}
        settings = {name: PER_ROW if isinstance(value, np.ndarray) else value for name, value in given.items()}
        for name, value in self.stated_constraints.items():
            settings[name] = len(value) if name in ("together", "apart") else value
        sizes = self.n_positives, self.n_negatives, self.n_features
        return Outline(*sizes, settings, self.feature_names, self.preprocessing)

    @property
    def n_positives(self) -> int:
        return self.positives.shape[0]

    @property
    def n_negatives(self) -> int:
        return self.negatives.shape[0]

    @property
    def n_features(self) -> int:
        return self.rows.shape[1]

    @property
    def stated_constraints(self) -> dict[str, Any]:
        """The constraints that are on, by name."""
        return {name: getattr(self, name) for name in CONSTRAINTS if getattr(self, name) not in (None, ())}

    @cached_property
    def constraints(self) -> Constraints:
        given = vars(self)
        groups = stated.group_numbers(self.feature_groups, self.n_features)
        membership = None
        if self.min_cluster_size or self.together or self.apart:
            pairs = stated.pair_array(given["together"]), stated.pair_array(given["apart"])
            membership = Membership(self.n_positives, self.n_clusters, self.min_cluster_size or 0, *pairs)
        return Constraints(
            np.full(self.n_clusters, self.l1_budget),
            stated.coef_bounds(given["increasing"], given["decreasing"], self.n_features),
            binding_limits(groups, self.n_clusters, self.max_features, self.max_total_features),
            membership,
        )

    @property
    def budgets(self) -> Floats:
        """The L1 budget of each cluster."""
        return self.constraints.budgets

    @cached_property
    def signs(self) -> Floats:
        """+1 for each positive row, and −1 for each negative."""
        return np.repeat([1.0, -1.0], [self.n_positives, self.n_negatives])

    @cached_property
    def costs(self) -> Floats:
        """The weight of each row's hinge loss."""
        of_positives = np.broadcast_to(self.positive_weight, self.n_positives)
        return np.append(of_positives, np.broadcast_to(self.negative_weight, self.n_negatives))

    @property
    def positive_costs(self) -> Floats:
        return self.costs[: self.n_positives]

    @property
    def negative_costs(self) -> Floats:
        return self.costs[self.n_positives :]

    def replace(self, **changes: Any) -> "JCCProblem":
        """The same problem with other settings."""
        known = [setting.name for setting in fields(self) if setting.init]
        for name in changes:
            checks.choice("problem setting", name, known)
        return replace(self, **changes) if changes else self

    def columns(self, features: Sequence[int | str] | None) -> Ints:
        """The positions of features given by name or position; all of them for None."""
        return self.outline.columns(features)

    def cluster_svm(self, cluster: int, membership: ArrayLike) -> SVMProblem:
        """One cluster's sparse SVM; `membership` is each positive's share in it, from 0 to 1."""
        cost = self.costs.copy()
        cost[: self.n_positives] = np.multiply(membership, self.positive_costs)
        return SVMProblem(self.rows, self.signs, cost, 0.0, self.budgets[cluster], self.constraints.coef_bounds)

    def checked_labels(self, labels: ArrayLike) -> Ints:
        given = np.asarray(labels)
        if given.shape != (self.n_positives,) or not set(given.tolist()) <= set(range(self.n_clusters)):
            raise InputError(
                f"labels must give each of the {self.n_positives} positives a cluster from 0 to {self.n_clusters - 1}."
            )
        return given.astype(np.intp)

    def objective(self, labels: ArrayLike, coef: ArrayLike, intercept: ArrayLike) -> float:
        """The objective of anyone's solution. `violations` tells whether it is feasible."""
        return self.terms(labels, coef, intercept).total

    def violations(self, labels: ArrayLike, coef: ArrayLike, intercept: ArrayLike | None = None) -> list[str]:
        """A sentence on each budget or constraint that anyone's solution breaks. None concerns the intercepts."""
        return self.constraints.violations(self.checked_labels(labels), self._checked_coef(coef), self.feature_names)

    def _checked_coef(self, coef: ArrayLike) -> Floats:
        shape = (self.n_clusters, self.n_features)
        if np.shape(coef) != shape:
            raise InputError(f"coef must have shape {shape}.")
        return np.asarray(coef, dtype=float)

    def terms(self, labels: ArrayLike, coef: ArrayLike, intercept: ArrayLike) -> Terms:
        """The objective in its parts."""
        labels = self.checked_labels(labels)
        coef = self._checked_coef(coef)
        intercept = np.asarray(intercept, dtype=float)
        if intercept.shape != (self.n_clusters,):
            raise InputError(f"intercept must have shape {(self.n_clusters,)}.")
        scores = self.rows @ coef.T + intercept
        return Terms(
            margin=0.5 * float(np.square(coef).sum()),
            positive_loss=float(self.positive_costs @ np.maximum(0.0, 1.0 - own_scores(scores, labels))),
            negative_loss=float((self.negative_costs @ np.maximum(0.0, 1.0 + scores[self.n_positives :])).sum()),
            cohesion=self.cohesion_term(labels),
        )

    @cached_property
    def _centred_positives(self) -> tuple[Matrix, Floats]:
        return _centred(self.positives)

    def attachments(self, labels: Ints) -> Floats:
        """What each positive (row) pays in cohesion for being with the other members of each cluster."""
        if not self.cohesion:
            return np.zeros((self.n_positives, self.n_clusters))
        points, lengths = self._centred_positives
        members = (labels[:, None] == np.arange(self.n_clusters)).astype(float)
        distances = np.outer(lengths, members.sum(axis=0)) + lengths @ members - 2 * points @ (points.T @ members)
        return 2 * self.cohesion * np.maximum(distances, 0.0)

    def cohesion_term(self, labels: Ints) -> float:
        if not self.cohesion:
            return 0.0
        pairs = 0.0
        for cluster in np.unique(labels):
            # Each about its own centre, so that a tight cluster far from the others keeps its digits.
            points, lengths = _centred(self.positives[np.flatnonzero(labels == cluster)])
            pairs += 2 * (lengths.size * lengths.sum() - np.square(points.sum(axis=0)).sum())
        return self.cohesion * max(0.0, float(pairs))


def _centred(points: Matrix) -> tuple[Matrix, Floats]:
    """The points and their squared lengths; centred, so that distances keep their digits."""
    if checks.is_sparse(points):
        # Only a column without zeros can lie far from the origin, and centring it keeps the rows sparse.
        points = points.copy()
        is_full = np.bincount(points.indices, minlength=points.shape[1]) == points.shape[0]
        points.data -= (points.mean(axis=0) * is_full)[points.indices]
    else:
        points = points - points.mean(axis=0)
    return points, (points * points).sum(axis=1)


def _checked_weight(kind: str, weight: Any, n_rows: int) -> float | Floats:
    name = f"{kind}_weight"
    if isinstance(weight, str) or not np.iterable(weight):
        return checks.number(name, weight, positive=True)
    weights = checks.row_weights(name, weight, n_rows, kind)
    if not weights.all():
        raise InputError(f"{name} is 0 for {kind} {weights.argmin()}; leave that row out instead.")
    return weights


def _checked_budget(budget: Any, n_clusters: int) -> float | tuple[float, ...]:
    if isinstance(budget, str) or not np.iterable(budget):
        return checks.number("l1_budget", budget)
    budgets = tuple(checks.number("l1_budget", value) for value in budget)
    if len(budgets) != n_clusters:
        raise InputError(
            f"l1_budget has {len(budgets)} values for {n_clusters} clusters; give one number, or one per cluster."
        )
    return budgets

"""The weight of each row of a table in a JCC problem."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from jccopt.core import checks
from jccopt.core.checks import Floats, Ints, Mask
from jccopt.core.errors import InputError
from jccopt.core.problem import MOST_CLUSTERS, JCCProblem


@dataclass(frozen=True, eq=False)
class ClassRows:
    """Rows of one class, by their positions in the table, and what their hinge loss costs."""

    positions: Ints
    weight: float | Floats

    @classmethod
    def weighted(cls, kind: str, is_member: Mask, class_weight: Any, sample_weight: Floats | None) -> Self:
        """The two weights multiplied. A row whose weight is 0 is left out."""
        name = f"{kind}_weight"
        positions = np.flatnonzero(is_member)
        weight: float | Floats
        if isinstance(class_weight, str) or not np.iterable(class_weight):
            weight = checks.number(name, class_weight, positive=True)
        else:
            weight = checks.row_weights(name, class_weight, positions.size, f"{kind} row")
        if sample_weight is not None:
            weight = weight * sample_weight[positions]
        counted = np.flatnonzero(np.broadcast_to(weight, positions.size))
        if not counted.size:
            raise InputError(f"Every {kind} row has a weight of 0.")
        return cls(positions, weight).take(counted)

    def take(self, chosen: Ints) -> Self:
        weight = self.weight[chosen] if isinstance(self.weight, np.ndarray) else self.weight
        return type(self)(self.positions[chosen], weight)


def weighted_classes(
    is_positive: Mask, settings: Mapping[str, Any], sample_weight: Floats | None
) -> tuple[ClassRows, ClassRows]:
    """The positives and the negatives, under the class weights among a problem's `settings`."""
    n_clusters = checks.integer("n_clusters", settings.get("n_clusters", JCCProblem.n_clusters), 1, MOST_CLUSTERS)
    positive_weight = settings.get("positive_weight", JCCProblem.positive_weight)
    negative_weight = settings.get("negative_weight", 1 / n_clusters)  # every cluster pays for the negatives
    return (
        ClassRows.weighted("positive", is_positive, positive_weight, sample_weight),
        ClassRows.weighted("negative", ~is_positive, negative_weight, sample_weight),
    )

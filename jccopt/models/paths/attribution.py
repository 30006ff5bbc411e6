"""Sharing an ensemble's estimate for one patient among the columns.

A condition weighs what it adds to the estimate of its path, averaged over all the paths.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jccopt.models.paths.conditions import Conditions
from jccopt.models.paths.criteria import Criterion, estimate
from jccopt.models.paths.search import PatientPaths, SearchSpace


class ColumnWeight(NamedTuple):
    weightiest_condition: int
    weight: float  # of all the column's conditions
    n_uses: int


def attribute(
    conditions: Conditions,
    criterion: Criterion,
    searches: Sequence[tuple[SearchSpace, PatientPaths]],
    patient: int,
    label: int,
) -> tuple[float, list[ColumnWeight]]:
    """The mean estimate of class `label` before any condition, and what each column adds, the largest first."""
    baseline = 0.0
    changes: dict[int, list[float]] = defaultdict(list)  # by condition
    for space, paths in searches:
        steps = paths.steps[patient, : paths.lengths[patient]]
        subsets = np.bitwise_and.accumulate(np.vstack([space.rows, conditions.members[steps]]))
        estimates = estimate(criterion, conditions.class_counts(subsets))[:, label] / len(searches)
        baseline += estimates[0]
        for step, change in zip(steps.tolist(), np.diff(estimates).tolist(), strict=True):
            changes[step].append(change)
    return float(baseline), _by_column(conditions, changes)


def _by_column(conditions: Conditions, changes: dict[int, list[float]]) -> list[ColumnWeight]:
    column_steps: dict[int, list[int]] = defaultdict(list)
    for step in sorted(changes, key=lambda step: -abs(sum(changes[step]))):
        column_steps[conditions[step].column].append(step)
    weights = []
    for steps in column_steps.values():
        amounts = [change for step in steps for change in changes[step]]
        weights.append(ColumnWeight(weightiest_condition=steps[0], weight=sum(amounts), n_uses=len(amounts)))
    return sorted(weights, key=lambda column: -abs(column.weight))

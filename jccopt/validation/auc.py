"""AUCs with their sampling error, and tests between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError

Z = 1.959963984540054
FEWEST_PATIENTS = 5  # of either class; with fewer, the error cannot be estimated


class Estimate(NamedTuple):
    """The squares of `noise` add up to the variance. Estimates on the same patients subtract as pairs."""

    value: float
    noise: Floats

    @property
    def error(self) -> float:
        return float(np.nan_to_num(np.linalg.norm(self.noise), nan=np.inf))

    def interval(self, lowest: float = 0.0) -> tuple[float, float]:
        return max(lowest, self.value - Z * self.error), min(1.0, self.value + Z * self.error)

    def minus(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.noise - other.noise)

    @property
    def p_value(self) -> float:
        """Two-sided, against a value of 0."""
        return float(2 * ndtr(-abs(self.value) / self.error)) if self.error else float(self.value == 0)


class _Ranked:
    """One test set, sorted once so that any weighting of its rows takes linear time."""

    def __init__(self, rows: Ints, is_positive: np.ndarray, risk: Floats) -> None:
        rank = np.unique(risk, return_inverse=True)[1]
        self._size, own = rank.max() + 1, is_positive[rows]
        self.positives, self.negatives = rows[own], rows[~own]
        self._of_positives, self._of_negatives = rank[own], rank[~own]

    def wins(self, negative_weights: Floats | None = None) -> Floats:
        """The negatives that each positive outranks; a tie counts half."""
        counts = np.bincount(self._of_negatives, negative_weights, self._size)
        return (counts.cumsum() - counts / 2)[self._of_positives]

    def losses(self) -> Floats:
        counts = np.bincount(self._of_positives, minlength=self._size)
        return (counts[::-1].cumsum()[::-1] - counts / 2)[self._of_negatives]


def auc(is_positive: np.ndarray, scores: Floats) -> float:
    """The share of pairs in order. Tuning asks for hundreds, and `roc_auc_score` takes 60 times as long for each."""
    ranked = _Ranked(np.arange(scores.size), is_positive, scores)
    return float(ranked.wins().mean() / ranked.negatives.size)


def estimate_auc(
    is_positive: np.ndarray, tests: Sequence[Ints], risks: Sequence[Floats], patients: Ints | None, seed: int
) -> Estimate:
    """The share of pairs in order, among pairs that one model scored.

    The error is DeLong's where each patient is tested once. Otherwise `patients` are resampled, alike for
    every model.
    """
    ranked = [_Ranked(rows, is_positive, risk) for rows, risk in zip(tests, risks, strict=True)]
    pairs = sum(each.positives.size * each.negatives.size for each in ranked)
    if not pairs:
        raise InputError("No test set holds both classes, so there is no AUC.")
    value = float(sum(each.wins().sum() for each in ranked) / pairs)
    sides = [np.concatenate([each.positives for each in ranked]), np.concatenate([each.negatives for each in ranked])]
    if min(side.size if patients is None else np.unique(patients[side]).size for side in sides) < FEWEST_PATIENTS:
        return Estimate(value, np.array([np.nan]))
    if patients is None:
        influences = (
            np.concatenate([each.wins() - value * each.negatives.size for each in ranked]),
            np.concatenate([each.losses() - value * each.positives.size for each in ranked]),
        )
        return Estimate(
            value, np.concatenate([side * np.sqrt(side.size / (side.size - 1)) for side in influences]) / pairs
        )
    generator, n_patients, replicates = np.random.default_rng(seed), patients.max() + 1, []
    for _ in range(int(np.clip(2e7 // sum(map(len, tests)), 200, 1000))):
        weights = np.bincount(generator.integers(n_patients, size=n_patients), minlength=n_patients)[patients] * 1.0
        ordered = sum(weights[each.positives] @ each.wins(weights[each.negatives]) for each in ranked)
        if weighted_pairs := sum(weights[each.positives].sum() * weights[each.negatives].sum() for each in ranked):
            replicates.append(ordered / weighted_pairs)
    return Estimate(value, (replicates - np.mean(replicates)) / np.sqrt(len(replicates) - 1))


def delong(is_positive: ArrayLike, risk: ArrayLike) -> Estimate:
    """The AUC of independent rows; `.value`, `.error` and the 95% `.interval()`."""
    classes = np.asarray(is_positive).astype(bool)
    return estimate_auc(classes, [np.arange(classes.size)], [np.asarray(risk, float)], None, 0)

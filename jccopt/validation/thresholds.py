"""The risk from which a chosen share of the negatives is flagged."""

from typing import NamedTuple

import numpy as np

from jccopt.core.checks import Floats
from jccopt.core.errors import InputError
from jccopt.core.privacy import roundest
from jccopt.validation.held_out import HeldOut, Scored

TIE_MARGIN = 1e-9  # lifts a threshold above the risks that equal it but for rounding
NUDGE = 1e-3  # the share by which rounding may raise a threshold that no risk exceeds


class NegativeRisks(NamedTuple):
    """Of negatives that a model had not seen."""

    risks: Floats  # rising
    weights: Floats
    n_patients: int

    @classmethod
    def of(cls, risks: Floats, weights: Floats, n_patients: int) -> "NegativeRisks":
        order = np.argsort(risks, kind="stable")
        return cls(risks[order], weights[order], n_patients)

    def threshold(self, false_alarm_rate: float) -> float:
        """The one whose share of flagged negatives is nearest. It lies between two patients' risks, and is neither."""
        candidates = np.unique(self.risks) + TIE_MARGIN
        unflagged = np.append(0.0, self.weights.cumsum())[self.risks.searchsorted(candidates)] / self.weights.sum()
        # A new patient exceeds the k-th highest of n with probability k / (n + 1), which adds half a patient.
        expected_rates = 1 - unflagged + 0.5 / self.n_patients
        lowest = float(candidates[np.abs(expected_rates - false_alarm_rate).argmin()])
        if lowest > 1:
            share = np.average(self.risks >= 1 - TIE_MARGIN, weights=self.weights)
            raise InputError(
                f"No threshold gives a false-alarm rate of {false_alarm_rate:g}: "
                f"this model gives {share:.0%} of the negatives a risk of 1."
            )
        higher = self.risks[self.risks > lowest]
        return roundest(lowest, (lowest + higher[0]) / 2 if higher.size else min(1.0, lowest * (1 + NUDGE)))


def on_final_scale(held_out: HeldOut, final: Scored) -> HeldOut:
    """Give each held-out row the score that has its rank among the final model's scores of the training rows.

    Each fold's model has a scale of its own, so their pooled scores are more spread out than any one model's. This
    takes a model that scores its training rows as it does others, as one with few weights does.
    """
    order = np.argsort(final.scores, kind="stable")
    final_ranks = _ranks(final.weights[order])
    generator = np.random.default_rng(0)
    folds = []
    for fold in held_out.folds:
        own_order = np.lexsort((generator.random(fold.scores.size), fold.scores))
        scores = np.empty(fold.scores.size)
        ranks = _ranks(fold.weights_as_in(*final.class_totals)[own_order])
        scores[own_order] = final.scores[order[final_ranks.searchsorted(ranks).clip(max=order.size - 1)]]
        folds.append(fold._replace(scores=scores))
    return HeldOut(folds)


def _ranks(ordered_weights: Floats) -> Floats:
    """The share of the weight that lies below the middle of each row."""
    return (ordered_weights.cumsum() - ordered_weights / 2) / ordered_weights.sum()

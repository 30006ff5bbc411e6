"""Scikit-learn's non-linear classifiers, set up to be compared with. They cannot be saved or explained."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from jccopt.algorithms.basis import Basis
from jccopt.algorithms.held_out import Calibration, HeldOut, Split, best_setting, calibrate, inner_splits
from jccopt.core.checks import Floats
from jccopt.core.errors import InputError
from jccopt.estimators.base import RiskClassifier
from jccopt.estimators.inputs import seeded
from jccopt.estimators.preprocessing import Sources

MOST_KERNEL_ROWS = 30_000


def forest() -> RandomForestClassifier:
    return RandomForestClassifier(300, min_samples_leaf=3, random_state=0)


@dataclass(frozen=True)
class BlackBox:
    """Any fitted classifier, behind `inputs`, whose `apply` turns raw rows into what it was trained on."""

    inputs: Any
    classifier: Any
    calibration: Calibration

    def scores(self, rows: Floats) -> Floats:
        return classifier_scores(self.classifier, self.inputs.apply(rows))


def classifier_scores(classifier: Any, values: Floats) -> Floats:
    if hasattr(classifier, "decision_function"):
        return classifier.decision_function(values)
    return logit(np.clip(classifier.predict_proba(values)[:, 1], 1e-9, 1 - 1e-9))


class RBFClassifier(RiskClassifier):
    """An SVM with a Gaussian kernel and balanced classes; C and the width are chosen on held-out folds."""

    def __init__(self, pos_label: Any = None, n_jobs: int | None = None, random_state: int | None = 0) -> None:
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, rows: Floats, is_positive: np.ndarray, sources: Sources) -> tuple[BlackBox, HeldOut]:
        if len(rows) > MOST_KERNEL_ROWS:
            raise InputError(
                f"An RBF kernel takes at most {MOST_KERNEL_ROWS:,} rows, and the table has {len(rows):,}. "
                "Use a sample of them, or forest."
            )
        basis = Basis(rows, is_positive, np.zeros(rows.shape[1], bool))
        scaled, splits = basis.apply(rows), inner_splits(is_positive, seeded(self.random_state), repeats=1)
        gamma = 1 / max(basis.variance.sum(), 1.0)
        candidates = [
            SVC(C=C, gamma=gamma * width, class_weight="balanced")
            for C, width in ((0.3, 1), (3, 1), (1, 0.2), (10, 0.2))
        ]
        data = scaled, is_positive, splits
        svm, held_out = best_setting(_test_scores, data, candidates, splits, is_positive, self.n_jobs, len(candidates))
        calibration = calibrate(held_out, is_positive.sum(), (~is_positive).sum())
        return BlackBox(basis, svm.fit(scaled, is_positive), calibration), held_out


def _test_scores(data: tuple[Floats, np.ndarray, list[Split]], svm: SVC, fold: int) -> Floats:
    rows, is_positive, (train, test) = data[0], data[1], data[2][fold]
    return clone(svm).fit(rows[train], is_positive[train]).decision_function(rows[test])

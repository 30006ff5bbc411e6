"""Scikit-learn's non-linear classifiers, set up to be compared with. They cannot be saved or explained."""

from dataclasses import replace
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from jccopt.core.checks import Floats
from jccopt.core.errors import InputError
from jccopt.models.base import RiskClassifier
from jccopt.models.black_box import BlackBox
from jccopt.models.inputs import seeded
from jccopt.models.linear.basis import Basis
from jccopt.models.linear.methods import class_shares
from jccopt.validation.calibration import calibrate
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import Split, tuning_splits
from jccopt.validation.tuning import Folds, never

MOST_KERNEL_ROWS = 30_000  # the time of a kernel SVM grows at least with the square of the rows
# Pairs of C and a multiple of the usual gamma. The grid is a judgement, kept small because each fit is slow.
RBF_GRID = ((0.3, 1), (3, 1), (1, 0.2), (10, 0.2))


def forest() -> RandomForestClassifier:
    """An untuned forest. Leaves of three rows keep its risks from being only 0 or 1."""
    return RandomForestClassifier(n_estimators=300, min_samples_leaf=3, random_state=0)


class RBFClassifier(RiskClassifier):
    """An SVM with a Gaussian kernel and balanced classes; C and the width are chosen on held-out folds."""

    def __init__(self, pos_label: Any = None, n_jobs: int | None = None, random_state: int | None = 0) -> None:
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, sample: TrainingSample) -> tuple[BlackBox, HeldOut]:
        rows = sample.rows
        is_positive = sample.is_positive
        if len(rows) > MOST_KERNEL_ROWS:
            raise InputError(
                f"An RBF kernel takes at most {MOST_KERNEL_ROWS:,} rows, and the table has {len(rows):,}. "
                "Use a sample of them, or forest."
            )
        basis = Basis(rows, is_positive)
        scaled = replace(sample, rows=basis.apply(rows))
        splits = tuning_splits(is_positive, sample.patients.codes, seeded(self.random_state), repeats=1)
        usual_gamma = 1 / max(basis.variance.sum(), 1.0)
        candidates = [SVC(C=C, gamma=usual_gamma * multiple) for C, multiple in RBF_GRID]
        with Folds(_SplitRows(scaled, splits), splits, sample, self.n_jobs) as folds:
            best = folds.best_setting(_test_scores, candidates, never)
        calibration = calibrate(best.held_out, sample.positive_total, sample.negative_total)
        svm = _fitted(best.setting, scaled)
        return BlackBox(basis, svm, calibration, rows.shape[1]), best.held_out


class _SplitRows(NamedTuple):
    sample: TrainingSample  # standardised
    splits: list[Split]


def _test_scores(data: _SplitRows, fold: int, svm: SVC) -> Floats:
    train, test = data.splits[fold]
    return _fitted(svm, data.sample.take(train)).decision_function(data.sample.rows[test])


def _fitted(svm: SVC, sample: TrainingSample) -> SVC:
    balanced = class_shares(sample.is_positive, sample.weights) * sample.weights.sum() / 2
    return clone(svm).fit(sample.rows, sample.is_positive, sample_weight=balanced)

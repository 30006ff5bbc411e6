"""The one way in which patients are dealt into training and test rows."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from jccopt.core.checks import Ints
from jccopt.core.errors import InputError

# The first two are judgements between noise and time.
FEW_ROWS = 600  # below this, one round of folds is too noisy to choose a setting by
MANY_ROWS = 2000  # above this, three folds choose as well as five
# The most rows that tuning sees. These measure an AUC to about 0.004.
TUNED_POSITIVES = 6000
TUNED_NEGATIVES = 10_000


class Split(NamedTuple):
    train: Ints
    test: Ints


def split_off(is_tested: NDArray[np.bool_], patients: Ints) -> Split:
    """Test these rows, and train on the patients who have none of them."""
    has_tested_row = np.bincount(patients, is_tested) > 0
    if has_tested_row.all():
        raise InputError("Every patient has a tested row, so none is left to train on.")
    return Split(np.flatnonzero(~has_tested_row[patients]), np.flatnonzero(is_tested))


def dealing_turns(is_positive: NDArray[np.bool_], patients: Ints, generator: Generator) -> Ints:
    """For each row, when its patient is dealt: in random order, but those with a positive row after the others.

    scikit-learn's StratifiedGroupKFold places one patient at a time, and takes 7 s for 70,000. This takes 7 ms.
    """
    has_positive = np.bincount(patients, is_positive) > 0
    order = np.lexsort((generator.random(has_positive.size), has_positive))
    return order.argsort()[patients]


def stratified_folds(is_positive: NDArray[np.bool_], patients: Ints, n_folds: int, generator: Generator) -> list[Split]:
    """Deal the patients round like cards, so that the folds get equal shares of each class."""
    folds = dealing_turns(is_positive, patients, generator) % n_folds
    return [split_off(folds == fold, patients) for fold in range(n_folds)]


def patients_in_rarer_class(is_positive: NDArray[np.bool_], patients: Ints) -> int:
    """A patient with rows of both classes counts in each."""
    return min(int(np.count_nonzero(np.bincount(patients, in_class))) for in_class in (is_positive, ~is_positive))


def tuning_splits(
    is_positive: NDArray[np.bool_], patients: Ints, generator: Generator, repeats: int = 2
) -> list[Split]:
    """Five folds, with `repeats` on few rows, or three on many. With one patient in a class, no row is held out."""
    n_rows = is_positive.size
    n_folds = min(3 if n_rows > MANY_ROWS else 5, patients_in_rarer_class(is_positive, patients))
    if n_folds < 2:
        return [Split(np.arange(n_rows), np.arange(n_rows))]
    rounds = range(repeats if n_rows < FEW_ROWS else 1)
    splits = [split for _ in rounds for split in stratified_folds(is_positive, patients, n_folds, generator)]
    # A few patients with rows of both classes can all fall into one fold.
    return [split for split in splits if np.ptp(is_positive[split.train].astype(int))]


def tuning_rows(is_positive: NDArray[np.bool_], generator: Generator) -> Ints:
    """As many rows of each class as it takes to compare settings."""
    positives = generator.permutation(np.flatnonzero(is_positive))[:TUNED_POSITIVES]
    negatives = generator.permutation(np.flatnonzero(~is_positive))[:TUNED_NEGATIVES]
    return np.sort(np.concatenate([positives, negatives]))

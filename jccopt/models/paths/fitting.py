"""Fitting paths: storing the training rows, and calibrating an ensemble."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from jccopt.core.checks import Floats, Ints
from jccopt.models.levels import Levels
from jccopt.models.paths.criteria import Criterion, estimate
from jccopt.models.paths.ensemble import SEED_LIMIT
from jccopt.models.paths.fitted import Paths, clipped_log_odds
from jccopt.validation.calibration import Calibration, calibrate
from jccopt.validation.held_out import HeldOut, Scored
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import tuning_splits

CALIBRATION_ROWS = 3000  # a judgement: each costs a prediction, and a calibration has only two parameters


def fit_paths(
    levels: list[Levels],
    codes: np.ndarray,
    sample: TrainingSample,
    criterion: Criterion,
    n_paths: int,
    generator: Generator,
) -> tuple[Paths, HeldOut | None]:
    """The model and, of an ensemble, some held-out risks. `codes` are the sample's rows, from `encode_all`."""
    paths = _stored(levels, codes, sample.outcome, criterion, n_paths, generator)
    if not paths.is_ensemble:
        return paths, None
    if sample.patients.have_repeats:  # a path that leaves a row out still has the patient's other rows
        classes, averages = _estimates_of_other_patients(paths, codes, sample, generator)
    else:
        classes, averages = _out_of_bag_estimates(paths)
    if np.unique(classes).size < paths.n_classes:  # some class has no held-out row
        return paths, None
    paths = replace(paths, calibrations=_calibrations(paths, classes, averages))
    risks = paths.calibrated(averages)[:, sample.positive_class]
    return paths, HeldOut([Scored(classes == sample.positive_class, risks, np.ones(risks.size))])


def _stored(
    levels: list[Levels], codes: np.ndarray, classes: Ints, criterion: Criterion, n_paths: int, generator: Generator
) -> Paths:
    seed = int(generator.integers(SEED_LIMIT))
    return Paths(
        criterion=criterion,
        n_paths=n_paths,
        seed=seed,
        levels=levels,
        class_sizes=np.bincount(classes).tolist(),
        calibrations=[],
        codes=codes.take(_storage_order(codes, classes, seed, generator), axis=1),
    )


def _storage_order(codes: np.ndarray, classes: Ints, seed: int, generator: Generator) -> Ints:
    """One class after another, each shuffled. It depends on the values and the seed, and hides the table's order."""
    varies = np.ptp(codes, axis=1) > 0
    multipliers = np.zeros(len(codes), np.int32)
    multipliers[varies] = generator.integers(np.iinfo(np.int32).max + 1, size=varies.sum())
    hashes = np.einsum("c,cr->r", multipliers, codes)
    class_ends = np.bincount(classes).cumsum()
    by_class = np.split(np.lexsort((hashes, classes)), class_ends[:-1])
    return np.concatenate([np.random.default_rng([seed, rows.size]).permutation(rows) for rows in by_class])


def _estimates_of_other_patients(
    ensemble: Paths, codes: np.ndarray, sample: TrainingSample, generator: Generator
) -> tuple[Ints, Floats]:
    """Some training rows' classes, and their mean estimates by ensembles of the other folds."""
    splits = tuning_splits(sample.is_positive, sample.patients.codes, generator, repeats=1)
    classes = [np.zeros(0, np.intp)]
    averages = [np.zeros((0, ensemble.n_classes))]
    for train, test in splits:
        if np.unique(sample.outcome[train]).size < ensemble.n_classes:
            continue
        fold = _stored(
            ensemble.levels, codes[:, train], sample.outcome[train], ensemble.criterion, ensemble.n_paths, generator
        )
        tested = generator.permutation(test)[: CALIBRATION_ROWS // len(splits)]
        classes.append(sample.outcome[tested])
        averages.append(fold.mean_estimate(fold.search(codes[:, tested])))
    return np.concatenate(classes), np.concatenate(averages)


def _out_of_bag_estimates(ensemble: Paths) -> tuple[Ints, Floats]:
    """Some training rows' classes, and their mean estimates by the paths that left them out."""
    n_classes = ensemble.n_classes
    classes = np.repeat(np.arange(n_classes), ensemble.class_sizes)
    per_class = CALIBRATION_ROWS // n_classes + 1
    sample = np.concatenate([np.flatnonzero(classes == label)[:per_class] for label in range(n_classes)])
    positions = ensemble.conditions.positions(sample)

    totals = np.zeros((sample.size, n_classes))
    times_left_out = np.zeros(sample.size)
    for space, paths in ensemble.search(ensemble.codes[:, sample]):
        is_left_out = np.unpackbits(space.rows.view(np.uint8))[positions] == 0
        totals[is_left_out] += estimate(ensemble.criterion, paths.counts[is_left_out])
        times_left_out += is_left_out

    is_judged = times_left_out > 0
    return classes[sample[is_judged]], totals[is_judged] / times_left_out[is_judged, None]


def _calibrations(ensemble: Paths, classes: Ints, averages: Floats) -> list[Calibration]:
    """Each class against the rest."""
    scores = clipped_log_odds(averages)
    weights = np.ones(classes.size)
    return [
        calibrate(HeldOut([Scored(classes == label, scores[:, label], weights)]), size, ensemble.n_rows - size)
        for label, size in enumerate(ensemble.class_sizes)
    ]

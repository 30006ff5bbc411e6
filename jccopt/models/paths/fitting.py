"""Fitting paths: storing the training rows, and calibrating an ensemble."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from jccopt.core.checks import Ints
from jccopt.models.levels import Levels
from jccopt.models.paths.criteria import Criterion, estimate
from jccopt.models.paths.ensemble import SEED_LIMIT
from jccopt.models.paths.fitted import Paths, clipped_log_odds
from jccopt.validation.calibration import Calibration, calibrate
from jccopt.validation.held_out import HeldOut

CALIBRATION_ROWS = 3000  # a judgement: each costs a prediction, and a calibration has only two parameters


def fit_paths(
    levels: list[Levels], codes: np.ndarray, classes: Ints, criterion: Criterion, n_paths: int, generator: Generator
) -> Paths:
    """`codes` come from `encode_all`, and `classes` holds each row's."""
    seed = int(generator.integers(SEED_LIMIT))
    order = _storage_order(codes, classes, seed, generator)
    paths = Paths(
        criterion=criterion,
        n_paths=n_paths,
        seed=seed,
        levels=levels,
        class_sizes=np.bincount(classes).tolist(),
        calibrations=[],
        codes=codes.take(order, axis=1),
    )
    if not paths.is_ensemble:
        return paths
    return replace(paths, calibrations=_out_of_bag_calibrations(paths))


def _storage_order(codes: np.ndarray, classes: Ints, seed: int, generator: Generator) -> Ints:
    """One class after another, each shuffled. It depends on the values and the seed, and hides the table's order."""
    varies = np.ptp(codes, axis=1) > 0
    multipliers = np.zeros(len(codes), np.int32)
    multipliers[varies] = generator.integers(np.iinfo(np.int32).max + 1, size=varies.sum())
    hashes = np.einsum("c,cr->r", multipliers, codes)
    class_ends = np.bincount(classes).cumsum()
    by_class = np.split(np.lexsort((hashes, classes)), class_ends[:-1])
    return np.concatenate([np.random.default_rng([seed, rows.size]).permutation(rows) for rows in by_class])


def _out_of_bag_calibrations(ensemble: Paths) -> list[Calibration]:
    """Fitted to training rows, each judged by the paths that left it out. Empty if some class has no such row."""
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
    judged_classes = classes[sample[is_judged]]
    if np.unique(judged_classes).size < n_classes:
        return []
    scores = clipped_log_odds(totals[is_judged] / times_left_out[is_judged, None])
    return [
        calibrate(HeldOut([judged_classes == label], [scores[:, label]]), size, ensemble.n_rows - size)
        for label, size in enumerate(ensemble.class_sizes)
    ]

"""Fitting K-LRT: choosing k and calibrating the risk, both on held-out folds."""

import numpy as np
from numpy.random import Generator

from jccopt.core.privacy import FEWEST_PATIENTS
from jccopt.models.klrt.fitted import KLRTRisk
from jccopt.models.klrt.ratios import learn_log_ratios, top_sums
from jccopt.models.levels import Levels, encode_all
from jccopt.tables.patients.record import Patients
from jccopt.validation.calibration import calibrate
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample
from jccopt.validation.splits import tuning_splits
from jccopt.validation.tuning import Trial, held_out_scores, never, try_in_order

# The grid and the tolerance are judgements.
K_GRID = sorted({round(1.3**power) for power in range(50)})  # 1 to 6, then steps of 30% to about 380,000
AUC_TOLERANCE = 0.002  # given up for fewer findings
SUM_DIGITS = 9  # more than the tuning loop's default, since no solver's tolerance blurs these scores


def fit_klrt(
    sample: TrainingSample, levels: list[Levels], k: int | None, generator: Generator
) -> tuple[KLRTRisk, HeldOut]:
    """Without `k`, take the smallest that predicts held-out rows about as well as the best."""
    codes = encode_all(levels, sample.rows)
    counted_codes = _without_rare_levels(codes, levels, sample.patients)
    is_positive = sample.is_positive
    weights = sample.weights
    ks = _candidate_ks(counted_codes, k)
    splits = tuning_splits(is_positive, sample.patients.codes, generator)
    sums_by_fold = []
    for train, test in splits:
        fold_ratios = learn_log_ratios(levels, counted_codes[:, train], is_positive[train], weights[train])
        sums_by_fold.append(top_sums(fold_ratios, codes[:, test], ks))  # one sort serves every k

    def run_trial(position: int) -> Trial:
        scores = [sums[position] for sums in sums_by_fold]
        return Trial(ks[position], held_out_scores(sample, splits, scores, digits=SUM_DIGITS))

    trials = try_in_order(range(len(ks)), run_trial, never)
    best_auc = max(trial.auc for trial in trials)
    chosen = next(trial for trial in trials if trial.auc >= best_auc - AUC_TOLERANCE)
    model = KLRTRisk(
        k=chosen.setting,
        levels=levels,
        log_ratios=learn_log_ratios(levels, counted_codes, is_positive, weights),
        calibration=calibrate(chosen.held_out, sample.positive_total, sample.negative_total),
        held_out_auc=chosen.auc,
        prevalence=float(np.average(is_positive, weights=weights)),
    )
    return model, chosen.held_out


def _without_rare_levels(codes: np.ndarray, levels: list[Levels], patients: Patients) -> np.ndarray:
    """Count the rows of a level with under five patients at the commonest level, so that theirs is no evidence.

    Were they just left out, the other levels' ratios would tell their outcomes by subtraction.
    """
    counted = codes.copy()
    for feature_codes, feature_levels in zip(counted, levels, strict=True):
        sizes = patients.count_by(feature_codes, len(feature_levels))
        is_rare = (sizes > 0) & (sizes < FEWEST_PATIENTS)
        if is_rare.any():
            feature_codes[is_rare[feature_codes]] = sizes.argmax()
    return counted


def _candidate_ks(codes: np.ndarray, k: int | None) -> list[int]:
    """In rising order, and none above the number of features that vary."""
    varies = codes.min(axis=1) != codes.max(axis=1)
    most = max(1, int(varies.sum()))
    wanted = K_GRID if k is None else [k]
    return sorted({min(candidate, most) for candidate in wanted})

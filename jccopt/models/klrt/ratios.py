"""Log likelihood ratios, and the sums of each patient's largest. `codes` come from `encode_all`."""

from collections.abc import Sequence

import numpy as np

from jccopt.core.checks import Floats
from jccopt.models.levels import Levels

RATIO_DIGITS = 12  # a ratio that is 0 but for rounding must be 0, or its feature would count as used
# Rows are sorted a chunk at a time. Both sizes are judgements.
CHUNK_CELLS = 1_000_000  # 8 MB of ratios
LEAST_CHUNK_ROWS = 500  # each chunk costs a Python loop over the features


def learn_log_ratios(
    levels: Sequence[Levels], codes: np.ndarray, is_positive: np.ndarray, weights: Floats
) -> list[Floats]:
    """ln[P(level | positive) / P(level | negative)] for each level of each feature.

    Frequencies are smoothed toward the whole cohort's, so a level that nobody has is no evidence.
    """
    prevalence = np.average(is_positive, weights=weights)
    class_shares = np.array([1 - prevalence, prevalence])
    # One imagined patient of the rarer class at each level, and the other class in proportion.
    pseudocounts = class_shares / class_shares.min()
    log_ratios = []
    for feature_levels, feature_codes in zip(levels, codes, strict=True):
        level_and_class = 2 * feature_codes.astype(np.intp) + is_positive
        counts = np.bincount(level_and_class, weights, 2 * len(feature_levels)).reshape(-1, 2)
        in_negatives, in_positives = ((counts + pseudocounts) / counts.sum(axis=0)).T
        log_ratios.append(np.log(in_positives / in_negatives).round(RATIO_DIGITS) + 0.0)  # the sum turns −0 into 0
    return log_ratios


def patient_ratios(log_ratios: Sequence[Floats], codes: np.ndarray) -> Floats:
    """[patient, feature]. A feature that tells nothing gets −∞, so that it is never among the largest."""
    is_informative = [by_level.any() for by_level in log_ratios]
    uninformative = -np.inf if any(is_informative) else 0.0
    ratios = np.empty(codes.T.shape)
    for feature, (by_level, feature_codes) in enumerate(zip(log_ratios, codes, strict=True)):
        if is_informative[feature]:
            ratios[:, feature] = np.append(by_level, 0.0)[feature_codes]  # an unseen value, −1, picks the 0
        else:
            ratios[:, feature] = uninformative
    return ratios


def top_sums(log_ratios: Sequence[Floats], codes: np.ndarray, ks: Sequence[int]) -> Floats:
    """[i, patient]: the sum of the patient's `ks[i]` largest ratios."""
    chunk_size = max(LEAST_CHUNK_ROWS, CHUNK_CELLS // len(log_ratios))
    sums = []
    for start in range(0, codes.shape[1], chunk_size):
        ascending = np.sort(patient_ratios(log_ratios, codes[:, start : start + chunk_size]))
        largest = np.fliplr(ascending)[:, : max(ks)]
        running_sums = np.where(np.isinf(largest), 0.0, largest).cumsum(axis=1)
        sums.append(running_sums[:, np.subtract(ks, 1)])
    return np.concatenate(sums).T

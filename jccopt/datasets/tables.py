"""The generated tables of the decision-path and moment-kernel papers."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from jccopt.core import checks
from jccopt.core.checks import Floats, Ints
from jccopt.datasets.cohorts import check_size

# The variants, after the decision-path paper. Frequencies of the minor allele and odds ratios are uniform in ranges.
N_RARE = 25
RARE_FREQUENCIES = (0.0001, 0.01)
RARE_ODDS_RATIOS = (2, 10)
N_COMMON = 10
COMMON_FREQUENCIES = (0.05, 0.5)
COMMON_ODDS_RATIOS = (1.05, 1.5)
N_SIGNALS = N_RARE + N_COMMON
NOISE_FREQUENCIES = (0.0001, 0.5)  # those of both kinds
PREVALENCE = 0.127

# The grid on which the baseline log odds are sought: -30 to 10, far wider than needed, in steps of 0.0001.
LOWEST_LOG_ODDS = -30
HIGHEST_LOG_ODDS = 10
STEPS_PER_UNIT = 10_000

# The causal features, after the moment-kernel paper. Feature i has i times these means.
N_CAUSAL = 5
NEGATIVE_MEAN = 0.3
POSITIVE_RISE = 0.4


class Table(NamedTuple):
    """Generated rows with their outcome, ready for any classifier's `fit`.

    Attributes
    ----------
    rows : ndarray of shape (n_rows, n_features)
        The features.
    outcome : ndarray of shape (n_rows,)
        1 for a positive and 0 for a negative.

    Examples
    --------
    >>> from jccopt.datasets import make_causal
    >>> rows, outcome = make_causal(n_rows=100, n_features=8)
    >>> rows.shape, int(outcome.sum())
    ((100, 8), 50)
    """

    rows: np.ndarray
    outcome: Ints


def make_variants(n_rows: int = 10_000, n_features: int = 1000, random_state: int | None = 0) -> Table:
    """Draw genetic variants, of which the first 25 are rare and strong, and the next 10 common and weak.

    The decision-path paper leaves the disease model open. This one is additive in the log odds, with 12.7% cases
    expected.

    Parameters
    ----------
    n_rows : int, default 10000
        Patients.
    n_features : int, default 1000
        Variants, at least 35. The others are noise.
    random_state : int or None, default 0
        The seed. It gives the same 35 variants and outcomes however many noise variants follow.

    Returns
    -------
    Table
        Its rows are counts of minor alleles, 0 to 2, in one byte each.

    Examples
    --------
    >>> from jccopt.datasets import make_variants
    >>> table = make_variants(n_features=50)
    >>> table.rows.shape, round(float(table.outcome.mean()), 2)
    ((10000, 50), 0.13)
    """
    check_size(checks.integer("n_rows", n_rows, 1), checks.integer("n_features", n_features, N_SIGNALS))
    generator = np.random.default_rng(checks.seed(random_state))
    frequencies = np.r_[generator.uniform(*RARE_FREQUENCIES, N_RARE), generator.uniform(*COMMON_FREQUENCIES, N_COMMON)]
    odds_ratios = np.r_[generator.uniform(*RARE_ODDS_RATIOS, N_RARE), generator.uniform(*COMMON_ODDS_RATIOS, N_COMMON)]
    variants = np.empty((n_features, n_rows), np.int8)
    variants[:N_SIGNALS] = generator.binomial(2, frequencies[:, None], (N_SIGNALS, n_rows))
    relative_odds = np.exp(np.log(odds_ratios) @ variants[:N_SIGNALS])
    outcome = generator.random(n_rows) < _risks_at_prevalence(relative_odds)
    for noise in variants[N_SIGNALS:]:
        noise[:] = generator.binomial(2, generator.uniform(*NOISE_FREQUENCIES), n_rows)
    return Table(np.ascontiguousarray(variants.T), outcome.astype(np.intp))


def _risks_at_prevalence(relative_odds: Floats) -> Floats:
    """Each patient's risk, under the lowest baseline odds at which the mean risk reaches PREVALENCE."""

    def risks(step: int) -> Floats:
        baseline_odds = np.exp(LOWEST_LOG_ODDS + step / STEPS_PER_UNIT)
        return 1 - 1 / (1 + relative_odds * baseline_odds)

    steps = range((HIGHEST_LOG_ODDS - LOWEST_LOG_ODDS) * STEPS_PER_UNIT)
    return risks(bisect_left(steps, PREVALENCE, key=lambda step: risks(step).mean()))


def make_causal(
    n_rows: int = 10_000,
    n_features: int = 2000,
    signal_to_noise: float | None = None,
    missing_share: float = 0.0,
    random_state: int | None = 0,
) -> Table:
    """Draw Gaussian features, of which only the first five tell two classes of equal size apart.

    Counting from 1, feature i of those has mean 0.3i in the negatives and 0.7i in the positives.

    Parameters
    ----------
    n_rows : int, default 10000
        Patients.
    n_features : int, default 2000
        At least 5. The others are standard Gaussian noise.
    signal_to_noise : float, optional
        Add Gaussian noise to every feature, whose power is the feature's own divided by this ratio.
    missing_share : float, default 0.0
        The chance that a value of a causal feature is replaced by NaN.
    random_state : int or None, default 0
        The seed.

    Returns
    -------
    Table
        The rows and their outcome.

    Examples
    --------
    >>> from jccopt.datasets import make_causal
    >>> rows, outcome = make_causal(n_features=5)
    >>> rows[outcome == 1].mean(axis=0).round(1).tolist()
    [0.7, 1.4, 2.1, 2.8, 3.5]
    """
    check_size(checks.integer("n_rows", n_rows, 1), checks.integer("n_features", n_features, N_CAUSAL))
    generator = np.random.default_rng(checks.seed(random_state))
    outcome = generator.permutation(n_rows) % 2
    rows = generator.standard_normal((n_rows, n_features))
    causal = rows[:, :N_CAUSAL]  # a view
    causal += np.outer(NEGATIVE_MEAN + POSITIVE_RISE * outcome, np.arange(1, N_CAUSAL + 1))
    if signal_to_noise is not None:
        signal_power = np.einsum("ij,ij->j", rows, rows) / n_rows
        noise_power = signal_power / checks.number("signal_to_noise", signal_to_noise, positive=True)
        rows += generator.normal(0, np.sqrt(noise_power), rows.shape)
    is_missing = generator.random(causal.shape) < checks.share("missing_share", missing_share)
    causal[is_missing] = np.nan
    return Table(rows, outcome)

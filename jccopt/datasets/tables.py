"""The generated tables of the decision-path and moment-kernel papers."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from jccopt.core import checks
from jccopt.core.checks import Ints
from jccopt.datasets.cohorts import check_size

N_RARE, N_COMMON, PREVALENCE = 25, 10, 0.127
N_CAUSAL = 5


class Table(NamedTuple):
    rows: np.ndarray
    outcome: Ints


def make_variants(n_rows: int = 10_000, n_features: int = 1000, random_state: int | None = 0) -> Table:
    """Counts of minor alleles, 0 to 2. The first 25 variants are rare and strong, and the next 10 common and weak.

    The paper leaves the disease model open. This one is additive in the log odds, with 12.7% cases expected.
    A seed gives the same 35 variants and outcomes however many noise variants follow.
    """
    check_size(checks.integer("n_rows", n_rows, 1), checks.integer("n_features", n_features, N_RARE + N_COMMON))
    generator, rows = np.random.default_rng(checks.seed(random_state)), np.empty((n_features, n_rows), np.int8)
    frequencies = np.r_[generator.uniform(0.0001, 0.01, N_RARE), generator.uniform(0.05, 0.5, N_COMMON)]
    odds_ratios = np.r_[generator.uniform(2, 10, N_RARE), generator.uniform(1.05, 1.5, N_COMMON)]
    rows[: frequencies.size] = generator.binomial(2, frequencies[:, None], (frequencies.size, n_rows))
    odds = np.exp(np.log(odds_ratios) @ rows[: frequencies.size])

    def risks(step: int) -> np.ndarray:
        return 1 - 1 / (1 + odds * np.exp(step / 10_000 - 30))

    baseline = bisect_left(range(400_000), PREVALENCE, key=lambda step: risks(step).mean())
    outcome = generator.random(n_rows) < risks(baseline)
    for noise in rows[frequencies.size :]:
        noise[:] = generator.binomial(2, generator.uniform(0.0001, 0.5), n_rows)
    return Table(np.ascontiguousarray(rows.T), outcome.astype(np.intp))


def make_causal(
    n_rows: int = 10_000,
    n_features: int = 2000,
    signal_to_noise: float | None = None,
    missing_share: float = 0.0,
    random_state: int | None = 0,
) -> Table:
    """Standard Gaussian features; feature i of the first five has mean 0.3i in one class and 0.7i in the other.

    `signal_to_noise` adds noise of that fraction of each feature's power, and `missing_share` blanks that
    share of the causal features' values.
    """
    check_size(checks.integer("n_rows", n_rows, 1), checks.integer("n_features", n_features, N_CAUSAL))
    generator = np.random.default_rng(checks.seed(random_state))
    outcome, rows = generator.permutation(n_rows) % 2, generator.standard_normal((n_rows, n_features))
    causal = rows[:, :N_CAUSAL]
    causal += np.outer(0.3 + 0.4 * outcome, np.arange(1, N_CAUSAL + 1))
    if signal_to_noise is not None:
        power = np.einsum("ij,ij->j", rows, rows) / n_rows
        rows += generator.normal(
            0, np.sqrt(power / checks.number("signal_to_noise", signal_to_noise, positive=True)), rows.shape
        )
    causal[generator.random(causal.shape) < checks.share("missing_share", missing_share)] = np.nan
    return Table(rows, outcome)

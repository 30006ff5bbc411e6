from math import e, inf, log

import numpy as np
import pytest

from jccopt import InputError
from jccopt.bounds import generalization_gap, sample_size, vc_dimension


def test_vc_dimension_by_hand():
    assert vc_dimension(2, 9) == pytest.approx(60 * log(3 * e) / log(2))


@pytest.mark.parametrize(("q", "d", "epsilon", "delta"), [(0, 5, 1.0, 0.9), (3, 50, 0.3, 0.05), (20, 20, 0.9, 0.5)])
def test_sample_size_is_one_past_the_last_failure(q, d, epsilon, delta):
    n = np.arange(1, 100_000)
    needed = 8 / epsilon**2 * (log(2 / delta) + (q + 1) * np.log(2 * e * n / (q + 1)) + (q and q * log(e * d / q)))
    assert sample_size(q, d, epsilon, delta) == n[n < needed].max() + 1


def test_generalization_gap_by_hand():
    assert generalization_gap(1000, 10, 0.1) == pytest.approx(2 * (2 * (10 * log(200 * e) + log(20)) / 1000) ** 0.5)
    assert generalization_gap(9, 10, 0.1) == inf


@pytest.mark.parametrize("arguments", [(6, 5, 0.1, 0.1), (1, 5, 0, 0.1), (1, 5, 0.1, 1), (1.5, 5, 0.1, 0.1)])
def test_nonsense_is_refused(arguments):
    with pytest.raises(InputError):
        sample_size(*arguments)

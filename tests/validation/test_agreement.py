import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from jccopt.validation.agreement import adjusted_rand_index


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 4)), min_size=1, max_size=200))
@example([(0, 0), (0, 0), (0, 0)])  # one cluster each
@example([(0, 1), (1, 2), (2, 0)])  # every row alone
@example([(0, 3), (0, 3), (1, 0), (1, 0)])  # the same, under other names
def test_the_adjusted_rand_index_is_scikit_learns(pairs):
    first, second = np.array(pairs).T
    assert adjusted_rand_index(first, second) == pytest.approx(adjusted_rand_score(first, second))

import numpy as np
import pytest
from reference import instance

from jccopt import load_instance, save_instance
from jccopt.datasets import bundled_instances, make_counts, make_planted


def test_planted_clusters_lie_along_their_own_features():
    cohort = make_planted(6000, 3000, 5, shift=4.0)
    assert cohort.positives[cohort.labels == 1].mean(axis=0) == pytest.approx([0, 0, 8**0.5, 8**0.5, 0], abs=0.08)
    assert cohort.negatives.mean(axis=0) == pytest.approx(np.zeros(5), abs=0.08)


def test_counts_rise_on_a_clusters_own_features():
    cohort = make_counts(9000, 9000, 20, standardise=False)
    rise = cohort.positives[cohort.labels == 1].mean(axis=0) - cohort.negatives.mean(axis=0)
    assert np.flatnonzero(rise > 0.12).tolist() == list(range(6, 12))


@pytest.mark.parametrize("name", bundled_instances())
def test_bundled_instances_are_those_of_the_library(name):
    assert np.array_equal(load_instance(name).rows, instance(name).rows)


def test_an_instance_survives_saving(tmp_path):
    problem = make_planted(n_features=4).problem(l1_budget=[1, 2], feature_names=list("abcé"), description="x")
    save_instance(problem, tmp_path / "new/instance.json")
    loaded = load_instance(tmp_path / "new/instance.json")
    assert np.array_equal(loaded.rows, problem.rows)
    assert (loaded.summary, loaded.feature_names, loaded.description) == (problem.summary, tuple("abcé"), "x")

import numpy as np
import pytest
from reference import plain_objective, random_problem
from scipy import sparse

from jccopt import InputError, JCCProblem, Result
from jccopt.core.problem import Solution


@pytest.mark.parametrize("seed", range(14))
def test_objective_is_the_formula(seed):
    problem, generator = random_problem(seed), np.random.default_rng(seed)
    labels = generator.integers(problem.n_clusters, size=problem.n_positives)
    solution = (
        labels,
        generator.normal(size=(problem.n_clusters, problem.n_features)),
        generator.normal(size=problem.n_clusters),
    )
    expected = pytest.approx(plain_objective(problem, *solution))
    assert problem.objective(*solution) == expected
    assert problem.replace(positives=sparse.csr_matrix(problem.positives)).objective(*solution) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"positives": [[1.0, np.nan]]}, "NaN in row 0, feature 1"),
        ({"negatives": sparse.csr_array([[0, 0], [0, np.inf]])}, "inf in row 1, feature 1"),
        ({"positives": [[1, 2], [3]]}, "ragged: row 1"),
        ({"positives": []}, "no positives"),
        ({"positives": [1, 2]}, "table of rows"),
        ({"positives": [["a", 1]]}, "rows of numbers"),
        ({"negatives": [[1, 2, 3]]}, "2 features and the negatives 3"),
        ({"l1_budget": -1}, "l1_budget"),
        ({"l1_budget": [1, 2, 3]}, "3 values for 2 clusters"),
        ({"n_clusters": 2.5}, "whole number"),
        ({"positive_weight": 0}, "above 0"),
        ({"cohesion": float("nan")}, "cohesion"),
        ({"feature_names": ["a"]}, "1 names for 2"),
    ],
)
def test_bad_problems_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        JCCProblem(**{"positives": [[1, 2]], "negatives": [[0, 0]]} | change)


def test_the_callers_arrays_are_copied():
    positives = np.ones((2, 2))
    problem = JCCProblem(positives, np.zeros((2, 2)))
    positives[:] = 5
    assert problem.positives.max() == 1


def result_with(coef, intercept, **more):
    problem = JCCProblem([[1, 0], [0, 1], [1, 1]], [[0, 0]], n_clusters=3, l1_budget=9)
    solution = Solution(np.array([0, 1, 2]), np.array(coef, float), np.array(intercept, float))
    return Result(problem, solution, "converged", "test", 0.0, **more)


def test_algorithm_3_routes_by_projection_and_classifies_by_score():
    coef, intercept, samples = [[2, 0], [0, 1], [0, 0]], [-9, 0, -1], [[1, 1.5], [1, 3], [-1, -1]]
    result = result_with(coef, intercept)
    assert result.predict_cluster(samples).tolist() == [0, 1, 1]
    assert result.decision_function(samples).tolist() == [-7, 3, -1]
    assert result.predict(samples).tolist() == [0, 1, 0]
    assert "given-up" in result.notes[0]
    assert result_with(coef, intercept, routing_features=[1]).predict_cluster(samples).tolist() == [1, 1, 0]


def test_without_a_classifier_the_prevalence_is_predicted():
    result = result_with(np.zeros((3, 2)), [-1, -1, -1])
    assert result.predict_cluster([[5, 5]]).tolist() == [-1]
    assert 1 / (1 + np.exp(-result.decision_function([[5, 5]]))) == pytest.approx(0.75)

"""Constraints and weights that are stated on a table's columns."""

import numpy as np
import pandas as pd
import pytest

from jccopt import InputError, problem_from_table, solve_acc

N_ROWS = 120


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(0)

    def drawn(levels, shares):
        return generator.choice(np.array(levels, object), N_ROWS, p=shares)

    table = pd.DataFrame(
        {
            "Age": np.where(np.arange(N_ROWS) % 9 == 0, np.nan, generator.normal(60, 9, N_ROWS)),
            "site": 1,
            "smoker": drawn(["Yes", "No"], [0.7, 0.3]),
            "diabetic": drawn(["yes", "no"], [0.3, 0.7]),
            "frail": drawn(["yes", "no", None], [0.5, 0.3, 0.2]),
            "sex": drawn(["male", "female"], [0.7, 0.3]),
            "bmi>=30": drawn(["<=1", "2", ">=3"], [0.5, 0.3, 0.2]),
            "treated": pd.Categorical(generator.random(N_ROWS) < 0.7),
            "pulse": generator.normal(70, 9, N_ROWS),
        }
    )
    # Both lower the risk, so that `increasing` binds.
    score = 2.0 * (table["smoker"] == "No") + 2.0 * (table["frail"] == "no") + generator.normal(size=N_ROWS)
    return table.assign(died=(score > 1.5).astype(int))


def signs(problem):
    names = problem.feature_names
    return [names[at] for at in problem.increasing], [names[at] for at in problem.decreasing]


@pytest.mark.parametrize(
    ("name", "same", "opposite"),
    [
        (" age", ["Age"], []),
        (0, ["Age"], []),
        (8, ["pulse"], []),
        ("age is Missing", ["Age is missing"], []),
        ("smoker", [], ["smoker = No"]),
        ("SMOKER=yes", [], ["smoker = No"]),
        ("smoker = no", ["smoker = No"], []),
        ("diabetic", ["diabetic = yes"], []),
        ("frail", ["frail = yes"], ["frail = no"]),
        ("frail is missing", ["frail = (missing)"], ["frail = yes", "frail = no"]),
        ("sex = male", [], ["sex = female"]),
        ("bmi>=30 = >=3", ["bmi>=30 = >=3"], ["bmi>=30 = <=1", "bmi>=30 = 2"]),
        ("treated", [], ["treated = 0"]),
        ("treated = false", ["treated = 0"], []),
    ],
)
def test_a_name_signs_its_features(table, name, same, opposite):
    assert signs(problem_from_table(table, "died", increasing=[name])) == (same, opposite)
    assert signs(problem_from_table(table, "died", decreasing=[name])) == (opposite, same)


@pytest.mark.parametrize("column", ["smoker", "frail"])
def test_yes_never_scores_below_no(table, column):
    def effect(**constraints):
        result = solve_acc(problem_from_table(table, "died", n_clusters=1, **constraints))
        yes, no = (result.decision_function(table[:1].assign(**{column: level})) for level in ("yes", "no"))
        return (yes - no).item()

    assert effect() < -0.5
    assert effect(increasing=[column]) >= -1e-12


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"increasing": ["sex"]}, "'sex = male', 'sex = female'"),
        ({"increasing": ["site"]}, "left out: it is constant"),
        ({"decreasing": [1]}, "left out: it is constant"),
        ({"increasing": ["agee"]}, "Did you mean 'Age'"),
        ({"increasing": ["sex = mael"]}, "Did you mean 'male'"),
        ({"increasing": ["age = 60"]}, "holds numbers"),
        ({"increasing": ["pulse is missing"]}, "too few gaps"),
        ({"increasing": [9]}, "from 0 to 8"),
        ({"increasing": {"age": -1}}, "position"),
        ({"feature_groups": [0]}, "grouped by their columns"),
        ({"sample": 10, "together": [(0, 20)]}, "position in together"),
        ({"sample_weight": "Age"}, "row 0"),
        ({"sample_weight": "sex"}, "numbers"),
        ({"sample_weight": np.zeros(N_ROWS)}, "Every positive row"),
        ({"positive_weight": [1, 2]}, "positive rows"),
    ],
)
def test_a_bad_setting_is_refused(table, settings, message):
    with pytest.raises(InputError, match=message):
        problem_from_table(table, "died", **settings)


def test_a_column_counts_once_also_after_replace(table):
    problem = problem_from_table(table[["Age", "frail", "pulse", "died"]], "died", n_clusters=1)
    assert problem.feature_groups == ("Age", "Age", "frail", "frail", "frail", "pulse")
    [weights] = solve_acc(problem.replace(max_features=1), n_starts=1).coef
    used = [problem.feature_names[at] for at in np.flatnonzero(weights)]
    assert len(used) > 1
    assert all(name.startswith("frail = ") for name in used)
    assert problem_from_table(table[["pulse", "sex", "died"]], "died").feature_groups is None


def test_the_other_constraints_arrive_as_they_are(table):
    given = {
        "max_features": 2,
        "max_total_features": 3,
        "min_cluster_size": 4,
        "together": ((0, 1),),
        "apart": ((2, 3),),
    }
    assert problem_from_table(table, "died", sample=40, **given).stated_constraints == given


def test_weights_multiply_and_follow_their_rows_into_a_sample(table):
    pulse = table["pulse"]
    problem = problem_from_table(
        table.assign(w=pulse / 70), "died", sample=30, sample_weight="W", positive_weight=pulse[table["died"] == 1]
    )
    assert "w" not in problem.feature_names
    sampled = problem.rows[:, -1] * pulse.std(ddof=0) + pulse.mean()
    assert problem.costs == pytest.approx(np.where(problem.signs > 0, sampled, 0.5) * sampled / 70)


def test_a_weight_of_0_is_the_row_deleted(table):
    weights = np.arange(N_ROWS) % 4
    weighted = problem_from_table(table, "died", sample=50, sample_weight=weights)
    deleted = problem_from_table(table[weights > 0], "died", sample=50, sample_weight=weights[weights > 0])
    assert np.array_equal(weighted.rows, deleted.rows)
    assert np.array_equal(weighted.costs, deleted.costs)

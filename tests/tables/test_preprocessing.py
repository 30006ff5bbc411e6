import numpy as np
import pandas as pd
import pytest
from cohorts import clinic

from jccopt import InputError, TablePreprocessor

GENERATOR = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.arange(240)),
        ("case", GENERATOR.permutation(240) + 1000),
        ("PatientID", np.arange(240) // 8),
        ("patient_nbr", GENERATOR.integers(1e3, 1e8, 240)),
        ("account", GENERATOR.integers(1e7, 9e7, 240)),
        ("USUBJID", 1 + np.arange(240) / 1000),
        ("who", [f"P{at}" for at in range(240)]),
        ("subject", [f"S{at // 6}" for at in range(240)]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_identifiers_are_left_out_and_reported(name, values):
    prepare = TablePreprocessor().fit(clinic()[0].assign(**{name: values}))
    assert name not in prepare.encoding_.sources.columns
    assert f"Left out {name}: it looks like an identifier." in prepare.report()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("platelets", GENERATOR.normal(260_000, 90_000, 240).round()),
        ("body mass index", GENERATOR.integers(15, 80, 240)),
        ("lipid", GENERATOR.integers(100, 400, 240)),
        ("number_inpatient", GENERATOR.integers(0, 25, 240)),
        ("outpatient", GENERATOR.integers(0, 25, 240)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_measurements_are_not_taken_for_identifiers(name, values):
    assert np.array_equal(TablePreprocessor().fit_transform(clinic()[0].assign(**{name: values}))[name], values)


def test_keep_overrides_the_guess_and_a_short_list_of_ids_is_a_category():
    table = clinic()[0].assign(n=np.arange(240), site_id=np.arange(240) % 3)
    features = TablePreprocessor(keep=["n"]).fit_transform(table)
    assert {"n", "site_id = 0", "site_id = 2"} <= set(features)


def test_everything_is_learnt_from_the_training_rows():
    training = pd.DataFrame({"lab": [1, 2, 9, np.nan] * 10, "drug": ["A", " a", "None", "None"] * 8 + list("stuvwxyz")})
    prepare = TablePreprocessor().fit(training)
    features = prepare.transform(pd.DataFrame({"lab": [np.nan, "12"], "drug": ["a", "new"]}))
    assert features.to_dict("list") == {
        "lab": [2, 12],
        "lab is missing": [1, 0],
        "drug = A": [1, 0],
        "drug = None": [0, 0],
        "drug = (other)": [0, 1],
    }
    assert "Pooled rare categories in: drug (8)." in prepare.report()


def test_a_table_with_nothing_to_learn_from_says_why():
    with pytest.raises(InputError, match="Left out a: it is constant"):
        TablePreprocessor().fit(pd.DataFrame({"a": [1] * 30, "when": pd.date_range("2020", periods=30)}))


def test_many_visits_do_not_make_one_persons_details_common():
    person = np.arange(240) // 6
    details = {"town": [f"Town {value}" for value in person], "email": [f"{value}@x" for value in person]}
    table = clinic()[0].assign(**details, born=[f"19{value + 10}-01-01" for value in person])
    assert {"town", "email", "born"}.isdisjoint(
        TablePreprocessor().fit(table.assign(pid=person)).encoding_.sources.columns
    )
    assert {"email", "born"}.isdisjoint(TablePreprocessor().fit(table).encoding_.sources.columns)


def test_a_censored_value_does_not_turn_a_measurement_into_categories():
    table = clinic()[0].astype({"creatinine": str})
    table.loc[3, "creatinine"] = "<0.5"
    with pytest.raises(InputError, match="'creatinine' holds numbers, but also '<0"):
        TablePreprocessor().fit(table)

"""Who the patient is, whatever the columns are called."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import clinic, visits, vitals
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jccopt import InputError, TablePreprocessor, evaluate, make_model, save_model
from jccopt.tables.patients.finding import find_patients
from jccopt.tables.patients.repeats import row_ranks

seeds = pytest.mark.parametrize("seed", range(3))


def learnt(table, y, **settings):
    return set(TablePreprocessor(**settings).fit(table, y).encoding_.sources.columns)


def people(seed, n_patients=150, most_visits=6):
    """Age and sex stay, while the labs and the outcome are drawn anew at each visit. The rows are shuffled."""
    generator = np.random.default_rng(seed)
    who = generator.permutation(np.repeat(np.arange(n_patients), generator.integers(1, most_visits, n_patients)))
    table = pd.DataFrame(generator.normal(size=(who.size, 8)).round(1)).add_prefix("Wert ")
    table["Alter"] = generator.integers(20, 90, n_patients)[who]
    table["Geschlecht"] = generator.choice(["m", "w"], n_patients)[who]
    return table, generator.integers(2, size=who.size), generator.permutation(90_000)[who]


@given(arrays(float, st.tuples(st.integers(1, 12), st.integers(1, 4)), elements=st.sampled_from([-1, 0, 2.5, np.nan])))
def test_a_rank_counts_the_rows_before(rows):
    tuples = [tuple(row) for row in np.nan_to_num(rows, nan=99)]
    expected = [sum(other < own for other in tuples) for own in tuples]
    assert row_ranks(lambda position: rows[:, position], *rows.shape).tolist() == expected


@seeds
@pytest.mark.parametrize("make", [lambda seed: visits(seed=seed), people], ids=["outcome stays", "age and sex stay"])
@pytest.mark.parametrize("spell", [int, "F-{}".format], ids=["numbers", "text"])
def test_a_repeating_value_with_constant_columns_marks_a_person(seed, make, spell):
    table, y, who = make(seed)
    table.insert(3, "病历", [spell(number) for number in who])
    patients = find_patients(table, y)
    assert np.array_equal(patients.codes, pd.factorize(who)[0])
    assert learnt(table, y) == set(table) - {"病历"}


def test_stays_are_grouped_by_their_patient():
    table, _, who = people(0)
    table = table.assign(Aufenthalt=np.arange(len(table)) * 7 % 9973, Person=who).loc[table.index.repeat(2)]
    table = table.assign(Puls=np.random.default_rng(0).normal(size=len(table)))
    assert find_patients(table.rename(columns={"Person": "Wer"})).n_patients == 150


def test_a_baseline_measurement_marks_patients_without_an_identifier_and_is_still_learnt():
    table, y, who = visits()
    table["age"] = 40 + who / 200.0
    assert find_patients(table, y).n_patients == 100
    assert "age" in learnt(table, y)


def ordinary(seed):
    """One row for each patient, with every kind of column that repeats."""
    generator = np.random.default_rng(seed)
    table, y = vitals(900, seed)
    ward = generator.integers(18, size=900)
    dx = np.minimum(generator.zipf(1.3, 900), 300)
    height = generator.normal(170, 9, 900).round()
    weight = generator.normal(78, 14, 900).round()
    return table.assign(
        FeNO=generator.lognormal(3, 0.7, 900).round(),
        eNO=generator.lognormal(3, 0.7, 900).round(),
        ward=[f"ward {number}" for number in ward],
        ward_number=ward * 7 % 18,
        building=[f"house {number * 5 % 3}" for number in ward],
        dx=[f"D{code:03}" for code in dx],
        dx_text=[f"disease {code * 17 % 307}" for code in dx],
        height=height,
        weight=weight,
        pounds=(weight * 2.2).round(),
        bmi=weight / height**2,
    ), np.where(dx == 2, 1, y)


@seeds
def test_an_ordinary_table_has_no_repeating_patient(seed):
    table, y = ordinary(seed)
    assert find_patients(table, y).n_patients == len(table)
    assert learnt(table, y) >= set(table) - {"dx", "dx_text"}


def test_a_site_or_a_patient_with_many_rows_is_asked_about(jccopt):
    table, y = vitals(1200)
    unit = np.arange(1200) % 40
    table = table.drop(columns="age").assign(
        Einheit=[f"E{number}" for number in unit], size=np.random.default_rng(0).normal(size=40)[unit]
    )
    table.assign(died=y).to_csv("t.csv", index=False)
    with pytest.raises(InputError, match="Is 'Einheit' the patient"):
        make_model("logistic").fit(table, y)
    for command in (
        "fit t.csv -o m.json --model klrt",
        "evaluate t.csv --model klrt",
        "select t.csv",
        "export t.csv -o t.mps",
    ):
        assert jccopt(f"{command} --target died").refused("Einheit", "--group", "--drop", "--keep")
        for answer in ("group", "drop", "keep"):
            assert jccopt(f"{command} --target died --{answer} Einheit").code == 0


def test_a_site_in_which_age_varies_is_no_patient():
    table, y = vitals(900)
    for n_sites in (15, 200):
        site = np.arange(900) % n_sites
        beds, teaches = np.random.default_rng(0).normal(size=(2, n_sites))[:, site]
        assert find_patients(table.assign(hospital=site, beds=beds, teaches=teaches > 0), y).n_patients == 900


def test_neither_a_name_nor_a_fine_key_beats_the_evidence():
    table, y, who = visits(n_visits=6)
    stay = np.arange(600) // 2
    for keys in (
        {"id": stay, "Fall": who},
        {"入院ID": stay, "患者ID": who},
        {"ssn": np.where(who % 3, np.nan, who), "n": who},
    ):
        assert find_patients(table.assign(**keys), y).n_patients == 100


def test_cases_that_are_numbered_before_the_controls_are_still_patients():
    table, _, who = people(0)
    number = pd.factorize(who, sort=True)[0]
    assert "n" not in learnt(table.drop(columns="Alter").assign(n=number), number < 60)


def test_successive_rows_mark_patients_whom_no_column_names():
    table, y, who = visits(200)
    assert 190 < find_patients(table.assign(years=30 + who % 60), y).n_patients <= 200


def test_a_patient_may_be_named_by_two_columns(jccopt):
    table, y, _ = visits()
    table = table.assign(centre=np.arange(400) // 40, number=np.arange(400) // 4 % 10, died=y).sample(
        frac=1, random_state=0
    )
    table.to_csv("t.csv", index=False)
    assert (
        json.loads(jccopt("evaluate t.csv --target died --model klrt --group centre --group number --json").out)[
            "n_patients"
        ]
        == 100
    )
    assert evaluate(table, table.pop("died"), "klrt", group=["centre", "number"]).n_patients == 100


@pytest.mark.parametrize("n_visits", [4, 30])
def test_a_dropped_identifier_still_keeps_its_patients_together(jccopt, n_visits):
    table, y, who = visits(n_visits=n_visits)
    table.assign(Fall=who, died=y).to_csv("t.csv", index=False)
    result = json.loads(jccopt("evaluate t.csv --target died --model path --drop Fall --json").out)
    assert result["n_patients"] == 100
    assert result["models"]["path"]["auc"] < 0.62


@seeds
def test_names_are_left_out_though_they_tell_the_sex_and_a_clinic_that_predicts_is_used(seed, tmp_path):
    generator = np.random.default_rng(seed)
    given_name = np.minimum(generator.zipf(1.2, 3000), generator.integers(1, 200, 3000))
    clinic_number = generator.integers(40, size=3000)
    table = pd.DataFrame(
        {
            "etunimi": [f"Quill{number}" for number in given_name],
            "sukunimi": [f"Marsh{number}" for number in generator.integers(27, size=3000)],
            "sexe": np.where(given_name % 2, "f", "m"),
            "clinic_name": [f"clinic {number}" for number in clinic_number],
        }
    )
    y = generator.logistic(size=3000) < 2 * (given_name % 2) + clinic_number % 3 / 2 - 2
    model = make_model("klrt").fit(table, y)
    save_model(model, tmp_path / "m.json")
    assert model.used_columns_ == ["sexe", "clinic_name"]
    assert not any(name in (tmp_path / "m.json").read_text() for name in ("Quill", "Marsh"))
    assert "sukunimi" in learnt(table, y, keep=["sukunimi"])


def test_few_columns_of_noise_pass_for_predicting():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.integers(30, size=(500, 300))).map("v{}".format)
    assert len(learnt(table.assign(age=generator.normal(size=500)), generator.random(500) < 0.1)) <= 3


def test_identifiers_are_neither_learnt_nor_shown(jccopt):
    table, y, who = visits(n_visits=8)
    table.assign(Kennung=[f"ZX-{number}" for number in who], died=y).to_csv("t.csv", index=False)
    ran = jccopt("fit t.csv --target died --model logistic -o m.json --report m.html")
    assert "Took rows with the same 'Kennung' as one patient, of 100" in ran.err
    assert "ZX-" not in ran.out + ran.err + Path("m.json").read_text() + Path("m.html").read_text()


def test_identical_rows_that_chance_explains_are_different_patients():
    table, y = clinic()
    assert table.assign(y=y).duplicated().any()
    assert evaluate(table, y, "klrt", repeats=1).n_patients == len(table)


@pytest.mark.parametrize("name", ["logistic", "klrt", "path"])
def test_codes_that_differ_in_their_zeros_are_two_categories(jccopt, name):
    dx = np.tile(["250.1", "250.10", "401.9", "428"], 60)
    y = (dx == "250.10") ^ (np.arange(240) % 11 == 0)
    pd.DataFrame({"dx": dx, "died": y.astype(int)}).to_csv("t.csv", index=False)
    Path("new.csv").write_text("dx,other\n250.1,1\n250.10,1\n")
    jccopt(f"fit t.csv --target died --categorical dx --model {name} -o m.json --include-training-data")
    low, high = (float(line.split(",")[0]) for line in jccopt("predict m.json new.csv").out.splitlines()[1:])
    assert low < 0.2 < 0.8 < high

import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from jccopt import InputError, build_features, evaluate
from jccopt.ehr.spec import bundled_specs, load_spec

NAN = np.nan
EVENTS = """id,date,code,value,end
a,2016-02-28,008,4,
a,2015-02-28,008,1,
a,2015-02-27,008,7,
a,2014-02-28,008,,
a,2014-02-27,008,9,
a,2013-02-28,008,3,
a,2013-02-27,008,2,
a,2012-02-29,008,6,
a,2016-02-29,008,100,
a,2016-02-29,ADMIT,,2016-03-05
b,2015-02-25,ADMIT,,2015-03-03
b,2016-02-26,ADMIT,,2016-03-09
b,2017-02-28,ADMIT,,
007,2010-01-01,8,5,
007,2017-02-27,admit,,
dead,2015-01-01,008,1,
new,2016-02-29,008,1,
"""
PATIENTS = """id,born,died,sex
a,1956-02-29,,F
b,1975-08-30,2016-02-29,M
007,,,M
dead,1930-01-01,2016-02-28,F
new,1990-01-01,,F
"""
SOURCE = {"path": "events.csv", "patient": "id", "time": "date", "code": "code"}
PEOPLE = {"path": "patients.csv", "patient": "id", "birth": "born", "death": "died", "facts": ["sex"]}


def spec(source=(), **changes):
    outcome = {"codes": ["ADMIT"], "index_date": date(2016, 2, 29)}
    return {"events": [SOURCE | dict(source)], "outcome": outcome, "features": {"min_share": 0}} | changes


@pytest.fixture
def by_hand(jccopt):
    Path("events.csv").write_text(EVENTS)
    Path("patients.csv").write_text(PATIENTS)


def test_a_cohort_worked_out_by_hand(by_hand):
    measured = SOURCE | {"name": "lab", "value": "value", "where": {"code": ["*8"]}}
    stays = SOURCE | {
        "name": "stay",
        "end": "end",
        "where": {"code": "admit"},
        "summaries": ["days", "current", "ever"],
    }
    built = build_features(spec(events=[measured, stays], patients=PEOPLE))
    expected = {
        "patient": ["007", "a", "b"],
        "outcome": [1, 1, 0],  # the window is 29 February 2016 up to, but not including, 28 February 2017
        "age": [NAN, 60.0, 40.5],
        "sex": ["M", "F", "M"],
        "lab 008, 1 year before": [0, 2, 0],
        "lab 008, 2 years before": [0, 2, 0],
        "lab 008, 3 years before": [0, 2, 0],
        "lab 008, earlier": [0, 2, 0],
        "lab 8, earlier": [1, 0, 0],
        "days of stay ADMIT, 1 year before": [0, 0, 6],
        "days of stay ADMIT, 2 years before": [0, 0, 3],
        "stay ADMIT, current": [0, 0, 1],
        "stay ADMIT, ever": [0, 0, 1],
    }
    pd.testing.assert_frame_equal(built.table, pd.DataFrame(expected), check_dtype=False)
    assert list(built.flow.values()) == [5, 1, 1, 3, 2]


def test_means_stay_missing_and_earlier_years_can_be_averaged(by_hand):
    Path("events.csv").write_text(EVENTS + "".join(f"b,{year}-01-01,008,0,\n" for year in (2007, 2014, 2015, 2016)))
    table = build_features(spec({"value": "value"}, patients=PEOPLE, features={"earlier": "mean"})).table
    means = table.filter(like="mean events 008").to_numpy()
    np.testing.assert_array_equal(means, [[NAN] * 4, [2.5, 7, 6, 4], [0] * 4])
    assert list(table["events 008, earlier"]) == pytest.approx([0, 2, 1 / 6.16], rel=1e-3)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda table: (
            "Export of today\n\n"
            + table.to_csv(index=False, sep=";", decimal=",").replace("\n", "\r\n")
            + ";;;;\r\n   \r\n"
        ),
        lambda table: table.rename(columns=str.upper).to_csv(index=False, sep="\t", date_format="%d/%m/%Y %H:%M"),
        lambda table: table.to_csv(index=False, date_format="%b %d, %Y"),
        lambda table: table[::-1].to_csv(index=False, date_format="%Y%m%d").replace(",", ", "),
        lambda table: table.to_csv(index=False, date_format="%Y-%m-%dT23:59:59Z", na_rep="NULL"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same(by_hand, rewrite):
    full = spec({"value": "value", "end": "end", "summaries": ["count", "mean", "days"]})
    clean = build_features(full).table
    events = pd.read_csv("events.csv", dtype={"id": str, "code": str}, parse_dates=["date", "end"])
    Path("events.csv").write_text(rewrite(events), newline="")
    pd.testing.assert_frame_equal(build_features(full).table, clean)
    events.to_parquet("events.parquet")
    full["events"][0]["path"] = "events.parquet"
    pd.testing.assert_frame_equal(build_features(full).table, clean)


@pytest.mark.parametrize(
    ("dates", "words"),
    [
        (["2015-02-30"], "'2015-02-30' is not a date"),
        (["soon"], "'soon' is not a date"),
        (["01/02/15"], "'01/02/15' is not a date"),
        (["01/02/2015"], "'01/02/2015' could have its day or its month first"),
        (["13/02/2015", "02/13/2015"], "'13/02/2015' has its day first"),
        ([""], "has no date for 1 event"),
    ],
)
def test_a_doubtful_date_is_reported_with_its_file(by_hand, dates, words):
    Path("events.csv").write_text(EVENTS + "".join(f"a,{text},X,,\n" for text in dates))
    with pytest.raises(InputError, match=f"events.csv: .*{words}"):
        build_features(spec())


@pytest.mark.parametrize("line", ["a,2015-01-01", "a,2015-01-01,X,1,,9", 'a,2015-01-01,"X,,\na,2015-01-02,Y,,'])
def test_a_ragged_line_is_not_dropped_in_silence(by_hand, line):
    Path("events.csv").write_text(EVENTS + line)
    with pytest.raises(InputError, match=r"Line 19 of events\.csv"):
        build_features(spec())


@pytest.mark.parametrize("batch_rows", [2, 1000])
def test_values_keep_their_rows_among_words_and_gaps(jccopt, monkeypatch, batch_rows):
    monkeypatch.setattr("jccopt.ehr.files.BATCH_ROWS", batch_rows)
    values = ["1.5", "-2", "positive", "4", "", "positive", "", "0", "NA", "7"]
    rows = [f"{patient},2015-06-01,LAB,{value}\n" for patient, value in enumerate(values)]
    Path("events.csv").write_text("id,date,code,value\n" + "".join(rows) + "0,2017-02-01,ADMIT,\n")
    built = build_features(spec({"value": "value"}))
    means = built.table["mean events LAB, 1 year before"]
    np.testing.assert_array_equal(means, [1.5, -2, NAN, 4, NAN, NAN, NAN, 0, NAN, 7])
    assert "events.csv: 2 values in 'value' are text, and enter no mean." in built.notes


def random_events(generator, n_events, first, last):
    days = np.datetime64(first) + generator.integers(
        (np.datetime64(last) - np.datetime64(first)).astype(int), size=n_events
    )
    events = {
        "id": generator.integers(30, size=n_events),
        "date": days,
        "end": days + generator.integers(500, size=n_events),
        "code": generator.choice(["250.00", "25013", "428", "P1", "P2", "D1", "D2", "ADMIT"], n_events),
        "value": generator.normal(size=n_events),
        "visit": generator.integers(4, size=n_events),
    }
    return pd.DataFrame(events)


@pytest.mark.parametrize("seed", range(5))
def test_nothing_from_the_target_date_on_changes_a_feature(jccopt, seed):
    generator, target = np.random.default_rng(seed), "2016-02-29"
    everything = {
        "value": "value",
        "end": "end",
        "visit": "visit",
        "summaries": ["count", "mean", "days", "current", "ever"],
    }
    roles = {"diagnosis": {"codes": ["2*", "4*"]}, "procedure": {"codes": "P*"}, "department": {"codes": "D*"}}
    whole = spec(everything, features={"earlier": "mean", "triplets": roles, "diabetes_types": "events"})
    past, tables = random_events(generator, 500, "2010-01-01", target), []
    for n_later in (300, 900):
        later = random_events(generator, n_later, target, "2018-01-01")
        later.loc[::3, "date"] = pd.Timestamp(target)
        past["end"] = past["end"].where(past["end"] < target, pd.Timestamp(target) + pd.Timedelta(days=n_later - 300))
        pd.concat([later, past]).to_csv("events.csv", index=False)
        built = build_features(whole, columns="columns.json" if tables else None)
        built.save_columns("columns.json")
        tables.append(built.table.drop(columns="outcome"))
    pd.testing.assert_frame_equal(*tables)
    assert {column.source for column in built.columns} == {"events", "triplets", "diabetes types"}


def test_the_default_policy_does_not_leak_and_the_papers_does(jccopt):
    generator, n_patients = np.random.default_rng(0), 4000
    entry = generator.integers(2005, 2013, n_patients)
    patient, year = np.repeat(np.arange(n_patients), 40), generator.integers(2005, 2016, 40 * n_patients)
    code = np.where(
        generator.random(year.size) < 0.008, "ADMIT", (year + generator.integers(3, size=year.size)).astype(str)
    )
    days = (year - 1970).astype("datetime64[Y]").astype("datetime64[D]") + generator.integers(365, size=year.size)
    pd.DataFrame({"id": patient, "date": days, "code": code})[year >= entry[patient]].to_csv("events.csv", index=False)
    aucs = []
    for policy in ({}, {"policy": "paper"}):
        table = build_features(spec(outcome={"codes": ["ADMIT"]} | policy)).table
        aucs.append(evaluate(table.iloc[:, 2:], table["outcome"], "logistic", test_share=0.5).models["logistic"].auc)
    assert 0.45 < aucs[0] < 0.55 < 0.8 < aucs[1]


def test_triplets_families_and_diabetes_types(jccopt):
    rows = ["a,250.01,1", "a,P10,1", "a,P11,1", "a,ward,1", "a,428,2", "b,25012,3", "b,clinic,3", "b,P20,4"]
    Path("events.csv").write_text(
        "id,code,visit,date\n" + "".join(f"{row},2015-06-01\n" for row in rows) + "b,ADMIT,5,2017-02-01"
    )
    Path("map.csv").write_text("code,family\n250.01,diabetes\n25012,diabetes\nward,ward\nclinic,clinic\n")
    roles = {"diagnosis": {"codes": "250*"}, "procedure": {"codes": "P*"}, "department": {"codes": ["ward", "clinic"]}}
    source = {"name": "code", "visit": "visit", "prefix": 2, "families": {"path": "map.csv"}}
    table = build_features(spec(source, features={"triplets": roles, "diabetes_types": "code"})).table
    assert {name.removesuffix(", 1 year before"): list(column) for name, column in table.iloc[:, 2:].items()} == {
        "code 42": [1, 0],
        "clinic": [0, 1],
        "code P1": [2, 0],
        "code P2": [0, 1],
        "ward": [1, 0],
        "type I diabetes": [1, 0],
        "type II diabetes, uncontrolled": [0, 1],
        "diabetes + no procedure + clinic": [0, 1],
        "diabetes + code P1 + ward": [1, 0],
    }


def test_attribution_is_the_two_proportion_test(jccopt):
    rows = [(at, "2015-01-01", "250.00" if at < 100 else "V70") for at in range(300)]
    rows += [(at, "2017-01-01", "ADMIT foot" if at < 40 or at >= 290 else "ADMIT other") for at in range(300)]
    pd.DataFrame(rows, columns=["id", "date", "code"]).to_csv("events.csv", index=False)
    outcome = {"codes": "ADMIT*", "index_date": "2016-02-01", "attributed_to": {"codes": "250*", "alpha": 0.01}}
    built = build_features(spec(outcome=outcome))
    foot = built.attribution.iloc[0]
    assert foot["p"] == pytest.approx(stats.chi2_contingency([[40, 60], [10, 190]], correction=False).pvalue / 2)
    assert (list(built.attribution["attributed"]), built.flow["positives"]) == ([True, False], 50)
    assert build_features(spec(outcome=outcome, cohort={"codes": "250*"})).flow["patients out"] == 100


def test_a_join_supplies_the_date_and_may_not_multiply_events(by_hand):
    Path("bills.csv").write_text("id,stay,icd\na,1,428\nb,2,428\n")
    Path("stays.csv").write_text("stay,left\n1,2015-06-01\n2,2016-06-01\n")
    bills = {
        "path": "bills.csv",
        "patient": "id",
        "time": "left",
        "code": "icd",
        "join": [{"path": "stays.csv", "on": "stay"}],
    }
    table = build_features(spec(events=[SOURCE, bills])).table.set_index("patient")
    assert list(table.loc[["a", "b"], "bills 428, 1 year before"]) == [1, 0]
    Path("stays.csv").write_text("stay,left\n1,2015-06-01\n1,2016-06-01\n")
    with pytest.raises(InputError, match="count events twice"):
        build_features(spec(events=[SOURCE, bills]))


def test_from_generated_events_to_next_years_risks(jccopt):
    assert jccopt("generate events -o records").code == 0
    flow = json.loads(jccopt("features records/spec.toml -o now.parquet --json").out)["flow"]
    assert flow["patients in"] == 2000 > flow["patients out"] > flow["positives"] > 100
    assert "emergency visits, 1 year before" in pd.read_parquet("now.parquet")
    assert jccopt("fit now.parquet --target outcome --model klrt -o m.json").code == 0
    later = "features records/spec.toml --columns now.columns.json --index-date 2018-01-01 -o next.csv"
    assert jccopt(later).refused("well past the end of the data", "--no-outcome")
    assert jccopt(later + " --no-outcome").code == 0
    assert list(pd.read_csv("next.csv")) == list(pd.read_parquet("now.parquet").drop(columns="outcome"))
    assert jccopt("predict m.json next.csv --id patient").out.splitlines()[1].startswith("000000")
    assert jccopt("features records/spec.toml -o records/events.csv").refused("overwritten")


@pytest.mark.parametrize("name", bundled_specs())
def test_the_bundled_specs_are_valid(name):
    assert load_spec(name)[0].outcome.chosen_policy in ("index", "after")


@pytest.mark.parametrize("zone", ["Europe/Berlin", "+01:00", "-05:30"])
def test_a_zoned_time_keeps_its_own_day(by_hand, zone):
    events = pd.read_csv("events.csv", dtype={"id": str, "code": str}, parse_dates=["date"])
    late = pd.Timedelta(hours=23 * zone.startswith("-"))
    events.assign(date=(events["date"] + late).dt.tz_localize(zone)).to_parquet("events.parquet")
    pd.testing.assert_frame_equal(build_features(spec({"path": "events.parquet"})).table, build_features(spec()).table)


def test_slips_in_the_spec_and_the_data_are_noticed(by_hand):
    Path("events.csv").write_text(EVENTS + "NULL,2015-01-01,X,,\na,9999-12-31,X,,\n")
    notes = " ".join(build_features(spec(death={"codes": "DAETH"})).notes)
    assert all(part in notes for part in ("No event matches 'DAETH'", "1 event without a patient", "end on 2017-02-28"))

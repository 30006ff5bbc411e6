import gzip
import re
import zipfile
from datetime import date, time
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from jccopt import InputError, build_features, read_table
from jccopt.io.config import load_config

NAN = np.nan
WARD = pd.DataFrame(
    {"age": [54.0, 61, 47], "dose": [1070.5, 80.25, NAN], "test": ["None", "High", "None"], "died": ["yes", "no", "no"]}
)
WRITERS = {
    "sav": pyreadstat.write_sav,
    "zsav": lambda table, path, **settings: pyreadstat.write_sav(table, path, compress=True, **settings),
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}
SAS_WARD = Path(__file__).with_name("ward.sas7bdat.gz")  # WARD and a column of dates; its gaps are SAS's .A


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(suffix, columns, **settings):
    WRITERS[suffix](pd.DataFrame(columns), f"t.{suffix}", **settings)
    return f"t.{suffix}"


def lists(table):
    """With None for a gap."""
    return table.astype(object).where(table.notna(), None).to_dict("list")


@pytest.mark.parametrize("suffix", WRITERS)
def test_statistical_formats(suffix):
    path = saved(suffix, WARD.assign(seen=[date(2020, 1, 31), date(1950, 2, 1), None], at=time(8, 30)))
    expected = lists(WARD) | {"seen": ["2020-01-31", "1950-02-01", None], "at": ["08:30:00"] * 3}
    assert lists(read_table(path)) == expected
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.write(path, path.upper())
    assert lists(read_table("t.zip")) == expected


def test_a_sas_data_set_with_special_missing_values():
    assert lists(read_table(SAS_WARD)) == lists(WARD) | {"seen": ["2020-01-01", "2020-01-02", None]}


@pytest.mark.parametrize(
    ("suffix", "display_format", "stored"),
    [
        ("dta", "%tdDD/NN/CCYY", 21915.0),
        ("dta", "%tcCCYY-NN-DD_HH:MM", 21915 * 86_400_000.0),
        ("xpt", "MONYY7.", 21915.0),
        ("sav", "MOYR8", (date(2020, 1, 1) - date(1582, 10, 14)).days * 86_400.0),
    ],
)
def test_dates_in_rarer_display_formats(suffix, display_format, stored):
    path = saved(suffix, {"seen": [stored]}, variable_format={"seen": display_format})
    assert read_table(path)["seen"][0].startswith("2020-01-01")


def test_spss_user_missing_values():
    path = saved(
        "sav",
        {"age": [54, 999, -2, 61], "sex": [1, 2, 9, 1], "ward": ["a", "X", "b", "a"]},
        variable_value_labels={"age": {999: "unknown"}, "sex": {1: "m", 2: "f", 9: "refused"}, "ward": {"a": "Acute"}},
        missing_ranges={"age": [999, {"lo": -9, "hi": -1}], "sex": [9], "ward": ["X"]},
    )
    expected = {"age": [54, None, None, 61], "sex": ["m", "f", None, "m"], "ward": ["Acute", None, "b", "Acute"]}
    assert lists(read_table(path)) == expected


def test_stata_extended_missing_values():
    path = saved(
        "dta",
        {"age": [54, "a", 61, "z"], "sex": [1, 2, "b", 1]},
        variable_value_labels={"age": {"a": "refused"}, "sex": {1: "m", 2: "f", "b": "not asked"}},
        missing_user_values={"age": ["a", "z"], "sex": ["b"]},
    )
    assert lists(read_table(path)) == {"age": [54, None, 61, None], "sex": ["m", "f", None, "m"]}


def test_numbers_are_spelt_as_their_program_shows_them():
    columns = {"dx": np.float32([250.1, 428]), "id": [123456789012.0, 7], "text": ["250.1", "250.10"]}
    pd.DataFrame(columns).to_stata("t.dta", write_index=False)
    expected = {"dx": ["250.1", "428"], "id": ["123456789012", "7"], "text": ["250.1", "250.10"]}
    assert lists(read_table("t.dta", categorical=list(columns))) == expected


def test_a_label_belongs_to_one_spelling_of_a_code():
    path = saved("sav", {"dx": ["250.1", "250.10"]}, variable_value_labels={"dx": {"250.1": "ketoacidosis"}})
    assert read_table(path, categorical=["dx"])["dx"].tolist() == ["ketoacidosis", "250.10"]


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_partly_labelled_columns(suffix):
    path = saved(
        suffix,
        {"pain": [0, 2, 5, 7, 10], "age": [20, 31, 45, 62, 80], "blood": [1, 2, 3, 4, 1], "mood": [-3, -1, 0, 2, 3]},
        variable_value_labels={
            "pain": {0: "none", 10: "worst"},
            "age": {80: "80 or older"},
            "blood": {1: "A", 2: "B", 3: "O"},
            "mood": {-3: "low", 3: "high"},
        },
    )
    assert lists(read_table(path)) == {
        "pain": [0, 2, 5, 7, 10],
        "age": [20, 31, 45, 62, 80],
        "blood": ["A", "B", "O", "4", "A"],
        "mood": [-3, -1, 0, 2, 3],
    }
    assert read_table(path, categorical=["pain"])["pain"].tolist() == ["none", "2", "5", "7", "worst"]


@pytest.mark.parametrize("code", [999, 888, -9])
def test_a_missing_code_that_has_only_a_label_is_not_a_measurement(code):
    path = saved("sav", {"glucose": [90, code, 140, 600]}, variable_value_labels={"glucose": {code: "Not measured"}})
    with pytest.raises(InputError, match=f"'glucose'.* {code} .*--missing 'Not measured'"):
        read_table(path)
    for marker in ("not measured", str(code)):
        assert lists(read_table(path, missing=[marker])) == {"glucose": [90, None, 140, 600]}


def test_a_labelled_file_trains_a_model_that_predicts_on_its_csv(jccopt):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(60, 9, 90).round(1), "sex": rng.integers(1, 3, 90)})
    table["status"] = np.where(table["age"] + 9 * table["sex"] + rng.normal(0, 5, 90) > 73, 2, 1)
    labels = {"sex": {1: "male", 2: "female"}, "status": {1: "Alive", 2: "Dead"}}
    saved("sav", table, variable_value_labels=labels)
    table.assign(sex=table["sex"].map(labels["sex"])).to_csv("t.csv", index=False)
    fit = jccopt("fit t.sav --target status --positive dead --model logistic -o m.json")
    assert f"status = Dead ({(table['status'] == 2).sum()} of 90 rows)" in fit.err
    from_spss = jccopt("predict m.json t.sav")
    assert from_spss.code == 0
    assert from_spss.out == jccopt("predict m.json t.csv").out


@pytest.mark.parametrize("rows", ["1,0\n2,10\n", "1.0,0\n2.0,10.0\n", "Male,none\nfemale,worst\n"])
def test_the_labels_of_training_read_a_csv_of_codes_or_of_labels(rows):
    from jccopt.tables.reading.reader import read_named_cells, typed_columns
    from jccopt.tables.reading.value_labels import value_labels, with_value_labels

    labels = {"sex": {1: "male", 2: "female"}, "pain": {0: "none", 10: "worst"}}
    training = read_named_cells(Path(saved("sav", {"sex": [1], "pain": [3]}, variable_value_labels=labels)), True)
    Path("new.csv").write_text("sex,pain\n" + rows)
    cells = with_value_labels(read_named_cells(Path("new.csv"), True), value_labels(training), numeric=["pain"])
    assert lists(typed_columns(cells, ["sex", "pain"], (), ["sex"])) == {"sex": ["male", "female"], "pain": [0, 10]}


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "UTF-16LE", "utf-16-be"])
def test_another_encoding_must_be_named(encoding):
    for name, place in [("Größe", "Süd €"), *([("size", "north")] if "16" in encoding else [])]:
        Path("t.csv").write_bytes(f"{name}\tward\r\n1,5\t{place}\r\n".encode(encoding))
        with pytest.raises(InputError, match="--encoding"):
            read_table("t.csv")
        assert lists(read_table("t.csv", encoding=encoding)) == {name: [1.5], "ward": [place]}


def test_a_sas_transport_file_in_another_encoding():
    path = Path(saved("xpt", {"ward": ["S_d"]}))
    path.write_bytes(path.read_bytes().replace(b"S_d", "Süd".encode("cp1252")))
    with pytest.raises(InputError, match="--encoding"):
        read_table(path)
    assert lists(read_table(path, encoding="windows-1252")) == {"ward": ["Süd"]}


def test_a_sas_transport_file_of_several_data_sets_is_refused():
    path = Path(saved("xpt", WARD))
    path.write_bytes(path.read_bytes() + path.read_bytes()[240:])  # without a second library header
    with pytest.raises(InputError, match="several data sets"):
        read_table(path)


def test_one_of_several_sheets_must_be_named():
    with pd.ExcelWriter("t.xlsx", engine="openpyxl") as workbook:
        WARD[:1].to_excel(workbook, sheet_name="Pilot", index=False)
        WARD.to_excel(workbook, sheet_name="Cohort 2020", index=False)
    with pytest.raises(InputError, match=r"'Pilot', 'Cohort 2020'.*--sheet"):
        read_table("t.xlsx")
    with pytest.raises(InputError, match=r"Unknown sheet 'Cohort'. Did you mean 'Cohort 2020'"):
        read_table("t.xlsx", sheet="Cohort")
    assert lists(read_table("t.xlsx", sheet="cohort 2020")) == lists(WARD)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("t.csv", {"encoding": "ansi-ish"}, "Unknown encoding 'ansi-ish'"),
        ("t.csv", {"encoding": "base64"}, "Unknown encoding"),
        ("t.csv", {"encoding": "utf-32"}, "not utf-32 text"),
        ("t.csv", {"sheet": "a"}, "leave out --sheet"),
        ("t.sav", {"sheet": "a"}, "leave out --sheet"),
        ("t.xlsx", {"encoding": "utf-8"}, "leave out --encoding"),
        ("t.parquet", {"encoding": "utf-8"}, "leave out --encoding"),
    ],
)
def test_a_setting_that_does_not_fit_the_file(name, settings, message):
    Path(name).write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match=message):
        read_table(name, **settings)


def workbook_with(cell):
    """C4 is this XML. The title is a formula without a value, which harms nothing."""
    workbook = openpyxl.Workbook()
    for row in [["=TODAY()"], ["age", "dose", "bmi"], [54, 1, 20], [61, 2, 0]]:
        workbook.active.append(row)
    workbook.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("t.xlsx", "w") as edited:
        for name in plain.namelist():
            edited.writestr(name, re.sub(rb'<c r="C4".*?</c>', cell.encode(), plain.read(name)))
    return "t.xlsx"


@pytest.mark.parametrize(
    "cell",
    [
        '<c r="C4"><f>A4/B4</f><v></v></c>',
        '<c r="C4"><f>A4/B4</f><v /></c>',
        '<c r="C4" t="str"><f>A4/B4</f></c>',
        '<c r="C4"><f t="shared" si="0"/></c>',
        '<c r="C4"><f>A4/B4</f><v>0</v></c>',  # a placeholder, since the workbook asks to be calculated
        '<c r="C4" t="e"><f>A4/0</f><v>#DIV/0!</v></c>',
        '<c r="C4" t="e"><v>#REF!</v></c>',
    ],
)
def test_a_cell_without_a_true_value_is_named(cell):
    path = workbook_with(cell)
    for settings in ({}, {"categorical": ["bmi"]}):
        with pytest.raises(InputError, match="Cell C4 of sheet 'Sheet' holds"):
            read_table(path, **settings)
    assert lists(read_table(path, drop=["bmi"])) == {"age": [54, 61], "dose": [1, 2]}


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ('<c r="C4"><f>A4/B4</f><v>30.5</v></c>', 30.5),
        ('<c r="C4"><f t="shared" si="0"/><v>30.5</v></c>', 30.5),
        ('<c r="C4" t="str"><f>""</f><v></v></c>', None),
        ('<c r="C4" t="str"><f>""</f><v/></c>', None),
        ('<c r="C4" t="e"><f>NA()</f><v>#N/A</v></c>', None),
        ('<c r="C4" t="e"><v>#NUM!</v></c>', None),
        ('<c r="C4" s="0"/>', None),
    ],
)
def test_a_stored_value_or_a_meant_gap_is_read(cell, value):
    assert lists(read_table(workbook_with(cell), missing=["#NUM!"]))["bmi"] == [20, value]


def write_any(table, name):
    suffix = name.rpartition(".")[2]
    if suffix in WRITERS:
        WRITERS[suffix](table, name)
    elif suffix == "sas7bdat":
        Path(name).write_bytes(gzip.decompress(SAS_WARD.read_bytes()))
    else:
        {"parquet": table.to_parquet, "xlsx": table.to_excel}.get(suffix, table.to_csv)(name, index=False)
    return Path(name).read_bytes()


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "zip", "parquet", "xlsx", "sas7bdat", *WRITERS])
def test_a_cut_or_mislabelled_file_gives_one_line(suffix):
    whole = write_any(pd.concat([WARD] * 9, ignore_index=True), f"t.{suffix}")
    Path("t.csv").write_bytes(whole)
    with pytest.raises(InputError, match="suffix of its format"):
        read_table("t.csv")
    for content in (b"", whole[:30], whole[: len(whole) // 2], whole[:-80], whole[:-9], WARD.to_csv().encode()):
        Path(f"t.{suffix}").write_bytes(content)
        with pytest.raises(InputError, match=rf"\At\.{suffix}: [^\n]+\Z"):
            read_table(f"t.{suffix}")


def features_of(path, **source):
    events = {"path": path, "patient": "id", "time": "date", "code": "code", **source}
    outcome = {"codes": ["ADMIT"], "index_date": date(2016, 1, 1), "data_end": date(2017, 1, 1)}
    return build_features({"events": [events], "outcome": outcome, "features": {"min_share": 0}}).table


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "csv.bz2", "sav"])
def test_a_cut_or_damaged_table_of_events_gives_one_line(suffix):
    n_rows = 30_000  # far more than are read to find the header
    dates = np.resize(["2015-01-01", "2016-06-01", "2015-02-01"], n_rows)
    events = pd.DataFrame({"id": np.arange(n_rows) // 3, "date": dates, "code": np.resize(["ADMIT", "X"], n_rows)})
    whole = write_any(events, f"t.{suffix}")
    for content in (whole[:30], whole[:-5000], whole[:-9], whole[:20] + b"\xff" * 40 + whole[60:]):
        Path(f"t.{suffix}").write_bytes(content)
        with pytest.raises(InputError, match=rf"t\.{suffix}: [^\n]+\Z"):
            features_of(f"t.{suffix}")


@pytest.mark.parametrize(("written", "value"), [("1\xa0234,5", 1234.5), ("1\u202f234,5", 1234.5), ("−2,5", -2.5)])
def test_event_values_are_read_as_in_tables(written, value):
    rows = f"id;date;code;value\n1;2015-06-01;K;{written}\n2;2015-06-01;K;4,5\n2;2016-06-01;ADMIT;\n"
    Path("t.csv").write_text(rows, encoding="utf-8")
    assert features_of("t.csv", value="value")["mean t K, 1 year before"].tolist() == [value, 4.5]


@pytest.mark.parametrize(("line", "name"), [("gap =\xa00.1", "no-break space"), ("solver = “highs”", "quotation mark")])
def test_toml_names_a_character_that_only_looks_right(line, name):
    Path("c.toml").write_text(f"[exact]\n{line}\n", encoding="utf-8")
    with pytest.raises(InputError, match=f"line 2.*{name}"):
        load_config("c.toml")

"""Every command that reads a table takes --sheet and --encoding, and a saved model knows its value labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from cohorts import clinic

COMMANDS = [
    "fit {} --target died --model klrt -o other.json",
    "predict m.json {}",
    "explain m.json {}",
    "evaluate {} --model-file m.json",
    "select {} --target died",
    "solve {} --target died --n-clusters 1 -o r.json",
]


@pytest.fixture
def table(jccopt):
    features, y = clinic()
    whole = features.assign(ward=features["ward"].replace("south", "Süd"), died=y)
    whole.to_csv("t.csv", index=False)
    whole.to_csv("old.csv", index=False, encoding="cp1252")
    with pd.ExcelWriter("t.xlsx") as workbook:
        whole[:9].to_excel(workbook, sheet_name="pilot", index=False)
        whole.to_excel(workbook, sheet_name="all", index=False)
    jccopt("fit t.csv --target died --model logistic -o m.json")
    return whole


@pytest.mark.parametrize(("file", "flag"), [("old.csv", "--encoding windows-1252"), ("t.xlsx", "--sheet all")])
def test_the_refusal_names_the_flag_that_helps(jccopt, table, file, flag):
    for command in COMMANDS:
        assert jccopt(command.format(file)).refused(flag.split()[0])
        assert jccopt(f"{command.format(file)} {flag}").code == 0
    assert jccopt(f"predict m.json {file} {flag}").out == jccopt("predict m.json t.csv").out
    key, value = flag[2:].split()
    entry = f'path = "{file}", target = "died", {key} = "{value}"'
    Path("s.toml").write_text(f'title = "t"\nrepeats = 1\nmodels.klrt = {{}}\ntables.t = {{ {entry} }}\n')
    assert "| klrt" in jccopt("study s.toml").out


def test_a_model_of_a_labelled_file_takes_its_codes_and_stores_no_name(jccopt, table):
    coded = table.assign(smoker=(table["smoker"] == "yes") + 1.0, wer=np.arange(240.0))
    labels = {"smoker": {1: "never", 2: "daily"}, "wer": {number: f"Quill {number}" for number in range(240)}}
    pyreadstat.write_sav(coded, "t.sav", variable_value_labels=labels)
    coded.to_csv("codes.csv", index=False)
    assert "daily against" in jccopt("fit t.sav --target died --model logistic -o m.json").out
    assert "Quill" not in Path("m.json").read_text()
    assert jccopt("predict m.json codes.csv")[1:] == jccopt("predict m.json t.sav")[1:]

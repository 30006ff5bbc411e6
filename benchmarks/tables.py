"""Public clinical tables, prepared as their documentation advises. They are not part of the project."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jccopt.tables.reading.reader import read_table

SUPPORT_LEAKS = "death d.time slos sfdm2 charges totcst totmcst avtisst dnr dnrday surv2m surv6m prg2m prg6m sps aps"
VITAL_SIGNS = "age meanbp wblc hrt resp temp pafi crea sod scoma"


class Table(NamedTuple):
    features: pd.DataFrame
    outcome: np.ndarray
    patients: pd.Series | None = None


def _split(table, target, is_positive, patients=None):
    return Table(table.drop(columns=target), is_positive(table[target]).to_numpy(int), patients)


def ljubljana(data):
    return _split(read_table(data / "breast_cancer_ljubljana/breast-cancer.csv"), "Class", lambda y: y.str[0] == "r")


def heart_failure(data):
    table = read_table(data / "heart_failure/heart_failure_clinical_records_dataset.csv", drop=["time"])
    return _split(table, "DEATH_EVENT", lambda y: y == 1)


def cleveland(data):
    path = data / "heart_cleveland/processed.cleveland.data"
    return _split(read_table(path, header=False, categorical=["2", "6", "10", "12"]), "13", lambda y: y > 0)


def spect(data):
    parts = [read_table(data / f"spect/SPECT.{part}", header=False) for part in ("train", "test")]
    return _split(pd.concat(parts, ignore_index=True), "0", lambda y: y == 1)


def colon(data):
    features, outcome, _ = _split(read_table(data / "colon_alon/colon-cancer.csv"), "labels", lambda y: y == "t")
    return Table(np.log(features), outcome)


def splice(data):
    table = read_table(data / "splice/splice.csv")
    bases = pd.DataFrame(map(list, table["Sequence"]), columns=[f"base {at + 1}" for at in range(60)])
    return _split(bases.assign(kind=table["Class"]), "kind", lambda y: y != "N")


def support2(data):
    table = read_table(data / "support2/support2.csv", drop=["unnamed 0", *SUPPORT_LEAKS.split()])
    return _split(table, "hospdead", lambda y: y == 1)


def vitals(data):
    features, outcome, _ = support2(data)
    return Table(features[VITAL_SIGNS.split()], outcome)


def pima(data):
    return _split(read_table(data / "r_packages/pima.csv"), "type", lambda y: y == "Yes")


def gbsg(data):
    return _split(read_table(data / "r_packages/gbsg.csv", drop=["pid", "rfstime"]), "status", lambda y: y == 1)


def pbc(data):
    table = read_table(data / "r_packages/pbcseq.csv", drop=["futime"])
    patients = table.pop("id")
    return _split(table, "status", lambda y: y == 2, patients)


def covid(data):
    table = read_table(
        data / "r_packages/covid_testing.csv.gz", drop=["fake_first_name", "fake_last_name", "ct_result"]
    )
    patients = table.pop("subject_id")
    return _split(table, "result", lambda y: y == "positive", patients)


def crashes(data):
    table = read_table(data / "r_packages/nassCDS.csv.gz", drop=["weight", "injSeverity", "caseid"])
    return _split(table, "dead", lambda y: y == "dead")


def head_injury(data):
    table = read_table(data / "r_packages/headInjury.csv")
    return _split(table, "clinically.important.brain.injury", lambda y: y == 1)


def biopsy(data):
    return _split(read_table(data / "r_packages/biopsy.csv", drop=["ID"]), "class", lambda y: y == "malignant")


def detox(data):
    return _split(read_table(data / "r_packages/HELPrct.csv", drop=["id"]), "homeless", lambda y: y == "homeless")


def births(data):
    table = read_table(data / "r_packages/NCbirths.csv", drop=["ID", "BirthWeightOz", "BirthWeightGm"])
    return _split(table, "Low", lambda y: y == 1)


def diabetes(data):
    table = read_table(data / "diabetes_130/dataset_diabetes.zip/diabetic_data.csv", drop=["encounter_id"])
    table = table[~table["discharge_disposition_id"].isin([11, 13, 14, 19, 20, 21])].reset_index(drop=True)
    patients = table.pop("patient_nbr")
    return _split(table, "readmitted", lambda y: y == "<30", patients)


SMALL = (ljubljana, heart_failure, cleveland, spect, colon, pima, gbsg, biopsy, detox)
LARGE = (births, pbc, head_injury, splice, support2, covid, crashes, diabetes)  # of 1,000 rows or more
TABLES = {load.__name__: load for load in (*SMALL, *LARGE)}


def chosen_tables(arguments):
    if arguments.data is None:
        print("This suite needs --data.")
        return
    for name in arguments.tables or TABLES:
        yield name, TABLES[name](arguments.data)

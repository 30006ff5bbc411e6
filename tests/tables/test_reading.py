import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

from jccopt import InputError
from jccopt.tables.reading.reader import read_table
from jccopt.tables.target import binary_target

CLEAN = "age,dose,test,died\n54,1070.5,None,yes\n61,80.25,High,no\n47,,None,no\n"
EXPECTED = pd.DataFrame(
    {
        "age": [54.0, 61, 47],
        "dose": [1070.5, 80.25, np.nan],
        "test": ["None", "High", "None"],
        "died": ["yes", "no", "no"],
    }
)


@pytest.fixture
def read(tmp_path):
    def read_text(text, **settings):
        (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "table.csv", **settings)

    return read_text


def assert_expected(table):
    pd.testing.assert_frame_equal(table, EXPECTED, check_dtype=False)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1070", "1.070"),
        CLEAN.replace("1070.5", '"1,070.5"'),
        CLEAN.replace(",,", ",?,"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("61", "\n,,,\n  \n61") + "\n\n",
        "Cohort of 2020\n\n" + CLEAN,
        "Cohort,,,\nExported,today,,\n,,,\n" + CLEAN,
        CLEAN.replace("1070.5", '  "1,070.5"'),
        CLEAN.replace("no\n47", "no,,\n47").replace("yes", "yes,"),
        CLEAN.replace("died", "died,").replace("no\n47", "no,\n47"),
        '"Cohort\nof 2020"\n' + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert_expected(read(text))


def test_every_format(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    EXPECTED.to_parquet(tmp_path / "a.parquet")
    EXPECTED.to_excel(tmp_path / "a.XLSX", index=False, startrow=2, startcol=1, engine="openpyxl")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("folder/one.csv", CLEAN)
        archive.writestr("two.csv", "a,b\n1,2\n")
    for name in ("a.csv.gz", "a.parquet", "a.XLSX", "a.zip/folder/one.csv"):
        assert_expected(read_table(tmp_path / name))
    with pytest.raises(InputError, match=r"one\.csv, two\.csv"):
        read_table(tmp_path / "a.zip")


@pytest.mark.parametrize(
    ("suffix", "codec", "padding"), [("gz", gzip, 512), ("GZ", gzip, 0), ("bz2", bz2, 512), ("xz", lzma, 0)]
)
def test_a_compressed_file_may_be_padded_but_not_cut(tmp_path, suffix, codec, padding):
    path = tmp_path / f"a.csv.{suffix}"
    packed = codec.compress(CLEAN.encode())
    for content in (packed, packed + bytes(padding)):
        path.write_bytes(content)
        assert_expected(read_table(path))
    path.write_bytes(packed[:-5])
    with pytest.raises(InputError, match="compressed file cannot be opened"):
        read_table(path)


def test_quoted_cells_keep_their_separators_quotes_and_line_breaks(read):
    table = read('a,b\n"x, ""y""",5" disc\n"two\nlines", "p,q",\n')
    assert table.to_dict("list") == {"a": ['x, "y"', "two\nlines"], "b": ['5" disc', "p,q"]}


def test_a_quote_left_open_does_not_swallow_the_rows_below(read):
    rows = "50,1.5,High,no\n" * 10_000
    with pytest.raises(InputError, match="quote left open"):
        read(CLEAN + rows + '50,1.5,High,"no\n' + rows)


def test_flags(read):
    assert read(CLEAN.split("\n", 1)[1], header=False).columns.tolist() == ["0", "1", "2", "3"]
    assert read(CLEAN, missing=["61", "high"]).isna().sum().tolist() == [1, 1, 1, 0]
    assert read(CLEAN.replace("54", "054"), categorical=["AGE"], drop=["Dose"]).iloc[0].tolist() == [
        "054",
        "None",
        "yes",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("age,dose,died\n", "no rows"),
        ("Cohort\nage,dose,died", "no rows"),
        ("Cohort\n\n" + CLEAN + "\n1,2,3,4,5\n50,1\n", "row 8 of the file has 5 fields"),
        (CLEAN + "50,1\n", "row 5 of the file has 2 fields"),
        (CLEAN.replace("61", "about 61"), "data row 2 has 'about 61'"),
        (CLEAN.replace("1070.5", '"1,070"').replace("80.25", "80"), "thousands or decimals"),
        (CLEAN.replace("80.25", '"80,25"'), "mixes decimal"),
        (CLEAN + "Total,1150.75,,\n", "summary"),
        (CLEAN.replace("dose", "age"), "Two columns"),
        ("5,2.5,1\n3,1.5,0\n", "--no-header"),
        (CLEAN.replace("High", "Höch").encode("latin-1"), "UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("values", "positive", "expected"),
    [
        ([1.0, 1.0, 0.0], [], [1, 1, 0]),
        (["TRUE", "true", "False"], [], [1, 1, 0]),
        (["died", "lived", "Lived"], [], [1, 0, 0]),
        ([0.0, 2.0, 3.0], ["2", "3.0"], [0, 1, 1]),
    ],
)
def test_the_positive_class(values, positive, expected):
    assert binary_target(pd.Series(values, name="y"), positive)[0].tolist() == expected


@pytest.mark.parametrize(
    ("values", "positive", "message"),
    [
        (["a", "A"], [], "one class"),
        ([1, np.nan, 0], [], "row 2"),
        ([0, 1, 2], [], "--positive"),
        (["yes", "no"], ["yse"], "'yes'"),
    ],
)
def test_a_bad_target(values, positive, message):
    with pytest.raises(InputError, match=message):
        binary_target(pd.Series(values, name="y"), positive)


def test_a_unit_that_every_cell_carries_is_dropped(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,c,d,e\n1.5 mg/dL,$3,5%,1 day,4a\n2 mg/dL,$4.25,7%,2 weeks,5a\n")
    assert read_table(tmp_path / "t.csv").to_dict("list") == {
        "a": [1.5, 2],
        "b": [3, 4.25],
        "c": [5, 7],
        "d": ["1 day", "2 weeks"],
        "e": ["4a", "5a"],
    }

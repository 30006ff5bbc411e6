"""Building features from events, against pandas."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.common import header, in_own_process, row, timed
from jccopt import build_features

SPEC = (
    '[[events]]\npath = "events.csv"\npatient = "id"\ntime = "date"\ncode '
    '= "code"\n[outcome]\ncodes = ["C40"]\nindex_date = 2016-01-01'
)


def write_events(folder, n_events, seed):
    """A hundred events a patient, in no order, over ten years; 1,000 codes with Zipf's frequencies."""
    generator, odds = np.random.default_rng(seed), 1 / np.arange(1, 1001)
    names = {
        prefix: pa.array([f"{prefix}{at}" for at in range(size)])
        for prefix, size in (("P", n_events // 100), ("C", 1000))
    }
    events = {
        "id": names["P"].take(generator.integers(n_events // 100, size=n_events)),
        "date": np.datetime64("2007-01-01") + generator.integers(3653, size=n_events),
        "code": names["C"].take(generator.choice(1000, n_events, p=odds / odds.sum())),
    }
    csv.write_csv(pa.table(events), folder / "events.csv", csv.WriteOptions(quoting_style="none"))
    (folder / "spec.toml").write_text(SPEC)


def with_pandas(folder):
    events = pd.read_csv(folder / "events.csv", parse_dates=["date"])
    past = events[events["date"] < "2016-01-01"]
    block = np.minimum(2016 - past["date"].dt.year, 4)
    table = past.groupby(["id", "code", block]).size().unstack(["code", "date"], fill_value=0)
    cases = events["id"][(events["code"] == "C40") & (events["date"].dt.year == 2016)]
    return table.loc[:, (table > 0).mean() >= 0.01], table.index.isin(cases)


def events(arguments):
    header("Events", "Features", "The command, s", "Its peak, GB", "`build_features`, s", "pandas, s", "Ratio")
    for n_events in (5_000_000, 50_000_000):
        with tempfile.TemporaryDirectory() as name:
            write_events(folder := Path(name), n_events, arguments.seed)
            seconds, peak = in_own_process("features", folder / "spec.toml", "-o", folder / "table.parquet")
            compared = ["-"] * 3
            if n_events == 5_000_000:
                (ours, own), ((theirs, outcome), peer) = (
                    timed(lambda at: build_features(at / "spec.toml").table, folder),
                    timed(with_pandas, folder),
                )
                if not (
                    np.array_equal(ours.iloc[:, 2:].sum(axis=1), theirs.sum(axis=1))
                    and np.array_equal(ours["outcome"], outcome)
                ):
                    raise SystemExit("The table disagrees with that of pandas.")
                compared = [own, peer, peer / own]
            row(f"{n_events:,}", (folder / "table.columns.json").read_text().count('"name"'), seconds, peak, *compared)

"""A damaged file gives a result or one clear error, and never a traceback."""

import copy
import json
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from cohorts import clinic
from hypothesis import given, settings
from hypothesis import strategies as st

from jccopt.datasets import bundled_instances
from jccopt.ehr.spec import bundled_specs

ROOT = Path(__file__).parents[1]
STRANGE = [None, True, -1, 0, 2, 0.5, 1e308, 10**30, "", "x", "'\"\\", [], [1], [[]], ["x"], {}, {"x": 1}]
CONFIG = {
    "problem": {"n_clusters": 2, "l1_budget": [1, 2]},
    "exact": {"solver": "native", "gap": 0.01, "time_limit": 5, "threads": 1, "options": {}, "warm_start": True},
    "acc": {"n_starts": 1, "search": "paper", "routing_features": [0], "random_state": 1, "max_rounds": 3},
}
RELEASED = {path.stem: json.loads(path.read_text()) for path in sorted(ROOT.glob("released/*.json"))}
RESULT = RELEASED.pop("format-1-result")
# Each kind's content, and a command that reads it from `damaged.json` or `damaged.toml`.
FILES = {
    "instance": (json.loads(bundled_instances()["tiny-plain"].read_text()), "solve damaged.json --time-limit 2"),
    "configuration": (CONFIG, "compare tiny-plain --config damaged.toml"),
    "spec": (
        tomllib.loads(bundled_specs()["generated"].read_text()),
        "features damaged.toml --data records -o t.parquet",
    ),
    "result": (RESULT, "predict damaged.json heart.csv"),
} | {name: (model, "explain damaged.json t.csv") for name, model in RELEASED.items()}


def as_toml(value, is_top=True):
    if isinstance(value, dict):
        pairs = [f"{json.dumps(key)} = {as_toml(item, False)}" for key, item in value.items() if item is not None]
        return "\n".join(pairs) if is_top else "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(as_toml(item, False) for item in value) + "]"
    return json.dumps(value, default=str)


def damage(content, data):
    key = data.draw(st.sampled_from(list(content) if isinstance(content, dict) else range(len(content))))
    if isinstance(content[key], dict | list) and content[key] and data.draw(st.integers(0, 4)):
        damage(content[key], data)
    elif data.draw(st.integers(0, 3)):
        content[key] = data.draw(st.sampled_from(STRANGE))
    else:
        del content[key]


def as_text(content, command):
    return as_toml(content) if ".toml" in command else json.dumps(content)


@pytest.fixture
def run(jccopt):
    """Runs a command on a file of the given text, beside the tables that it needs."""
    table, _ = clinic(8)
    table.to_csv("t.csv", index=False)
    pd.read_csv(ROOT.parent / "examples/cleveland.csv", nrows=8).to_csv("heart.csv", index=False)
    assert jccopt("generate events --n-rows 60 -o records").code == 0

    def run_on(text, command):
        Path("damaged.toml" if ".toml" in command else "damaged.json").write_text(text)
        return jccopt(command)

    return run_on


@pytest.mark.parametrize("kind", FILES)
def test_the_undamaged_file_is_accepted(run, kind):
    """The control: a command that refused every file would pass the test below."""
    original, command = FILES[kind]
    ran = run(as_text(original, command), command)
    assert ran.code == 0, ran.err
    assert run("{" + as_text(original, command), command).refused("damaged.")


@pytest.mark.parametrize("kind", FILES)
def test_damaged_files(run, kind):
    original, command = FILES[kind]

    @settings(max_examples=150)
    @given(st.data())
    def check(data):
        content = copy.deepcopy(original)
        damage(content, data)
        text = as_text(content, command)
        if not data.draw(st.integers(0, 9)):
            text = text[: data.draw(st.integers(0, len(text)))]
        ran = run(text, command)
        assert ran.code == 0 or ran.refused()

    check()

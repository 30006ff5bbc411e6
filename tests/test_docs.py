"""The examples of the manual run, a page at a time in one folder, and print what the page shows."""

import doctest
import io
import re
import shlex
import shutil
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest

from jccopt import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("formulations/*.md"))]

# A `text` block right after an example is its output. One with a title shows a run that cannot be repeated exactly.
# Blocks marked `console` need what a test lacks, such as public tables or a cluster.
EXAMPLE = re.compile(r"```(python|sh)\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
PROGRESS = re.compile(r"^(\d+ s: |[\w ]+: \d+ s, incumbent |Compiling a numerical kernel).*\n", re.MULTILINE)
# Times vary. So do the bound at which threads close the gap, and which of several optimal clusterings they find.
VARYING_ROW = re.compile(r"^ *(seconds|lower bound|gap|same clusters) .*", re.MULTILINE)


class Example(NamedTuple):
    language: str
    code: str
    shown: str  # empty if the page shows no output


def examples(page):
    return [Example(*parts) for parts in EXAMPLE.findall(page.read_text("utf-8"))]


def run(example, names):
    """What a terminal would show, without the progress messages."""
    terminal = io.StringIO()
    with redirect_stdout(terminal), redirect_stderr(terminal):
        if example.language == "python":
            exec(example.code, names)
        else:
            for line in re.findall(r"^jccopt ([^#\n]*)", example.code, re.MULTILINE):
                assert cli.run(shlex.split(line)) == 0, (line, terminal.getvalue())
    return PROGRESS.sub("", terminal.getvalue())


def agrees(shown, printed):
    """`...` in what is shown stands for any text."""
    expected, actual = (VARYING_ROW.sub(r"\1", text) for text in (shown, printed))
    return doctest.OutputChecker().check_output(expected, actual, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for example in examples(page):
        printed = run(example, names)
        if example.shown:
            assert agrees(example.shown, printed), f"{example.code}\nprints\n\n{printed}"


def test_shown_output_may_differ_only_in_what_varies():
    printed = "status optimal\nobjective 7.899\nseconds 0.003\n"
    assert agrees("...\nobjective   7.899\nseconds 0.125\n", printed)
    assert not agrees("...\nobjective 7.898\nseconds 0.003\n", printed)
    assert not agrees("objective 7.899\nseconds 0.003\n", printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_paths_exist(page):
    paths = re.findall(r"`((?:jccopt|tests|docs)/[a-z_/.]*)`", page.read_text("utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []

"""The examples of the manual run, a page at a time in one folder."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("formulations/*.md"))]


def examples(page):
    """Blocks marked `console` need what a test lacks, such as public tables or a cluster."""
    return re.findall(r"```(python|sh)\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(jccopt, page):
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^jccopt ([^#\n]*)", code, re.MULTILINE) if language == "sh" else ():
            ran = jccopt(line)
            assert ran.code == 0, (line, ran.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []

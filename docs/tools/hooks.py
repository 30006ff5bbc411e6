"""MkDocs hooks: the pages in formulations/, the two generated references, and links that leave docs/.

Links are written for the repository. The site gets a copy of whatever they lead to, so they hold there too.
"""

import inspect
import posixpath
import re
from pathlib import Path
from typing import Any

import typer
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

import jccopt
from jccopt.cli import app

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
FORMULATIONS = ROOT / "formulations"
MODULES = [jccopt, jccopt.datasets, jccopt.reports, jccopt.formulations, jccopt.bounds]

# The path in [text](path#anchor). An address has a colon, and so does not match.
LINK = re.compile(r"(?<=\]\()[^)#:\s]+(?=[)#])")
LANGUAGES = {".py": "python", ".toml": "toml", ".json": "json"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add a page for everything outside docs/ that a page links to, and fill in the references."""
    pages = {path: path.read_text("utf-8") for path in [*DOCS.glob("*.md"), *FORMULATIONS.glob("*.md")]}
    pages[DOCS / "api.md"] += api_reference()
    pages[DOCS / "commands.md"] += command_reference()

    unvisited = list(pages)
    while unvisited:
        path = unvisited.pop()
        for link in LINK.findall(pages[path]):
            target = resolve(link, path)
            if target not in pages and target.exists() and not is_in_docs(target):
                pages[target] = source_page(target)
                unvisited.append(target)

    for path, markdown in pages.items():
        uri = site_uri(path)
        if uri in files.src_uris:
            files.remove(files.src_uris[uri])
        inclusion = InclusionLevel.NOT_IN_NAV if uri.startswith("source/") else InclusionLevel.INCLUDED
        files.append(File.generated(config, uri, content=with_site_links(markdown, path), inclusion=inclusion))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """Keep the copies of source files out of the search."""
    if page.file.src_uri.startswith("source/"):
        page.meta["search"] = {"exclude": True}
    return markdown


def resolve(link: str, page: Path) -> Path:
    folder = page if page.is_dir() else page.parent
    return (folder / link).resolve()


def is_in_docs(path: Path) -> bool:
    """Whether MkDocs finds the file by itself."""
    return path.parent == DOCS


def site_uri(path: Path) -> str:
    """Where a path of the repository stands in the site."""
    if is_in_docs(path):
        return path.name
    if path.parent == FORMULATIONS and path.suffix == ".md":
        return f"formulations/{path.name}"
    return f"source/{path.relative_to(ROOT).as_posix()}.md"


def with_site_links(markdown: str, page: Path) -> str:
    folder = posixpath.dirname(site_uri(page)) or "."

    def site_link(link: re.Match[str]) -> str:
        target = resolve(link[0], page)
        if not target.exists():
            return link[0]  # MkDocs reports it
        return posixpath.relpath(site_uri(target), folder)

    return LINK.sub(site_link, markdown)


def source_page(path: Path) -> str:
    """A folder as a list of links, or a file as a block of code."""
    title = f"# `{path.relative_to(ROOT).as_posix()}`\n\n"
    if path.is_dir():
        names = sorted(child.name for child in path.iterdir() if child.name != "__pycache__")
        return title + "\n".join(f"- [`{name}`]({name})" for name in names)
    text = path.read_text("utf-8")
    if path.suffix == ".md":
        return text
    return f"{title}````{LANGUAGES.get(path.suffix, 'text')}\n{text}\n````\n"


def api_reference() -> str:
    """One mkdocstrings directive for each public name."""
    parts = []
    for module in MODULES:
        parts.append(f"## `{module.__name__}`")
        for name in sorted(module.__all__, key=str.lower):
            parts.append(f"::: {module.__name__}.{name}\n    options:\n      toc_label: {name}")
    return "\n" + "\n\n".join(parts)


def command_reference() -> str:
    """One section for each command, from the declarations behind `--help`."""
    parts = []
    for name, command in typer.main.get_command(app).commands.items():
        context = typer.Context(command, info_name=name)
        usage = " ".join(["jccopt", name, *command.collect_usage_pieces(context)])
        parts += [f"## `{name}`", inspect.cleandoc(command.help), f"```text\n{usage}\n```"]
        records = [parameter.get_help_record(context) for parameter in command.params]
        rows = [table_row(*record) for record in records if record]
        if rows:
            parts.append("\n".join(["| Argument | Meaning |", "|---|---|", *rows]))
    return "\n" + "\n\n".join(parts)


def table_row(argument: str, meaning: str) -> str:
    escaped = re.sub(r"([\[\]|*_])", r"\\\1", " ".join(meaning.split())).replace("<", "&lt;")
    return f"| `{argument}` | {escaped} |"

"""Runs the examples in the docs."""

import re
import shlex
from pathlib import Path

import pytest

from cogsweep.analysis import load
from cogsweep.runners import fit, run

from support import ROOT, command

PAGES = sorted([ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").rglob("*.md")])


def blocks(language, pages=PAGES):
    return [
        pytest.param(code, id=page.stem)
        for page in pages
        for code in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks("python", [p])], ids=lambda p: p.stem)
def test_python(page):
    """A page's blocks run in order, as a notebook's cells do."""
    names = {}
    for block in blocks("python", [page]):
        exec(block.values[0], names)


@pytest.mark.parametrize("code", blocks("toml"))
def test_specs(code):
    Path("spec.toml").write_text(code)
    execute, word = (fit, "aic") if "[candidates" in code else (run, "simulated participant")
    assert word in load(execute("spec.toml")).format()


@pytest.mark.parametrize("code", blocks("sh"))
def test_commands(code):
    for program, *arguments in (shlex.split(line, comments=True) for line in code.splitlines()):
        done = command(*arguments)
        assert (program, done.returncode) == ("cogsweep", 0), done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

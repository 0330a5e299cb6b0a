"""Runs the examples in the docs."""

import re
import shlex
from pathlib import Path

import pytest

from cogsweep.analysis import load
from cogsweep.runners import fit, run

from support import ROOT, command

PAGES = sorted([ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").rglob("*.md")])


def blocks(page):
    return re.findall(r"```(python|sh|toml)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.stem)
def test_a_page_can_be_followed_in_order(page):
    names = {"__name__": "__main__"}
    for number, (language, code) in enumerate(blocks(page)):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            (spec := Path(f"spec_{number}.toml")).write_text(code)
            execute, word = (
                (fit, "aic") if "[candidates" in code else (run, "simulated participant")
            )
            assert word in load(execute(spec)).format()
        else:
            for program, *arguments in (shlex.split(x, comments=True) for x in code.splitlines()):
                done = command(*arguments)
                assert (program, done.returncode) == ("cogsweep", 0), done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

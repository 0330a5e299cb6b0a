"""Folders that released versions wrote, each beside its spec and the table that it printed then."""

import shutil
from functools import partial
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from cogsweep.analysis import load, report
from cogsweep.runners import fit, recover, run

from support import ROOT, snapshot

COMMANDS = {"run_1": run, "run_2": run, "fit_1": fit, "recovery_1": partial(recover, replicates=4)}


def copied(name):
    return Path(shutil.copytree(ROOT / "tests/folders" / name, "old"))


@pytest.mark.parametrize("name", COMMANDS)
def test_it_opens_and_is_already_complete(name):
    old = copied(name)
    assert load(old / "folder").format() + "\n" == (old / "table.txt").read_text("utf-8")
    before = snapshot(old)
    COMMANDS[name](old / "spec.toml", old / "folder")
    assert snapshot(old) == before
    assert report(old / "folder").is_file()


def test_a_run_grows_into_what_a_fresh_one_gives():
    old, more = copied("run_2"), {"participants": 3, "exposure": [4, 8, 9]}
    grown, fresh = (load(run(old / "spec.toml", out, set=more)) for out in (old / "folder", "new"))
    assert_allclose(grown.rows().accuracy, fresh.rows().accuracy, rtol=1e-12)
    assert_allclose(*(x.rows("time_course").probability for x in (grown, fresh)), rtol=1e-12)

"""Kills, full disks and points that raise."""

import errno
import random
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from cogsweep.analysis import load
from cogsweep.runners import IncompleteError, dry_run, failures, fit, parquet, run, sweep
from cogsweep.simcore import UserError

from support import COGSWEEP, ITEMS, TOY, command, snapshot, toy

LONG = """
model = "checkerboard"
participants = 2400
fixed.train_per_type = 10000
sweep.c = [0.1, 0.5]
"""


def test_a_run_killed_at_many_random_moments_ends_as_a_clean_one():
    Path("long.toml").write_text(LONG)
    clean, chance, kills = load(run("long.toml", "clean", jobs=1)), random.Random(0), 0

    def scratches():
        return set(Path("out/state").glob("scratch-*"))

    for _ in range(10):
        before = scratches()
        line = [COGSWEEP, "run", "long.toml", "--out", "out", "--jobs", "2"]
        with subprocess.Popen(
            line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            while process.poll() is None and scratches() <= before:
                time.sleep(0.001)
            time.sleep(chance.uniform(0, 0.25) * chance.choice([0.02, 1]))
            process.kill()
        kills += process.returncode != 0
    assert kills >= 3
    resumed = load(run("long.toml", "out"))
    assert_frame_equal(resumed.rows(), clean.rows(), check_exact=True)
    assert_frame_equal(resumed.summary, clean.summary, rtol=1e-12)


def test_a_full_disk_keeps_what_was_finished(cut_into, monkeypatch):
    spec, write, room = toy(participants=8), parquet.Writer.write, iter(range(2))
    cut_into(2, 2)

    def write_until_full(writer, table):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(writer, table)

    with monkeypatch.context() as patch:
        patch.setattr(parquet.Writer, "write", write_until_full)
        with pytest.raises(UserError, match=r"is full\. Finished work is kept"):
            run(spec, "out", jobs=1)
    assert len(finished := snapshot("out/results")) == 2
    assert load(run(spec, "out")).rows(item="a").score.tolist() == list(range(1, 9))
    assert finished.items() < snapshot("out/results").items()


def test_a_run_that_cannot_fit_is_refused_before_anything_is_touched(monkeypatch):
    spec = {"model": "checkerboard", "participants": 10}
    before = snapshot(run(spec, "out"))
    monkeypatch.setattr(sweep, "free_space", lambda path: 10**6)
    for out, overwrite in (("new", False), ("out", False), ("out", True)):
        with pytest.raises(UserError, match=r'1.0 MB free; set keep = "summary"'):
            run(spec | {"participants": 200_000}, out, overwrite=overwrite)
    assert (snapshot("out"), Path("new").exists()) == (before, False)
    run(spec | {"participants": 200_000, "keep": "summary"}, "new")


@pytest.mark.parametrize(
    "spec",
    [
        {"model": "checkerboard", "participants": 40_000, "sweep": {"c": [0.1, 0.2, 0.5]}},
        {"model": "stroop", "participants": 500, "record": ["trials"], "keep": "summary"},
        {"model": "checkerboard", "sweep": {"c": {"from": 0.1, "to": 1, "steps": 100_000}}},
    ],
)
def test_a_dry_run_foresees_the_rows_and_the_disk(spec):
    forecast = dry_run(spec, "out")
    assert not Path("out").exists()
    result = load(run(spec, "out"))
    rows = {table: len(result.rows(table)) for table in result.manifest.tables}
    assert forecast.rows == rows | {"summary": len(result.summary)}
    size = sum(len(content) for content, _ in snapshot("out").values())
    assert 0.6 < sum(forecast.bytes.values()) / size < 1.6


def fragile():
    tried = set()

    def simulate(block):
        tried.update(block.points["gain"].tolist())
        if Path("broken").exists() and 7 in block.points["gain"]:
            raise ZeroDivisionError("seven")
        return TOY.simulate(block)

    Path("broken").touch()
    return replace(TOY, simulate=simulate), tried


def test_a_point_that_raises_is_reported_and_alone_is_tried_again():
    model, tried = fragile()
    spec = toy(model=model, participants=30, sweep={"gain": list(range(20))})
    message = (
        r"1 point failed.*\n  point 7 \(gain = 7.0\): ZeroDivisionError: seven \(test_faults.py"
    )
    with pytest.raises(IncompleteError, match=message):
        run(spec, "out")
    with pytest.raises(UserError, match="unfinished"):
        load("out")
    tried.clear()
    Path("broken").unlink()
    result = load(run(spec, "out"))
    assert tried == {7}
    assert_frame_equal(result.rows(), load(run(spec, "clean")).rows())


def test_a_model_that_always_raises_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(failures, "MOST_FAILURES", 5)
    spec = toy(model=replace(TOY, simulate=lambda block: 1 / 0), sweep={"gain": list(range(9000))})
    with pytest.raises(IncompleteError, match="so many that the work was stopped"):
        run(spec, "out")


def test_the_command_exits_with_1():
    Path("m.py").write_text(
        "from cogsweep.simcore import *\n"
        "def f(block):\n"
        "    assert (block.points['x'] != 2).all(), 'two'\n"
        "    return {'y': block.values('x')}\n"
        "M = Model('m', '', [Parameter('x', 1.0, '')], [], [Column('y', '')], f)\n"
    )
    Path("s.toml").write_text('model = "m.py:M"\nsweep.x = [1, 2, 3]')
    done = command("run", "s.toml")
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "point 1 (x = 2.0): AssertionError: two (m.py, line 3)" in done.stderr


def test_a_candidate_that_raises_does_not_stop_the_others():
    candidates = {"a": {"fixed": {"gain": 7}}, "b": {}}
    model = fragile()[0]
    spec = {
        "inputs": {"items": ITEMS},
        "data": {"file": {"item": ["a", "b"], "score": [1, 2]}, "measure": "score"},
        "candidates": {n: x | {"model": model, "free": ["w_left"]} for n, x in candidates.items()},
    }
    with pytest.raises(IncompleteError, match=r"1 fit failed.*\n  a: ZeroDivisionError"):
        fit(spec, "out")
    finished = snapshot("out/fits")
    Path("broken").unlink()
    assert len(load(fit(spec, "out")).fits) == 2
    assert len(finished) == 1
    assert finished.items() < snapshot("out/fits").items()

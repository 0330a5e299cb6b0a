"""Resuming, refusing and overwriting."""

import signal
import subprocess
import time
from pathlib import Path

import pytest
from filelock import FileLock
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from cogsweep.analysis import load
from cogsweep.runners import folder, run
from cogsweep.simcore import UserError

from support import COGSWEEP, ITEMS, snapshot, toy

SPEC = toy(
    participants=3,
    record=["steps"],
    sweep={"gain": [1, 2], "w_left": [0, 1]},
    claims={"bigger": "score[e] > score[a]"},
)


def assert_same_run(found, expected):
    for table in expected.manifest.tables:
        assert_frame_equal(found.rows(table), expected.rows(table), check_exact=True)
    assert_frame_equal(found.summary, expected.summary, rtol=1e-12)
    assert_frame_equal(found.comparisons, expected.comparisons, rtol=1e-12)


def parts():
    return snapshot("out/results")


def test_a_complete_run_is_left_alone():
    run(SPEC, "out")
    before = parts(), Path("out/summary.parquet").stat().st_mtime_ns
    run(SPEC | {"fixed": {"w_right": 0}}, "out")  # a default, spelled out
    assert (parts(), Path("out/summary.parquet").stat().st_mtime_ns) == before


@pytest.mark.parametrize("renames", range(14))
def test_a_run_stopped_before_any_rename_resumes(cut_into, monkeypatch, renames):
    expected, move_in, allowed = load(run(SPEC, "clean")), folder._move_in, iter(range(renames))

    def stop_in_time(*paths):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        move_in(*paths)

    cut_into(4, 2)
    monkeypatch.setattr(folder, "_move_in", stop_in_time)
    with pytest.raises(KeyboardInterrupt):
        run(SPEC, "out", jobs=1)
    with pytest.raises(UserError, match=r"unfinished|not a result folder"):
        load("out")
    finished = snapshot("out/steps")  # a chunk's last part
    monkeypatch.setattr(folder, "_move_in", move_in)
    cut_into(3, 3)
    assert_same_run(load(run(SPEC, "out")), expected)
    assert finished.items() <= snapshot("out/steps").items()


@pytest.mark.parametrize("name", ["results/part-*", "steps/part-*", "summary.parquet"])
@pytest.mark.parametrize(
    "harm",
    [
        Path.unlink,
        lambda p: p.write_bytes(b"PAR1"),
        lambda p: p.write_bytes(bytes(p.stat().st_size)),
    ],
    ids=["deleted", "truncated", "zeroed"],
)
def test_a_damaged_folder_is_refused_and_then_repaired(cut_into, name, harm):
    cut_into(4, 4)
    expected = load(run(SPEC, "clean"))
    harm(next(run(SPEC, "out").glob(name)))
    with pytest.raises(UserError, match="has changed since the run"):
        load("out")
    assert_same_run(load(run(SPEC, "out")), expected)


def test_a_lone_participants_run_with_nulls_is_repaired_from_its_receipts(cut_into):
    cut_into(1, 1)
    spec = SPEC | {"participants": 1}
    expected = load(run(spec, "clean"))
    (run(spec, "out") / "summary.parquet").unlink()
    before = parts()
    assert_same_run(load(run(spec, "out")), expected)
    assert parts() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 2}, "seed was 0 and is now 2"),
        ({"fixed": {"w_right": 1}}, "fixed.w_right was 0.0 and is now 1.0"),
        ({"sweep": {"w_left": [0, 1], "gain": [1, 2]}}, r"the order of \[sweep\]"),
        ({"inputs": {"items": ITEMS | {"size": [1] * 5}}}, "the input items has changed"),
    ],
)
def test_another_spec_is_refused_and_the_folder_untouched(change, message):
    before = snapshot(run(SPEC, "out"))
    with pytest.raises(UserError, match=f"{message}.*--overwrite"):
        run(SPEC | change, "out")
    assert snapshot("out") == before


def test_overwrite_replaces_the_results_and_keeps_the_users_files():
    run(SPEC, "out")
    for name in ("notes.txt", "inputs/mine.csv"):
        Path("out", name).write_text("mine")
    result = load(run(toy(keep="summary", fixed={"gain": 10}), "out", overwrite=True))
    assert result.summary.score.tolist() == [10, 20, 30, 50, 90]
    kept = {"inputs", "manifest.json", "notes.txt", "state", "summary.parquet"}
    assert {path.name for path in Path("out").iterdir()} == kept
    assert Path("out/inputs/mine.csv").read_text() == "mine"


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json", "state/map.csv", "results/a.csv"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_folder_that_holds_something_else_is_never_touched(name, overwrite):
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_text("{}")
    before = snapshot("out"), list(Path("out").rglob("*"))
    with pytest.raises(UserError, match="holds something else"):
        run(SPEC, "out", overwrite=overwrite)
    assert (snapshot("out"), list(Path("out").rglob("*"))) == before


def test_a_users_parquet_among_the_parts_is_neither_mixed_in_nor_removed():
    part = next(run(SPEC, "out").glob("results/*"))
    part.with_stem(f"{part.stem} 2").write_bytes(part.read_bytes())
    before = snapshot("out")
    with pytest.raises(UserError, match="would be read as rows of this run"):
        run(SPEC | {"seed": 1}, "out", overwrite=True)
    assert snapshot("out") == before


def test_two_runs_cannot_share_a_folder():
    run(SPEC, "out")
    with FileLock("out/state/cogsweep.lock"), pytest.raises(UserError, match="another run"):
        run(SPEC, "out", overwrite=True)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_the_command_resumes_after_a_signal(stop, status):
    Path("long.toml").write_text(
        'model = "checkerboard"\nparticipants = 3000\nfixed.train_per_type = 10000'
    )
    line = [COGSWEEP, "run", "long.toml", "--out", "out"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(Path("out/results").glob("*")):
            time.sleep(0.005)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    finished, resumed = parts(), load(run("long.toml", "out"))
    assert finished.items() < parts().items()
    far = resumed.rows(item="far")
    assert far.participant.tolist() == list(range(3000))
    assert_allclose(resumed.summary.accuracy[2], far.accuracy.mean(), rtol=1e-13)


def test_the_twins_that_macos_makes_do_not_stop_a_run():
    run(toy(), "out")
    for file in [*Path("out").rglob("*")]:
        file.with_name(f"._{file.name}").write_bytes(b"resource fork")
    assert load(run(toy(participants=2), "out")).summary.n.tolist() == [2] * 5

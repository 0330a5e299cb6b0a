"""Runs that gain participants and points."""

import shutil
from dataclasses import replace
from pathlib import Path

import duckdb
import pandas as pd
import polars
import pytest
from pandas.testing import assert_frame_equal

from cogsweep.analysis import load
from cogsweep.runners import dry_run, run, sweep
from cogsweep.simcore import UserError

from support import ROOT, TOY, snapshot, toy

SMALL = {
    "model": "stroop",
    "participants": 3,
    "record": ["trials"],
    "fixed": {"trials": 2, "weights": "trained"},
    "points": [{"group": "a", "attention": 1}, {"group": "b", "attention": 0.8}],
    "sweep": {"epochs": [100, 50], "threshold": {"from": 0.5, "to": 1, "steps": 2}},
    "vary": {"unit_noise": {"sd": 0.1}},
    "claims": {"slower": "cycles[b, color, control] > cycles[a, color, control]"},
}
LARGER = SMALL | {"participants": 4, "sweep": SMALL["sweep"] | {"epochs": [50, 75, 100]}}
LARGEST = LARGER | {
    "participants": 6,
    "points": [{"group": "c", "attention": 0.9}, *SMALL["points"]],
    "sweep": LARGER["sweep"] | {"threshold": {"from": 0.5, "to": 1, "steps": 3}},
}


def assert_same_but_for_numbers(found, expected):
    def ordered(frame):
        return frame.drop(columns="point").sort_values(
            found.manifest.swept or "n", kind="stable", ignore_index=True
        )

    for table in expected.manifest.tables:
        assert_frame_equal(
            ordered(found.rows(table)), ordered(expected.rows(table)), check_exact=True
        )
    assert_frame_equal(ordered(found.summary), ordered(expected.summary), rtol=1e-12)
    assert_frame_equal(ordered(found.comparisons), ordered(expected.comparisons), rtol=1e-9)


def test_a_grown_run_equals_a_fresh_one_and_keeps_its_parts_and_numbers(cut_into):
    cut_into(5, 3)
    points, parts = None, {}
    for spec in (SMALL, LARGER, LARGEST, LARGEST):
        grown = load(run(spec, "out"))
        assert parts.items() <= snapshot("out/results").items()
        named = grown.summary.drop_duplicates("point")[["point", *grown.manifest.swept]]
        assert points is None or named[: len(points)].equals(points)
        points, parts = named, snapshot("out/results")
    assert_same_but_for_numbers(grown, load(run(LARGEST, "fresh")))

    next(Path("out/results").glob("*")).unlink()
    path = run(LARGEST, "out") / "results"
    expected = pd.read_parquet(path)
    assert len(expected) == 27 * 6 * 6
    assert_frame_equal(polars.read_parquet(path).to_pandas(), expected)
    assert_frame_equal(
        duckdb.sql(f"from '{path}/*.parquet'").to_arrow_table().to_pandas(), expected
    )


def test_only_what_is_missing_is_computed():
    cells = set()

    def watched(block):
        cells.update((who, gain) for who in block.participants for gain in block.points["gain"])
        return TOY.simulate(block)

    spec = toy(model=replace(TOY, simulate=watched), participants=20, sweep={"gain": [1, 2]})
    run(spec, "out")
    cells.clear()
    larger = spec | {"participants": 21, "sweep": {"gain": [3, 2, 1]}}
    assert dry_run(larger, "out").rows["results"] == 23 * 5
    run(larger, "out")
    assert cells == {(20, 1), (20, 2), *((who, 3) for who in range(21))}


def test_a_lone_participant_summarised_over_items_can_be_joined_by_others():
    spec = toy(conditions=["kind"], sweep={"gain": [1, 2]}, claims={"a": "score[y] > score[x]"})
    run(spec, "out")
    larger = spec | {"participants": 3}
    assert_same_but_for_numbers(load(run(larger, "out")), load(run(larger, "fresh")))


@pytest.mark.parametrize("method", ["sobol", "random", "saltelli"])
def test_a_sample_grows(method):
    def spec(points):
        sample = {"method": method, "points": points, "ranges": {"gain": {"from": 0, "to": 1}}}
        return toy(sample=sample, sweep={"w_left": [0, 1]}, claims={"a": "score[e] > 3"})

    run(spec(3), "out")
    assert_same_but_for_numbers(load(run(spec(8), "out")), load(run(spec(8), "fresh")))


def test_a_grown_runs_own_figures_show_the_right_point():
    inputs = {"stimuli": {"x": [0, 1]}, "features": ["x"], "responses": ["a", "b"]}
    for values in ([9], [-9, 9]):
        result = load(run({"model": "logistic", "inputs": inputs, "sweep": {"b_a": values}}, "out"))
    assert result.figure(b_a=-9).axes[0].lines[0].get_ydata().max() < 0.001


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"participants": 2}, "participants was 3 and is now 2"),
        ({"sweep": {"gain": [1, 3, 4]}}, "can grow only if"),
        ({"sweep": {"gain": [1, 2], "w_right": [0, 1]}}, "can grow only if"),
        ({"participants": 9, "seed": 1}, "run: seed was 0 and is now 1. Choose"),
        ({"vary": {"gain": {"sd": 1}}}, "vary was not set"),
    ],
)
def test_any_other_difference_is_refused(change, message):
    spec = toy(participants=3, sweep={"gain": [1, 2]})
    before = snapshot(run(spec, "out"))
    with pytest.raises(UserError, match=message):
        run(spec | change, "out")
    assert snapshot("out") == before


def test_a_new_point_can_come_first_and_name_another_parameter_first():
    points = [{"gain": 2}, {"w_left": 2}]
    run(toy(points=points), "out")
    path = run(toy(points=[{"w_left": 3}, *points]), "out")
    assert polars.read_parquet(path / "results").filter(item="a")["score"].to_list() == [2, 3, 4]


def test_a_growth_that_was_stopped_can_end_where_it_is(cut_into, monkeypatch, caplog):
    run(toy(participants=3), "out")
    cut_into(2, 2)
    with monkeypatch.context() as patch:
        patch.setattr(sweep, "successes", lambda outcomes, *_: next(outcomes) and 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run(toy(participants=3001), "out", jobs=1)
    with pytest.raises(UserError, match="participants was 3001"):
        run(toy(participants=3), "out")
    assert "--set participants=5" in caplog.text
    assert load(run(toy(participants=5), "out")).rows(item="a").score.tolist() == [1, 2, 3, 4, 5]


def test_columns_cannot_change_places():
    run(toy(points=[{"gain": 1, "w_left": 2}]), "out")
    with pytest.raises(UserError, match="order of the swept parameters"):
        run(toy(points=[{"w_left": 2, "gain": 1}]), "out")


def test_a_folder_in_format_1_opens_resumes_and_grows():
    old = Path(shutil.copytree(ROOT / "tests/folders/run_1", "old"))
    spec, folder = old / "spec.toml", old / "folder"
    assert load(folder).format() + "\n" == (old / "table.txt").read_text("utf-8")
    parts = snapshot(folder / "results")
    run(spec, folder)
    assert load(folder).manifest.format_version == 1
    more = {"participants": 5, "c": [0.5, 1, 2]}
    grown, fresh = load(run(spec, folder, set=more)), load(run(spec, "fresh", set=more))
    assert parts.items() < snapshot(folder / "results").items()
    assert grown.rows(c=2)["count"].tolist() == fresh.rows(c=2)["count"].tolist()
    assert grown.summary.n.tolist() == [5] * 12

"""What a run writes, however it is cut up."""

from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from cogsweep.analysis import load
from cogsweep.runners import IncompleteError, run
from cogsweep.runners.chunks import Chunk, missing
from cogsweep.runners.cost import choose_sizes
from cogsweep.runners.executor import count_workers
from cogsweep.runners.study import build_study
from cogsweep.simcore import UserError, simulate

from support import ITEMS, TOY, toy

SPEC = {
    "model": "checkerboard",
    "participants": 70,
    "seed": 5,
    "sweep": {"c": [0.1, 0.3, 1], "learner": ["exemplar", "prototype"], "flips": [25, 10]},
}


def test_rows_are_tidy_and_equal_the_direct_call():
    rows = pd.read_parquet(run(SPEC, "out") / "results")
    assert list(rows) == ["point", "c", "learner", "flips", "participant", "item", "accuracy"]
    assert len(rows) == 12 * 70 * 3
    chosen = rows.query("c == 0.3 and learner == 'prototype' and flips == 10 and item == 'far'")
    direct = simulate("checkerboard", participants=70, seed=5, c=0.3, learner="prototype", flips=10)
    assert_array_equal(chosen.sort_values("participant").accuracy, direct["accuracy"][:, 2])
    assert set(chosen.point) == {7}


@pytest.mark.parametrize(("jobs", "sizes"), [(1, (33, 7, 5)), (2, (200, 200, 2)), (3, (99, 1))])
def test_the_same_numbers_however_the_run_is_cut(cut_into, jobs, sizes):
    whole = load(run(SPEC, "whole"))
    cut_into(*sizes)
    pieces = load(run(SPEC, "pieces", jobs=jobs))
    assert_frame_equal(pieces.rows(), whole.rows(), check_exact=True)
    assert_frame_equal(pieces.summary, whole.summary, rtol=0, atol=1e-13)


def test_the_summary_equals_pandas_on_the_rows_and_needs_none_kept(cut_into):
    cut_into(100, 30)
    groups = load(run(SPEC, "rows")).rows().groupby(["point", "item"], sort=False).accuracy
    summary = load(run(SPEC | {"keep": "summary"}, "summary")).summary
    assert list(summary)[-4:] == ["item", "n", "accuracy", "accuracy_sd"]
    expected = groups.agg(["count", "mean", "std"])
    assert_allclose(summary[["n", "accuracy", "accuracy_sd"]], expected, rtol=0, atol=1e-13)
    assert not Path("summary/results").exists()


def test_another_seed_gives_other_people():
    first, second = (load(run(SPEC | {"seed": s}, str(s))).rows(item="far") for s in (0, 1))
    assert not set(first.accuracy) & set(second.accuracy)


def test_three_readers_agree_even_when_a_part_is_all_null(cut_into):
    cut_into(1, 1)
    run(toy(participants=2, sweep={"gain": [0, 0.5, 1]}), "out")
    frames = [
        pd.read_parquet("out/results"),
        polars.read_parquet("out/results").to_pandas(),
        duckdb.sql("from 'out/results/*.parquet'").to_arrow_table().to_pandas(),
    ]
    for frame in frames[1:]:
        assert_frame_equal(frame, frames[0])
    last = frames[0].query("gain == 1 and participant == 1")
    assert last.verdict.fillna("-").tolist() == ["-", "-", "low", "low", "high"]
    assert last.late.fillna(-1).tolist() == [-1, -1, -1, 6, 10]
    assert last.kind.tolist() == ITEMS["kind"]
    assert polars.read_parquet("out/results").schema["late"] == polars.Int64


def test_nulls_are_skipped_and_counted():
    summary = load(run(toy(participants=4), "out")).summary
    assert summary.n.tolist() == [4] * 5
    assert summary.late_n.tolist() == [0, 1, 2, 4, 4]
    assert_array_equal(summary.late, [np.nan, 5, 5.5, 6.5, 10.5])
    assert "verdict" not in summary


def test_recorded_tables_and_parameters_named_after_the_data(cut_into):
    cut_into(2, 1)
    spec = toy(participants=3, record=["steps"], keep="summary", sweep={"w_left": [0, 100]})
    steps = load(run(spec, "out")).rows("steps", w_left=100, item="e")
    assert list(steps) == ["point", "w_left", "participant", "item", "doubled"]
    assert steps.doubled.tolist() == [218, 220, 222]


def test_conditions_are_summarised_over_items_for_one_participant():
    summary = load(run(toy(conditions=["kind"]), "out")).summary
    assert summary[["kind", "n", "late_n"]].to_numpy().tolist() == [["x", 2, 0], ["y", 3, 2]]
    assert_allclose(summary.score_sd, [np.std([1, 2], ddof=1), np.std([3, 5, 9], ddof=1)])


def test_conditions_are_summarised_over_participants_if_there_are_several():
    summary = load(run(toy(conditions=["Kind"], participants=3), "out")).summary
    assert summary.Kind.tolist() == ["x", "y"]
    assert_allclose(summary[["n", "score", "score_sd"]], [[3, 2.5, 1], [3, 17 / 3 + 1, 1]])


def test_conditions_that_look_like_numbers_stay_apart():
    labels = ["1.1", "1.10", "NA", "none", "2"]
    result = load(run(toy(inputs={"items": ITEMS | {"kind": labels}}, conditions=["kind"]), "out"))
    assert result.summary.kind.tolist() == labels


def test_conditions_that_differ_only_in_case_are_refused():
    with pytest.raises(UserError, match="kind has both 'x' and 'X'"):
        run(toy(inputs={"items": ITEMS | {"kind": list("xXyyy")}}, conditions=["kind"]), "out")


def test_a_carried_column_never_hides_a_measure():
    rows = load(run(toy(inputs={"items": ITEMS | {"Score": [7] * 5}}), "out")).rows()
    assert (rows.score.tolist(), rows.item_Score.tolist()) == (ITEMS["size"], [7] * 5)


@pytest.mark.parametrize("wrong", [np.nan, np.inf])
def test_a_measure_that_is_not_a_number_fails_its_point(wrong):
    def broken(block):
        outputs = TOY.simulate(block)
        outputs["score"][:, block.points["gain"] == 2] = wrong
        return outputs

    with pytest.raises(IncompleteError, match=r"point 1 \(gain = 2.0\): score is not a finite"):
        run(toy(model=replace(TOY, simulate=broken), sweep={"gain": [1, 2]}), "out")
    with pytest.raises(UserError, match="unfinished"):
        load("out")


@given(st.integers(1, 90), st.integers(1, 12), st.integers(1, 200), st.randoms())
def test_finished_chunks_and_gaps_cover_each_cell_once(participants, points, cells, random):
    whole = Chunk(range(participants), range(points))
    done = [chunk for chunk in whole.cut(cells, 5) if random.random() < 0.5]
    done += [c for gap in missing(whole, done) for c in gap.cut(7, 2) if random.random() < 0.3]
    covered = np.zeros((participants, points))
    for chunk in done + missing(whole, done):
        covered[np.ix_(*chunk)] += 1
    assert (covered == 1).all()


def test_a_block_does_not_grow_with_the_participants():
    sizes = choose_sizes(
        build_study(SPEC | {"participants": 10**9}), [Chunk(range(10**9), range(12))], 2
    )
    assert sizes.block * 3 <= 2**18


def test_one_costly_point_bounds_every_block():
    sweep = {"trials": [1, 2, 50_000, 5, 10, 20]}
    study = build_study(
        {"model": "stroop", "participants": 99, "record": ["trials"], "sweep": sweep}
    )
    assert choose_sizes(study, [Chunk(range(99), range(6))], 2).block == 1


def test_workers_follow_slurm(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert (count_workers(None), count_workers(3)) == (1, 3)

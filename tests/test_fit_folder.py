"""A fit's folder: resuming it, and its tables and figures."""

import io
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.markers import CARETRIGHT
from pandas.testing import assert_frame_equal

from cogsweep.analysis import load
from cogsweep.runners import fit, folder, new, run
from cogsweep.simcore import UserError

from support import command, counted, fitted, snapshot, toy

SECOND = np.array([1, 3, 6, 9, 2, 2, 9, 8, 0, 0, 10, 10])
WHO = np.repeat(["=1+1", "$a_{b$ 50%", "<script>"], 4)
DATA = counted(np.tile(range(4), 3), np.c_[10 - SECOND, SECOND], who=WHO) | {"by": "who"}
CANDIDATES = {
    "plain": "logistic",
    "flat": {"model": "logistic", "fixed": {"w_x0_a": 0, "w_x0_b": 0}},
}


@pytest.mark.parametrize("renames", range(1, 18, 2))
def test_a_stopped_fit_resumes(monkeypatch, renames):
    expected = fitted(DATA, CANDIDATES, bootstrap=40)
    move_in, allowed = folder._move_in, iter(range(renames))

    def stop_in_time(*paths):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        move_in(*paths)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(folder, "_move_in", stop_in_time)
        fitted(DATA, CANDIDATES, "out", {"jobs": 1}, bootstrap=40)
    finished, resumed = snapshot("out/predictions"), fitted(DATA, CANDIDATES, "out", bootstrap=40)
    for table in expected.manifest.tables:
        assert_frame_equal(resumed.table(table), expected.table(table), check_exact=True)
    assert finished.items() <= snapshot("out/predictions").items()


def test_another_fit_or_a_run_is_refused():
    fitted(DATA, CANDIDATES, "out")
    before = snapshot("out")
    with pytest.raises(UserError, match="bootstrap was 0 and is now 40"):
        fitted(DATA, CANDIDATES, "out", bootstrap=40)
    with pytest.raises(UserError, match="the input data has changed"):
        fitted(DATA | {"file": DATA["file"] | {"a": [1] * 12}}, CANDIDATES, "out")
    with pytest.raises(UserError, match="it is a cogsweep fit"):
        run(toy(), "out")
    assert snapshot("out") == before
    assert len(load(run(toy(), "out", overwrite=True)).summary) == 5
    assert not Path("out/fits").exists()


def test_other_programs_read_the_parts():
    path = fitted(DATA, CANDIDATES).path / "fits"
    expected = sorted(pd.read_parquet(path).note.dropna())
    assert sorted(pl.read_parquet(path)["note"].drop_nulls()) == expected
    assert sorted(duckdb.sql(f"select note from '{path}/*.parquet'").df().note.dropna()) == expected
    assert len(expected) == 4


def test_the_comparison_sums_over_groups_and_counts_wins():
    result = fitted(DATA, CANDIDATES)
    table = pd.read_csv(io.StringIO(result.format("csv"))).set_index("candidate")
    second = SECOND.reshape(3, 4).sum(axis=1)
    flat = (second * np.log(second / 40) + (40 - second) * np.log(1 - second / 40)).sum()
    assert table.log_likelihood["flat"] == pytest.approx(flat)
    counts = table[["n_parameters", "wins", "ok", "separated"]]
    assert counts.to_numpy().tolist() == [[6, 3, 2, 1], [3, 0, 3, 0]]
    assert "'=1+1" in result.format("csv", "estimates")
    assert r"\$a\_\{b\$ 50\%" in result.format("latex")
    assert "1.5 [1, 2]" in result.format()


@pytest.mark.parametrize("kind", ["curves", "predicted", "estimates"])
def test_figures_keep_labels_as_text(kind):
    fitted(DATA, CANDIDATES).figure(kind).savefig("figure.png")
    assert Path("figure.png").stat().st_size > 5000


def test_an_endless_interval_ends_in_an_arrow_and_joins_no_other():
    second = np.tile([0, 1, 9, 10], 2)
    data = counted(np.tile(range(4), 2), np.c_[10 - second, second], who=np.repeat(["a", "b"], 4))
    result = fitted(data | {"by": "who"}, {"plain": "logistic"}, bootstrap=200)
    assert np.isinf(result.estimates.query("parameter == 'slope'").high).all()
    slopes = result.figure("estimates").axes[1]
    (arrows,) = (line for line in slopes.lines if line.get_marker() == CARETRIGHT)
    assert list(arrows.get_xdata()) == [slopes.get_xlim()[1]] * 2
    assert {line.get_linestyle() for line in slopes.lines} == {"None"}


def test_the_drawn_curve_is_the_fitted_one():
    result = fitted(DATA, CANDIDATES)
    (axes,) = result.figure(who="=1+1", candidate="plain").axes
    predicted = result.predictions.query("who == '=1+1' and candidate == 'plain'").predicted
    assert axes.lines[0].get_ydata()[::80] == pytest.approx(predicted[1::2].tolist())


def test_a_territory_map_has_the_stored_items_of_its_group():
    x = [[0, 0], [0, 1], [1, 0], [1, 1]]
    data = counted(x, [[9, 1], [2, 8], [1, 9], [7, 3]], category=list("abba"))
    (axes,) = fitted(data, {"it": "gcm"}).figure().axes
    colours = axes.collections[0].get_array()[[0, 0, -1, -1], [0, -1, 0, -1]]
    assert (colours[:, 2] > colours[:, 0]).tolist() == [True, False, False, True]  # a is blue


@pytest.mark.parametrize(
    ("example", "winner"),
    [("fit_speech", "lapse"), ("fit_categories", "exemplar"), ("fit_stroop", "attention")],
)
def test_each_example_finds_the_model_that_made_its_data(example, winner):
    changes = {"participants": 5} if example == "fit_stroop" else {"bootstrap": 0}
    result = load(fit(new(example)[0], set=changes))
    assert result.table().sort_values("aic").candidate.iloc[0] == winner
    assert result.figure().axes


def test_the_commands_point_to_each_other():
    assert "use `cogsweep fit`" in command("run", "fit_speech").stderr
    assert "use `cogsweep run`" in command("fit", "lamberts").stderr

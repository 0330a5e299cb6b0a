import io

import matplotlib
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from cogsweep.analysis import load
from cogsweep.runners import run
from cogsweep.simcore import UserError, simulate

from support import ITEMS, command, toy

AWKWARD = ["=1+1", "$a_{b$ 50%", "<b>|x", "_hidden", "[a]\\"]


def checkerboard(**spec):
    return load(run({"model": "checkerboard", "participants": 8} | spec, "out"))


def awkward():
    items = ITEMS | {"kind": AWKWARD}
    spec = toy(inputs={"items": items}, conditions=["kind"], participants=2, sweep={"gain": [1, 2]})
    return load(run(spec, "out"))


def test_the_table_has_a_row_per_point_and_t_intervals():
    result = checkerboard(sweep={"r": [1, 2]}, claims={"order": "accuracy[far] > accuracy[close]"})
    table = pd.read_csv(io.StringIO(result.format("csv")))
    assert list(table)[:5] == ["point", "r", "prototype", "prototype_low", "prototype_high"]
    expected = stats.ttest_1samp(result.rows(r=2, item="far").accuracy, 0).confidence_interval()
    assert_allclose(table.loc[1, ["far_low", "far_high"]].astype(float), expected)
    assert table.order.tolist() == ["holds", "holds"]


def test_the_text_table():
    text = load(run(toy(conditions=["kind"], participants=3, sweep={"gain": [3]}), "out")).format()
    # Scores of 4.5 and 17 plus 0, 1 and 2; t(2) = 4.303, over the root of 3.
    assert text.splitlines()[:3] == [
        "gain            x             y",
        "----  -----------  ------------",
        "   3  5.50 ± 2.48  18.00 ± 2.48",
    ]
    assert "3 simulated participants" in text


def test_a_mean_that_skips_nulls_shows_its_count():
    lines = load(run(toy(participants=4), "out")).format(measure="late").splitlines()
    assert [" ".join(line.split()) for line in lines[2:4]] == ["a -", "b 5.00 (n = 1)"]


def test_labels_stay_text_in_every_format():
    result = awkward()
    assert "'=1+1" in result.format("csv").split(",")
    latex = result.format("latex")
    assert r"\$a\_\{b\$ 50\%" in latex
    assert r"{[}a{]}\textbackslash{}" in latex
    assert r"\<b\>\|x" in result.format("markdown")
    assert result.rows(point=0, participant=0).kind.tolist() == AWKWARD
    figure = result.figure()
    figure.savefig(io.BytesIO())
    assert [text.get_text().replace(r"\$", "$") for text in figure.legends[0].texts] == AWKWARD


def test_nothing_swept_gives_a_bar_per_condition():
    result = checkerboard()
    (axes,) = result.figure().axes
    assert [bar.get_height() for bar in axes.patches] == result.summary.accuracy.tolist()
    assert axes.get_ylabel() == "P(correct)"


def test_one_swept_number_gives_lines_with_a_panel_for_the_rest():
    c = {"from": 0.01, "to": 1, "steps": 5, "scale": "log"}
    result = checkerboard(sweep={"r": [1, 2], "c": c})
    panels = result.figure().axes
    assert [axes.get_title() for axes in panels] == ["r = 1", "r = 2"]
    assert panels[1].get_xscale() == "log"
    far = result.summary.query("r == 2 and item == 'far'")
    assert_allclose(panels[1].lines[2].get_xydata(), far[["c", "accuracy"]])
    assert len(result.figure(r=2).axes) == 1


def test_two_swept_numbers_give_a_heat_map_per_condition():
    steps = {"from": 1, "to": 2, "steps": 6}
    result = checkerboard(sweep={"r": steps, "c": steps | {"steps": 7}})
    close = result.figure().axes[1]
    assert (close.get_title(), close.get_xlabel()) == ("item = close", "c")
    expected = result.summary.query("item == 'close'").accuracy
    assert_allclose(close.collections[0].get_array().ravel(), expected)


def test_unevenly_swept_values_get_equal_cells():
    axes = (
        checkerboard(sweep={"c": [0, 0.001, 0.01, 0.1, 1, 10], "r": [1, 2, 3, 4, 5, 6]})
        .figure()
        .axes[0]
    )
    assert [text.get_text() for text in axes.get_xticklabels()] == [
        "0",
        "0.001",
        "0.01",
        "0.1",
        "1",
        "10",
    ]


def test_points_that_form_no_grid_get_bars():
    (axes,) = checkerboard(points=[{"r": r, "c": r / 10} for r in (1, 2, 3)]).figure().axes
    assert [text.get_text() for text in axes.get_xticklabels()] == [
        f"r = {n}\nc = 0.{n}" for n in (1, 2, 3)
    ]


def test_too_many_panels_asks_for_a_choice():
    values = [1, 2, 3, 4, 5, 6]
    with pytest.raises(UserError, match="panels; choose values"):
        checkerboard(sweep={"r": values, "c": values, "p": values, "flips": values}).figure()


def test_drawing_leaves_matplotlibs_settings_alone():
    before = matplotlib.rcParams["axes.spines.top"], matplotlib.rcParams["font.size"]
    checkerboard().figure()
    assert (matplotlib.rcParams["axes.spines.top"], matplotlib.rcParams["font.size"]) == before


def test_a_long_table_is_written_in_pieces_and_printed_in_part(monkeypatch):
    result = load(run("lamberts", "out", set={"participants": 5}))
    whole = result.format("csv")
    monkeypatch.setattr("cogsweep.analysis.result._ROWS_AT_ONCE", 6)
    monkeypatch.setattr("cogsweep.analysis.result._MOST_PRINTED", 2)
    assert (len(list(result.pieces("csv", None))), result.format("csv")) == (3, whole)
    assert "first 2 rows; `cogsweep table --format csv` prints them all" in result.format()


def test_a_fine_grid_is_thinned_evenly():
    sweep = {"c": {"from": 1, "to": 16, "steps": 16}, "r": [1, 2, 3, 4]}
    result = load(run({"model": "checkerboard", "sweep": sweep}))
    kept = result.points_table.iloc[result.spaced_points(16)]
    assert (kept.c.unique().tolist(), len(kept)) == ([1, 5, 9, 13], 16)


@pytest.mark.parametrize("column", ["kind", "share", "difference"])
def test_a_users_column_may_have_a_name_that_cogsweep_uses_too(column):
    items = {"item": ITEMS["item"], "size": ITEMS["size"], column: ITEMS["kind"]}
    points = [{"group": "few", "gain": 1}, {"group": "many", "gain": 3}]
    spec = toy(inputs={"items": items}, participants=4, points=points, conditions=[column])
    found = load(run(spec, "out")).groups()
    assert found.iloc[:, 2].tolist() == ["x", "y"]
    assert_allclose(found["difference"], [2 * 1.5, 2 * 17 / 3])
    assert command("figure", "out", "--where", f"{column}=x", "--out", "x.png").returncode == 0


def test_a_run_whose_headline_measures_say_nothing_shows_another():
    inputs = {"lexicon": {"word": ["cat"]}, "trials": [{"display": "CAT:5"}]}
    result = load(run({"model": "ia", "inputs": inputs}, "out"))
    assert result.measure().name == "peak_activation"
    assert result.table().peak_activation[0] == simulate("ia", inputs=inputs)["peak_activation"]

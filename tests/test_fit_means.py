"""Least squares on condition means."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cogsweep.simcore import UserError, simulate

from support import ITEMS, TOY, fitted, values_of

SIZES = np.array(ITEMS["size"], float)


def toy_fit(score, free, data=None, **top):
    rows = {"item": np.resize(ITEMS["item"], len(score)), "score": score}
    data = {"file": rows, "measure": "score"} | (data or {})
    candidate = {"model": TOY, "free": free} | top.pop("candidate", {})
    return fitted(data, {"it": candidate}, inputs={"items": ITEMS}, **top)


def test_a_straight_line_gives_the_textbook_answer():
    score = np.array([4.0, 5, 9, 12, 25])
    result = toy_fit(score, ["gain", "w_left"], cross_validate=True)
    line = np.polyfit(SIZES, score, 1)
    squares = ((np.polyval(line, SIZES) - score) ** 2).mean()
    left_out = [
        np.polyval(np.polyfit(np.delete(SIZES, i), np.delete(score, i), 1), SIZES[i])
        for i in range(5)
    ]
    assert_allclose(list(values_of(result).values()), line, rtol=1e-5)
    fit = result.fits.iloc[0]
    assert (fit.status, fit.n, fit.n_parameters) == ("ok", 5, 2)
    assert_allclose([fit.rmse**2, fit.aic], [squares, 5 * np.log(2 * np.pi * np.e * squares) + 4])
    assert fit.cv_rmse == pytest.approx(np.sqrt(np.mean((left_out - score) ** 2)), rel=1e-3)


@pytest.mark.parametrize("gain", [0.999, 1.0, 1.001, 2.999, 3.0, 3.5])
def test_a_best_value_just_inside_a_bound_is_not_taken_for_the_bound(gain):
    result = toy_fit(gain * SIZES, ["gain"], candidate={"bounds": {"gain": [1, 3]}})
    assert values_of(result)["gain"] == pytest.approx(np.clip(gain, 1, 3), abs=1e-6)
    assert result.fits.status[0] == ("ok" if 1 < gain < 3 else "at_bound")


def test_trials_are_averaged_and_their_spread_gives_the_interval():
    score = np.concatenate([2 * SIZES + side for side in (-1, 1, -1, 1)])
    result = toy_fit(score, ["gain"], bootstrap=1000)
    error = np.std([-1, 1, -1, 1], ddof=1) / 2 / np.linalg.norm(SIZES)
    row = result.estimates.iloc[0]
    assert_allclose(
        (row[["low", "estimate", "high"]].astype(float) - 2) / error, [-1.96, 0, 1.96], atol=0.25
    )
    assert result.predictions.n.tolist() == [4] * 5


def test_statuses():
    idle = toy_fit(2 * SIZES, ["gain", "w_right"])
    assert (idle.fits.status[0], np.isnan(values_of(idle)["w_right"])) == ("unidentified", True)
    assert values_of(idle)["gain"] == pytest.approx(2)
    bounded = toy_fit(2 * SIZES, ["gain"], candidate={"bounds": {"gain": [0, 1.5]}})
    assert (bounded.fits.status[0], values_of(bounded)["gain"]) == ("at_bound", 1.5)
    assert toy_fit([3], ["gain", "w_left"]).fits.status[0] == "unidentified"
    data = {"measure": "late", "columns": {"late": "score"}}
    never = toy_fit(SIZES, ["gain"], data, candidate={"bounds": {"gain": [0, 1]}})
    assert never.fits.status[0] == "not_converged"
    assert "Nowhere did the model give late" in never.fits.note[0]


def test_a_candidate_with_no_fit_holds_no_other_back():
    data = {"file": {"item": ITEMS["item"], "late": 5 * SIZES}, "measure": "late"}
    candidates = {"none": {"model": TOY, "free": []}, "some": {"model": TOY, "free": ["gain"]}}
    table = fitted(data, candidates, inputs={"items": ITEMS}).table()
    assert (table.aic.isna().tolist(), table.wins.tolist()) == ([True, False], [0, 1])


def test_seconds_are_not_fitted_as_milliseconds_and_a_parameters_column_gets_a_note():
    rows = {"task": ["color"] * 2, "congruence": ["control", "conflict"], "rt_ms": [0.6, 0.8]}
    data = {"file": rows | {"soa": [0, 20]}, "measure": "rt_ms"}
    result = fitted(data, {"it": {"model": "stroop", "free": ["attention"]}})
    assert result.estimates.estimate.isna().all()
    assert "Are the units the same?" in result.fits.note[0]
    assert any("column soa has a parameter's name" in note for note in result.manifest.notes)


def test_stroop_attention_is_recovered_from_other_peoples_means():
    times = simulate("stroop", participants=30, seed=5, attention=0.65)["rt_ms"].mean(axis=0)
    rows = pd.DataFrame(
        {
            "Task": np.repeat(["Color", "Word"], 3),
            "condition": ["neutral", "incongruent", "congruent"] * 2,
            "RT": times,
        }
    )
    data = {
        "file": rows,
        "measure": "rt_ms",
        "columns": {"rt_ms": "RT", "congruence": "condition"},
        "labels": {"neutral": "control", "incongruent": "conflict"},
    }
    candidates = {"it": {"model": "stroop", "free": ["attention"]}}
    result = fitted(data, candidates, participants=10)
    assert values_of(result)["attention"] == pytest.approx(0.65, abs=0.01)
    assert result.fits.status[0] == "ok"
    # Attention of 1 + x does what 1 - x does.
    wider = {"it": candidates["it"] | {"bounds": {"attention": [0, 2]}}}
    both = fitted(data, wider, participants=10).fits.iloc[0]
    assert (both.status, "Another fit is as good" in both.note) == ("unidentified", True)
    with pytest.raises(UserError, match=r"row 1: unknown congruence 'neutral'.*under labels"):
        fitted(data | {"labels": {}}, candidates)


def test_checkerboard_sensitivity_and_learner_are_recovered():
    accuracy = simulate("checkerboard", participants=200, c=0.03, r=1)["accuracy"].mean(axis=0)
    data = {
        "file": {"item": ["prototype", "close", "far"], "accuracy": accuracy},
        "measure": "accuracy",
    }
    candidate = {"model": "checkerboard", "free": ["c", "learner"], "fixed": {"r": 1}}
    result = fitted(data, {"it": candidate}, participants=200)
    assert values_of(result) == pytest.approx({"c": 0.03, "learner": 0}, rel=1e-5)
    assert "is exemplar" in result.fits.note[0]


def test_ia_exposure_is_enumerated():
    shown = {"word": "WORK", "nonword": "OWRK"}
    trials = {
        "display": [f"{letters} ####:25" for letters in shown.values()],
        "kind": list(shown),
        "position": [4, 4],
        "target": ["K", "K"],
        "foil": ["D", "D"],
    }
    inputs = {"trials": trials, "word_length": 4, "lexicon_size": 300}
    accuracy = simulate("ia", inputs=inputs, exposure=13)["accuracy"][0]
    data = {"file": {"kind": list(shown), "accuracy": accuracy}, "measure": "accuracy"}
    candidates = {"it": {"model": "ia", "free": ["exposure"]}}
    result = fitted(data, candidates, inputs=inputs, conditions=["kind"])
    assert (values_of(result), result.fits.status[0]) == ({"exposure": 13}, "ok")


def test_a_candidate_with_nothing_free_can_come_first():
    data = {"file": {"item": ITEMS["item"], "score": 2 * SIZES}, "measure": "score"}
    candidates = {
        name: {"model": TOY, "free": free} for name, free in {"a": [], "b": ["gain"]}.items()
    }
    assert "Lowest AIC: b" in fitted(data, candidates, inputs={"items": ITEMS}).preview()


def test_two_exact_fits_are_both_reported():
    def squared(block):
        return TOY.simulate(
            replace(block, points={**block.points, "gain": block.points["gain"] ** 2})
        )

    result = toy_fit(4 * SIZES, ["gain"], candidate={"model": replace(TOY, simulate=squared)})
    assert abs(values_of(result)["gain"]) == pytest.approx(2)
    assert result.fits.status[0] == "unidentified"

"""[sample], [vary] and groups."""

import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats

from cogsweep.analysis import load
from cogsweep.runners import run
from cogsweep.runners.study import build_study
from cogsweep.simcore import UserError, get_model, simulate

from support import toy

RANGES = {"c": {"from": 0.01, "to": 1, "scale": "log"}, "r": {"from": 1, "to": 3}}


def sampled(method, points, ranges=RANGES, seed=0):
    sample = {"method": method, "points": points, "ranges": ranges}
    swept = build_study({"model": "checkerboard", "sample": sample, "seed": seed}).grid.swept
    return np.c_[1 + np.log10(swept["c"]) / 2, (swept["r"] - 1) / 2] if ranges is RANGES else swept


@pytest.mark.parametrize(
    ("method", "cells"), [("sobol", (8, 8)), ("lhs", (64, 1)), ("lhs", (1, 64))]
)
def test_space_filling_designs_put_one_point_in_each_cell(method, cells):
    assert (np.histogramdd(sampled(method, 64), cells, [(0, 1)] * 2)[0] == 1).all()


@pytest.mark.parametrize("method", ["sobol", "lhs", "random", "saltelli"])
def test_samples_are_uniform_and_follow_the_seed(method):
    cube = sampled(method, 500)[:: 4 if method == "saltelli" else 1]
    assert min(stats.kstest(column, "uniform").pvalue for column in cube.T) > 0.01
    assert abs(np.corrcoef(cube.T)[0, 1]) < 0.15
    assert not np.isin(sampled(method, 500, seed=1), cube).any()


def test_saltelli_swaps_one_parameter_at_a_time():
    first, with_c, with_r, second = sampled("saltelli", 8).reshape(8, 4, 2).swapaxes(0, 1)
    assert_array_equal(with_c, np.c_[second[:, 0], first[:, 1]])
    assert_array_equal(with_r, np.c_[first[:, 0], second[:, 1]])


def test_whole_numbers_are_sampled_evenly_with_both_ends():
    flips = sampled("sobol", 64, {"flips": {"from": 3, "to": 6}})["flips"]
    assert np.bincount(flips).tolist() == [0, 0, 0, 16, 16, 16, 16]


def test_a_sample_is_crossed_with_the_sweep_and_drawn_as_dots():
    sample = {"points": 16, "ranges": {"gain": {"from": 1, "to": 2}}}
    result = load(run(toy(sample=sample, sweep={"w_left": [0, 10]}), "out"))
    rows = result.rows(item="b")
    assert_allclose(rows.score, 2 * rows.gain + rows.w_left)
    assert [len(axes.collections[0].get_offsets()) for axes in result.figure().axes] == [80, 80]


@pytest.mark.parametrize(
    ("distribution", "expected"),
    [
        ("normal", stats.truncnorm(-1, 1.5, 0.4, 0.4)),
        ("uniform", stats.uniform(0, 1)),
        ("lognormal", None),
    ],
)
def test_drawn_values_follow_their_distribution_within_the_range(distribution, expected):
    spec = {
        "model": "logistic",
        "participants": 4000,
        "inputs": {"stimuli": {"x": [1]}, "features": ["x"], "responses": ["a", "b"]},
        "fixed": {"lapse": 0.4, "b_a": 99},
        "vary": {"lapse": {"distribution": distribution, "sd": 0.4}},
    }
    rows = load(run(spec, "out")).rows(response="b")
    drawn = rows.lapse_drawn
    assert_allclose(rows.probability, drawn / 2)
    if expected is None:
        drawn, expected = np.log(drawn / 0.4), stats.truncnorm(-np.inf, np.log(2.5) / 0.4, 0, 0.4)
    assert stats.kstest(drawn, expected.cdf).pvalue > 0.01


def test_a_participant_keeps_their_quantile_at_every_point_whatever_else_varies():
    vary = {"gain": {"sd": 1}}
    rows = load(run(toy(participants=50, vary=vary, sweep={"gain": [0, 10]}), "a")).rows(item="a")
    both = load(run(toy(participants=9, vary=vary | {"w_left": {"sd": 1}}), "b")).rows(item="a")
    assert_allclose(rows.gain_drawn[50:], rows.gain_drawn[:50] + 10)
    assert_allclose(both.gain_drawn, rows.gain_drawn[:9] + 1)
    assert_allclose(both.score, both.gain_drawn + both.w_left_drawn + both.participant)
    assert not np.allclose(both.gain_drawn - 1, both.w_left_drawn)


CHOICES = {"stimuli": {"x": [0, 1, 2], "category": ["a", "b", ""]}, "features": ["x"]}
WORDS = {"trials": {"display": ["WORK", "CAKE"]}, "word_length": 4, "lexicon_size": 200}
LEARNERS = {"learner": ["exemplar", "prototype"], "similarity": ["exponential", "tile_sum"]}


@pytest.mark.parametrize(
    ("model", "spec", "sds"),
    [
        ("checkerboard", {"sweep": LEARNERS | {"p": [1, 2]}}, {"c": 0.1, "r": 0.3, "flips": 1}),
        (
            "stroop",
            {"sweep": {"weights": ["published", "trained"]}, "fixed": {"trials": 3, "epochs": 60}},
            {"threshold": 0.1, "epochs": 5},
        ),
        ("stroop_static", {"sweep": {"attention": [0.8, 1]}}, {"attention": 0.1}),
        ("ia", {"inputs": WORDS, "sweep": {"detection": [0.9, 1]}}, {"word_inhibition": 0.02}),
        ("gcm", {"inputs": CHOICES, "sweep": {"trials": [0, 30]}}, {"c": 0.3, "bias_a": 0}),
        ("alcove", {"inputs": CHOICES, "sweep": {"repeats": [1, 2]}}, {"c": 1}),
    ],
)
def test_varied_participants_get_what_their_own_values_would_give_alone(model, spec, sds, cut_into):
    model = get_model(model)
    spec = spec | {"participants": 7, "record": [table.name for table in model.tables]}
    spec["vary"] = {name: {"sd": sd} for name, sd in sds.items() if sd}
    paired = load(run(spec | {"model": model}, "paired"))
    cut_into(10, 4)
    single = load(run(spec | {"model": replace(model, can_pair=False)}, "single"))
    recut = load(run(spec | {"model": model}, "recut"))
    for table in paired.manifest.tables:
        assert_frame_equal(paired.rows(table), single.rows(table), rtol=1e-11, atol=1e-13)
        assert_frame_equal(paired.rows(table), recut.rows(table), check_exact=True)
    rows, measure = paired.rows(point=1, participant=5), paired.measure().name
    own = {name: rows[name][0] for name in spec["sweep"]} | spec.get("fixed", {})
    own |= {name: rows[f"{name}_drawn"][0] for name in spec["vary"]}
    alone = simulate(model, participants=6, inputs=spec.get("inputs"), **own)
    assert_allclose(rows[measure].astype(float), alone[measure][5], rtol=1e-11)


GROUPS = {
    "model": "checkerboard",
    "participants": 30,
    "points": [{"group": "controls", "c": 0.5}, {"group": "patients", "c": 0.45}],
    "sweep": {"r": [2, 3]},
    "claims": {"worse": "accuracy[controls, close] > accuracy[patients, close]"},
}


def test_groups_are_different_people_and_are_compared_unpaired():
    result = load(run(GROUPS, "out"))
    for r in (2, 3):
        controls, patients = (
            result.rows(group=g, r=r, item="close").accuracy for g in ("controls", "patients")
        )
        welch = stats.ttest_ind(controls, patients, equal_var=False).confidence_interval()
        assert_allclose(result.claims().query(f"r == {r}")[["low", "high"]], [welch] * 2)
        contrast = result.groups().query(f"r == {r} and item == 'close'")
        assert_allclose(-contrast[["high", "low"]], [welch])
    assert "unpaired" in result.format()
    same = simulate("checkerboard", participants=30, group="patients", c=0.45, r=3)["accuracy"]
    others = simulate("checkerboard", participants=30, c=0.45, r=3)["accuracy"]
    assert_array_equal(patients, same[:, 1])
    assert not np.isin(patients, others).any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"claims": {"a": "accuracy[patient, far] > 0"}}, "did you mean 'patients'"),
        ({"claims": {"a": "accuracy[patients, far] > accuracy[far]"}}, "in every measure"),
        ({"points": [*GROUPS["points"], {"group": "patients"}]}, "has several [[points]]"),
        ({"vary": {"learner": {"sd": 1}}}, "not a number"),
        ({"vary": {"cc": {"sd": 1}}}, "did you mean 'c'"),
        ({"vary": {"c": {"sd": -1}}}, "[vary] c: sd should be greater than or equal to 0"),
        ({"vary": {"c": {"distribution": "gamma", "sd": 1}}}, "'normal', 'lognormal' or 'uniform'"),
        ({"sample": {"points": 4, "ranges": RANGES}}, "c is set in both [[points]] and [sample]"),
        ({"sample": {"points": 4, "ranges": {"p": {"from": 0, "to": 1}}}}, "p must be a number"),
        ({"sample": {"points": 10**8, "ranges": {"p": RANGES["r"]}}}, "the limit is 10,000,000"),
    ],
)
def test_mistakes(change, message):
    with pytest.raises(UserError, match=re.escape(message)):
        build_study(GROUPS | change)

"""Maximum likelihood, against published fits, plain formulas and SciPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.optimize import brentq
from scipy.special import expit, gammaln

from cogsweep.simcore import UserError

from naive import fitting as naive
from support import counted, fitted, reference, values_of

LAPSE = {"model": "logistic", "free": ["lapse"]}
FOUR = {"logistic": "logistic", "lapse": LAPSE, "slp": "slp", "scm": "scm"}
STEPS = np.arange(0.0, 70, 10)
RISING = np.array([[38, 2], [37, 3], [30, 10], [19, 21], [8, 32], [3, 37], [3, 37]])


def test_nosofsky_1989():
    counts = {"1": "n_1", "2": "n_2"}
    data = {"file": reference("nosofsky1989.csv"), "features": ["angle", "size"], "counts": counts}
    held = {"full": {}, "equal_attention": {"w_angle": 0.5}, "equal_bias": {"bias_1": 0.5}}
    candidates = {name: {"model": "gcm", "fixed": {"r": 2, "p": 2} | x} for name, x in held.items()}
    result, keys = fitted(data | {"by": "condition"}, candidates), ["condition", "candidate"]
    expected = pd.read_csv(reference("nosofsky1989_fits.csv")).set_index(keys)
    fits = result.fits.set_index(keys).loc[expected.index]
    estimates = result.estimates.pivot(index=keys, columns="parameter", values="estimate")
    names = ["c", "w_angle", "bias_1"]
    assert_allclose(estimates.loc[expected.index, names], expected[names], atol=1e-3)
    assert_allclose(fits.log_likelihood, expected.log_likelihood, atol=1e-3)
    assert fits.n_parameters.tolist() == [3, 2, 2] * 4
    assert fits.index[fits.status != "ok"].tolist() == [("angle", "equal_bias")]
    assert fits.loc[("angle", "equal_bias")].status == "at_bound"
    rows = pd.read_csv(data["file"])
    ways = gammaln(rows.n_1 + rows.n_2 + 1) - gammaln(rows.n_1 + 1) - gammaln(rows.n_2 + 1)
    published = -fits.log_likelihood.add(ways.groupby(rows.condition).sum(), level="condition")
    assert_allclose(published[expected.index], expected.published_minus_lnL, atol=0.1)


VOWELS = ["ae", "ah", "aw", "eh", "ei", "er", "ih", "iy", "oa", "oo", "uh", "uw"]
SPEECH = {
    "vot_listeners.csv": {"features": ["vot"], "counts": {"b": "n_b", "p": "n_p"}},
    "goose_trials.csv": {"features": ["stimulus"], "response": "response"},
    "h95_vowels.csv": {
        "features": ["f1", "f2"],
        "log": ["f1", "f2"],
        "counts": {vowel: f"n_{vowel}" for vowel in VOWELS},
    },
}


@pytest.mark.parametrize(
    ("name", "where", "expected"),
    [
        ("vot_listeners.csv", {"cond": 10}, [-1598.458, -1568.906, -1575.386, -1572.312]),
        ("goose_trials.csv", {}, [-397.280, -393.896, -393.712, -393.423]),
        ("h95_vowels.csv", {}, [-31271.886, -30423.538, -31270.701, -31999.60]),
    ],
)
def test_speech_sets(name, where, expected):
    result = fitted(SPEECH[name] | {"file": reference(name), "where": where}, FOUR)
    assert result.fits.log_likelihood[0] == pytest.approx(expected[0], abs=1e-3)
    assert (result.fits.log_likelihood > np.array(expected) - 0.01).all()
    if where:
        boundaries = [values_of(result, candidate=c)["boundary"] for c in ("logistic", "slp")]
        assert_allclose(boundaries, [28.530, 27.651], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "by", "separated"),
    [("vot_listeners.csv", "listener", 2), ("goose_trials.csv", "participant", 22)],
)
def test_listeners_one_by_one(name, by, separated):
    fits = fitted(SPEECH[name] | {"file": reference(name), "by": by}, FOUR).fits
    assert (fits.status == "separated").groupby(fits.candidate).sum().tolist() == [separated] * 4
    heights = fits.pivot(index=by, columns="candidate", values="log_likelihood")
    assert (heights.slp >= heights.logistic).all()
    assert (heights.lapse >= heights.logistic - 1e-9).all()


def three_way(stimuli):
    random = np.random.default_rng(stimuli)
    x = random.normal([5, -200], [1, 40], (stimuli, 2))
    centres, z = np.array([[-1, 0], [1, 0], [0, 1.3]]), (x - [5, -200]) / [1, 40]
    strength = np.exp(-1.5 * np.linalg.norm(z[:, None] - centres, axis=2)) + 0.02
    category = np.append([0, 1, 2], strength.argmax(axis=1)[3:8])
    labels = [*np.array(list("abc"))[category], *[""] * (stimuli - 8)]
    counts = random.multinomial(60, strength / strength.sum(axis=1, keepdims=True))
    return x, counts, (x[:8], category), counted(x, counts, category=labels)


@pytest.mark.parametrize("stimuli", [14, 131], ids=["a climb in each lane", "stimuli in lanes"])
@pytest.mark.parametrize(
    "candidate",
    [
        {"model": "logistic"},
        LAPSE,
        {"model": "logistic", "fixed": {"lapse": 0.1, "b_b": 1, "b_c": -2, "w_x1_c": 0.01}},
        {"model": "slp"},
        {"model": "slp", "fixed": {"b_a": 0, "w_x0_b": 0.3}},
        {"model": "scm"},
        {"model": "scm", "fixed": {"bias_a": 0.5, "c_x1": 0.03, "prototype_x0_a": 4}},
        {"model": "gcm"},
        {"model": "gcm", "fixed": {"r": 1, "p": 2, "bias_b": 0.2}},
        {"model": "gcm", "fixed": {"r": 1.5, "p": 0.8, "w_x0": 0.99}, "free": ["gamma"]},
        {"model": "gcm", "fixed": {"learner": "prototype"}, "free": ["r", "p"]},
    ],
    ids=str,
)
def test_estimates_are_a_summit_of_the_plain_likelihood(candidate, stimuli):
    x, counts, stored, data = three_way(stimuli)
    result, fixed = fitted(data, {"it": candidate}), candidate.get("fixed", {})
    values, learner = values_of(result, "reached"), fixed.get("learner", "exemplar")

    def probabilities(at):
        return naive.probabilities(candidate["model"], at, x, ["x0", "x1"], "abc", stored, learner)

    p = probabilities(values)
    height = (counts * np.log(p)).sum()
    assert_allclose(result.predictions.predicted, p[np.argsort(x[:, 0])].ravel(), atol=1e-9)
    assert result.fits.log_likelihood[0] == pytest.approx(height, abs=1e-7)
    assert {name: values[name] for name in fixed if name != "learner"}.items() <= fixed.items()
    free = result.estimates.query("free").parameter.tolist()
    for name in free if stimuli < 100 else free[:2]:
        for factor in (0.999, 1.001):
            moved = values | {name: values[name] * factor}
            prefix = name.split("_")[0] + "_"
            if prefix == "bias_" or (prefix == "w_" and candidate["model"] == "gcm"):
                peers = [other for other in free if other.startswith(prefix)]
                scale = sum(values[n] for n in peers) / sum(moved[n] for n in peers)
                moved |= {n: moved[n] * scale for n in peers}
            if name not in ("r", "p") or 0.05 <= moved[name] <= 50:
                assert (counts * np.log(probabilities(moved))).sum() < height + 1e-6


def test_regression_its_criteria_and_its_cross_validation_match_scipy():
    x, counts, _, data = three_way(10)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    fit = fitted(data, {"it": "logistic"}, cross_validate=True).fits.iloc[0]
    height, log_p = naive.regression(x, counts)
    folds = [
        counts[i] @ naive.regression(np.delete(x, i, 0), np.delete(counts, i, 0))[1](x[[i]])[0]
        for i in range(10)
    ]
    rmse = np.sqrt(np.mean((np.exp(log_p(x)) - counts / 60) ** 2))
    expected = [height, 6, 12 - 2 * height, 6 * np.log(600) - 2 * height, sum(folds), rmse]
    names = ["log_likelihood", "n_parameters", "aic", "bic", "cv_log_likelihood", "rmse"]
    assert_allclose(fit[names].astype(float), expected, rtol=1e-5)


def test_cross_validation_withholds_responses_and_never_memory():
    x, counts, stored, data = three_way(10)
    held = {"c": 0.5, "w_x0": 0.999, "w_x1": 0.001, "bias_a": 0.3, "bias_b": 0.3, "bias_c": 0.4}
    fit = fitted(data, {"it": {"model": "gcm", "fixed": held}}, cross_validate=True).fits.iloc[0]
    p = naive.probabilities("gcm", held, x, ["x0", "x1"], "abc", stored)
    assert fit.cv_log_likelihood == pytest.approx((counts * np.log(p)).sum())
    assert (fit.n_parameters, fit.status) == (0, "ok")


def test_a_fold_that_rules_out_a_withheld_response_scores_minus_infinity():
    data = counted(range(5), [[9, 0], [8, 1], [0, 9], [1, 8], [0, 9]])
    assert (
        fitted(data, {"it": "logistic"}, cross_validate=True).fits.cv_log_likelihood[0] == -np.inf
    )


@pytest.mark.parametrize("name", [*FOUR, "gcm"])
def test_boundary_and_slope_are_those_of_the_curve(name):
    data = counted(STEPS, RISING, category=["a", "a", "", "", "", "b", "b"])
    result = fitted(data, {name: FOUR.get(name, name)})
    values, stored = values_of(result, "reached"), (STEPS[[0, 1, 5, 6], None], [0, 0, 1, 1])

    def log_odds(x):
        model, steady = result.fits.model[0], values | {"lapse": 0}
        p = naive.probabilities(model, steady, [[x]], ["x0"], "ab", stored)[0]
        return np.log(p[1] / p[0])

    boundary = brentq(log_odds, 15, 45)
    slope = (log_odds(boundary + 1e-4) - log_odds(boundary - 1e-4)) / 2e-4
    assert_allclose([values["boundary"], values["slope"]], [boundary, slope], rtol=1e-6)


@pytest.mark.parametrize("name", [*FOUR, "gcm"])
@pytest.mark.parametrize(("shift", "unit"), [(0, -1), (1e6, 1e3), (0, 1e-7)])
def test_units_direction_and_row_order_make_no_difference(name, shift, unit):
    category, candidates = np.array(["a", "a", "", "", "", "b", "b"]), {name: FOUR.get(name, name)}
    plain = fitted(counted(STEPS, RISING, category=category), candidates)
    order = [3, 0, 6, 2, 5, 1, 4]
    moved = counted(shift + unit * STEPS[order], RISING[order], category=category[order])
    other = fitted(moved, candidates)
    assert other.fits.log_likelihood[0] == pytest.approx(plain.fits.log_likelihood[0], abs=1e-6)
    boundary = (values_of(other, "reached")["boundary"] - shift) / unit
    assert boundary == pytest.approx(values_of(plain, "reached")["boundary"], abs=1e-3)


def test_a_logged_feature_has_its_boundary_in_its_own_units():
    plain = values_of(fitted(counted(STEPS / 10, RISING), {"it": "logistic"}))
    logged = values_of(
        fitted(counted(np.exp(STEPS / 10), RISING) | {"log": "x0"}, {"it": "logistic"})
    )
    assert_allclose(
        [np.log(logged["boundary"]), logged["slope"]], [plain["boundary"], plain["slope"]]
    )


def test_three_responses_that_do_not_overlap_are_separated():
    trials = {"x": [0, 10, 20, 30, 40, 50], "key": list("aabbcc")}
    result = fitted({"file": trials, "features": "x", "response": "key"}, FOUR)
    assert set(result.fits.status) == {"separated"}
    assert_allclose(result.fits.log_likelihood, 0, atol=1e-6)
    assert result.estimates.query("free and parameter != 'lapse'").estimate.isna().all()


@pytest.mark.parametrize(
    ("second", "boundary", "note"),
    [
        ([0, 0, 5, 5], [15, 10, 20], "between the stimuli 10 and 20"),
        ([5, 5, 5, 0], [25, 20, 30], "between the stimuli 20 and 30"),
        ([0, 2, 5, 5], [10, 0, 20], "at the stimulus 10"),
        ([0, 0, 0, 2], [30, 20, np.inf], "at the stimulus 30"),
        ([0, 0, 0, 0], [np.nan] * 3, "Never given: b"),
    ],
)
def test_a_separated_boundary_is_bracketed(second, boundary, note):
    data = counted([0, 10, 20, 30], np.c_[5 - np.array(second), second])
    result = fitted(data, {"logistic": "logistic", "slp": "slp"}, bootstrap=50)
    for row in result.estimates.query("parameter == 'boundary'").itertuples():
        assert_allclose([row.estimate, row.low, row.high], boundary)
    assert result.estimates.query("parameter == 'slope'").estimate.isna().all()
    assert set(result.fits.status) == {"separated"}
    assert result.fits.note.str.contains(note).all()


@settings(max_examples=6)
@given(seed=st.integers(0, 999), features=st.integers(1, 3), responses=st.integers(2, 4))
def test_separation_agrees_with_a_linear_programme(seed, features, responses):
    random = np.random.default_rng(seed)
    x = random.integers(0, 5, (40, 4 * features + 2, features))
    strength = np.exp((x - 2) @ random.normal(size=(40, features, responses)))
    counts = random.multinomial(3, strength / strength.sum(axis=2, keepdims=True))
    who = np.repeat(np.arange(40), x.shape[1])
    data = counted(x, counts.reshape(-1, responses), who=who) | {"by": "who"}
    found = fitted(data, {"it": "logistic"}).fits.status == "separated"
    assert found.tolist() == list(map(naive.is_separated, x, counts))


def test_a_fixed_lapse_rate_with_one_trial_per_level_fits():
    x, second = np.arange(14.0), np.array([0, 0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1])
    candidate = {"model": "logistic", "fixed": {"lapse": 0.02}}
    result = fitted(counted(x, np.c_[1 - second, second]), {"it": candidate})
    boundary, slope = np.meshgrid(np.linspace(3, 10, 300), np.linspace(0.1, 2, 300))
    p = 0.01 + 0.98 * expit(slope[..., None] * (x - boundary[..., None]))
    best = np.log(np.where(second, p, 1 - p)).sum(axis=-1).max()
    assert (result.fits.status[0], result.fits.n_parameters[0]) == ("ok", 2)
    assert best <= result.fits.log_likelihood[0] < best + 1e-3


@pytest.mark.parametrize("model", ["gcm", "scm"])
def test_fixing_one_bias_leaves_the_others_in_range(model):
    values = values_of(
        fitted(three_way(14)[3], {"it": {"model": model, "fixed": {"bias_a": 0.9}}}), "reached"
    )
    assert values["bias_b"] + values["bias_c"] == pytest.approx(0.1)
    assert min(x for name, x in values.items() if not name.startswith("prototype")) >= 0


def test_a_perceptron_that_gains_nothing_is_at_the_logistic_limit():
    second = np.round(1e5 * expit(0.1 * (STEPS - 32)))
    result = fitted(counted(STEPS, np.c_[1e5 - second, second]), {"it": "slp"})
    assert result.fits.status[0] == "logistic_limit"
    assert_allclose([values_of(result)[n] for n in ("boundary", "slope")], [32, 0.1], rtol=2e-3)


def test_a_feature_that_repeats_another_is_unidentified_and_the_third_is_usable():
    x = np.c_[STEPS, 2 * STEPS, [0, 1, 0, 1, 1, 0, 1]]
    result = fitted(counted(x, RISING), {"it": "logistic"})
    alone = values_of(fitted(counted(x[:, [0, 2]], RISING), {"it": "logistic"}))
    assert (result.fits.status[0], result.fits.n_parameters[0]) == ("unidentified", 3)
    assert "Usable: b_b, w_x2_b." in result.fits.note[0]
    assert np.isnan(values_of(result)["w_x0_b"])
    assert values_of(result)["w_x2_b"] == pytest.approx(alone["w_x1_b"], rel=1e-5)


@pytest.mark.parametrize("second", [[12, 11, 12, 12, 11, 12], [18, 9, 2, 2, 9, 18]])
def test_a_level_curve_has_no_boundary(second):
    result = fitted(counted(range(6), np.c_[20 - np.array(second), second]), {"it": "logistic"})
    assert np.isnan(values_of(result)["boundary"])
    assert values_of(result)["slope"] == pytest.approx(0, abs=1e-6)
    assert "does not pass 50%" in result.fits.note[0]


def test_a_perceptrons_boundary_is_never_far_from_the_stimuli():
    data = SPEECH["goose_trials.csv"] | {"file": reference("goose_trials.csv"), "by": "participant"}
    rows = fitted(data, {"it": "slp"}).estimates.query("parameter == 'boundary'")
    assert rows.estimate.dropna().between(1, 11).all()


def test_a_lone_fixed_weight_is_said_to_constrain_nothing():
    lone = {"model": "logistic", "fixed": {"w_x0_b": 0}}
    assert "also set w_x0_a = 0" in fitted(counted(STEPS, RISING), {"it": lone}).format()


def test_bounds_hold():
    candidate = LAPSE | {"bounds": {"lapse": [0, 0.01], "w_x0_b": [0, 0.05]}}
    result = fitted(counted(STEPS, RISING), {"it": candidate})
    assert values_of(result)["w_x0_b"] == pytest.approx(0.05)
    assert (result.fits.status[0], result.fits.note[0]) == (
        "at_bound",
        "At a bound: w_x0_b, lapse.",
    )


def test_a_search_that_is_cut_short_is_not_called_converged(monkeypatch):
    from cogsweep.simcore.fitting.likelihood import Effort, Likelihood

    monkeypatch.setattr(Likelihood, "polish", (Effort(1e-11, 1),))
    result = fitted(counted(STEPS, RISING), {"it": "logistic"})
    assert result.fits.status[0] == "not_converged"
    assert result.estimates.query("free").estimate.isna().all()


def test_one_bad_group_never_stops_the_others():
    category, who = ["a", "a", "", "", "", "b", "b", "a"], ["good"] * 7 + ["lone"]
    data = counted([*STEPS, 5], [*RISING, [3, 2]], category=category, who=who) | {"by": "who"}
    fits = fitted(data, FOUR | {"gcm": "gcm"}, bootstrap=40, cross_validate=True).fits
    good, lone = fits[:5], fits[5:]
    assert np.isfinite(good.cv_log_likelihood[[0, 4]]).all()
    assert set(lone.status) == {"unidentified"}
    assert_allclose(lone.log_likelihood, [3 * np.log(0.6) + 2 * np.log(0.4)] * 4 + [-np.inf])
    assert "studied no item of b" in lone.note.iloc[-1]


def listeners(count, trials=15):
    random = np.random.default_rng(3)
    boundary, x = random.normal(30, 5, (count, 1)), np.tile(STEPS, (count, 1))
    second = random.binomial(trials, expit(0.15 * (x - boundary))).ravel()
    who = np.repeat(np.arange(count), len(STEPS))
    return boundary[:, 0], counted(x, np.c_[trials - second, second], who=who) | {"by": "who"}


def test_intervals_cover_the_true_boundary():
    truth, data = listeners(800)
    rows = fitted(data, {"it": "logistic"}, bootstrap=400).estimates.query(
        "parameter == 'boundary'"
    )
    assert 0.92 <= ((rows.low <= truth) & (truth <= rows.high)).mean() <= 0.98


def test_a_groups_fit_depends_on_nothing_but_its_data_its_label_and_the_seed():
    data, options = listeners(40)[1], {"bootstrap": 60, "cross_validate": True}
    together = fitted(data, FOUR, options={"jobs": 2}, **options)
    alone = fitted(data | {"where": {"who": 17}}, FOUR, options={"jobs": 1}, **options)
    for table in ("fits", "estimates", "predictions"):
        own = together.table(table).query("who == '17'").reset_index(drop=True)
        assert_frame_equal(own, alone.table(table), check_exact=True)
    assert not (together.estimates.low > together.estimates.high).any()
    reseeded = fitted(data | {"where": {"who": 17}}, {"logistic": "logistic"}, seed=1, **options)
    assert values_of(reseeded, "low")["boundary"] != values_of(alone, "low", "logistic")["boundary"]


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        ({"model": "logistic", "free": ["laps"]}, "did you mean 'lapse'"),
        ({"model": "logistic", "fixed": {"lapse": 2}}, "lapse must be a number from 0 to 1"),
        (LAPSE | {"fixed": {"lapse": 0.1}}, "lapse is fixed"),
        ({"model": "logistic", "bounds": {"lapse": [0, 0.1]}}, "has bounds but is not free"),
        (LAPSE | {"bounds": {"lapse": [0.2, 0.1]}}, "must be below the second"),
        ({"model": "scm", "fixed": {"bias_a": 0.7, "bias_b": 0.7}}, "must sum to 1"),
        ({"model": "gcm", "free": ["learner"]}, "give each of its values a candidate"),
        ({"model": "stroop"}, "is fitted to means"),
    ],
)
def test_mistakes_in_a_candidate(candidate, message):
    with pytest.raises(UserError, match=message):
        fitted(counted(STEPS, RISING, category=list("aaaabbb")), {"it": candidate})

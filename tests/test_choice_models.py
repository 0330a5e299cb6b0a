import re
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from cogsweep.analysis import load
from cogsweep.runners import run
from cogsweep.simcore import UserError, simulate
from cogsweep.simcore.choosing.responses import tally
from cogsweep.simcore.models.checkerboard.stimuli import Recipe, boards

from naive import choice as naive
from support import reference

FINITE = st.floats(allow_nan=False, allow_infinity=False) | st.floats(-50, 50)
SIZE = st.floats(0, allow_infinity=False) | st.floats(0, 50)


def probabilities(model, values, responses=2, columns=(), **parameters):
    """(*points, stimuli, responses), for the features f0, f1, ... and the responses 0, 1, ..."""
    table = {f"f{k}": column.tolist() for k, column in enumerate(np.array(values, float).T)}
    inputs = {
        "stimuli": table | dict(columns),
        "features": list(table),
        "responses": range(responses),
    }
    found = simulate(model, inputs=inputs, **parameters)["probability"][0]
    return found.reshape(*found.shape[:-1], len(values), responses)


def named(pattern, values):
    """For example `named("w_f{1}_{0}", weights)`, where weights is (responses, features)."""
    return {pattern.format(*at): value for at, value in np.ndenumerate(values)}


@pytest.mark.parametrize("seed", range(12))
def test_the_linear_and_prototype_models_equal_their_formulas(seed):
    rng = np.random.default_rng(seed)
    k, f, scale = rng.integers(2, 6), rng.integers(1, 5), rng.choice([1, 1000])
    x, w, b = rng.normal(size=(3, f)), scale * rng.normal(size=(k, f)), scale * rng.normal(size=k)
    c, bias, lapse = rng.uniform(0, 3, f), rng.dirichlet(np.ones(k)), rng.random()
    linear = named("w_f{1}_{0}", w) | named("b_{}", b)
    centred = named("prototype_f{1}_{0}", w) | named("c_f{}", c) | named("bias_{}", bias)
    for model, parameters, arguments in [
        ("slp", linear, (w, b)),
        ("logistic", linear | {"lapse": lapse}, (w, b, lapse)),
        ("scm", centred, (w, c, bias)),
    ]:
        expected = [getattr(naive, model)(row, *arguments) for row in x]
        assert_allclose(probabilities(model, x, k, **parameters), expected, rtol=1e-10, atol=1e-300)


@pytest.mark.parametrize("seed", range(40))
def test_gcm_equals_its_formula_alone_and_in_a_sweep(seed):
    rng = np.random.default_rng(seed)
    k, f = rng.integers(2, 4), rng.integers(1, 4)
    x, category = rng.integers(-4, 5, (k + 5, f)) / 2, rng.permutation([*range(k), 0, 1, 1, -1, -1])
    strength = rng.uniform(0.1, 3, k + 5)
    w, bias = (rng.dirichlet(np.ones(n)) * np.append(rng.random(n - 1) > 0.2, 1) for n in (f, k))
    w, bias = w / w.sum(), bias / bias.sum()
    r, p, gamma = (
        rng.choice([1, 2, 0.6, 3.5, 900]),
        rng.choice([1, 2, 1.4]),
        rng.choice([1, 0.002, 2.5]),
    )
    learner, cs = ("exemplar", "prototype")[seed % 2], np.geomspace(0.01, 3000, 70)
    columns = {"category": [j if j >= 0 else "" for j in category], "strength": strength.tolist()}
    values = (
        {"r": r, "p": p, "gamma": gamma, "learner": learner}
        | named("w_f{}", w)
        | named("bias_{}", bias)
    )
    swept = probabilities("gcm", x, k, columns, c=cs, **values)
    for point in (25, 69):
        arguments = x, category, strength, w, bias, cs[point], r, p, gamma
        expected = [naive.gcm(row, *arguments, learner=learner) for row in x]
        assert_allclose(swept[point], expected, rtol=1e-8, atol=1e-40)
        assert_array_equal(probabilities("gcm", x, k, columns, c=cs[point], **values), swept[point])


def test_gcm_equals_catlearn():
    cases, stored = (pd.read_csv(reference(f"gcm_{name}.csv")) for name in ("cases", "exemplars"))
    features = ["x1", "x2", "x3"]
    assert cases.case.nunique() == 27
    for _, rows in cases.groupby("case"):
        case = rows.iloc[0]
        memory = stored.assign(strength=[case.strength_row1, 1, 1, case.strength_row4])
        table = pd.concat([rows[features], memory]).to_dict("list")
        values = case[["c", "r", "p", "gamma", "w_x1", "w_x2", "w_x3", "bias_1"]].to_dict()
        found = simulate("gcm", inputs={"stimuli": table, "features": features}, **values)
        assert_allclose(
            found["probability"][0, ::2][: len(rows)], rows.probability_1, rtol=0, atol=1e-12
        )


def test_a_distant_probe_does_not_underflow():
    found = probabilities("gcm", [(0, 0), (1, 0), (40, 0)], columns={"category": [0, 1, ""]}, p=2)
    assert found[2, 0] == pytest.approx(np.exp(-39.5), rel=1e-12, abs=0)  # 7.0e-18


@pytest.mark.parametrize("learner", ["exemplar", "prototype"])
@pytest.mark.parametrize(("r", "p"), [(1, 1), (2, 1), (1.5, 2)])
def test_gcm_equals_checkerboard_on_the_same_boards(learner, r, p):
    design = {"size": 6, "differ_per_row": 3, "flips": 4, "train_per_type": 5}
    prototypes, training, tests = boards(Recipe(**design))
    x = np.vstack([array.reshape(-1, 36) for array in (prototypes, tests, training)])
    category = [""] * 6 + ([0] * 5 + [1] * 5) * 2
    # Equal weights of 1/36 shrink d^p, which c makes up for.
    values = {"learner": learner, "r": r, "p": p}
    found = probabilities("gcm", x, columns={"category": category}, c=0.1 * 36 ** (p / r), **values)
    expected = simulate("checkerboard", c=0.1, **design, **values)["accuracy"][0]
    assert_allclose((found[0:6:2, 0] + found[1:6:2, 1]) / 2, expected, rtol=1e-12)


@given(
    arrays(float, (4, 2), elements=FINITE),
    arrays(float, (3, 3), elements=FINITE),
    arrays(float, 2, elements=SIZE),
    arrays(float, 3, elements=st.floats(1e-6, 1e6) | st.sampled_from([1.0, 2.0])),
    st.sampled_from([0, 0.3, 1]),
)
def test_probabilities_are_finite_and_sum_to_1_for_every_finite_input(x, w, c, exponents, share):
    linear = named("w_f{1}_{0}", w[:, :2]) | named("b_{}", w[:, 2])
    centred = named("prototype_f{1}_{0}", w[:, :2]) | named("c_f{}", c)
    stored = dict(zip(("r", "p", "gamma"), exponents, strict=True)) | {"c": c[0], "w_f0": share}
    stored |= {"columns": {"category": [0, 1, 2, 2]}, "learner": ["exemplar", "prototype"]}
    for found in (
        probabilities("slp", x, 3, **linear),
        probabilities("logistic", x, 3, lapse=share, **linear),
        probabilities("scm", x, 3, bias_0=share, **centred),
        probabilities("gcm", x, 3, bias_0=share, **stored),
    ):
        assert (found >= 0).all()
        assert_allclose(found.sum(axis=-1), 1, rtol=1e-14)


def test_weights_not_given_share_the_rest():
    x, columns = np.eye(3), {"category": [0, 1, 1]}
    spelled = probabilities("gcm", x, columns=columns, w_f0=0.5, w_f1=0.25, w_f2=0.25, bias_0=0.5)
    assert_array_equal(probabilities("gcm", x, columns=columns, w_f0=0.5), spelled)


def test_sampled_responses_are_multinomial():
    inputs = {"stimuli": {"x": [0, 0]}, "features": ["x"], "responses": ["a", "b", "c"]}
    chance = np.array([0.1, 0.3, 0.6])
    biases = dict(zip(("b_a", "b_b", "b_c"), np.log(chance), strict=True))
    found = simulate("logistic", participants=20_000, inputs=inputs, trials=[0, 12], **biases)[
        "count"
    ]
    assert np.isnan(found[:, 0]).all()
    assert_allclose(found[:, 1].mean(axis=0), np.tile(12 * chance, 2), atol=0.05)
    expected = np.kron(np.eye(2), stats.multinomial(12, chance).cov())
    assert_allclose(np.cov(found[:, 1].T), expected, atol=0.09)
    few = simulate("logistic", participants=3, inputs=inputs, trials=12, **biases)["count"]
    assert_array_equal(few, found[:3, 1])


def test_a_draw_above_the_rounded_sum_goes_to_the_last_possible_response():
    counts = np.empty(11)
    numba.njit(lambda *a: tally(*a))(np.array([1 - 2**-53]), np.array([0.1] * 10 + [0]), counts)
    assert counts.tolist() == [0] * 9 + [1, 0]


def test_the_5_4_structure_separates_exemplars_from_prototypes():
    result = load(run("medin_schaffer", "out"))
    assert result.claims().verdict.tolist() == ["holds", "fails"]
    assert list(result.table())[:4] == ["point", "learner", "stimulus", "d1"]
    assert len(result.table()) == 2 * 16
    assert [len(axes.patches) for axes in result.figure().axes] == [32, 32]


def test_responses_to_the_same_items_are_compared_as_pairs():
    inputs = {
        "stimuli": {"x": [1, 2, 4], "set": ["a"] * 3},
        "features": ["x"],
        "responses": ["m", "n"],
    }
    spec = {"model": "logistic", "inputs": inputs, "fixed": {"w_x_m": 1}, "conditions": ["set"]}
    claim = load(
        run(spec | {"claims": {"it": "probability[a, m] > probability[a, n]"}}, "out")
    ).claims()
    m = 1 / (1 + np.exp([-1, -2, -4]))
    assert_allclose(claim[["low", "high"]].iloc[0], stats.ttest_rel(m, 1 - m).confidence_interval())


STIMULI = "x,y,category\n0,0,A\n1,1,B\n2,0,\n"


@pytest.mark.parametrize(
    ("stimuli", "change", "message"),
    [
        (
            STIMULI,
            {"fixed": {"w_x": 0.7, "w_y": 0.7}},
            "must sum to 1, and cannot with w_x = 0.7, w_y = 0.7",
        ),
        (STIMULI, {"fixed": {"bias_A": 0.2, "bias_B": 0.2}}, "the bias_ parameters must sum to 1"),
        (STIMULI, {"fixed": {"w_z": 0.5}}, "unknown parameter 'w_z'"),
        (STIMULI, {"fixed": {"w_x": float("nan")}}, "not nan"),
        (STIMULI + "3,,A", {}, "s.csv, row 5: y is missing"),
        (STIMULI + "3,big,A", {}, "s.csv, row 5: y must be a number, not 'big'"),
        (STIMULI + "3,3,a", {}, "has the categories 'A' and 'a'"),
        (STIMULI.replace(",y,", ",z,"), {}, "s.csv has no column 'y'"),
        (STIMULI.replace("B", "A"), {}, "two responses or more"),
        (STIMULI, {"responses": ["A", "B", "C"]}, "no stored item for the response 'C'"),
        (STIMULI, {"responses": ["A", "C"]}, "row 3: unknown category 'B'"),
        ("x,y,category,strength\n0,0,A,1\n1,1,B,-1", {}, "row 3: strength must be 0 or more"),
    ],
)
def test_a_mistake_is_named(stimuli, change, message):
    Path("s.csv").write_text(stimuli)
    inputs = {"stimuli": "s.csv", "features": ["x", "y"], "responses": change.pop("responses", [])}
    with pytest.raises(UserError, match=re.escape(message)):
        run({"model": "gcm", "inputs": inputs} | change, "out")
    assert not Path("out").exists()


def test_a_table_as_pandas_or_a_spreadsheet_saves_it():
    Path("s.csv").write_text("x,category\nFalse,1.0\nTrue,2.0\nTrue,N/A\nFALSE,?\n")
    table = load(
        run({"model": "gcm", "inputs": {"stimuli": "s.csv", "features": ["x"]}}, "out")
    ).table()
    assert_allclose(table["1"], 1 / (1 + np.exp([-1, 1, 1, -1])))


def test_responses_keep_their_own_columns_and_panels():
    inputs = {"stimuli": {"x": [1, 2, 4]}, "features": ["x"], "responses": ["mid", "mid_low"]}
    result = load(run({"model": "logistic", "inputs": inputs, "fixed": {"w_x_mid": 1}}, "out"))
    assert_allclose(result.table()["mean[mid_low]"], 1 / (1 + np.exp([1, 2, 4])))
    assert len(result.figure(against="x").axes) == 2


def test_a_run_with_weights_left_open_resumes_and_draws():
    spec = {
        "model": "gcm",
        "points": [{"w_x": 0.9}, {"c": 2}],
        "inputs": {"stimuli": "s.csv", "features": ["x", "y"]},
    }
    Path("s.csv").write_text(STIMULI)
    run(spec, "out")
    result = load(run(spec, "out"))
    Path("s.csv").unlink()
    panels = result.figure().axes
    assert len(panels) == 2
    assert [c.get_offsets().tolist() for c in panels[0].collections[-2:]] == [[[0, 0]], [[1, 1]]]

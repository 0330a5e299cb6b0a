import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from cogsweep.analysis import reproduce
from cogsweep.analysis.geometry import geometry
from cogsweep.simcore import simulate
from cogsweep.simcore.models.slp.geometry import Perceptron

FIGURE_4 = Perceptron.of([[0, 2, 2], [2, 2, 0]], [-4, 0, -4])


def chance(model, x):
    s = expit(model.nets[:, 0] + x @ model.nets[:, 1:].T)
    return s / s.sum(axis=-1, keepdims=True)


def inside(region, x):
    if region is None:
        return np.zeros(len(x), bool)
    return np.all([f[0] + x @ f[1:] > 0 for f in region] or [[True] * len(x)], axis=0)


@pytest.mark.parametrize(
    ("w", "b", "boundary", "ends", "maximum"),
    [
        ((-3, 1), (0, 0), 0, (0.7798297191, 0.0609207712), None),
        ((-3, 1), (-5, -5), 0, (0.9796785529, 0.0183035794), None),
        ((-3, 1), (5, 5), 0, (0.5044535126, 0.4689270140), None),
        ((-5, -1), (0, 0), 0, (0.5760420386, 0.0242816355), (0.5975310411, -0.5011565434)),
        ((-5, -1), (2, -2), 1, (0.7879061672, 0.5), (0.8822766897, 0.0940983541)),
    ],
)
def test_figure_3(w, b, boundary, ends, maximum):
    inputs = {"stimuli": {"F": [-1, 1]}, "features": ["F"], "responses": [1, 2]}
    found = simulate("slp", inputs=inputs, w_F_1=w[0], w_F_2=w[1], b_1=b[0], b_2=b[1])
    assert_allclose(found["probability"][0, ::2], ends, rtol=0, atol=1e-8)
    model = Perceptron.of(w, b)
    assert model.differential(0, 1) @ [1, boundary] == 0
    peaks = [(peak.probability, *peak.at) for peak in model.extrema() if peak.is_maximum]
    assert_allclose(peaks, [maximum] if maximum else [], rtol=0, atol=1e-8)


def test_figure_4s_peak_whatever_the_units():
    for unit in (1, 1e5):
        (peak,) = Perceptron(FIGURE_4.nets * [1, 1, 1 / unit]).extrema()
        assert (peak.response, peak.is_maximum, peak.is_ridge) == (1, True, False)
        found = peak.probability, peak.at[0], peak.at[1] / unit
        assert_allclose(found, [0.9328941334, 0.0091573075, 0.0091573075], rtol=0, atol=1e-8)


def test_a_response_that_only_ties_hides_no_border():
    middle, twins = Perceptron.of([-1, 0, 1], [0, 0, 0]), Perceptron.of([1, 1, -1], [0, 0, 0])
    assert (middle.border(0, 2), middle.border(0, 1), middle.region(1)) == ([], None, None)
    assert twins.border(0, 2) == []
    assert inside(twins.region(0), np.array([[-1], [1]])).tolist() == [False, True]


def test_an_idle_feature_makes_the_peak_a_ridge():
    (peak,) = Perceptron(np.pad(FIGURE_4.nets, ((0, 0), (0, 1)))).extrema()
    assert peak.is_ridge


@pytest.mark.parametrize("seed", range(15))
def test_the_geometry_agrees_with_the_probabilities_in_any_dimension(seed):
    rng = np.random.default_rng(seed)
    features, responses = rng.integers(1, 4), rng.integers(2, 6)
    model = Perceptron(rng.normal(size=(responses, 1 + features)))
    x = rng.normal(0, 2, (3000, features))
    p, nets = chance(model, x), model.nets[:, 0] + x @ model.nets[:, 1:].T
    for j in range(responses):
        assert (inside(model.region(j), x) == (p.argmax(axis=1) == j)).all()
    assert (inside(model.dont_know(0.5), x) == (nets > 0.5).all(axis=1)).all()

    a, e = (f[0] + x @ f[1:] for f in (model.average(0, 1), model.differential(0, 1)))
    assert_allclose(p[:, 0] / p[:, 1], (1 + np.exp(e - a)) / (1 + np.exp(-e - a)))
    normal = model.differential(0, 1)[1:]
    on_boundary = x - np.outer(e, normal) / (normal @ normal)
    leads = (model.nets[:, 0] + on_boundary @ model.nets[:, 1:].T).argmax(axis=1) < 2
    assert (inside(model.border(0, 1), on_boundary) == leads).all()

    for peak in model.extrema():
        nearby = chance(model, peak.at + 0.01 * x[:50])[:, peak.response] - peak.probability
        assert ((nearby if peak.is_maximum else -nearby) < 1e-14).all()


@pytest.mark.parametrize("seed", range(30))
def test_no_extremum_on_one_feature_is_missed(seed):
    model = Perceptron(np.random.default_rng(seed).normal(0, 2, (3, 2)))
    x = np.linspace(-6, 6, 6001)
    steps = np.diff(chance(model, x[:, None]), axis=0)
    turns = (steps[1:] * steps[:-1] < 0) & (np.abs(steps[1:] - steps[:-1]) > 1e-12)
    for place, response in np.argwhere(turns):
        found = [peak.at[0] for peak in model.extrema() if peak.response == response]
        assert np.abs(np.array(found) - x[place + 1]).min() < 0.003


def test_reproduce_slp():
    done = reproduce("slp", "out")
    assert (done.text.count("\nholds  "), done.text.count("FAILS")) == (4, 0)
    result = done.results["slp_figure_4"]
    facts = geometry(result).groupby("what").value.agg(list)
    assert facts["region"] == ["x < -2 and x < y", "x > -2 and y > -2", "x > y and y < -2"]
    assert facts["boundary"] == ["x = -2", "x = y", "y = -2"]
    assert facts["don't know"] == ["y > 3.5 and x > 3.5"]
    assert "x > -2 and y > -2" in result.format()
    assert "region" not in result.format("csv")

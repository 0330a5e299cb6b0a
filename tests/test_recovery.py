import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit
from scipy.stats import chi2

from cogsweep.analysis import load
from cogsweep.runners import recover

from support import ITEMS, TOY, counted, fitted

X = np.array([0, 1, 2, 3, 4, 0, 2, 4.0])
WHO = np.array(["long"] * 5 + ["short"] * 3)
SECOND = np.round(200 * expit(np.where(WHO == "long", X - 1.5, 0.5 * (X - 2.5))))
DATA = counted(X, np.c_[200 - SECOND, SECOND], who=WHO) | {"by": "who"}
LEVEL = {"model": "logistic", "fixed": {"w_x0_a": 0, "w_x0_b": 0}}
CANDIDATES = {"sloped": {"model": "logistic"}, "level": LEVEL}


def test_recovery_follows_large_sample_theory():
    result = load(recover({"data": DATA, "candidates": CANDIDATES}, replicates=1000))
    matrix = result.confusion()
    assert matrix.loc["sloped", "sloped"] == 1
    # AIC prefers a needless parameter when its chi-squared passes 2.
    assert matrix.loc["level", "sloped"] == pytest.approx(chi2.sf(2.02, 1), abs=0.02)

    original = fitted(DATA, CANDIDATES).estimates.query(
        "parameter == 'slope' and candidate == 'sloped'"
    )
    slopes = result.recovered().query("generator == 'sloped' and parameter == 'slope'")
    for (who, rows), true in zip(slopes.groupby("who"), original.estimate, strict=True):
        terms, p = np.c_[np.ones(8), X][who == WHO], SECOND[who == WHO] / 200
        error = np.sqrt(np.linalg.inv(terms.T * 200 * p * (1 - p) @ terms)[1, 1])
        assert set(rows.true) == {true}
        assert_allclose([rows.estimate.mean(), rows.estimate.std()], [true, error], rtol=0.08)
    row = result.parameters().query("parameter == 'slope' and generator == 'sloped'").iloc[0]
    assert row.bias == pytest.approx((slopes.estimate - slopes.true).mean())
    assert all(result.figure(kind).axes for kind in ("parameters", "confusion"))


def test_each_data_set_keeps_its_groups_design_and_memory():
    data = DATA | {"file": DATA["file"] | {"category": ["a", "", "", "b", "b", "a", "", "b"]}}
    spec = {"data": data, "candidates": {"it": {"model": "gcm"}}}
    result = load(recover(spec, "a", replicates=3, jobs=1))
    assert result.studied.query("replicate == '3'").x0.tolist() == [0, 3, 4, 0, 4]
    assert (
        result.predictions.query("replicate == '2' and response == 'a'").x0.tolist() == X.tolist()
    )
    assert_frame_equal(load(recover(spec, "b", replicates=3)).estimates, result.estimates)


def test_a_fit_to_means_is_recovered_with_its_standard_errors():
    sizes = np.array(ITEMS["size"])
    rows = {"item": ITEMS["item"] * 2, "score": [*(2 * sizes + 1), *(2 * sizes - 1)]}
    spec = {
        "inputs": {"items": ITEMS},
        "data": {"file": rows, "measure": "score"},
        "candidates": {"it": {"model": TOY, "free": ["gain"]}},
    }
    row = load(recover(spec, replicates=40)).parameters().iloc[0]
    assert row.rmse == pytest.approx(1 / np.linalg.norm(sizes), rel=0.3)

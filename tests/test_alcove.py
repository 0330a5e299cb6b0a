import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import chisquare

from cogsweep.analysis import load, reproduce
from cogsweep.runners import new, run
from cogsweep.simcore import UserError, simulate
from cogsweep.simcore.models import alcove

from naive import alcove as naive
from support import reference

VALUES = np.random.default_rng(0).normal(size=(6, 2))
TABLE = {"x": VALUES[:, 0], "y": VALUES[:, 1], "category": ["a", "", "b", "c", "a", "b"]}
INPUTS = {"stimuli": TABLE, "features": ["x", "y"]}


def test_catlearns_learners():
    for _, trials in pd.read_csv(reference("alcove_trials.csv")).groupby("type"):
        items = trials.drop_duplicates(["x1", "x2", "x3"]).sort_values(["x1", "x2", "x3"])
        order = (trials.x1 * 4 + trials.x2 * 2 + trials.x3).to_numpy(np.int32)[None].copy()
        corners = np.ascontiguousarray(items[["x1", "x2", "x3"]], float)
        rates = np.array([[5.8219, 1.9539, 0.9856, 0.0754]])
        right = alcove.learn(corners, items.category.to_numpy() - 1, 2, rates, order)[0]
        expected = np.where(trials.category == 1, trials.probability_1, 1 - trials.probability_1)
        assert_allclose(right, expected, rtol=0, atol=1e-12)


def test_recorded_trials_replay_in_the_plain_model():
    rates = {"c": [1, 3], "attention_rate": [0.05, 0.2], "weight_rate": [0.3, 0.1], "phi": [1, 4]}
    found = simulate("alcove", participants=9, inputs=INPUTS, record=["trials"], blocks=4, **rates)
    units, category = VALUES[[0, 2, 3, 4, 5]], TABLE["category"]
    for (who, point), trials in pd.DataFrame(found["trials"]).groupby(["participant", "point"]):
        rows = trials.stimulus.astype(int) - 1
        assert Counter(rows[:10]) == dict.fromkeys([0, 2, 3, 4, 5], 2)
        shown = [(VALUES[row], "abc".index(category[row])) for row in rows]
        own = {name: values[point] for name, values in rates.items()}
        expected = np.array([*naive.learn(units, shown, responses=3, **own)])
        assert_allclose(trials.probability, expected, atol=1e-12)
        assert_allclose(found["error"][who, point], 1 - expected.reshape(4, 10).mean(axis=1))


def test_every_order_is_as_likely():
    inputs = {"stimuli": {"x": [0, 1, 2], "category": list("aab")}, "features": ["x"]}
    found = simulate(
        "alcove", participants=3000, inputs=inputs, record=["trials"], blocks=2, repeats=1
    )
    orders = Counter(map(tuple, found["trials"]["stimulus"].reshape(-1, 3)))
    assert len(orders) == 6
    assert chisquare(list(orders.values())).pvalue > 0.001


def test_a_structures_header_may_have_any_case():
    shouted = INPUTS | {"stimuli": TABLE | {"MY RULE": TABLE["category"]}}
    found = simulate("alcove", inputs=shouted, structure="my_rule")["error"]
    assert_allclose(found, simulate("alcove", inputs=INPUTS)["error"])


def test_the_six_types():
    done = reproduce("shj", "out")
    assert "FAILS" not in done.text
    people = pd.read_csv(reference("shj_human.csv")).sort_values(["type", "block"])
    squares = ((done.results["shj"].summary.error.to_numpy() - people.error.to_numpy()) ** 2).sum()
    assert squares == pytest.approx(0.144, abs=0.003)


def test_a_copy_of_the_module_runs_as_a_users_model():
    shutil.copy(alcove.__file__, "mine.py")
    spec, few = new("shj")[0], {"participants": 20}
    ours, copied = run(spec, "a", set=few), run(spec, "b", set=few | {"model": "mine.py:MODEL"})
    assert_frame_equal(load(copied).rows(), load(ours).rows(), check_exact=True)
    assert load(ours).rows().block.dtype == np.int64


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"sweep": {"blocks": [2, 4]}}, "blocks sets the number of conditions"),
        ({"fixed": {"structure": "kategory"}}, "did you mean 'category'"),
    ],
)
def test_mistakes(spec, message):
    with pytest.raises(UserError, match=message):
        run({"model": "alcove", "inputs": INPUTS} | spec)

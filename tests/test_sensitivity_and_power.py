from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from cogsweep.analysis import load
from cogsweep.runners import run
from cogsweep.simcore import Column, Factor, Model, Parameter, UserError

ISHIGAMI = """
import numpy as np
from cogsweep.simcore import Column, Model, Parameter

def simulate(block):
    x, y, z, b = map(block.values, "xyzb")
    return {"f": np.sin(x) + 7 * np.sin(y) ** 2 + b * z**4 * np.sin(x), "level": 0 * x}

parameters = [Parameter(name, 0.0, "") for name in "xyzb"]
MODEL = Model("ishigami", "", parameters, [], [Column("f", ""), Column("level", "")], simulate)
"""


def test_sobol_indices_match_the_ishigami_functions_even_in_a_grown_run():
    Path("ishigami.py").write_text(ISHIGAMI)
    for points, b in ((512, [0.1]), (4096, [0.05, 0.1])):
        sample = {"method": "saltelli", "points": points}
        sample["ranges"] = dict.fromkeys("xyz", {"from": -np.pi, "to": np.pi})  # noqa: RUF024
        result = load(
            run({"model": "ishigami.py:MODEL", "sample": sample, "sweep": {"b": b}}, "out")
        )
    for b, found in result.sensitivity().groupby("b"):
        x, y, both = (1 + b * np.pi**4 / 5) ** 2 / 2, 49 / 8, 8 * b**2 * np.pi**8 / 225
        for name, parts in (("first_order", [x, y, 0]), ("total", [x + both, y, both])):
            expected = np.array(parts) / (x + y + both)
            assert_allclose(found[name], expected, atol=0.015)
            assert ((found[f"{name}_low"] < expected) & (expected < found[f"{name}_high"])).all()
    assert result.sensitivity("level").total.isna().all()
    assert len(result.sensitivity_figure().axes) == 2


def test_another_design_gets_a_message():
    with pytest.raises(UserError, match='method = "saltelli"'):
        load(run({"model": "checkerboard"})).sensitivity()


def people(effect, claim="y > 0", **spec):
    parameters, measures = [Parameter("effect", 0.0, "")], [Column("y", "")]
    model = Model(
        "normal", "", parameters, [], measures, lambda b: {"y": b.values("effect")}, can_pair=True
    )
    spec = {"participants": 100_000, "vary": {"effect": {"sd": 1}}, "claims": {"it": claim}} | spec
    return load(
        run({"model": model, **({} if "points" in spec else {"fixed": {"effect": effect}}), **spec})
    )


def test_a_null_effect_has_the_tests_alpha_and_no_sample_size():
    result = people(0)
    for alpha in (0.025, 0.05):
        found = result.power(alpha=alpha)
        assert_allclose(found.curves.power, alpha, atol=0.008)
        assert found.needed.participants.isna().all()


def test_a_normal_effect_matches_the_paired_t_test():
    found = people(0.5).power()
    n = found.curves.participants
    assert_allclose(
        found.curves.power, stats.nct.sf(stats.t.isf(0.025, n - 1), n - 1, 0.5 * n**0.5), atol=0.015
    )
    assert found.needed.participants[0] == pytest.approx(34, abs=1)
    assert found.figure().axes[0].lines[1].get_ydata().tolist() == found.curves.power.tolist()


def test_groups_match_the_two_sample_t_test():
    points = [{"group": "a", "effect": 0.8}, {"group": "b", "effect": 0}]
    needed = people(None, "y[a] > y[b]", points=points).power().needed
    assert needed.participants.tolist() == [pytest.approx(26, abs=1)]
    assert needed.effect_size[0] == pytest.approx(0.8, abs=0.02)


def exact_power(chances, scores, people):
    """Of a t test on that many people, from the distribution of one person's score."""
    drawn = np.random.default_rng(1).choice(scores, (40_000, people), p=chances)
    return (stats.ttest_1samp(drawn, 0, axis=1, alternative="greater").pvalue < 0.025).mean()


def test_trials_are_sampled_from_each_persons_probability():
    column = Column("p", "", is_probability=True)
    model = Model("coin", "", [Parameter("x", 0.6, "")], [Factor("k", "", ["a", "b"])], [column],
                  lambda block: {"p": 0 * block.values("x") + np.array([0.6, 0.5])},
                  exact=lambda points: True)  # fmt: skip
    found = load(run({"model": model})).power("p[a] > p[b]", participants=[20], trials=[10, 40])
    for trials, power in zip((10, 40), found.curves.power, strict=True):
        a, b = (stats.binom.pmf(range(trials + 1), trials, p) for p in (0.6, 0.5))
        scores = np.arange(-trials, trials + 1)
        assert power == pytest.approx(exact_power(np.convolve(a, b[::-1]), scores, 20), abs=0.015)


def test_the_responses_to_one_stimulus_share_its_trials():
    inputs = {"stimuli": {"x": [0]}, "features": ["x"], "responses": ["a", "b"]}
    result = load(
        run({"model": "logistic", "inputs": inputs, "fixed": {"b_a": np.log(0.55 / 0.45)}})
    )
    found = result.power("probability[1, a] > probability[1, b]", participants=[25], trials=20)
    expected = exact_power(stats.binom.pmf(range(21), 20, 0.55), np.arange(21) - 10, 25)
    assert found.curves.power[0] == pytest.approx(expected, abs=0.015)


def test_an_effect_at_the_ceiling_is_found_and_its_reverse_is_named():
    inputs = {"stimuli": {"x": [0]}, "features": ["x"], "responses": ["a", "b"]}
    result = load(run({"model": "logistic", "inputs": inputs, "fixed": {"b_a": 50}}))
    found = result.power("probability[1, a] > 0.5", participants=[5, 6, 50])
    assert (found.curves.power.tolist(), found.table().needed[0]) == ([0, 1, 1], 6)
    assert "other way" in result.power("probability[1, b] > 0.5").needed.note[0]


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ({"keep": "summary"}, {}, 'keep = "participants"'),
        ({}, {"trials": 7}, r"--set 'trials=\[7\]'"),
        ({"claims": {}}, {}, "--claim"),
        ({"participants": 1}, {}, "--set participants"),
        (
            {"model": "checkerboard", "participants": 1, "claims": {"a": "accuracy[far] > 0"}},
            {},
            "no spread",
        ),
        ({}, {"claim": "slo"}, "did you mean 'slow'"),
    ],
)
def test_power_says_what_to_run(spec, options, message):
    base = {"model": "stroop", "participants": 3, "claims": {"slow": "rt_ms[color, control] > 0"}}
    with pytest.raises(UserError, match=message):
        load(run(base | spec)).power(**options)

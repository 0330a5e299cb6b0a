import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from cogsweep.analysis import load
from cogsweep.runners import run
from cogsweep.simcore import UserError, simulate

from support import ITEMS, TOY, toy


def judge(claim, **spec):
    return (
        load(run(toy(**{"participants": 3} | spec, claims={"it": claim}), "out")).claims().iloc[0]
    )


def test_a_claim_is_a_paired_t_test_even_with_no_rows_kept(cut_into):
    cut_into(7, 3)
    claims = {"it": "accuracy[close] < accuracy[far]"}
    spec = {"model": "checkerboard", "participants": 30, "keep": "summary", "claims": claims}
    found = load(run(spec, "out")).claims().iloc[0]
    _, close, far = simulate("checkerboard", participants=30)["accuracy"].T
    assert_allclose([found.low, found.high], stats.ttest_rel(far, close).confidence_interval())
    assert_allclose(found.effect_size, np.mean(far - close) / np.std(far - close, ddof=1))
    assert found.verdict == "holds"


def test_groups_of_items_are_compared_by_welchs_test():
    found = judge("score[y] > score[x]", participants=1, conditions=["kind"])
    expected = stats.ttest_ind([3, 5, 9], [1, 2], equal_var=False).confidence_interval()
    assert_allclose([found.low, found.high], expected)
    assert found.verdict == "too close to call"


@pytest.mark.parametrize(
    ("claim", "verdict", "difference"),
    [
        ("score[e] - score[d] > 3", "holds", 1),
        ("score[e] - score[d] > 4", "too close to call", 0),
        ("score[e] - score[d] < score[b] - score[a]", "fails", -3),
        ("(score[a] + score['c']) / 2 - (score[ b ] - 0.5) > 0", "holds", 0.5),
        ("-2 * score[a] > score[c] * -2", "holds", 4),
        ("score[e] > score[a] > score[b]", "fails", -1),
        ("score[e] > score[a] and score[c] > score[b]", "holds", 1),
        ("score[a] > 1", "too close to call", 1),
        ("late[a] > late[e]", "no data", np.nan),
    ],
)
def test_verdicts(claim, verdict, difference):
    found = judge(claim)
    assert found.verdict == verdict
    assert_allclose(found.difference, difference)


def test_rounding_error_is_no_difference():
    items = {"item": ["a", "b", "c"], "size": [0.1, 0.2, 0.3]}
    exact = {"model": replace(TOY, exact=lambda _: True), "participants": 1}
    found = judge("score[a] + score[b] > score[c]", inputs={"items": items}, **exact)
    assert found.verdict == "too close to call"


@pytest.mark.parametrize(("exact", "verdict"), [(True, "holds"), (False, "too close to call")])
def test_one_participant_settles_a_claim_only_where_there_is_no_chance(exact, verdict):
    model = replace(TOY, exact=lambda _: exact)
    assert judge("score[b] > score[a]", model=model, participants=1).verdict == verdict


def test_labels_with_punctuation_can_be_quoted():
    items = ITEMS | {"item": ["a, b", "x]", "don't", "d", "e"]}
    claim = """score["x]"] + score[don't] > score['a, b'] + score[d] - 2"""
    assert judge(claim, inputs={"items": items}).difference == 1


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("scor[a] > 0", "did you mean 'score'?"),
        ("verdict[a] > 0", "unknown numeric measure"),
        ("score[z] > 0", "unknown item 'z'"),
        ("score > 0", "write score[item], such as score[a]"),
        ("score[a]", "expected '>' or '<' but found the end"),
        ("score[a] >= 1", "found '>='"),
        ("score[a] * score[b] > 1", "only by a non-zero number"),
        ("2 > 1", "does not depend on any measure"),
        ("__import__('os').getcwd() > 0", "unknown numeric measure"),
    ],
)
def test_a_claim_that_cannot_be_read(claim, message):
    with pytest.raises(UserError, match=re.escape(message)):
        judge(claim)

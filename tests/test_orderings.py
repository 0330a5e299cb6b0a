"""Orderings, and the shares and maps of orderings and claims."""

import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from cogsweep.analysis import load
from cogsweep.runners import run
from cogsweep.simcore import Column, Factor, Model, Parameter, UserError

from support import command, toy


def ladder(exact=False):
    """c is 0, b is `step` and a is twice that, each with noise. `hole` makes c null."""

    def simulate(block):
        y = block.values("step") * np.array([2, 1, 0]) + block.values("noise") * block.normals(
            "e", 3
        )
        return {"y": np.where(block.values("hole") & (np.arange(3) == 2), np.nan, y)}

    parameters = [
        Parameter("step", 1.0, ""),
        Parameter("noise", 0.0, ""),
        Parameter("hole", False, ""),
    ]
    factors, measures = [Factor("k", "", list("abc"))], [Column("y", "", nullable=True)]
    return Model("ladder", "", parameters, factors, measures, simulate, exact=lambda points: exact)


def test_the_map_finds_the_crossover_and_the_prototype_learners_tie():
    result = load(run("lamberts_orderings", "out"))
    found = result.orderings()
    line = found.query("learner == 'exemplar' and r == 1.1")
    human, reverse = (
        line.c[line.ordering == x] for x in ("prototype > far > close", "far > prototype > close")
    )
    assert 0.030 < human.max() < 0.036 < reverse.min() < 0.042
    ties = found.query("learner == 'prototype' and r == 1").ordering
    assert set(ties) == {"prototype = far > close"}

    shares = result.ordering_shares().set_index("ordering")
    assert shares.share.to_dict() == found.ordering.value_counts(normalize=True).to_dict()
    assert found.ordering[shares.point].tolist() == shares.index.tolist()
    holds = (result.claims().verdict == "holds").mean()
    assert result.claim_shares().holds.tolist() == [holds]
    assert result.claim_shares(r=2).holds.tolist() == [1]
    for figure, count in ((result.ordering_map(), 3), (result.claim_map(), 3)):
        assert [axes.collections[0].get_array().shape[:2] for axes in figure.axes] == [(21, 41)] * 2
        assert len(figure.legends[0].get_texts()) == count


def test_ties_are_those_of_corrected_paired_t_tests(cut_into):
    cut_into(70, 30)
    steps = {"from": -0.6, "to": 0.6, "steps": 25}
    result = load(
        run(
            {
                "model": ladder(),
                "participants": 200,
                "fixed": {"noise": 1},
                "sweep": {"step": steps},
            }
        )
    )
    found = result.orderings().ordering
    for point, rows in result.rows().groupby("point"):
        y = rows.pivot(index="participant", columns="k", values="y")
        apart = {
            (m, n) for m, n in combinations("abc", 2) if ttest_rel(y[m], y[n]).pvalue < 0.05 / 75
        }
        order = y.mean().sort_values(ascending=False).index
        expected = {0: "a = b = c", 3: " > ".join(order), 1: " ~ ".join(order)}.get(len(apart))
        if expected is None:
            upper, lower = sorted(order[:2]), sorted(order[1:])
            expected = (
                f"{order[0]} > {' = '.join(lower)}"
                if tuple(upper) in apart
                else f"{' = '.join(upper)} > {order[2]}"
            )
        assert found[point] == expected
    assert found.str.contains("~").any()


def test_tolerance_nulls_and_choosing_conditions():
    result = load(
        run({"model": ladder(exact=True), "keep": "summary", "sweep": {"hole": [False, True]}})
    )
    assert result.orderings().ordering.tolist() == ["a > b > c", "a > b; no data: c"]
    assert result.orderings(tolerance=1).ordering.tolist() == ["a ~ b ~ c", "a = b; no data: c"]
    assert result.orderings(tolerance=2, hole=False).ordering.tolist() == ["a = b = c"]
    assert result.orderings(k=["c", "a"], hole=False).ordering.tolist() == ["a > c"]


def test_grouped_conditions_over_participants_and_over_items():
    assert (
        load(run(toy(conditions=["kind"], participants=3), "a")).orderings().ordering[0] == "y > x"
    )
    assert load(run(toy(conditions=["kind"]), "b")).orderings().ordering[0] == "x = y"


def test_csv_has_a_row_for_each_point():
    done = command("orderings", run("lamberts", "out"), "--format", "csv", "--figure", "map.pdf")
    table = pd.read_csv(io.StringIO(done.stdout))
    assert list(table) == ["point", *load("out").manifest.swept, "ordering"]
    assert table.point.tolist() == list(range(load("out").manifest.points))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"participants": 5, "keep": "summary"}, 'keep = "participants", and --overwrite'),
        ({}, "--set participants=100"),
    ],
)
def test_a_folder_that_cannot_answer_says_what_to_run(spec, message):
    with pytest.raises(UserError, match=message):
        load(run({"model": "checkerboard"} | spec)).orderings()

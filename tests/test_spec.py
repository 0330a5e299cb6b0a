import re
from pathlib import Path

import numpy as np
import pytest

from cogsweep.runners import run
from cogsweep.runners.spec import parse_changes
from cogsweep.runners.study import build_study
from cogsweep.simcore import UserError


def study(changes=None, **spec):
    return build_study({"model": "checkerboard"} | spec, changes)


def swept(study):
    points = study.grid.points(np.arange(len(study.grid)))
    return {name: points[name].tolist() for name in study.grid.swept}


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("c", {"from": 0, "to": 0.5, "steps": 6}, [0, 0.1, 0.2, 0.3, 0.4, 0.5]),
        ("c", {"from": 0.001, "to": 10, "steps": 5, "scale": "log"}, [0.001, 0.01, 0.1, 1, 10]),
        ("r", [2, 1, 1.0], [2, 1]),
        ("flips", {"from": 1, "to": 4, "steps": 7, "scale": "log"}, [1, 2, 3, 4]),
        ("flips", np.arange(2), [0, 1]),
    ],
)
def test_swept_values_are_those_a_person_would_type(name, given, expected):
    assert swept(study(sweep={name: given})) == {name: expected}


def test_points_are_crossed_with_the_sweep_and_take_defaults():
    found = swept(study(points=[{"r": 1}, {"p": 2}], sweep={"c": [0.1, 0.2]}))
    assert found == {"r": [1, 1, 2, 2], "p": [1, 1, 2, 2], "c": [0.1, 0.2, 0.1, 0.2]}


def test_set_replaces_a_value_wherever_the_spec_had_it():
    changes = parse_changes(["participants=7", "c=.25", "learner=prototype", "r=[1, 3]"])
    changed = study(changes, fixed={"r": 2}, sweep={"c": [1, 2]}, points=[{"learner": "exemplar"}])
    assert swept(changed) == {"r": [1, 3]}
    assert changed.participants == 7
    assert (changed.grid.fixed["c"], changed.grid.fixed["learner"]) == (0.25, "prototype")


def test_points_that_share_work_are_run_together():
    assert study(sweep={"c": [1, 2], "flips": [3, 4]}).order.tolist() == [0, 2, 1, 3]


def grid(steps):
    return {"from": 1, "to": 2, "steps": steps}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"participant": 3}, "unknown key 'participant'; did you mean 'participants'?"),
        ({"model": "checkers"}, "did you mean 'checkerboard'?"),
        ({"model": 3}, "unknown model 3"),
        ({"fixed": {"cc": 1}}, "[fixed]: unknown parameter 'cc'; did you mean 'c'?"),
        ({"fixed": {"seed": 1}}, "seed belongs at the top"),
        ({"fixed": {"c": float("nan")}}, "c must be a number at least 0, not nan"),
        ({"fixed": {"c": float("inf")}}, "not inf"),
        ({"fixed": {"c": 10**400}}, "c must be"),
        ({"fixed": {"c": True}}, "not True"),
        ({"fixed": {"c": "0.5"}}, "not '0.5'"),
        ({"fixed": {"c": [1, 2]}}, "move it to [sweep]"),
        ({"fixed": {"flips": 2.5}}, "flips must be a whole number"),
        ({"fixed": {"learner": "Prototype"}}, "did you mean 'prototype'?"),
        ({"fixed": 3}, "fixed should be a table"),
        ({"sweep": {"c": 1}}, "goes in [fixed]"),
        ({"sweep": {"c": []}}, "empty"),
        ({"sweep": {"c": grid(3) | {"step": 1}}}, "did you mean 'steps'?"),
        ({"sweep": {"c": {"from": 1, "steps": 3}}}, "the key 'to' is missing"),
        ({"sweep": {"c": grid(3) | {"from": float("nan")}}}, "from should be a finite number"),
        ({"sweep": {"c": grid(3) | {"from": 0, "scale": "log"}}}, "both ends above 0"),
        ({"sweep": {"r": grid(3) | {"from": -1}}}, "r must be a number from"),
        ({"sweep": {"c": grid(2 * 10**9)}}, "2,000,000,000 points"),
        ({"sweep": {"c": grid(50_000), "r": grid(40_000)}}, "2,000,000,000 points"),
        ({"sweep": {"flips": [25, 200]}}, "flips = 200 is more than"),
        ({"sweep": {"c": [1]}, "fixed": {"c": 1}}, "set in both [fixed] and [sweep]"),
        ({"sweep": {"c": [1]}, "points": [{"c": 2}]}, "set in both [sweep] and [[points]]"),
        ({"points": [{"c": 1}, {"c": -1}]}, "[[points]] number 2: c must be"),
        ({"participants": 0}, "participants must be a whole number from 1"),
        ({"seed": -1}, "seed must be"),
        ({"keep": "all"}, "keep should be 'participants' or 'summary'"),
        ({"record": ["trials"]}, "unknown table 'trials'"),
        ({"inputs": {"lexicon": "x.csv"}}, "unknown input 'lexicon'"),
        ({"conditions": ["kind"]}, "no table of trials"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(spec, message):
    with pytest.raises(UserError, match=re.escape(message)):
        run({"model": "checkerboard"} | spec, "out")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_spec_saved_on_windows(encoding):
    Path("my.toml").write_bytes('# café\r\nmodel = "checkerboard"\r\nseed = 3\r\n'.encode(encoding))
    assert build_study("my.toml").seed == 3


def test_a_spec_that_cannot_be_read_is_named():
    Path("my.toml").write_text("model = checkerboard")
    with pytest.raises(UserError, match=r"my.toml is not valid TOML: .*line 1"):
        build_study("my.toml")
    with pytest.raises(UserError, match=r"there is no file other\.toml"):
        build_study("other.toml")
    with pytest.raises(UserError, match="did you mean 'lamberts'"):
        build_study("lambert")

"""Models that users write."""

import importlib
import re
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from cogsweep.analysis import describe_model, load
from cogsweep.runners import new, run
from cogsweep.runners.examples import FOLDER
from cogsweep.simcore import Column, Factor, Model, Parameter, UserError

from support import ROOT, command, fitted, snapshot, values_of


def line(simulate=lambda block: {"y": 2 * block.values("x")}, **more):
    parts = {"parameters": [Parameter("x", 1.0, "")], "factors": [], "measures": [Column("y", "")]}
    return Model(**{"name": "line", "title": "", "simulate": simulate, **parts, **more})


def test_the_docs_model_gives_the_textbook_rates_and_can_be_fitted():
    assert (FOLDER / "detection.py").read_text() in (ROOT / "docs/add-a-model.md").read_text(
        "utf-8"
    )
    result = load(run(new("own_model")[0]))
    hits = result.summary.query("stimulus == 'signal'")
    assert_allclose(hits.yes, norm.cdf((hits.sensitivity - 0.5) / np.hypot(1, 0.3)), atol=0.02)
    assert result.claims().verdict.tolist()[1:] == ["holds"] * 6
    assert len(result.figure().axes[0].lines) == 2
    assert "d prime" in describe_model("detection.py:MODEL")

    data = {"file": {"stimulus": ["signal", "noise"], "yes": [0.8, 0.1]}, "measure": "yes"}
    candidate = {"model": "detection.py:MODEL", "free": ["sensitivity", "criterion"]}
    found = values_of(fitted(data, {"it": candidate}, participants=200))
    assert_allclose(
        list(found.values()), [norm.ppf(0.8) - norm.ppf(0.1), -norm.ppf(0.1)], atol=0.07
    )


SOURCE = """
from pathlib import Path
from cogsweep.simcore import Column, Model, Parameter
from cogsweep.simcore.kernels import jit
from helper import GAIN
Path("ran").touch()

@jit
def scaled(x):
    return GAIN * x

MODEL = Model("gcm", "", [Parameter("x", 1.0, "")], [], [Column("y", "")],
              lambda block: {"y": scaled(block.points["x"])[None, :, None]})
"""


@pytest.mark.parametrize("edited", ["mine.py", "helper.py"])
def test_an_edited_source_is_refused_and_reading_runs_no_code(edited, monkeypatch):
    Path("lab").mkdir()
    Path("lab/mine.py").write_text(SOURCE)
    Path("lab/helper.py").write_text("GAIN = 3")
    monkeypatch.syspath_prepend("lab")
    sys.modules.pop("helper", None)
    importlib.import_module("helper")  # as a notebook might have
    spec = {"model": "lab/mine.py:MODEL", "sweep": {"x": [1, 2, 3]}}
    before = snapshot(run(spec, "out"))
    assert Path("out/inputs/model-mine.py").read_text() == SOURCE
    Path("ran").unlink()
    assert load("out").summary.y.tolist() == [3, 6, 9]
    assert load("out").figure().axes
    assert (command("table", "out").returncode, Path("ran").exists()) == (0, False)

    Path("lab", edited).write_text(
        Path("lab", edited).read_text().replace("GAIN = 3", "GAIN = 10") + "\n#"
    )
    with pytest.raises(UserError, match=f"the source of {edited} has changed"):
        run(spec, "out")
    assert snapshot("out") == before
    gain = 10 if edited == "helper.py" else 3
    assert load(run(spec, "out", overwrite=True)).summary.y[0] == gain


def test_an_object_is_known_by_its_code_and_its_constants():
    def with_gain(gain):
        return line(lambda block: {"y": gain * block.values("x")})

    run({"model": with_gain(2)}, "out")
    assert load(run({"model": with_gain(2), "participants": 2}, "out")).summary.n[0] == 2
    for other in (with_gain(3), line(lambda block: {"y": block.values("x") + 2})):
        with pytest.raises(UserError, match="the source of line has changed"):
            run({"model": other, "participants": 2}, "out")


def test_an_objects_declaration_and_containers_are_part_of_its_source():
    def made(levels=("lo", "hi"), gains=None):
        gains = gains or [1, {"k": 2}, pd.Series([3])]
        return line(
            lambda block: {"y": np.ones((1, 1, 2)) * gains[0] * gains[1]["k"] * gains[2][0]},
            factors=[Factor("level", "", levels)],
        )

    run({"model": made()}, "out")
    run({"model": made(), "participants": 2}, "out")
    for change in (
        {"levels": ["hi", "lo"]},
        {"gains": [5, {"k": 2}, pd.Series([3])]},
        {"gains": [1, {"k": 5}, pd.Series([3])]},
        {"gains": [1, {"k": 2}, pd.Series([5])]},
    ):
        with pytest.raises(UserError, match="the source of line has changed"):
            run({"model": made(**change), "participants": 3}, "out")


def test_a_log_or_a_cache_is_no_part_of_an_objects_source():
    log, known = [], {}

    def remembering(block):
        log.append(block.shape)
        known[len(log)] = block.values("x")
        return {"y": known[len(log)]}

    run({"model": line(remembering)}, "out")
    assert load(run({"model": line(remembering), "participants": 2}, "out")).summary.n[0] == 2


def variants(gain):
    class Constants:
        GAIN = gain

    class Simulate:
        def __init__(self):
            self.gain = gain

        def __call__(self, block):
            return {"y": self.gain * block.values("x")}

    helper = ModuleType("helper")
    helper.__file__, helper.GAIN = "helper.py", gain
    return [
        Simulate(),
        lambda block: {"y": Constants.GAIN * block.values("x")},
        lambda block: {"y": helper.GAIN * block.values("x")},
        lambda block, *, k=gain: {"y": k * block.values("x")},
    ]


@pytest.mark.parametrize("way", range(4))
def test_an_objects_constant_is_watched_wherever_it_is_kept(way):
    for _ in range(2):
        run({"model": line(variants(2)[way])}, "out")
    with pytest.raises(UserError, match="has changed"):
        run({"model": line(variants(3)[way])}, "out")


def test_a_model_that_reads_only_the_first_points_value_is_refused():
    parameters = [Parameter("x", 1.0, ""), Parameter("z", 1.0, "")]
    model = line(lambda b: {"y": b.points["x"][0] * b.values("z")}, parameters=parameters)
    with pytest.raises(UserError, match="what else is in the block"):
        run({"model": model, "sweep": {"x": [1, 2], "z": [1, 2, 3]}})


def test_a_swept_parameter_is_never_mistaken_for_an_answer():
    with pytest.raises(UserError, match="have their own column 'sd'"):
        run({"model": line(parameters=[Parameter("sd", 1.0, "")]), "sweep": {"sd": [1, 2]}})


def test_a_mask_is_null():
    masked = line(
        lambda b: {"y": np.ma.masked_greater(b.values("x"), 1)},
        measures=[Column("y", "", nullable=True)],
    )
    assert load(run({"model": masked, "sweep": {"x": [1, 2]}})).summary.y_n.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"measures": [Column("y", "", bool)]}, "must be true or false"),
        ({"factors": [Factor("f", "")]}, "f needs levels"),
        ({"factors": [Factor("f", "", ["a", "a"])]}, "all different"),
        ({"prepare": lambda inputs: {}}, "must return a Design"),
        ({"check": lambda points, data: points["z"]}, "KeyError: 'z' (test_own_models.py"),
    ],
)
def test_a_declaration_that_does_not_match(change, message):
    with pytest.raises(UserError, match=re.escape(message)):
        run({"model": line(**change)})


@pytest.mark.parametrize(
    ("simulate", "message"),
    [
        (lambda block: {"y": np.full((1, 1, 1), "a")}, "for text, use kind=str"),
        (lambda block: {"z": 1}, "must return a dict that has 'y'"),
        (lambda block: {"y": block.points["x"]}, "must be (participants, points, conditions)"),
        (lambda block: {"y": np.random.default_rng().random((*block.shape, 1))}, "block.uniforms"),
        (
            lambda block: {"y": np.random.default_rng(block.seed).random((*block.shape, 1))},
            "block.uniforms",
        ),
    ],
)
def test_a_model_that_breaks_its_promises_is_refused_before_any_work(simulate, message):
    with pytest.raises(UserError, match=re.escape(message)):
        run({"model": line(simulate), "participants": 3, "sweep": {"x": [1, 2]}}, "out")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"measures": [Column("x", "")]}, "two columns of the results would be called 'x'"),
        ({"factors": [Factor("point", "", ["a"])]}, "would be called 'point'"),
        ({"parameters": Parameter("x", 1.0, "")}, "must be a list of Parameter"),
    ],
)
def test_a_faulty_declaration(change, message):
    with pytest.raises(UserError, match=message):
        replace(line(), **change)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\n1 / 0", "ZeroDivisionError: division by zero (m.py, line 2)"),
        ("", "unknown Model 'M'"),
    ],
)
def test_a_file_that_gives_no_model(source, message):
    Path("m.py").write_text(source)
    with pytest.raises(UserError, match=re.escape(message)):
        run({"model": "m.py:M"})

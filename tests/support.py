"""Helpers that several test files use."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from cogsweep.analysis import load
from cogsweep.runners import fit
from cogsweep.simcore import Column, Design, ExtraTable, Factor, Labels, Model, Parameter, Rows
from cogsweep.simcore.inputs import TableInput

ROOT = Path(__file__).parent.parent
COGSWEEP = Path(sys.executable).with_name("cogsweep")


def reference(name):
    folder = ROOT.parent / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("the reference outputs of other programs are not beside this checkout")
    return folder / name


def command(*arguments, **environment):
    line, env = [COGSWEEP, *map(str, arguments)], os.environ | environment
    return subprocess.run(line, capture_output=True, text=True, env=env, check=False)


def snapshot(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def _prepare(inputs):
    items = inputs["items"]
    carried = items.without("item", "size")
    levels = {"item": items.text("item")}
    return Design(
        levels, carried, placeholders={"side": ["left", "right"]}, data=items.numbers("size")
    )


def _simulate(block):
    who = np.array(block.participants)[:, None, None]
    score = block.points["gain"][:, None] * block.data + block.points["w_left"][:, None] + who
    recorded = np.indices(score.shape).reshape(3, -1)
    return {
        "score": score,
        "late": np.where(score > 4, np.floor(score), np.nan),
        "verdict": Labels(np.where(score > 6, 1, np.where(score > 3, 0, -1)), ["low", "high"]),
        "steps": Rows(*recorded, {"doubled": 2 * score.ravel()}),
    }


# Uses every part of the declaration, with numbers that can be worked out by hand:
# score = gain * size + w_left + participant.
TOY = Model(
    name="toy",
    title="A model for testing the runner",
    parameters=(Parameter("gain", 1.0, "slope"), Parameter("w_<side>", 0.0, "offset")),
    factors=(Factor("item", "a row of items"),),
    measures=(
        Column("score", "always given"),
        Column("late", "the score rounded down, if above 4", int, nullable=True),
        Column("verdict", "text", str, nullable=True),
    ),
    simulate=_simulate,
    inputs=(TableInput("items", "the items", ("item", "size")),),
    tables=(ExtraTable("steps", "a row for each result", (Column("doubled", "2 score"),)),),
    prepare=_prepare,
)
ITEMS = {"item": ["a", "b", "c", "d", "e"], "size": [1, 2, 3, 5, 9], "kind": list("xxyyy")}


def toy(**spec):
    return {"model": TOY, "inputs": {"items": ITEMS}} | spec


def fitted(data, candidates, out=None, options=None, **top):
    """Fit into a new folder. A candidate may be just a model's name."""
    candidates = {name: {"model": x} if isinstance(x, str) else x for name, x in candidates.items()}
    spec = {"data": data, "candidates": candidates, **top}
    return load(fit(spec, out or tempfile.mkdtemp(dir="."), **options or {}))


def counted(x, counts, **columns):
    """A [data] section for counts of the responses a, b, ... to features x0, x1, ..."""
    x, counts = np.reshape(x, (len(counts), -1)), np.array(counts)
    features, responses = [f"x{k}" for k in range(x.shape[1])], "abcdef"[: counts.shape[1]]
    table = dict(zip([*features, *responses], [*x.T.tolist(), *counts.T.tolist()], strict=True))
    return {"file": table | columns, "features": features, "counts": {j: j for j in responses}}


def values_of(result, column="estimate", candidate=None):
    rows = result.estimates
    rows = rows[rows.candidate == candidate] if candidate else rows
    return dict(zip(rows.parameter, rows[column], strict=True))

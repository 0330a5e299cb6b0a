import io
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from cogsweep.analysis import describe_model, reproduce
from cogsweep.runners import example_names, new
from cogsweep.runners.fitting.plan import build_plan
from cogsweep.runners.study import build_study
from cogsweep.simcore import UserError, get_model, model_names

from support import ROOT, command


def test_new_run_table_and_figure():
    assert command("new", "lamberts").stdout == "lamberts.toml\n"
    done = command("run", "lamberts.toml", "--set", "participants=50", "--jobs", "1")
    assert "50 simulated participants" in done.stdout
    assert "runs/lamberts" in done.stderr
    table = pd.read_csv(io.StringIO(command("table", "runs/lamberts", "--format", "csv").stdout))
    assert table.r.tolist() == [1, 2, 1, 2, 2]
    command("figure", "runs/lamberts", "--where", "r=2", "--out", "r2.pdf")
    assert Path("r2.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "lamberts", "--set", "cc=1"], "unknown parameter 'cc'; did you mean 'c'?"),
        (["run", "lamberts", "--set", "c=nan"], "not nan"),
        (["run", "lamberts", "--set", "c"], "NAME=VALUE"),
        (["run", "lamberts", "--jobs", "0"], "--jobs must be"),
        (["table", "nowhere"], "nowhere is not a result folder"),
        (["reproduce", "lambert"], "did you mean 'lamberts'?"),
    ],
)
def test_a_mistake_exits_2_with_a_message_and_touches_nothing(arguments, message):
    done = command(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(Path().iterdir())


def test_help_loads_no_heavy_library():
    script = "import sys, cogsweep.cli.main; print({'numba', 'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize("name", example_names())
def test_every_example_is_valid_once_copied(name):
    def described(spec):
        return build_plan(spec).manifest.spec if "fit_" in name else build_study(spec).described

    assert described(new(name, "mine")[0]) == described(name)


def test_new_never_replaces_an_edited_file():
    Path("lamberts.toml").write_text("mine")
    with pytest.raises(UserError, match="already exists"):
        new("lamberts")
    assert Path("lamberts.toml").read_text() == "mine"


@pytest.mark.parametrize("name", model_names())
def test_models_describes_every_parameter(name):
    assert name in describe_model()
    assert all(p.meaning in describe_model(name) for p in get_model(name).parameters)


def test_reproduce_lamberts():
    done = reproduce("lamberts", "out")
    verdicts = done.results["lamberts"].claims().verdict.tolist()
    assert verdicts == ["fails", "holds", "too close to call", "holds", "fails"]
    assert "r = 1    the human order holds nowhere" in done.text
    assert len(list(Path("out/figures").glob("*.png"))) == 3


def test_reproduce_never_replaces_a_picture_that_is_not_its_own():
    Path("figures").mkdir()
    Path("figures/accuracy.png").write_text("mine")
    with pytest.raises(UserError, match="holds something else"):
        reproduce("lamberts", ".")
    assert list(Path().iterdir()) == [Path("figures")]


def test_every_package_is_listed_for_the_wheel():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = settings["package-dir"].values()
    found = {p.parent.relative_to(ROOT).parts for f in folders for p in (ROOT / f).rglob("*.py")}
    assert {".".join(["cogsweep", *parts]) for parts in found} == set(settings["packages"])

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support import ROOT

SCRIPT = """
import numpy as np
from cogsweep.simcore import moments
print(moments.over_rows(np.array([[1.0], [3.0]]))[1, 0], len(moments._add_rows.stats.cache_hits))
"""


def start(cache, script=SCRIPT):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(cache).absolute())}
    line = [sys.executable, "-c", script]
    return subprocess.Popen(line, env=environment, stdout=subprocess.PIPE, text=True)


def output(process):
    return process.communicate()[0].split()


def test_two_cold_starts_at_once_both_work_and_fill_the_cache():
    together = [start("cache"), start("cache")]
    assert [output(process)[0] for process in together] == ["2.0", "2.0"]
    assert output(start("cache")) == ["2.0", "1"]


def test_kernels_run_where_no_cache_can_be_written():
    Path("file").touch()
    assert output(start("file/cache")) == ["2.0", "0"]


def test_editing_a_callee_in_another_file_recompiles_its_caller():
    copy = shutil.copytree(ROOT / "simcore", Path("cogsweep/simcore"))
    header = "from cogsweep.simcore.jit import inline, jit\n"
    (copy / "caller.py").write_text(
        f"{header}from cogsweep.simcore.callee import g\n@jit\ndef f(): return g()"
    )
    for value in ("1", "22"):
        (copy / "callee.py").write_text(f"{header}@inline\ndef g(): return {value}")
        script = "from cogsweep.simcore.caller import f; print(f())"
        assert output(start("cache", script)) == [value]

"""A real Dask scheduler and worker processes, on loopback."""

import importlib
import os
import socket
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

from cogsweep.analysis import load
from cogsweep.runners import cluster, fit, new, run
from cogsweep.simcore import UserError

from support import command

SPEC = {
    "model": "stroop",
    "participants": 40,
    "record": ["trials"],
    "fixed": {"trials": 5, "weights": "trained"},
    "sweep": {"attention": [0.8, 1]},
    "vary": {"threshold": {"sd": 0.1}},
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False}}
    elsewhere = str(tmp_path_factory.mktemp("workers"))
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, local_directory=elsewhere, **options
        ) as local,
        Client(local, set_as_default=False) as connected,
    ):
        yield connected


def test_one_worker_two_workers_and_dask_give_the_same_rows(client, cut_into):
    one = load(run(SPEC, "one", jobs=1))
    cut_into(7, 5)
    for other in (run(SPEC, "two", jobs=2), run(SPEC, "dask", scheduler=client)):
        for table in one.manifest.tables:
            assert_frame_equal(load(other).rows(table), one.rows(table), check_exact=True)
        assert_frame_equal(load(other).summary, one.summary, rtol=1e-12)


def test_a_model_from_a_module_that_workers_cannot_import(client, monkeypatch):
    monkeypatch.syspath_prepend(new("own_model")[0].parent.resolve())
    spec = {"model": importlib.import_module("detection").MODEL, "participants": 20}
    assert_frame_equal(load(run(spec, "a", scheduler=client)).rows(), load(run(spec, "b")).rows())


def test_a_fit_through_the_command(client):
    spec, address = new("fit_speech")[0], client.scheduler.address
    done = command("fit", spec, "--out", "dask", "--set", "bootstrap=50", "--scheduler", address)
    assert done.returncode == 0, done.stderr
    here = load(fit(spec, "here", set={"bootstrap": 50}))
    assert_frame_equal(load("dask").estimates, here.estimates, check_exact=True)


def test_a_worker_that_dies_costs_only_its_chunk(client, cut_into):
    Path("fatal.py").write_text(f"""
import os
from pathlib import Path
import numba
import numpy as np
from cogsweep.simcore import Column, Model, Parameter

@numba.njit
def doubled(x):
    return 2 * x

def simulate(block):
    fuse = Path({str(Path("fuse").resolve())!r})
    if 5 in block.points["x"] and os.getpid() != {os.getpid()} and not fuse.exists():
        fuse.write_text(str(os.getpid()))
        os._exit(1)
    return {{"y": doubled(block.values("x")), "pid": np.full((1, 1, 1), os.getpid())}}

measures = [Column("y", ""), Column("pid", "")]
MODEL = Model("fatal", "", [Parameter("x", 1.0, "")], [], measures, simulate)
""")
    cut_into(1, 1)
    rows = load(
        run({"model": "fatal.py:MODEL", "sweep": {"x": range(12)}}, scheduler=client)
    ).rows()
    assert rows.y.tolist() == list(range(0, 24, 2))
    assert rows.pid[5] != int(Path("fuse").read_text())
    assert os.getpid() not in set(rows.pid)


def test_a_worker_that_cannot_see_the_folder_is_an_error_before_any_work(client):
    def blind():
        os.access = lambda *_: False

    def sighted():
        import posix

        os.access = posix.access

    client.wait_for_workers(2)
    worker = list(client.nthreads())[:1]
    client.run(blind, workers=worker)
    try:
        with pytest.raises(UserError, match=f"{worker[0]} cannot see or write to"):
            run(SPEC, "out", scheduler=client)
    finally:
        client.run(sighted, workers=worker)
    assert not list(Path().iterdir())
    assert "cannot see" in cluster._objection("on/another/machine", "")


def test_a_worker_with_another_version_is_refused(client, monkeypatch):
    monkeypatch.setattr(cluster, "source_digest", lambda: "other")
    with pytest.raises(UserError, match="has another version of cogsweep"):
        run(SPEC, "out", scheduler=client)


def test_no_scheduler(monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="no Dask scheduler answers"):
            run(SPEC, "out", scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")

import pytest
from hypothesis import settings

from cogsweep.runners import chunks, sweep

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cut_into(monkeypatch):
    """Fix the sizes of chunks and blocks, which otherwise follow the machine's speed."""

    def fix(chunk, block, most_points=10**6):
        sizes = chunks.Sizes(chunk, block, most_points)
        monkeypatch.setattr(sweep, "choose_sizes", lambda *_: sizes)

    return fix

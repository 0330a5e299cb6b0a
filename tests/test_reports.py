"""Reports, as files and in a browser."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from pandas.testing import assert_frame_equal

from cogsweep.analysis import load, report, reproduce
from cogsweep.runners import fit, new, recover, run
from cogsweep.simcore import UserError

from support import ITEMS, command, snapshot, toy

LABELS = ["<script>document.title='run'</script>", "=1+1", "$a_{b$ 50%", "<b>bold", "plain"]
AWKWARD = toy(
    inputs={"items": ITEMS | {"item": LABELS}},
    participants=3,
    sweep={"gain": [-1, 1, 2]},
    claims={"<i>more": "score[plain] > score['=1+1']"},
)
# Added to a copy of the page, to say what the browser made of it.
PROBE = """<script>addEventListener("load", () => document.body.dataset.seen = JSON.stringify({
    title: document.title,
    pictures: [...document.images].map(image => image.naturalWidth),
    fetched: performance.getEntriesByType("resource").length,
    overflows: document.documentElement.scrollWidth > innerWidth,
    injected: document.querySelectorAll("script, b, i").length - 1,
    text: document.body.innerText,
}))</script>"""


def soup(path):
    return BeautifulSoup(Path(path).read_text("utf-8"), "html.parser")


def test_a_browser_shows_the_whole_page_and_labels_stay_text():
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("neither chromium nor google-chrome is installed")
    html = report(run(AWKWARD, "out")).read_text("utf-8")
    # Without the page's own ban on scripts, only escaping protects it.
    Path("alone.html").write_text(re.sub("<meta http-equiv.*", "", html) + PROBE, "utf-8")
    quiet = "gpu", "quic", "background-networking", "component-update", "sync"
    line = [browser, "--headless", "--no-first-run", "--user-data-dir=profile", "--dump-dom"]
    line += [f"--disable-{name}" for name in quiet] + ["--window-size=500,800"]
    line += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    shown = subprocess.run(
        [*line, Path("alone.html").resolve().as_uri()], capture_output=True, check=True, timeout=120
    )
    seen = json.loads(BeautifulSoup(shown.stdout, "html.parser").body["data-seen"])
    assert (seen["title"], seen["fetched"], seen["overflows"], seen["injected"]) == (
        "toy",
        0,
        False,
        0,
    )
    assert len(seen["pictures"]) == 3
    assert min(seen["pictures"]) > 500
    assert all(label in seen["text"] for label in LABELS)


def test_labels_stay_text_in_every_format_and_unchanged_in_parquet():
    result = load(run(AWKWARD, "out"))
    assert result.summary.item[:5].tolist() == LABELS
    assert result.orderings().ordering[1] == " > ".join(reversed(LABELS))
    chosen = "--where", 'item=["=1+1", "$a_{b$ 50%"]'
    assert (
        "0,-1.0,'=1+1 > $a_{b$ 50%"
        in command("orderings", "out", "--format", "csv", *chosen).stdout
    )
    assert r"\$a\_\{b\$ 50\%" in command("orderings", "out", "--format", "latex").stdout


def test_a_runs_page_answers_first_and_its_spec_repeats_the_run():
    result = load(
        run("lamberts_sensitivity", "out", set={"sample.points": 32, "keep": "participants"})
    )
    page = soup(report("out"))
    answer = page.find(["ul", "table", "img"]).get_text()
    assert f"holds at {(result.claims().verdict == 'holds').mean():.1%} of the points" in answer
    names = {"means", "claims", "orderings", "sensitivity"}
    assert {file.name for file in Path("out/figures").iterdir()} == {
        f"{n}.{x}" for n in names for x in ("png", "pdf")
    }
    Path("spec.toml").write_text(page.pre.get_text())
    assert_frame_equal(load(run("spec.toml")).rows(), result.rows(), check_exact=True)


@pytest.mark.parametrize(
    ("make", "words"), [(fit, "Lowest AIC: exemplar"), (recover, "AIC picks exemplar")]
)
def test_a_fits_and_a_recoverys_pages(make, words):
    result = load(make("fit_categories", "out", set={"bootstrap": 0}))
    page = soup(report("out"))
    assert (words in page.ul.get_text(), len(page("img"))) == (True, 2)
    Path("out/inputs/spec.toml").write_text(page.pre.get_text())
    assert_frame_equal(load(make("out/inputs/spec.toml")).estimates, result.estimates)


def test_an_own_models_page_names_its_copy():
    result = load(run(new("own_model")[0], "out"))
    Path("out/inputs/spec.toml").write_text(soup(report("out")).pre.get_text())
    assert_frame_equal(load(run("out/inputs/spec.toml")).rows(), result.rows())


def test_a_report_replaces_only_its_own_files_and_never_outlives_its_results():
    spec = toy(participants=2)
    report(report(run(spec, "out")).parent)
    run(spec | {"participants": 3}, "out")
    assert not [*Path("out").glob("report.html"), *Path("out/figures").iterdir()]
    for name in ("report.html", "figures/means.pdf"):
        Path("out", name).write_text("mine")
        before = snapshot("out")
        with pytest.raises(UserError, match="was not made by cogsweep"):
            report("out")
        assert snapshot("out") == before
        Path("out", name).unlink()


def test_reproductions_get_pages_and_an_index():
    reproduce("shj", "papers/shj")
    index = soup(report("papers"))
    assert "3 of 3 checked statements hold" in index.get_text()
    assert "Type I is easier than type II." in soup(Path("papers", index.a["href"])).ul.get_text()
    assert Path("papers/shj/figures/learning_curves.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("name", ["orderings", "sensitivity", "power", "report"])
def test_an_unfinished_folder_says_to_resume(name):
    manifest = run(toy(), "out") / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"complete"', '"running"'))
    done = command(name, "out")
    assert (done.returncode, "run its spec again with --out out" in done.stderr) == (2, True)

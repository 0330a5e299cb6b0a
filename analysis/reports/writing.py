"""Writes `report.html` and `figures/` into a folder."""

from pathlib import Path

from cogsweep.analysis.fit import Fit
from cogsweep.analysis.fit_folder import StoredFit
from cogsweep.analysis.folder import Stored
from cogsweep.analysis.recovery import Recovery
from cogsweep.analysis.reports import page as pages
from cogsweep.analysis.reproduction import paper_in, present, reproduction_names, write_index
from cogsweep.analysis.result import load
from cogsweep.runners.manifest import read_manifest
from cogsweep.runners.paths import REPORT


def report(folder: str | Path | Stored | StoredFit, *, overwrite: bool = False) -> Path:
    """Write one self-contained page for a run, fit, recovery or reproduction, and return its path.

    Each figure is also saved as PNG and PDF. A folder of reproductions gets an index too.
    """
    from cogsweep.analysis.reports import results

    path = Path(folder).expanduser() if isinstance(folder, str | Path) else folder.path
    if read_manifest(path) is None:
        if name := paper_in(path):
            return present(name, path, overwrite).path / REPORT
        if names := [name for name in reproduction_names() if paper_in(path / name) == name]:
            return write_index({n: present(n, path / n, overwrite) for n in names}, path, overwrite)
    result = load(path)
    if isinstance(result, Recovery):
        page = results.recovery_page(result)
    else:
        page = results.fit_page(result) if isinstance(result, Fit) else results.run_page(result)
    if not overwrite:
        pages.check_targets(
            path / REPORT, pages.figure_files(path, (x.name for x in page.pictures))
        )
    pages.write_figures(page, path)
    pages.write_page(page, path / REPORT)
    return path / REPORT

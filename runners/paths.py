"""Where a result folder keeps its tables, and whether they are all still there."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cogsweep.runners.manifest import Header

SUMMARY = "summary.parquet"
CLAIMS = "claims.parquet"
REPORT = "report.html"
REPORT_MAKER = "made by cogsweep report"


def parts(folder: Path, table: str) -> list[Path]:
    return sorted((folder / table).glob(f"part-{'[0-9]' * 9}-{'[0-9]' * 8}.parquet"))


def whole_size(file: Path) -> int:
    """The bytes in a Parquet file; 0 if it is missing or its footer cannot be read."""
    try:
        pq.read_metadata(file)
    except (OSError, pa.ArrowException):
        return 0
    return file.stat().st_size


def sizes(folder: Path, names: Iterable[str]) -> dict[str, int]:
    """The bytes in each named file, or in each named table's parts."""

    def files(name: str) -> list[Path]:
        return [folder / name] if (folder / name).is_file() else parts(folder, name)

    return {name: sum(map(whole_size, files(name))) for name in names}


def damaged(folder: Path, manifest: Header) -> list[str]:
    """The files and tables of a complete run that have since lost or gained bytes."""
    return [n for n, size in sizes(folder, manifest.sizes).items() if size != manifest.sizes[n]]


def is_complete(folder: Path, manifest: Header) -> bool:
    return manifest.state == "complete" and not damaged(folder, manifest)


def nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path.resolve(), *path.resolve().parents) if folder.is_dir())


def is_from_a_report(file: Path) -> bool:
    """A report's page and figures name their maker, so that no other file is taken for one."""
    return file.is_file() and REPORT_MAKER.encode() in file.read_bytes()


def report_files(folder: Path) -> list[Path]:
    figures = (file for kind in ("png", "pdf") for file in folder.glob(f"figures/*.{kind}"))
    return list(filter(is_from_a_report, (folder / REPORT, *figures)))

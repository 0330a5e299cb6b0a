"""Where a result folder keeps its tables, and whether they are all still there."""

from collections.abc import Iterable
from pathlib import Path

from cogsweep.runners.manifest import Manifest

SUMMARY = "summary.parquet"
CLAIMS = "claims.parquet"


def parts(folder: Path, table: str) -> list[Path]:
    return sorted((folder / table).glob("part-[0-9]*-*[0-9].parquet"))


def sizes(folder: Path, names: Iterable[str]) -> dict[str, int]:
    """The bytes in each named file, or in each named table's parts."""

    def files(name: str) -> list[Path]:
        return [folder / name] if (folder / name).is_file() else parts(folder, name)

    return {name: sum(file.stat().st_size for file in files(name)) for name in names}


def damaged(folder: Path, manifest: Manifest) -> list[str]:
    """The files and tables of a complete run that have since lost or gained bytes."""
    return [n for n, size in sizes(folder, manifest.sizes).items() if size != manifest.sizes[n]]

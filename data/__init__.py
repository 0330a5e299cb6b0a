"""Files that ship with cogsweep."""

import csv
from pathlib import Path

FOLDER = Path(__file__).parent


def columns(name: str) -> dict[str, list[str]]:
    """A bundled CSV file's columns."""
    header, *rows = csv.reader((FOLDER / name).read_text("utf-8").splitlines())
    return {title: [row[place] for row in rows] for place, title in enumerate(header)}

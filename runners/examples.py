"""The bundled example specs."""

import tomllib
from pathlib import Path

from cogsweep import data
from cogsweep.simcore.errors import UserError, unknown

FOLDER = data.FOLDER / "examples"


def example_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def example_path(name: str) -> Path:
    if name not in example_names():
        raise unknown("example", name, example_names())
    return FOLDER / f"{name}.toml"


def new(example: str, folder: str | Path = ".") -> list[Path]:
    """Copy an example's spec and input files into a folder, to edit. Returns them, spec first."""
    spec = example_path(example)
    given = tomllib.loads(spec.read_text("utf-8"))
    values = [*given.get("inputs", {}).values(), *given.get("data", {}).values()]
    values.append(given.get("model", "").partition(":")[0])
    named = (value.get("file") if isinstance(value, dict) else value for value in values)
    files = [FOLDER / name for name in named if isinstance(name, str)]
    copies = {
        Path(folder, file.name): file.read_bytes() for file in (spec, *files) if file.is_file()
    }
    for path, content in copies.items():
        if path.exists() and path.read_bytes() != content:
            raise UserError(f"{path} already exists; move it, or choose another folder with --out")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path, content in copies.items():
        path.write_bytes(content)
    return list(copies)

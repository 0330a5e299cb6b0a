"""Finds a spec's model: a bundled one, or the user's own, whose source is kept with its results."""

import ast
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

from cogsweep.runners.own_code import place_of, sources_of
from cogsweep.runners.text import read_bytes
from cogsweep.simcore.errors import UserError, unknown
from cogsweep.simcore.model import Model
from cogsweep.simcore.registry import get_model, model_names


@dataclass(frozen=True)
class Found:
    """`name` is for the manifest, and `sources` for the folder's `inputs/`."""

    model: Model
    name: str
    sources: dict[str, bytes] = field(default_factory=dict)


def find_model(given: Any, folder: Path) -> Found:
    if isinstance(given, Found):
        return given
    if isinstance(given, Model):
        is_taken = given.name in model_names()
        if is_taken and given is get_model(given.name):
            return Found(given, given.name)
        source = "\n\n".join(sources_of(given, {})).encode()
        name = f"your own {given.name}" if is_taken else given.name
        return Found(given, name, {f"model-{_slug(given.name)}.txt": source})
    if isinstance(given, str | Path) and ".py" in str(given):
        file, _, name = str(given).rpartition(".py")
        return _from_file(folder / Path(f"{file}.py").expanduser(), name.removeprefix(":"))
    return Found(get_model(given), given)


@contextmanager
def reported_briefly(found: Found) -> Iterator[None]:
    """An error in a user's `prepare` or `check` is theirs to mend, so it needs no traceback."""
    try:
        yield
    except Exception as error:
        if isinstance(error, UserError) or not found.sources:
            raise
        raise UserError(f"{found.name}: {place_of(error)}") from error


def _from_file(path: Path, name: str) -> Found:
    source, folder = read_bytes(path, megabytes=10), path.resolve().parent
    module = ModuleType(f"cogsweep_model_{_slug(path.stem)}")
    module.__file__, sys.modules[module.__name__] = str(path.resolve()), module
    sys.path.insert(0, str(folder))  # as for a script, the files beside it can be imported
    try:
        neighbours = _neighbours(source, folder, {})
        for loaded in [x for x in sys.modules if x.partition(".")[0] in neighbours]:
            del sys.modules[loaded]  # it may have been edited since
        importlib.invalidate_caches()
        exec(compile(source, module.__file__, "exec"), module.__dict__)
        for neighbour in neighbours:  # in case only a function imports it
            importlib.import_module(neighbour)
    except Exception as error:
        raise UserError(f"{path} could not be loaded: {place_of(error)}") from error
    finally:
        sys.path.remove(str(folder))

    sources = {f"model-{path.name}": source}
    for file in chain.from_iterable(neighbours.values()):
        sources[f"model-{'.'.join(file.relative_to(folder).parts)}"] = file.read_bytes()
    models = {key: value for key, value in vars(module).items() if isinstance(value, Model)}
    if not name and len(models) == 1:
        (name,) = models
    if name not in models:
        raise UserError(f"{path}: {unknown('Model', name, models)}")
    return Found(models[name], f"{path.name}:{name}", sources)


def _neighbours(source: bytes, folder: Path, found: dict[str, list[Path]]) -> dict[str, list[Path]]:
    """The files of the modules and packages in a folder that some source imports, and so on."""
    for node in ast.walk(ast.parse(source)):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [node.module or ""] if isinstance(node, ast.ImportFrom) and not node.level else []
        for name in {name.partition(".")[0] for name in names} - found.keys():
            is_package = (folder / name / "__init__.py").is_file()
            files = sorted(folder.glob(f"{name}/**/*.py" if is_package else f"{name}.py"))
            if files:
                found[name] = files
                for file in files:
                    _neighbours(file.read_bytes(), folder, found)
    return found


def _slug(name: str) -> str:
    return "".join(letter if letter.isalnum() else "_" for letter in name)

"""Finds a spec's model: a bundled one, or the user's own, whose source is kept with its results."""

import ast
import hashlib
import importlib
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields
from functools import cache, partial
from itertools import chain
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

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
        source = "\n\n".join(_sources_of(given, set())).encode()
        name = f"your own {given.name}" if is_taken else given.name
        return Found(given, name, {f"model-{_slug(given.name)}.txt": source})
    if isinstance(given, str | Path) and ".py" in str(given):
        file, _, name = str(given).rpartition(".py")
        return _from_file(folder / Path(f"{file}.py").expanduser(), name.removeprefix(":"))
    return Found(get_model(given), given)


def place_of(error: BaseException) -> str:
    """The error, and the last line of the user's own code that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not _is_library(frame.filename)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


@contextmanager
def own_code(found: Found) -> Iterator[None]:
    """An error in a user's `prepare` or `check` is theirs to mend, so it needs no traceback."""
    try:
        yield
    except Exception as error:
        if isinstance(error, UserError) or not found.sources:
            raise
        raise UserError(f"{found.name}: {place_of(error)}") from error


def own_modules() -> list[ModuleType]:
    """Those that belong to no installed library, which a worker may be unable to import."""
    modules = ((name, module) for name, module in list(sys.modules.items()) if name != "__main__")
    files = (
        (module, name, vars(module).get("__file__"))
        for name, module in modules
        if isinstance(module, ModuleType)
    )
    return [
        module
        for module, name, file in files
        if module.__name__ == name and file and file.endswith(".py") and not _is_library(file)
    ]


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
    name = name or next(iter(models), "") if len(models) == 1 else name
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


@cache
def _is_library(file: str) -> bool:
    homes = [sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")]
    root, path = Path(__file__).parent.parent, Path(file)
    ours = (root / part for part in ("analysis", "cli", "runners", "simcore"))
    is_ours = any(map(path.is_relative_to, ours)) or path.parent == root / "data"
    return is_ours or "site-packages" in path.parts or any(map(path.is_relative_to, homes))


def _sources_of(thing: Any, seen: set[int]) -> Iterator[str]:
    """A model made in Python has no file of its own, as its script may hold the spec too.

    Its source is that of its functions, and of the functions and constants that they name.
    """
    thing = getattr(thing, "py_func", thing)  # a Numba kernel
    if isinstance(thing, bool | int | float | str | bytes | np.generic):
        yield repr(thing)
    elif isinstance(thing, np.ndarray):
        yield f"array {thing.shape} {hashlib.sha256(repr(thing.tolist()).encode()).hexdigest()}"
    elif isinstance(thing, tuple):
        for part in thing:
            yield from _sources_of(part, seen)
    elif isinstance(thing, Model):
        yield from _sources_of(tuple(getattr(thing, each.name) for each in fields(thing)), seen)
    elif isinstance(thing, partial):
        yield from _sources_of((thing.func, thing.args, tuple(thing.keywords.items())), seen)
    elif inspect.ismethod(thing):
        yield from _sources_of((thing.__self__, thing.__func__), seen)
    elif id(thing) in seen:
        return
    elif isinstance(thing, type) and not _is_library(_file_of(thing)):
        seen.add(id(thing))
        own = (x for name, x in vars(thing).items() if callable(x) or not name.startswith("__"))
        yield from _sources_of((*(getattr(x, "__func__", x) for x in own), *thing.__bases__), seen)
    elif isinstance(thing, FunctionType):
        seen.add(id(thing))
        yield from _function_sources(thing, seen)
    elif not isinstance(thing, type) and not _is_library(_file_of(type(thing))):
        seen.add(id(thing))
        yield from _sources_of((type(thing), *getattr(thing, "__dict__", {}).values()), seen)


def _file_of(kind: type) -> str:
    if kind.__module__.partition(".")[0] in sys.stdlib_module_names:
        return sysconfig.get_path("stdlib")
    return getattr(sys.modules.get(kind.__module__), "__file__", None) or kind.__module__


def _function_sources(function: FunctionType, seen: set[int]) -> Iterator[str]:
    if _is_library(function.__code__.co_filename):
        yield f"{function.__module__}.{function.__qualname__}"
        return
    codes = list(_codes(function.__code__))
    text = None
    if function.__name__ != "<lambda>":  # whose source is the whole of its line
        with suppress(OSError):
            text = inspect.getsource(function)
    constants = [
        [x for x in code.co_consts if not isinstance(x, CodeType | frozenset)] for code in codes
    ]
    yield text or repr([(code.co_code, code.co_names) for code in codes] + constants)
    names = dict.fromkeys(name for code in codes for name in code.co_names)
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    for module in [x for x in (*used, *enclosed) if isinstance(x, ModuleType)]:
        if (file := vars(module).get("__file__")) and not _is_library(file):
            used += [vars(module)[name] for name in names if name in vars(module)]
    defaults = function.__defaults__, *(function.__kwdefaults__ or {}).values()
    yield from _sources_of((*used, *enclosed, *defaults), seen)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _codes(inner)

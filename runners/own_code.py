"""Tells a user's code from that of libraries: to hash it, to send it, and to point into it."""

import dis
import hashlib
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_NAMES, _ATTRIBUTES = ("LOAD_GLOBAL", "LOAD_DEREF"), ("LOAD_ATTR", "LOAD_METHOD")
_WRITERS = "append", "extend", "add", "update", "setdefault"


def place_of(error: BaseException) -> str:
    """The error, and the last line of the user's own code that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not is_library(frame.filename)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def own_modules() -> list[ModuleType]:
    """Those that belong to no installed library, which a worker may be unable to import."""
    own = []
    for name, module in list(sys.modules.items()):
        if isinstance(module, ModuleType) and name == vars(module).get("__name__") != "__main__":
            file = vars(module).get("__file__") or ""
            own += [module] if file.endswith(".py") and not is_library(file) else []
    return own


@cache
def is_library(file: str) -> bool:
    homes = [sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")]
    root, path = Path(__file__).parent.parent, Path(file)
    ours = (root / part for part in ("analysis", "cli", "runners", "simcore"))
    is_ours = any(map(path.is_relative_to, ours)) or path.parent == root / "data"
    return is_ours or "site-packages" in path.parts or any(map(path.is_relative_to, homes))


def sources_of(thing: Any, seen: dict[int, Any]) -> Iterator[str]:
    """A model made in Python has no file of its own, as its script may hold the spec too.

    Its source is that of its functions, and of the functions and values that they name.
    """
    thing = getattr(thing, "py_func", thing)  # a Numba kernel
    thing = thing.__wrapped__ if hasattr(thing, "cache_info") else thing
    if isinstance(thing, bool | int | float | str | bytes | range | Path | np.generic):
        yield repr(thing)
    elif isinstance(thing, np.ndarray):
        yield f"array {thing.shape} {hashlib.sha256(repr(thing.tolist()).encode()).hexdigest()}"
    elif isinstance(thing, tuple):
        for part in thing:
            yield from sources_of(part, seen)
    elif isinstance(thing, partial):
        yield from sources_of((thing.func, thing.args, tuple(thing.keywords.items())), seen)
    elif inspect.ismethod(thing):
        yield from sources_of((thing.__self__, thing.__func__), seen)
    elif id(thing) not in seen:
        seen[id(thing)] = thing  # kept alive, so that no other object takes its id
        yield from _sources_within(thing, seen)


def _sources_within(thing: Any, seen: dict[int, Any]) -> Iterator[str]:
    """For the kinds of thing that can refer back to themselves."""
    if isinstance(thing, FunctionType):
        yield from _function_sources(thing, seen)
    elif isinstance(thing, type) and is_library(_file_of(thing)):
        yield thing.__qualname__
    elif isinstance(thing, type):
        own = (x for name, x in vars(thing).items() if callable(x) or not name.startswith("__"))
        yield from sources_of((*(getattr(x, "__func__", x) for x in own), *thing.__bases__), seen)
    elif isinstance(thing, list | set | frozenset):
        parts = thing if isinstance(thing, list) else sorted(thing, key=repr)
        yield from sources_of((len(parts), *parts), seen)
    elif isinstance(thing, Mapping):
        yield from sources_of(tuple(thing.items()), seen)
    elif type(thing).__name__ in ("DataFrame", "Series"):
        yield hashlib.sha256(thing.to_csv().encode()).hexdigest()
    elif is_dataclass(thing) and is_library(_file_of(type(thing))):  # such as the declaration
        yield from sources_of(tuple(getattr(thing, each.name) for each in fields(thing)), seen)
    elif not is_library(_file_of(type(thing))):
        yield from sources_of((type(thing), *getattr(thing, "__dict__", {}).values()), seen)


def _file_of(kind: type) -> str:
    if kind.__module__.partition(".")[0] in sys.stdlib_module_names:
        return sysconfig.get_path("stdlib")
    return getattr(sys.modules.get(kind.__module__), "__file__", None) or kind.__module__


def _function_sources(function: FunctionType, seen: dict[int, Any]) -> Iterator[str]:
    if is_library(function.__code__.co_filename):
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
    # What a function writes to is its log or its cache, and no part of the model.
    written = {name for code in codes for name in _written_to(code)}
    names = dict.fromkeys(name for code in codes for name in code.co_names)
    named = {name: function.__globals__[name] for name in names if name in function.__globals__}
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    named |= {name: cell.cell_contents for name, cell in cells}
    used = [
        x for name, x in named.items() if not (name in written and isinstance(x, list | set | dict))
    ]
    for module in [x for x in used if isinstance(x, ModuleType)]:
        if (file := vars(module).get("__file__")) and not is_library(file):
            used += [vars(module)[name] for name in names if name in vars(module)]
    defaults = function.__defaults__, *(function.__kwdefaults__ or {}).values()
    yield from sources_of((*used, *defaults), seen)


def _written_to(code: CodeType) -> set[str]:
    """The x of each `x[key] = ...`, `x.append(...)` and the like, which starts where x does."""
    steps = [(step, step.positions[::2]) for step in dis.get_instructions(code) if step.positions]
    starts = {
        start
        for step, start in steps
        if step.opname == "STORE_SUBSCR" or (step.opname in _ATTRIBUTES and step.argval in _WRITERS)
    }
    return {step.argval for step, start in steps if step.opname in _NAMES and start in starts}


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _codes(inner)

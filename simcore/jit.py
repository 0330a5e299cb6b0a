"""The decorators through which every kernel is compiled."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_name
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# "contract" allows fused multiply-adds and nothing else: full fastmath would reorder the
# arithmetic that `elementary.exp` depends on. Python's error model would stop loops vectorising.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def jit(function: Function, **options: Any) -> Function:
    """Compile a kernel that Python calls, and keep the machine code between runs."""
    folder = cache_folder()
    # A user's kernel can call code whose edits the folder's name would not reflect.
    is_kept = folder is not None and str(function.__module__).startswith(__package__)
    # Numba reads this setting as it decorates. Putting it back leaves users' kernels alone.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
    try:
        return cast(Function, numba.njit(cache=is_kept, **_OPTIONS, **options)(function))
    finally:
        numba.config.CACHE_DIR = previous


def jit_in_place(function: Function) -> Function:
    """`jit` for a kernel that allocates no arrays, and so need not count references to them."""
    return jit(function, _nrt=False)


def inline(function: Function) -> Function:
    """Compile a piece of a kernel into its callers. Python cannot call it."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(forceinline=True, **wrappers, **_OPTIONS)(function))


@cache
def source_digest() -> str:
    """Changes with any edit to a model or to what it builds on."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


@cache
def cache_folder() -> Path | None:
    """Where compiled kernels are kept, or None if that place cannot be written.

    Numba notices edits only in a kernel's own file, so the folder is named after all the sources.
    The processor is in the name too, as the nodes of a cluster share one home directory.
    """
    digest = hashlib.sha256(f"{numba.__version__} {get_host_cpu_name()} {source_digest()}".encode())
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("cogsweep")
    folder = Path(root, f"kernels-{digest.hexdigest()[:16]}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder

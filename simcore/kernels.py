"""What a model's own Numba kernels can build on. docs/add-a-model.md says how."""

from cogsweep.simcore.choice import choose_rows
from cogsweep.simcore.elementary import exp, log, sigmoid
from cogsweep.simcore.jit import inline, jit
from cogsweep.simcore.lanes import WIDTH, Lanes, load, maximum, minimum, spread, sqrt, store, where
from cogsweep.simcore.streams import next_uniform, open_stream, person
from cogsweep.simcore.workspace import aligned

__all__ = [
    "WIDTH",
    "Lanes",
    "aligned",
    "choose_rows",
    "exp",
    "inline",
    "jit",
    "load",
    "log",
    "maximum",
    "minimum",
    "next_uniform",
    "open_stream",
    "person",
    "sigmoid",
    "spread",
    "sqrt",
    "store",
    "where",
]

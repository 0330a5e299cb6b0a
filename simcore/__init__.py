"""Models and their kernels: arrays in, arrays out."""

from cogsweep.simcore.block import Block, Labels, Rows
from cogsweep.simcore.direct import simulate
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.model import Column, Design, ExtraTable, Factor, Model, Plot
from cogsweep.simcore.parameters import Parameter
from cogsweep.simcore.registry import get_model, model_names

__all__ = [
    "Block",
    "Column",
    "Design",
    "ExtraTable",
    "Factor",
    "Labels",
    "Model",
    "Parameter",
    "Plot",
    "Rows",
    "UserError",
    "get_model",
    "model_names",
    "simulate",
]

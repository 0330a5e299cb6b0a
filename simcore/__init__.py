"""Models and their kernels: arrays in, arrays out."""

from cogsweep.simcore.block import Block, Labels, Outputs, Rows
from cogsweep.simcore.choosing.stimuli import Stimuli, read_stimuli
from cogsweep.simcore.direct import simulate
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.inputs import Option, TableInput
from cogsweep.simcore.model import Column, Design, ExtraTable, Factor, Model, Plot, require
from cogsweep.simcore.parameters import Parameter
from cogsweep.simcore.registry import get_model, model_names
from cogsweep.simcore.table import Table

__all__ = [
    "Block",
    "Column",
    "Design",
    "ExtraTable",
    "Factor",
    "Labels",
    "Model",
    "Option",
    "Outputs",
    "Parameter",
    "Plot",
    "Rows",
    "Stimuli",
    "Table",
    "TableInput",
    "UserError",
    "get_model",
    "model_names",
    "read_stimuli",
    "require",
    "simulate",
]

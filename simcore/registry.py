"""Finds the bundled models, importing only the one asked for."""

from importlib import import_module
from pkgutil import iter_modules

from cogsweep.simcore import models
from cogsweep.simcore.errors import unknown
from cogsweep.simcore.model import Model


def model_names() -> list[str]:
    return sorted(module.name for module in iter_modules(models.__path__))


def get_model(name: str) -> Model:
    if name not in model_names():
        raise unknown("model", name, model_names())
    model: Model = import_module(f"{models.__name__}.{name}").MODEL
    return model

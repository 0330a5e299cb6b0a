"""From a spec to a result folder."""

from cogsweep.runners.examples import example_names, new
from cogsweep.runners.fitting.fit import fit
from cogsweep.runners.sweep import run

__all__ = ["example_names", "fit", "new", "run"]

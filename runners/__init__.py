"""From a spec to a result folder."""

from cogsweep.runners.examples import example_names, new
from cogsweep.runners.fitting.fit import fit
from cogsweep.runners.fitting.recovery import recover
from cogsweep.runners.sweep import dry_run, run
from cogsweep.simcore.errors import IncompleteError

__all__ = ["IncompleteError", "dry_run", "example_names", "fit", "new", "recover", "run"]

"""`make bench`: prints each comparison as a row of a Markdown table. Arguments choose models."""

import logging
import os
import sys
from importlib import import_module

MODELS = ("checkerboard", "ia", "stroop", "gcm", "fitting")


def main() -> None:
    # Set before NumPy loads, so that a peer has one core, as cogsweep does in the first ratio.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    logging.getLogger("cogsweep").setLevel(logging.ERROR)
    from benchmarks import timing

    modules = [import_module(f"benchmarks.{name}") for name in sys.argv[1:] or MODELS]
    print("| Workload | Unit | Peer | cogsweep | Ratio | Ratio on all cores |")
    print("|---|---|--:|--:|--:|--:|")
    for module in modules:
        for workload in module.workloads():
            print(timing.compare(workload), flush=True)
    print("\n| Through the command | Time | Peak memory |\n|---|--:|--:|")
    for module in modules:
        for name, spec in module.COMMANDS.items():
            print(timing.whole_command(name, spec), flush=True)


main()

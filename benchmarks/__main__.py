"""`make bench`: prints each comparison as a row of a Markdown table. Arguments choose models."""

import logging
import os
import sys
from importlib import import_module

MODELS = ("checkerboard", "ia", "stroop", "gcm", "alcove", "fitting", "scaling", "questions")


def main() -> None:
    # Set before NumPy loads, so that a peer has one core, as cogsweep does in the first ratio.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    logging.getLogger("cogsweep").setLevel(logging.ERROR)
    from benchmarks import timing

    modules = [import_module(f"benchmarks.{name}") for name in sys.argv[1:] or MODELS]
    peers = [module for module in modules if hasattr(module, "workloads")]
    if peers:
        print("| Workload | Unit | Peer | cogsweep | Ratio | Ratio on all cores |")
        print("|---|---|--:|--:|--:|--:|")
        for workload in (workload for module in peers for workload in module.workloads()):
            print(timing.compare(workload), flush=True)
        print("\n| Through the command | Time | Peak memory |\n|---|--:|--:|")
        for name, spec in (item for module in peers for item in module.COMMANDS.items()):
            seconds, megabytes = timing.whole_command(spec)[0]
            print(f"| {name} | {seconds:.1f} s | {megabytes:.0f} MB |", flush=True)
    for module in modules:
        for line in getattr(module, "lines", list)():
            print(line, flush=True)


main()

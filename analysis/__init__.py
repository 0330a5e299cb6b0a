"""From result folders to tables, verdicts and figures."""

from cogsweep.analysis.catalogue import describe_examples, describe_model
from cogsweep.analysis.fit import Fit
from cogsweep.analysis.recovery import Recovery
from cogsweep.analysis.reports.writing import report
from cogsweep.analysis.reproduction import reproduce, reproduction_names
from cogsweep.analysis.result import Result, load

__all__ = [
    "Fit",
    "Recovery",
    "Result",
    "describe_examples",
    "describe_model",
    "load",
    "report",
    "reproduce",
    "reproduction_names",
]

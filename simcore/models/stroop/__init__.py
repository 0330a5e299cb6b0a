"""The Stroop model of Cohen, Dunbar & McClelland (1990), with response times.

`network` and `training` also serve `stroop_static`. `cascade` runs the noisy trials.
"""

from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Flags, Points
from cogsweep.simcore.model import Column, ExtraTable, Model, Plot, require
from cogsweep.simcore.models.stroop import experiment, shared
from cogsweep.simcore.parameters import Parameter

_MOST_CYCLES = 100_000
_MOST_PER_CONDITION = 2 * 10**9


def _amount(name: str, default: float, meaning: str) -> Parameter:
    return Parameter(name, default, meaning, at_least=0, at_most=1e6)


def _cycles(name: str, default: int, meaning: str, least: int) -> Parameter:
    return Parameter(name, default, meaning, at_least=least, at_most=_MOST_CYCLES, unit="cycles")


_PARAMETERS = (
    *shared.parameters("published", word_ratio=5, epochs=200, learning_rate=0.1, learn_inputs=True),
    Parameter("cascade_rate", 0.1, "how fast net inputs follow their input", above=0, at_most=1),
    _amount("accumulation_rate", 0.1, "how fast the outputs' difference becomes evidence"),
    Parameter("threshold", 1.0, "evidence at which a response is made", above=0),
    _amount("unit_noise", 0.5, "SD of the noise in each hidden and output unit"),
    _amount("evidence_noise", 0.01, "SD of the noise in each response's evidence"),
    _cycles("soa", 0, "how long after the target the distractor comes", -_MOST_CYCLES),
    Parameter("trials", 100, "trials in each condition", at_least=1, at_most=10**6),
    _cycles("max_cycles", 1000, "when a trial times out", 1),
    _amount("ms_per_cycle", 12.0, "milliseconds in a cycle"),
    Parameter("ms_offset", 206.0, "added to every response time", unit="ms"),
)

_RT, _CYCLES = "response time (ms)", "response time (cycles)"
_MEASURES = (
    Column("rt_ms", "mean time of the correct trials", nullable=True, label=_RT),
    Column("cycles", "the same in cycles", nullable=True, label=_CYCLES),
    Column("accuracy", "share of trials answered rightly", label="share correct"),
    Column("errors", "share of trials answered wrongly", label="share of errors"),
    Column("timeouts", "share of trials with no answer", label="share of timeouts"),
)

_TABLES = (
    ExtraTable(
        "trials",
        "every trial",
        (
            Column("trial", "from 1", int),
            Column("outcome", "correct, error or timeout", str),
            Column("cycles", "null for a timeout", int, nullable=True, label=_CYCLES),
            Column("rt_ms", "null for a timeout", nullable=True, label=_RT),
        ),
        Plot(x="rt_ms", lines=("congruence", "outcome")),
    ),
    ExtraTable(
        "time_course",
        "every unit through each participant's first trial in each condition",
        (
            Column("layer", "hidden, output or evidence", str),
            Column("unit", "its pathway and color", str),
            Column("cycle", "1 is the target's first", int),
            Column("activation", "with its noise"),
        ),
        Plot(x="cycle", y="activation", lines=("unit",), panels=("layer",)),
    ),
    *shared.TABLES,
)


def _check(points: Points, data: Any) -> None:
    shared.check(points, data)
    cycles = points["max_cycles"] - np.minimum(points["soa"], 0)
    require(
        points["trials"] * cycles <= _MOST_PER_CONDITION,
        f"{{trials:,}} trials of up to {{cycles:,}} cycles is past the limit of "
        f"{_MOST_PER_CONDITION:,} cycles; use more participants and fewer trials",
        trials=points["trials"],
        cycles=cycles,
    )


def _exact(points: Points) -> Flags:
    is_quiet: Flags = (points["unit_noise"] == 0) & (points["evidence_noise"] == 0)
    is_published: Flags = points["weights"] == "published"
    return is_quiet & is_published


MODEL = Model(
    name="stroop",
    title="The Stroop network, cascaded and noisy (Cohen, Dunbar & McClelland 1990)",
    parameters=_PARAMETERS,
    factors=shared.FACTORS,
    measures=_MEASURES,
    simulate=experiment.simulate,
    headline=("rt_ms", "accuracy", "errors", "timeouts"),
    tables=_TABLES,
    check=_check,
    exact=_exact,
    can_pair=True,
)

"""Tells the user what a fit's status means for its estimates."""

from collections.abc import Sequence

import numpy as np

from cogsweep.simcore.arrays import Flags, Floats
from cogsweep.simcore.fitting.diagnosis import Status

_MOST_NAMED = 8


def listed(names: Sequence[str], chosen: Flags) -> str:
    some = [name for name, is_chosen in zip(names, chosen, strict=False) if is_chosen]
    more = f" and {len(some) - _MOST_NAMED} more" if len(some) > _MOST_NAMED else ""
    return ", ".join(some[:_MOST_NAMED]) + more


def explain(status: int, names: Sequence[str], usable: Flags, at_bound: Flags, tried: str) -> str:
    """`usable` and `at_bound` have a flag for each of the estimated parameters' names."""
    bounded = f"At a bound: {listed(names, at_bound)}." if at_bound.any() else ""
    can_use = f"Usable: {listed(names, usable) or 'none'}."
    sentences = {
        Status.OK: [],
        Status.AT_BOUND: [bounded],
        Status.UNIDENTIFIED: [
            f"The data do not settle {listed(names, ~usable)}.",
            can_use,
            bounded,
        ],
        Status.LOGISTIC_LIMIT: [
            "No better than logistic regression: only differences between responses mean anything."
        ],
        Status.SEPARATED: ["Responses do not overlap, so the best fit is at infinity."]
        + ([can_use] if usable.any() else []),
        Status.NOT_CONVERGED: [
            f"The search was still gaining after {tried}; no estimate is given."
        ],
    }[Status(status)]
    if status == Status.UNIDENTIFIED and usable.all():
        sentences[0] = "The data leave a combination of the parameters unsettled."
    return " ".join(filter(None, sentences))


def explain_bracket(bracket: Floats, is_at_stimulus: bool) -> str:
    middle, below, above = bracket.tolist()
    if is_at_stimulus:
        return f"The boundary lies at the stimulus {middle:g}."
    return f"The boundary lies between the stimuli {below:g} and {above:g}, and is put midway."


def explain_absent(responses: Sequence[str], counts: Floats) -> str:
    absent = listed(responses, ~np.asarray(counts.any(axis=0)))
    return f"Never given: {absent}." if absent else ""

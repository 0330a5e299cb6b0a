"""Tries a user's own model for the promise on which resuming, growing and pairing all rest."""

from contextlib import suppress

import numpy as np

from cogsweep.runners.chunks import Chunk
from cogsweep.runners.failures import ModelError, blamed_on_the_model
from cogsweep.runners.study import Study
from cogsweep.simcore.errors import UserError


def check_repeatable(study: Study, gap: Chunk) -> None:
    """One participant's numbers at one point must be the same alone as in company."""
    count, participants = len(gap.places), gap.participants[:2]
    steps = sorted({0, min(1, count - 1), count // 2, count - 1})
    numbers = study.order[[gap.places[step] for step in steps]]
    with suppress(ModelError):  # the run itself reports that
        with blamed_on_the_model():
            together = study.simulate(numbers, participants)
            each = [study.simulate(number, participants[-1:]) for number in numbers[:, None]]
        for name in (measure.name for measure in study.numeric_measures):
            alone = [np.asarray(outputs[name], float)[0, 0] for outputs in each]
            if not np.allclose(np.asarray(together[name], float)[-1], alone, 1e-9, 1e-12, True):
                raise _refusal(study, name)


def _refusal(study: Study, name: str) -> UserError:
    paired = (
        "; or it cannot take paired blocks, so drop can_pair"
        if study.variations and study.model.can_pair
        else ""
    )
    return UserError(
        f"{study.model.name} gave another {name} when a participant ran again at the same point. "
        "Take random numbers from block.uniforms or block.normals, not from NumPy's generators, "
        f"and let nothing depend on what else is in the block{paired}"
    )

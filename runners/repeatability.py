"""Tries a user's own model for the promise on which resuming, growing and pairing all rest."""

from contextlib import suppress

import numpy as np

from cogsweep.runners.chunks import Chunk
from cogsweep.runners.failures import ModelError, blamed_on_the_model
from cogsweep.runners.study import Study
from cogsweep.simcore.errors import UserError


def check_repeatable(study: Study, gap: Chunk) -> None:
    """One participant's numbers at one point must be the same alone as in company."""
    numbers, participants = study.order[gap.places[:2]], gap.participants[:2]
    with suppress(ModelError):  # the run itself reports that
        with blamed_on_the_model():
            together = study.simulate(numbers, participants)
            alone = study.simulate(numbers[-1:], participants[-1:])
        for name in (measure.name for measure in study.numeric_measures):
            first, again = (np.asarray(x[name], float)[-1, -1] for x in (together, alone))
            if not np.allclose(first, again, rtol=1e-9, atol=1e-12, equal_nan=True):
                raise UserError(
                    f"{study.model.name} gave another {name} when a participant ran again at the "
                    "same point. Take random numbers from block.uniforms or block.normals, not "
                    "from NumPy's generators, and let nothing depend on what else is in the block"
                )

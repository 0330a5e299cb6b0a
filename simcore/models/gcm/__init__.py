"""The generalized context model (Nosofsky 1986), and its prototype twin.

d_ij = (sum_k w_k |x_ik - x_jk|^r)^(1/r)        s_ij = exp(-c d_ij^p)
P(J | i) is proportional to bias_J (sum over j in J of m_j s_ij)^gamma
"""

import numpy as np

from cogsweep.simcore.arrays import Floats, Points, compact
from cogsweep.simcore.choosing.responses import choice_model
from cogsweep.simcore.choosing.shares import share, shares
from cogsweep.simcore.choosing.stimuli import Stimuli
from cogsweep.simcore.fitting.gcm import Context
from cogsweep.simcore.models.gcm.kernel import fill_probabilities
from cogsweep.simcore.models.gcm.memory import remember
from cogsweep.simcore.models.gcm.packing import Settings
from cogsweep.simcore.parameters import Parameter

_LEARNERS = ("exemplar", "prototype")


def _settings(points: Points, stimuli: Stimuli) -> Settings:
    weights, bias = shares(points, "w", stimuli.features), shares(points, "bias", stimuli.responses)
    c, r, p, gamma = (np.array(compact(points[name])) for name in ("c", "r", "p", "gamma"))
    return Settings(weights, r, p, c, gamma, bias)


def _check(points: Points, stimuli: Stimuli) -> None:
    shares(points, "w", stimuli.features)
    shares(points, "bias", stimuli.responses)


def _predict(points: Points, stimuli: Stimuli) -> dict[str, Floats]:
    settings, learners = _settings(points, stimuli), points["learner"]
    is_exemplar = np.broadcast_to(compact(learners) == "exemplar", len(learners))
    probability = np.empty((len(is_exemplar), len(stimuli.values), len(stimuli.responses)))
    for learner, chosen in zip(_LEARNERS, (is_exemplar, ~is_exemplar), strict=True):
        if chosen.any():
            fill_probabilities(
                remember(stimuli, learner), settings, np.flatnonzero(chosen), probability
            )
    return {"probability": probability}


def _exponent(name: str, default: float, meaning: str) -> Parameter:
    return Parameter(name, default, meaning, at_least=1e-6, at_most=1e6, shared=True)


MODEL = choice_model(
    _predict,
    (
        Parameter(
            "learner",
            "exemplar",
            "stores every item, or each category's mean",
            choices=_LEARNERS,
            shared=True,
        ),
        Parameter("c", 1.0, "sensitivity: how fast similarity falls with distance", at_least=0),
        _exponent("r", 2.0, "distance metric: 1 is city-block, 2 is Euclidean"),
        _exponent("p", 1.0, "shape of that fall: 1 is exponential, 2 is Gaussian"),
        Parameter("gamma", 1.0, "how deterministic responding is", at_least=0, at_most=1e6),
        share("w_<feature>", "attention weights", shared=True),
        share("bias_<response>", "response biases"),
    ),
    has_memory=True,
    name="gcm",
    title="The generalized context model (Nosofsky 1986), with exemplars or prototypes",
    check=_check,
    likelihood=Context,
)

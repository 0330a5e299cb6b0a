"""Similarity that decays with distance: s = exp(-c d^p).

Choices depend only on ratios of similarities, so these functions compare two distances. Taking the
nearest stored item as the reference keeps its similarity at 1, however large c or d^p is.
"""

from cogsweep.simcore.elementary import LARGEST, exp
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import Lanes, maximum, minimum, where


@inline
def power_gap(log_distance: Lanes, log_reference: Lanes, p: Lanes) -> Lanes:
    """distance^p - reference^p. It is always finite, so that c = 0 times it is 0."""
    far, near = maximum(log_distance, log_reference), minimum(log_distance, log_reference)
    size = minimum(exp(p * far), LARGEST) * (1.0 - exp(p * (near - far)))
    return where(far == near, 0.0, where(log_distance > log_reference, size, -size))


@inline
def relative_similarity(log_distance: Lanes, log_reference: Lanes, c: Lanes, p: Lanes) -> Lanes:
    """The similarity at a distance, divided by the similarity at the reference distance."""
    return exp(-c * power_gap(log_distance, log_reference, p))

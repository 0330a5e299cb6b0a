"""Whether responses fail to overlap, so that the likelihood rises without end."""

import numpy as np

from cogsweep.simcore.arrays import Flags, Floats


def is_separated(x: Floats, counts: Floats) -> Flags:
    """For one feature, (problems, stimuli): whether some cut has each response on one side.

    Responses may meet at the cut itself. One that is never given can be put on either side.
    """
    first, last = _extents(x, counts)
    cuts = last[:, :, None]
    is_below, is_above = last[:, None] <= cuts, first[:, None] >= cuts
    others = ~np.eye(counts.shape[2], dtype=bool)
    divides = np.all(is_below | is_above, axis=2) & np.any(is_above & others, axis=2)
    is_spread = first.min(axis=1) < last.max(axis=1)
    return np.asarray((np.any(divides, axis=1) & is_spread) | np.isinf(first).any(axis=1))


def gap(x: Floats, counts: Floats) -> Floats:
    """For two separated responses, (3, problems): the boundary, and the stimuli on either side.

    It is midway between them, or at the one stimulus that drew both responses. If one response
    is never given, it is NaN.
    """
    first, last = _extents(x, counts)
    low, high = last.min(axis=1), first.max(axis=1)
    tested = counts.any(axis=2)
    below = np.where(tested & (x < high[:, None]), x, -np.inf).max(axis=1)
    above = np.where(tested & (x > low[:, None]), x, np.inf).min(axis=1)
    return np.where(np.isinf(low), np.nan, [(low + high) / 2, below, above])


def _extents(x: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """(problems, responses): the lowest and the highest stimulus that drew each."""
    drew, at = counts > 0, x[..., None]
    return np.where(drew, at, np.inf).min(axis=1), np.where(drew, at, -np.inf).max(axis=1)

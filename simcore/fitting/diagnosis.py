"""Says how far a fit can be trusted, from the directions in which its likelihood is flat."""

from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Flags, Floats, Ints
from cogsweep.simcore.fitting import separation
from cogsweep.simcore.fitting.likelihood import (
    BOUNDARY,
    CURVE,
    LEAST_LOG,
    SAME,
    Evaluated,
    Likelihood,
    Summit,
)
from cogsweep.simcore.fitting.linear import regression
from cogsweep.simcore.fitting.state import Problems

# A direction is flat if its standard error is over 100 times the size of its parameters.
_FLAT = 1e-4
# An estimate is usable if less than this share of its gradient lies in flat directions.
_LEAK = 0.02
_NUDGE = 1e-5
_UNFINISHED_GAIN = 1e-5


class Status(IntEnum):
    OK = 0
    AT_BOUND = 1
    UNIDENTIFIED = 2
    LOGISTIC_LIMIT = 3
    SEPARATED = 4
    NOT_CONVERGED = 5


class Fitted(NamedTuple):
    """A row for each problem. The columns of `reached` are those of `Likelihood.reported`."""

    summit: Summit
    log_likelihood: Floats
    probability: Floats
    n_parameters: Ints
    status: Ints
    reached: Floats
    is_usable: Flags
    is_at_bound: Flags  # (problems, parameters)
    lacks_memory: Flags  # no item is stored for some response
    # (3, problems): a boundary that is known only to lie between two stimuli, and those; or NaN.
    bracket: Floats


def diagnose(model: Likelihood, problems: Problems, x: Floats, summit: Summit) -> Fitted:
    """`x` is the features in the data's own units."""
    found, free = model.evaluate(problems, summit.values), model.layout.free
    values, height, rank = found.values, found.log_likelihood, _rank(model, problems)
    is_at_bound = _at_bounds(model, problems, values, rank)
    directions, is_flat = _flat_directions(model, found, is_at_bound[:, free])
    flat = is_flat.sum(axis=1)

    # Each status overrides those before it.
    status = np.where(is_at_bound.any(axis=1), Status.AT_BOUND, Status.OK)
    status[flat > 0] = Status.UNIDENTIFIED
    if summit.limit is not None:
        height = np.maximum(height, summit.limit[:, 0])  # it is a start, so this is only rounding
        is_enough = problems.counts.any(axis=2).sum(axis=1) > x.shape[2]
        status[(height - summit.limit[:, 0] < SAME) & is_enough] = Status.LOGISTIC_LIMIT
    is_apart = (flat > len(free) - rank) | (status == Status.LOGISTIC_LIMIT)
    if len(suspects := np.flatnonzero(is_apart)):
        is_apart[suspects] = _is_separated(model, problems.take(suspects), x[suspects])
    status[is_apart | ((flat > 0) & (height > -1e-6))] = Status.SEPARATED
    is_unfinished = summit.gain > np.where(flat > 0, SAME / 10, _UNFINISHED_GAIN)
    status[is_unfinished | ~np.isfinite(height)] = Status.NOT_CONVERGED
    stored = problems.memory[..., -1].sum(axis=2)
    lacks_memory = np.asarray((stored == 0).any(axis=1) & model.has_memory)
    status[lacks_memory], height[lacks_memory] = Status.UNIDENTIFIED, -np.inf

    reached = model.reported(values, problems)
    has_failed = lacks_memory | (status == Status.NOT_CONVERGED)
    is_usable = np.isfinite(reached) & ~has_failed[:, None]
    if len(some := np.flatnonzero(flat)):
        is_usable[some] &= _is_steady(
            model, problems.take(some), values[some], reached[some], directions[some], is_flat[some]
        )
    bracket = np.full((3, len(values)), np.nan)
    if model.is_one_curve:
        _judge_curve(model, x[..., 0], summit, status, reached[:, CURVE], is_usable[:, CURVE])
        bracket = _bracket(x[..., 0], problems.counts, found.probability, is_apart)
        bracket[:, is_usable[:, BOUNDARY] | has_failed] = np.nan
    n_parameters = (rank - np.count_nonzero(model.layout.sums)).clip(0)
    judged = status, reached, is_usable, is_at_bound, lacks_memory, bracket
    return Fitted(summit, height, found.probability, n_parameters, *judged)


def _at_bounds(model: Likelihood, problems: Problems, values: Floats, rank: Ints) -> Flags:
    # A logarithm at its floor has run away; it has not met a bound of the model's.
    is_low = (values <= problems.low) & (problems.low != LEAST_LOG)
    is_free = np.isin(np.arange(values.shape[1]), model.layout.free)
    # On a ridge, a climb can stop at a bound by chance.
    is_telling = rank == len(model.layout.free)
    return np.asarray((is_low | (values >= problems.high)) & is_free & is_telling[:, None])


def _judge_curve(
    model: Likelihood, x: Floats, summit: Summit, status: Ints, curve: Floats, is_usable: Flags
) -> None:
    """Amend, in place, each problem's boundary and slope and whether they can be used."""
    in_limit = status == Status.LOGISTIC_LIMIT
    if summit.limit is not None:
        curve[in_limit], is_usable[in_limit] = summit.limit[in_limit, 1:], True
    least, most = x.min(axis=1), x.max(axis=1)
    spare = (most - least) * np.where(in_limit, 1, model.extrapolates)
    is_far = ~((curve[:, 0] >= least - spare) & (curve[:, 0] <= most + spare))
    # Where a curve is logistic, its slope does not depend on where its boundary is.
    is_usable[is_far, 0], is_usable[is_far & (spare == 0), 1] = False, False
    is_usable[status == Status.SEPARATED] = False


def _flat_directions(
    model: Likelihood, found: Evaluated, is_at_bound: Flags
) -> tuple[Floats, Flags]:
    """The information's eigenvectors as columns, scaled to their parameters; and which are flat."""
    values, information = found.values, found.information
    size = np.where(is_at_bound, 0, np.maximum(1, np.abs(values[:, model.layout.free])))
    relative = np.nan_to_num(information * size[:, :, None] * size[:, None, :], posinf=0, neginf=0)
    relative += is_at_bound[:, :, None] * np.eye(size.shape[1])
    firmness, directions = np.linalg.eigh(relative)
    # With very many trials, a climb stops sooner on a slope and rounding is coarser.
    least = (
        _FLAT
        - 1e-9 * np.nan_to_num(found.log_likelihood, neginf=0)[:, None]
        + 1e-14 * firmness[:, -1:]
    )
    return directions * size[:, :, None], firmness < least


def _rank(model: Likelihood, problems: Problems) -> Ints:
    """How many parameters these stimuli could ever tell apart: the rank at a typical value."""
    tested = np.broadcast_to(problems.counts.any(axis=2, keepdims=True), problems.counts.shape)
    evenly = problems._replace(counts=tested.astype(float))
    rank = np.zeros(len(tested), np.int64)
    for typical in model.scattered(problems, 2).swapaxes(0, 1):
        if (rank == len(model.layout.free)).all():
            break
        information = model.evaluate(evenly, typical, smoothing=0.5).information
        firmness = np.linalg.eigvalsh(np.nan_to_num(information, posinf=0, neginf=0))
        rank = np.maximum(rank, (firmness > 1e-13 * (1 + firmness[:, -1:])).sum(axis=1))
    return rank


def _is_separated(model: Likelihood, problems: Problems, x: Floats) -> Flags:
    """With several features, separation shows as a flat direction that the design does not have."""
    if x.shape[2] == 1:
        return separation.is_separated(x[..., 0], problems.counts)
    plain = regression(replace(model.request, fixed={}, bounds={}))
    problems = plain.pose(x, problems.counts, problems.memory)
    found, free = plain.evaluate(problems, plain.search(problems).values), len(plain.layout.free)
    is_flat = _flat_directions(plain, found, np.zeros((len(x), free), bool))[1]
    return np.asarray(is_flat.sum(axis=1) > free - _rank(plain, problems))


def _is_steady(
    model: Likelihood,
    problems: Problems,
    values: Floats,
    reached: Floats,
    directions: Floats,
    is_flat: Flags,
) -> Flags:
    """Which of the reported values stay put as the parameters move in the flat directions."""
    leaked, moved = np.zeros((2, *reached.shape))
    for which in range(directions.shape[2]):
        nudged = values.copy()
        nudged[:, model.layout.free] += _NUDGE * directions[:, :, which]
        change = model.reported(model.rescaled(nudged), problems) - reached
        moved, leaked = np.hypot(moved, change), np.hypot(leaked, change * is_flat[:, which, None])
    return np.asarray(leaked <= _LEAK * moved)


def _bracket(x: Floats, counts: Floats, probability: Floats, is_apart: Flags) -> Floats:
    """From the responses if they are separated, and otherwise from a curve that is a step."""
    likelier = np.where(counts.any(axis=2, keepdims=True), probability > 0.5 + 1e-6, 0.0)
    sides = np.where(is_apart[:, None, None], counts, likelier)
    return np.where(separation.is_separated(x, sides), separation.gap(x, sides), np.nan)

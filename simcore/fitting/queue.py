"""Moves climbs into and out of the lanes."""

import math

from cogsweep.simcore.fitting.state import IDLE, WIDE, Climbs, Layout, Problems, Search, Trial
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import WIDTH

_FIRST_DAMPING = 1.0


@inline
def refill(
    ended: int, problems: Problems, layout: Layout, climbs: Climbs, trial: Trial, s: Search
) -> bool:
    """`ended` has a bit for each lane. Returns whether any lane still has a climb."""
    sharing = WIDTH if problems.counts.shape[1] >= WIDE else 1
    is_busy = False
    for first in range(0, WIDTH, sharing):
        if s.climb[first] != IDLE and ended >> first & 1:
            _finish(first, sharing, layout, climbs, trial, s)
        if s.climb[first] == IDLE and s.taken[0] < len(climbs.owner):
            for lane in range(first, first + sharing):
                _begin(s.taken[0], lane, sharing, problems, layout, climbs, trial, s)
            s.taken[0] += 1
        is_busy |= s.climb[first] != IDLE
    return is_busy


@inline
def _begin(
    climb: int,
    lane: int,
    sharing: int,
    problems: Problems,
    layout: Layout,
    climbs: Climbs,
    trial: Trial,
    s: Search,
) -> None:
    owner = climbs.owner[climb]
    if s.owner[lane] != owner:
        _take_data(owner, lane, sharing, problems, trial)
    s.climb[lane], s.owner[lane], s.steps[lane] = climb, owner, 0
    s.height.log_likelihood[lane], s.expected[lane] = -math.inf, 0
    s.damping[lane], s.firmness[lane] = _FIRST_DAMPING, 0
    for parameter in range(len(trial.values)):
        start = max(climbs.values[climb, parameter], problems.low[owner, parameter])
        trial.values[parameter, lane] = min(start, problems.high[owner, parameter])
    for a, parameter in enumerate(layout.free):
        # With no gradient, a start that cannot be evaluated ends at once.
        s.values[a, lane], s.height.gradient[a, lane] = trial.values[parameter, lane], math.nan
        s.low[a, lane] = problems.low[owner, parameter]
        s.high[a, lane] = problems.high[owner, parameter]


@inline
def _take_data(owner: int, lane: int, sharing: int, problems: Problems, trial: Trial) -> None:
    last = problems.counts.shape[1] - 1
    for row in range(len(trial.counts)):
        stimulus = row * sharing + lane % sharing
        for k in range(problems.features.shape[2]):
            trial.features[row, k, lane] = problems.features[owner, min(stimulus, last), k]
        for j in range(problems.counts.shape[2]):
            trial.counts[row, j, lane] = (
                0 if stimulus > last else problems.counts[owner, stimulus, j]
            )
    for j in range(problems.memory.shape[1]):
        for item in range(problems.memory.shape[2]):
            for k in range(problems.memory.shape[3]):
                trial.memory[j, k, item, lane] = problems.memory[owner, j, item, k]


@inline
def _finish(
    lane: int, sharing: int, layout: Layout, climbs: Climbs, trial: Trial, s: Search
) -> None:
    climb = s.climb[lane]
    climbs.log_likelihood[climb] = s.height.log_likelihood[lane]
    climbs.gain[climb] = s.expected[lane]
    for parameter in range(len(trial.values)):
        climbs.values[climb, parameter] = trial.values[parameter, lane]
    for a, parameter in enumerate(layout.free):
        climbs.values[climb, parameter] = s.values[a, lane]
    if climbs.most_steps == 0:
        for stimulus in range(climbs.probability.shape[1]):
            row, holder = stimulus // sharing, lane + stimulus % sharing
            for j in range(climbs.probability.shape[2]):
                climbs.probability[climb, stimulus, j] = trial.probability[row, j, holder]
        for a in range(len(layout.free)):
            for b in range(len(layout.free)):
                cell = max(a, b), min(a, b), lane
                climbs.information[climb, a, b] = trial.height.information[cell]
    for other in range(lane, lane + sharing):
        # Minus infinity keeps an idle lane from asking for more damping.
        s.climb[other], s.height.log_likelihood[other] = IDLE, -math.inf

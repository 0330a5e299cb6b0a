"""Damped Newton steps within bounds, with a climb in each lane.

Numba cannot cache a kernel that takes a function, so the model calls the optimiser:

    while advance(...):
        add every stimulus at `trial.values`
"""

import math

from cogsweep.simcore.elementary import exp, log
from cogsweep.simcore.fitting import queue
from cogsweep.simcore.fitting.choices import add
from cogsweep.simcore.fitting.state import WIDE, Climbs, Height, Layout, Problems, Search, Trial
from cogsweep.simcore.jit import inline, jit_in_place
from cogsweep.simcore.lanes import (
    Lanes,
    load,
    maximum,
    minimum,
    spread,
    store,
    total,
    true_lanes,
    where,
)

_LEAST_DAMPING = 1e-13
_MOST_FACTORINGS = 60
# A step may change a parameter by this many times 1 + its size.
_REACH = 2.0
# A gain this small, relative to the log-likelihood, is too near rounding error to judge.
_ROUNDING = 1e-13


@jit_in_place
def advance(problems: Problems, layout: Layout, climbs: Climbs, trial: Trial, s: Search) -> bool:
    """Judge the values just tried, and set the next. False once every climb has ended."""
    ended = 0
    if s.taken[0]:
        if problems.counts.shape[1] >= WIDE:
            _sum_lanes(trial.height)
        _keep_sums_in_height(layout, trial, s)
        _judge(layout, trial, s)
        if climbs.most_steps:
            _solve(s)
            _propose(layout, trial, s)
        height = load(s.height.log_likelihood, 0)
        is_worthwhile = load(s.expected, 0) > climbs.tolerance - _ROUNDING * height
        ended = true_lanes(~(is_worthwhile & (load(s.steps, 0) <= climbs.most_steps)))
    is_busy = queue.refill(ended, problems, layout, climbs, trial, s)
    _keep_sums_in_values(layout, trial)
    store(trial.height.log_likelihood, 0, spread(0.0))
    for a in range(len(layout.free)):
        store(trial.height.gradient, a, spread(0.0))
        for b in range(a + 1):
            store(trial.height.information, (a, b), spread(0.0))
    return is_busy


@inline
def _sum_lanes(height: Height) -> None:
    store(height.log_likelihood, 0, spread(total(load(height.log_likelihood, 0))))
    for a in range(len(height.gradient)):
        store(height.gradient, a, spread(total(load(height.gradient, a))))
        for b in range(a + 1):
            store(height.information, (a, b), spread(total(load(height.information, (a, b)))))


@inline
def _judge(layout: Layout, trial: Trial, s: Search) -> None:
    """Keep a step that went up, and damp the next by how well the last kept its promise."""
    tried, best = trial.height, s.height
    gained = load(tried.log_likelihood, 0) - load(best.log_likelihood, 0)
    is_better, expected, damping = gained > 0.0, load(s.expected, 0), load(s.damping, 0)
    firmer = maximum(3.0 * damping, load(s.firmness, 0))
    looser = where(gained > 0.7 * expected, 0.15 * damping, damping)
    store(s.damping, 0, maximum(where(gained > 0.1 * expected, looser, firmer), _LEAST_DAMPING))
    add(s.steps, 0, spread(1.0))
    higher = where(is_better, load(tried.log_likelihood, 0), load(best.log_likelihood, 0))
    store(best.log_likelihood, 0, higher)
    for a in range(len(layout.free)):
        store(s.values, a, where(is_better, load(trial.values, layout.free[a]), load(s.values, a)))
        store(best.gradient, a, where(is_better, load(tried.gradient, a), load(best.gradient, a)))
        for b in range(a + 1):
            new, old = load(tried.information, (a, b)), load(best.information, (a, b))
            store(best.information, (a, b), where(is_better, new, old))


@inline
def _is_held(s: Search, a: int) -> Lanes:
    """Whether a parameter is at a bound and pushing against it."""
    value, gradient = load(s.values, a), load(s.height.gradient, a)
    is_held: Lanes = ((value <= load(s.low, a)) & (gradient <= 0.0)) | (
        (value >= load(s.high, a)) & (gradient >= 0.0)
    )
    return is_held


@inline
def _solve(s: Search) -> None:
    """(information + damping) step = gradient, with enough damping for the step to go uphill."""
    for _ in range(_MOST_FACTORINGS):
        failed = _factor(s) & (load(s.height.log_likelihood, 0) > -math.inf)
        if not true_lanes(failed):
            break
        damping = load(s.damping, 0)
        store(s.damping, 0, where(failed, maximum(5.0 * damping, 1e-9), damping))
    places = len(s.step)
    for a in range(places):
        summed = load(s.height.gradient, a)
        for b in range(a):
            summed -= load(s.factor, (a, b)) * load(s.step, b)
        store(s.step, a, summed)
    for a in range(places - 1, -1, -1):
        summed = load(s.step, a) * load(s.factor, (a, a))
        for b in range(a + 1, places):
            summed -= load(s.factor, (b, a)) * load(s.step, b)
        store(s.step, a, summed)


@inline
def _factor(s: Search) -> Lanes:
    """L D L', with L below the diagonal, 1 / D on it and (L D)' above. True where a D is not > 0.

    A held parameter has 1 / D = 0, which takes it out of the equations.
    """
    failed = spread(0.0) > 0.0
    for a in range(len(s.step)):
        pivot = load(s.height.information, (a, a)) + load(s.damping, 0)
        for b in range(a):
            summed = load(s.height.information, (a, b))
            for k in range(b):
                summed -= load(s.factor, (a, k)) * load(s.factor, (k, b))
            lower = summed * load(s.factor, (b, b))
            store(s.factor, (b, a), summed)
            store(s.factor, (a, b), lower)
            pivot -= lower * summed
        is_held = _is_held(s, a)
        failed |= ~(is_held | (pivot > 0.0))
        store(s.factor, (a, a), where(is_held, 0.0, 1.0 / pivot))
    return failed


@inline
def _propose(layout: Layout, trial: Trial, s: Search) -> None:
    rise, squares, longest = spread(0.0), spread(0.0), spread(1.0)
    for a in range(len(layout.free)):
        step = load(s.step, a)
        rise += step * load(s.height.gradient, a)
        squares += step * step
        longest = maximum(longest, abs(step) / (_REACH * (1.0 + abs(load(s.values, a)))))
    share = 1.0 / longest
    store(s.expected, 0, rise * share * (1.0 - 0.5 * share))
    store(s.firmness, 0, rise * longest / squares)
    for a in range(len(layout.free)):
        moved = load(s.values, a) + share * load(s.step, a)
        store(
            trial.values, layout.free[a], minimum(maximum(moved, load(s.low, a)), load(s.high, a))
        )


@inline
def _keep_sums_in_values(layout: Layout, trial: Trial) -> None:
    for in_logs in range(2):
        if not layout.sums[in_logs]:
            continue
        summed = spread(0.0)
        for a, parameter in enumerate(layout.free):
            if layout.members[in_logs, a]:
                value = load(trial.values, parameter)
                summed += exp(value) if in_logs else value
        excess = summed / layout.sums[in_logs]
        for a, parameter in enumerate(layout.free):
            if layout.members[in_logs, a]:
                value = load(trial.values, parameter)
                store(trial.values, parameter, value - log(excess) if in_logs else value / excess)


@inline
def _keep_sums_in_height(layout: Layout, trial: Trial, s: Search) -> None:
    """Allow for the rescaling in `_keep_sums_in_values`, whose Jacobian is I - x y'.

    Moving along x then changes nothing, so y y' is added to give that direction a curvature.
    """
    height, x, y, pulled = trial.height, trial.terms.by_place[0], trial.terms.by_place[1], s.step
    for in_logs in range(2):
        if not layout.sums[in_logs]:
            continue
        along_gradient, along_twice = spread(0.0), spread(1.0)
        for a, parameter in enumerate(layout.free):
            share, one = spread(0.0), spread(layout.members[in_logs, a])
            if layout.members[in_logs, a]:
                value = load(trial.values, parameter)
                share = (exp(value) if in_logs else value) / layout.sums[in_logs]
            store(x, a, one if in_logs else share)
            store(y, a, share if in_logs else one)
        for a in range(len(x)):
            summed = spread(0.0)
            for b in range(len(x)):
                summed += load(height.information, (max(a, b), min(a, b))) * load(x, b)
            store(pulled, a, summed)
            along_gradient += load(x, a) * load(height.gradient, a)
            along_twice += load(x, a) * summed
        for a in range(len(x)):
            add(height.gradient, a, -along_gradient * load(y, a))
            for b in range(a + 1):
                change = load(y, a) * (along_twice * load(y, b) - load(pulled, b))
                add(height.information, (a, b), change - load(pulled, a) * load(y, b))

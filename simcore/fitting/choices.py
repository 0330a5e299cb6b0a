"""The log-likelihood of choices, sum n ln p, and its derivatives, from a model's log strengths u.

p = (1 - lapse) softmax(u) + lapse / K. In terms of u, the gradient is a residual for each response,
and minus the Hessian is diag(own) - p shared' - shared p'. The chain rule does the rest.
"""

import math

import numpy as np

from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.choice import choose_rows
from cogsweep.simcore.elementary import log
from cogsweep.simcore.fitting.state import FIXED, Climbs, Layout, Trial
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import Index, Lanes, load, maximum, spread, store

# Rows of `Terms.by_response`.
_SOFTMAX, _RESIDUAL, _OWN, _SHARED, _WITH_LAPSE = range(5)
# The square of its reciprocal is finite.
_LEAST_PROBABILITY = 1e-140


@inline
def add(array: Floats, index: Index, more: Lanes) -> None:
    store(array, index, load(array, index) + more)


@inline
def add_stimulus(row: int, layout: Layout, climbs: Climbs, trial: Trial) -> None:
    """Add a row of the data to `trial.height`, once the model has filled `trial.terms`."""
    terms, softmax = trial.terms, trial.terms.by_response[_SOFTMAX]
    responses = spread(0.0)
    for j in range(len(softmax)):
        store(softmax, j, load(terms.strength, j))
        responses += load(trial.counts, (row, j))
    choose_rows(softmax)
    # Fisher's information is the one that counts would give if they matched the model.
    is_fisher = climbs.most_steps == 0
    if layout.lapse == FIXED:
        _weigh(row, responses, is_fisher, trial)
    else:
        _weigh_with_lapses(row, responses, is_fisher, layout, trial)
    _chain(layout, trial)


@inline
def _weigh(row: int, responses: Lanes, is_fisher: bool, trial: Trial) -> None:
    strength, by_response = trial.terms.strength, trial.terms.by_response
    strongest, likeliest = spread(-math.inf), spread(0.0)
    for j in range(len(strength)):
        strongest = maximum(strongest, load(strength, j))
        likeliest = maximum(likeliest, load(by_response, (_SOFTMAX, j)))
    # Taken from the strengths, ln p is exact even where p has underflowed.
    summed = responses * log(likeliest)
    for j in range(len(strength)):
        p, n = load(by_response, (_SOFTMAX, j)), load(trial.counts, (row, j))
        summed += n * (load(strength, j) - strongest)
        store(trial.probability, (row, j), p)
        store(by_response, (_RESIDUAL, j), spread(0.0) if is_fisher else n - responses * p)
        store(by_response, (_OWN, j), responses * p)
    add(trial.height.log_likelihood, 0, summed)


@inline
def _weigh_with_lapses(
    row: int, responses: Lanes, is_fisher: bool, layout: Layout, trial: Trial
) -> None:
    by_response, height = trial.terms.by_response, trial.height
    lapse, chance = load(trial.values, layout.lapse), 1 / len(trial.terms.strength)
    all_meant, all_doubt, all_with_lapse = spread(0.0), spread(0.0), spread(0.0)
    last = len(layout.free) - 1
    for j in range(len(trial.terms.strength)):
        softmax = load(by_response, (_SOFTMAX, j))
        p = maximum((1.0 - lapse) * softmax + lapse * chance, _LEAST_PROBABILITY)
        n, inverse = load(trial.counts, (row, j)), 1.0 / p
        store(trial.probability, (row, j), p)
        add(height.log_likelihood, 0, n * log(p))
        n = responses * p if is_fisher else n
        guessed = lapse * chance * inverse
        meant, with_lapse = n * (1.0 - guessed), n * softmax * chance * inverse * inverse
        store(by_response, (_RESIDUAL, j), meant)
        store(by_response, (_SHARED, j), meant * guessed)
        store(by_response, (_WITH_LAPSE, j), with_lapse)
        all_meant += meant
        all_doubt += meant * guessed
        all_with_lapse += with_lapse
        if _is_lapse_free(layout):
            slope = (chance - softmax) * inverse
            add(height.gradient, last, n * slope)
            add(height.information, (last, last), n * slope * slope)
    for j in range(len(trial.terms.strength)):
        softmax, doubt = load(by_response, (_SOFTMAX, j)), load(by_response, (_SHARED, j))
        add(by_response, (_RESIDUAL, j), -all_meant * softmax)
        store(by_response, (_OWN, j), all_meant * softmax - doubt)
        store(by_response, (_SHARED, j), 0.5 * (all_meant + all_doubt) * softmax - doubt)
        with_lapse = load(by_response, (_WITH_LAPSE, j)) - all_with_lapse * softmax
        for slot in range(layout.place.shape[1] if _is_lapse_free(layout) else 0):
            if layout.place[j, slot] != FIXED:
                slope = load(trial.terms.slope, (j, slot))
                add(height.information, (last, layout.place[j, slot]), with_lapse * slope)


@inline
def _is_lapse_free(layout: Layout) -> bool:
    return len(layout.free) > 0 and layout.free[len(layout.free) - 1] == layout.lapse


@inline
def _chain(layout: Layout, trial: Trial) -> None:
    terms, height, by_place = trial.terms, trial.height, trial.terms.by_place
    # With no lapses `shared` is own / 2, and the last two products are alike.
    has_lapses = layout.lapse != FIXED
    for a in range(np.uint64(len(layout.free))):
        store(by_place, (0, a), spread(0.0))
        store(by_place, (1, a), spread(0.0))
    for j in range(np.uint64(len(terms.strength))):
        p = load(terms.by_response, (_SOFTMAX, j))
        residual = load(terms.by_response, (_RESIDUAL, j))
        own = load(terms.by_response, (_OWN, j))
        shared = load(terms.by_response, (_SHARED, j)) if has_lapses else own
        for slot in range(layout.place.shape[1]):
            a, slope = layout.place[j, np.uint64(slot)], load(terms.slope, (j, slot))
            if a == FIXED:
                continue
            add(height.gradient, a, residual * slope)
            add(by_place, (0, a), p * slope)
            add(by_place, (1, a), shared * slope)
            for other in range(np.uint64(slot + 1)):
                b = layout.place[j, other]
                if b != FIXED:
                    summed = load(height.information, (a, b)) + own * slope * load(
                        terms.slope, (j, other)
                    )
                    summed -= residual * load(terms.curvature, (j, slot, other))
                    store(height.information, (a, b), summed)
    for first, second in ((0, 1), (1, 0)):
        for a in range(len(layout.free) if has_lapses or second else 0):
            factor = -load(by_place, (first, a))
            for b in range(a + 1):
                add(height.information, (a, b), factor * load(by_place, (second, b)))

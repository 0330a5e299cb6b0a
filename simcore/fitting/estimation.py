"""Fits a model to groups' data, with bootstrap intervals and cross-validation."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints
from cogsweep.simcore.fitting.diagnosis import Fitted, Status, diagnose
from cogsweep.simcore.fitting.likelihood import BOUNDARY, Likelihood
from cogsweep.simcore.fitting.state import WIDE, Problems

# Bounds the memory of the problems that are fitted at once, with all of their starts.
_VALUES_AT_ONCE = 2**22
# A fit that has run away would take a probability this small to 0.
_VANISHING = 1e-6


class Estimated(NamedTuple):
    """`estimate`, `low` and `high` are like `Fitted.reached`, with NaN where nothing is known."""

    fitted: Fitted
    estimate: Floats
    low: Floats
    high: Floats
    cv_log_likelihood: Floats


def problems_at_once(model: Likelihood, stimuli: int, items: int) -> int:
    features, responses = len(model.request.features), len(model.request.responses)
    each = 128 * (stimuli + len(model.names)) + len(model.names) ** 2
    return max(1, _VALUES_AT_ONCE // (each + (stimuli + items) * responses * features))


@np.errstate(all="ignore")
def estimate(
    model: Likelihood,
    data: tuple[Floats, Floats, Floats],
    generator_of: Callable[[int], np.random.Generator],
    bootstrap: int,
    cross_validate: bool,
    refitted: Callable[[int], None] = lambda count: None,
) -> Estimated:
    """`data` is the features, counts and memory, shaped as in `Problems` but in their own units.

    `refitted` is told of each batch of refits, for a progress bar.
    """
    x, problems = data[0], model.pose(*data)
    fitted = diagnose(model, problems, x, model.search(problems))
    values = np.where(fitted.is_usable, fitted.reached, np.nan)
    # In the limit any one value is arbitrary, but differences between them are not.
    in_limit, parameters = fitted.status == Status.LOGISTIC_LIMIT, slice(len(model.names))
    values[in_limit, parameters] = fitted.reached[in_limit, parameters]
    low, high = np.full((2, *values.shape), np.nan)
    refits = _Refits(model, problems, x, fitted, refitted)
    if bootstrap:
        for groups, replicates in refits.replicates(generator_of, bootstrap):
            low[groups], high[groups] = percentiles(replicates)
        is_given = fitted.is_usable.copy()
        is_given[in_limit, parameters] = False
        if model.is_one_curve:
            is_given[:, BOUNDARY] |= ~np.isnan(fitted.bracket[0])
        low, high = np.where(is_given, [low, high], np.nan)
    if model.is_one_curve:
        middle, below, above = fitted.bracket
        values[:, BOUNDARY] = np.where(np.isnan(middle), values[:, BOUNDARY], middle)
        low[:, BOUNDARY], high[:, BOUNDARY] = (
            np.fmin(low[:, BOUNDARY], below),
            np.fmax(high[:, BOUNDARY], above),
        )
    held_out = refits.held_out() if cross_validate else np.full(len(x), np.nan)
    return Estimated(fitted, values, low, high, held_out)


class _Refits(NamedTuple):
    model: Likelihood
    problems: Problems
    x: Floats
    fitted: Fitted
    refitted: Callable[[int], None]

    @property
    def at_once(self) -> int:
        return problems_at_once(self.model, self.x.shape[1], self.problems.memory.shape[2])

    def replicates(
        self, generator_of: Callable[[int], np.random.Generator], count: int
    ) -> Iterator[tuple[Ints, Floats]]:
        """Some groups, and what is reported for (groups, count) redrawn sets of their responses."""
        has_estimates = ~np.isin(self.fitted.status, (Status.SEPARATED, Status.NOT_CONVERGED))
        trials = self.problems.counts.sum(axis=2).astype(np.int64)
        chances = self.fitted.probability / self.fitted.probability.sum(axis=2, keepdims=True)
        for groups in _batches(np.flatnonzero(has_estimates), max(1, self.at_once // count)):
            generators, found = [generator_of(group) for group in groups.tolist()], []
            for size in map(len, _batches(np.arange(count), self.at_once)):
                drawn = [
                    random.multinomial(trials[group], chances[group], (size, trials.shape[1]))
                    for group, random in zip(groups, generators, strict=True)
                ]
                owners = np.repeat(groups, size)
                refit = self._refit(owners, np.concatenate(drawn).astype(float))
                values = _limits(self.model, refit, self.fitted.reached[owners])
                found.append(values.reshape(len(groups), size, -1))
            yield groups, np.concatenate(found, axis=1)

    def held_out(self) -> Floats:
        """The sum over stimuli of each one's log-likelihood under a fit to the others."""
        groups, stimuli, _ = self.x.shape
        scores = []
        for folds in _batches(np.arange(groups * stimuli), self.at_once):
            owners, left_out = np.divmod(folds, stimuli)
            counts, cells = self.problems.counts[owners], (np.arange(len(folds)), left_out)
            withheld, counts[cells] = counts[cells], 0
            refit = self._refit(owners, counts)
            p = refit.probability[cells]
            ran_away = np.isin(refit.status, (Status.SEPARATED, Status.UNIDENTIFIED))
            p[ran_away[:, None] & (p < _VANISHING)] = 0
            scores.append(np.where(withheld > 0, withheld * np.log(p), 0).sum(axis=1))
        total = np.concatenate(scores).reshape(groups, stimuli).sum(axis=1)
        # Nothing says where in the gap between separated responses a fold puts its boundary.
        return np.where((stimuli > 1) & (self.fitted.status != Status.SEPARATED), total, np.nan)

    def _refit(self, owners: Ints, counts: Floats) -> Fitted:
        problems = self.problems.take(owners)._replace(counts=counts)
        if self.x.shape[1] >= WIDE:  # so much data stays near the summit that it had
            summit = self.model.best_of(problems, self.fitted.summit.values[owners, None])
        else:
            summit = self.model.search(problems)
        self.refitted(len(owners))
        return diagnose(self.model, problems, self.x[owners], summit)


def _limits(model: Likelihood, refit: Fitted, original: Floats) -> Floats:
    """A value that has run away counts as infinite, wherever its climb happened to stop."""
    ran_away = ~refit.is_usable & (np.abs(refit.reached) > np.abs(original))
    values = np.where(ran_away, np.sign(refit.reached) * np.inf, refit.reached)
    for column, name in enumerate(model.names):
        parameter = model.request.parameters[name]
        if np.isfinite(parameter.at_most):
            values[:, column] = refit.reached[:, column]
    if model.is_one_curve:
        values[:, BOUNDARY] = np.where(
            np.isnan(refit.bracket[0]), refit.reached[:, BOUNDARY], refit.bracket[0]
        )
    return values


def percentiles(replicates: Floats) -> tuple[Floats, Floats]:
    """Along the second axis. A replicate with no value might lie in either tail."""
    rank = max(0, int(0.025 * (replicates.shape[1] + 1)) - 1)
    low, high = (
        np.sort(np.where(np.isnan(x), -np.inf, x), axis=1)[:, rank]
        for x in (replicates, -replicates)
    )
    return low, -high


def _batches(values: Array, size: int) -> Iterator[Array]:
    return (values[start : start + size] for start in range(0, len(values), size))

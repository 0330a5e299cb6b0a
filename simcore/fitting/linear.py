"""Fits `logistic` and `slp`, whose strengths come from d_j = b_j + sum_k w_kj F_k."""

from dataclasses import replace

import numpy as np

from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.elementary import exp, log
from cogsweep.simcore.fitting.choices import add_stimulus
from cogsweep.simcore.fitting.likelihood import ROUGH, Likelihood, Request, Summit
from cogsweep.simcore.fitting.newton import advance
from cogsweep.simcore.fitting.state import FIXED, Climbs, Layout, Problems, Search, Trial
from cogsweep.simcore.jit import inline, jit_in_place
from cogsweep.simcore.lanes import Lanes, load, minimum, spread, store, where
from cogsweep.simcore.parameters import Parameter

# For the perceptron's starts: the SDs of the tilts, the shares of stimuli with every net input
# below 0, and the highest net inputs of those with no tilt. Below -40 a sigmoid is the exponential
# to the last digit, so the first of those is logistic regression itself.
_TILTS = 5, 15, 40, 15, 2
_UNSATURATED = 0.5, 0.9, 0.75, 0.97
_SHIFTS = -40, 0, 4, 10


@inline
def _term(trial: Trial, row: int, slot: int) -> Lanes:
    return load(trial.features, (row, slot - 1)) if slot else spread(1.0)


@inline
def _net(trial: Trial, row: int, j: int) -> Lanes:
    slots, net = trial.terms.slope.shape[1], spread(0.0)
    for slot in range(slots):
        net += load(trial.values, j * slots + slot) * _term(trial, row, slot)
    return net


@jit_in_place
def _logistic(problems: Problems, layout: Layout, climbs: Climbs, trial: Trial, s: Search) -> None:
    terms = trial.terms
    while advance(problems, layout, climbs, trial, s):
        for row in range(len(trial.counts)):
            for j in range(len(terms.strength)):
                store(terms.strength, j, _net(trial, row, j))
                for slot in range(terms.slope.shape[1]):
                    store(terms.slope, (j, slot), _term(trial, row, slot))
            add_stimulus(row, layout, climbs, trial)


@jit_in_place
def _perceptron(
    problems: Problems, layout: Layout, climbs: Climbs, trial: Trial, s: Search
) -> None:
    """u = ln s, whose derivatives by d are 1 - s and -s (1 - s)."""
    terms = trial.terms
    while advance(problems, layout, climbs, trial, s):
        for row in range(len(trial.counts)):
            for j in range(len(terms.strength)):
                net = _net(trial, row, j)
                odds = exp(-abs(net))
                larger = 1.0 / (1.0 + odds)
                store(terms.strength, j, minimum(net, 0.0) - log(1.0 + odds))
                rest, bend = where(net > 0.0, odds * larger, larger), -odds * larger * larger
                for slot in range(terms.slope.shape[1]):
                    term = _term(trial, row, slot)
                    store(terms.slope, (j, slot), rest * term)
                    for other in range(slot + 1):
                        curvature = bend * term * _term(trial, row, other)
                        store(terms.curvature, (j, slot, other), curvature)
            add_stimulus(row, layout, climbs, trial)


class _Linear(Likelihood):
    def arrange(self) -> tuple[list[str], list[list[str]]]:
        features, responses = self.request.features, self.request.responses
        self.rows = [[f"b_{j}", *(f"w_{k}_{j}" for k in features)] for j in responses]
        # Centring mixes the weights into the biases, which could not then be held.
        self.is_centred = not any(self.is_constrained(row[0]) for row in self.rows)
        return [name for row in self.rows for name in row], self.rows

    def nets(self, values: Floats) -> Floats:
        """A view of the values as (..., responses, bias and weights)."""
        shape = len(self.rows), len(self.rows[0])
        return values[..., : shape[0] * shape[1]].reshape(*values.shape[:-1], *shape)

    def standard(self, centre: Floats, unit: Floats) -> tuple[Floats, Floats]:
        return centre * self.is_centred, unit

    def inward(self, values: Floats, centre: Floats, unit: Floats) -> Floats:
        inner = np.tile(values, (len(unit), 1))
        self.nets(inner)[..., 1:] *= unit[:, None]
        return inner

    def outward(self, values: Floats, problems: Problems) -> Floats:
        values = values.copy()
        nets = self.nets(values)
        nets[..., 1:] /= problems.unit[:, None]
        nets[..., 0] -= (nets[..., 1:] * problems.centre[:, None]).sum(axis=-1)
        return values

    def scattered(self, problems: Problems, count: int) -> Floats:
        values = np.tile(self.normals(count, len(self.names)), (len(problems.low), 1, 1))
        nets = self.nets(values)
        nets[..., 1:] /= np.sqrt(len(self.request.features))
        nets[..., 0] -= (nets[..., 1:] * problems.features.mean(axis=1)[:, None, None]).sum(axis=-1)
        values[..., nets[0, 0].size :] = 0.1  # the lapse rate
        return values

    def crossing(self, values: Floats, problems: Problems) -> tuple[Floats, Floats]:
        bias, weight = (self.nets(values)[:, 1] - self.nets(values)[:, 0]).T
        return -bias / weight, weight

    def _regression(self, problems: Problems) -> Summit:
        """Logistic regression with the same fixed weights."""
        fixed = {n: x for n, x in self.request.fixed.items() if n != "lapse"}
        plain = regression(replace(self.request, fixed=fixed))
        low, high = np.zeros((2, len(problems.low), len(plain.names)))
        for limits, own in ((low, problems.low), (high, problems.high)):
            self.nets(limits)[:] = self.nets(own)
            limits[:, [plain.names.index(name) for name in plain.references()]] = 0
        return plain.search(problems._replace(low=low, high=high))


class Logistic(_Linear):
    usually_fixed = ("lapse",)
    extrapolates = 1
    kernel = staticmethod(_logistic)

    def arrange(self) -> tuple[list[str], list[list[str]]]:
        names, slots = super().arrange()
        return [*names, "lapse"], slots

    def references(self) -> dict[str, float]:
        """For the bias and for each feature, the first response's is 0 unless another is fixed."""
        references = {}
        for names in zip(*self.rows, strict=True):
            unbounded = [name for name in names if name not in self.request.bounds]
            if unbounded and not self.request.fixed.keys() & names:
                references[unbounded[0]] = 0.0
        return references

    def cautions(self) -> list[str]:
        cautions = []
        for first, *others in zip(*self.rows, strict=True):
            fixed = [name for name in others if name in self.request.fixed]
            if len(fixed) == 1 and not self.is_constrained(first):
                cautions.append(
                    f"Fixing {fixed[0]} alone constrains nothing, as only differences between "
                    f"responses matter. To fix a difference, also set {first} = 0."
                )
        return cautions

    def outward(self, values: Floats, problems: Problems) -> Floats:
        values = super().outward(values, problems)
        if self.is_centred:
            biases = self.nets(values)[..., 0]
            biases -= biases[:, :1].copy()
        return values

    def search(self, problems: Problems) -> Summit:
        if self.layout.lapse == FIXED:  # there is then one summit
            return self.best_of(problems, np.zeros_like(problems.low)[:, None])
        # Lapses explain stray responses, so the curve is steeper than regression makes it.
        plain = self._regression(problems).values
        steeper = plain[:, None] * np.array([1, 1, 1.5, 2.5, 4, 8])[:, None]
        steeper[..., -1] = 0, 0.02, 0.05, 0.1, 0.2, 0.1
        anywhere = 5 * self.scattered(problems, 10 if self.is_one_curve else 42)
        anywhere[:, ::2] += 3 * plain[:, None]
        anywhere[..., -1] = 0.1
        return self.best_of(problems, np.hstack([steeper, anywhere]))


class Perceptron(_Linear):
    kernel = staticmethod(_perceptron)
    rough = ROUGH._replace(most_steps=30)  # by then, those still climbing are on ridges

    def search(self, problems: Problems) -> Summit:
        """Most random starts end below logistic regression, so most starts here begin from it.

        Adding one vector to every response leaves the regression as it is, and moves the places
        where the sigmoids saturate.
        """
        plain = self._regression(problems)
        nets, features = self.nets(plain.values), len(self.request.features)
        if not any(self.is_constrained(name) for row in self.rows for name in row[1:]):
            nets = nets - nets.mean(axis=1, keepdims=True)
        tilted, scattered = (20, 12) if self.is_one_curve else (104, 20)
        tilts = self.normals(tilted, features) * np.resize(_TILTS, (tilted, 1))
        tilts = np.vstack([np.zeros((len(_SHIFTS), features)), tilts])
        starts = np.repeat(nets[:, None], len(tilts), axis=1)
        starts[..., 1:] += tilts[:, None]

        tops = (nets[:, None, :, 0] + _dot(problems.features, nets[..., 1:])).max(axis=2)
        tops = np.sort(tops[:, None] + _dot(tilts[None], problems.features), axis=2)
        unsaturated = np.append(np.ones(len(_SHIFTS)), np.resize(_UNSATURATED, tilted))
        ranks = (unsaturated * (tops.shape[2] - 1)).astype(int)
        starts[..., 0] -= tops[:, np.arange(len(tilts)), ranks, None]
        starts[:, : len(_SHIFTS), :, 0] += np.array(_SHIFTS)[:, None]

        anywhere = self.scattered(problems, scattered) * np.resize([8, 3, 8, 20], (scattered, 1))
        starts = np.hstack([starts.reshape(*starts.shape[:2], -1), anywhere])
        summit = self.best_of(problems, starts)
        limit = [plain.log_likelihood]
        if self.is_one_curve:
            boundary, slope = super().crossing(plain.values, problems)
            limit += [
                problems.centre[:, 0] + problems.unit[:, 0] * boundary,
                slope / problems.unit[:, 0],
            ]
        return summit._replace(limit=np.column_stack(limit)) if self.is_centred else summit

    def crossing(self, values: Floats, problems: Problems) -> tuple[Floats, Floats]:
        boundary, weight = super().crossing(values, problems)
        bias, first_weight = self.nets(values)[:, 0].T
        return boundary, weight / (1 + np.exp(bias + first_weight * boundary))


def regression(request: Request) -> Logistic:
    """Logistic regression with no lapses, for any choice model's data."""
    own = {"lapse": Parameter("lapse", 0.0, "")}
    for j in request.responses:
        names = f"b_{j}", *(f"w_{k}_{j}" for k in request.features)
        own |= {name: Parameter(name, 0.0, "") for name in names}
    bounds = {name: x for name, x in request.bounds.items() if name != "lapse"}
    return Logistic(replace(request, parameters=own, free=(), bounds=bounds))


def _dot(left: Floats, right: Floats) -> Floats:
    """(problems, m, k) and (problems, n, k) -> (problems, m, n), adding in a fixed order."""
    products = (left[:, :, None, k] * right[:, None, :, k] for k in range(left.shape[2]))
    return np.asarray(sum(products))

"""Fits `scm`: u_j = ln bias_j - D_j, where D is the length of z_k = c_k (F_k - P_kj).

D has a corner where a prototype meets a stimulus, and with one feature the optimum often lies on
one. Climbs use sqrt(D^2 + smoothing^2), with the smoothing brought down in stages.
"""

import numpy as np

from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.elementary import exp
from cogsweep.simcore.fitting.choices import add, add_stimulus
from cogsweep.simcore.fitting.likelihood import FINE, LEAST_LOG, ROUGH, Likelihood, Summit
from cogsweep.simcore.fitting.newton import advance
from cogsweep.simcore.fitting.state import Climbs, Layout, Problems, Search, Trial
from cogsweep.simcore.jit import inline, jit_in_place
from cogsweep.simcore.lanes import load, spread, sqrt, store

_MOST_LOG_C = 100.0


@jit_in_place
def _kernel(problems: Problems, layout: Layout, climbs: Climbs, trial: Trial, s: Search) -> None:
    features, responses = trial.features.shape[1], len(trial.terms.strength)
    while advance(problems, layout, climbs, trial, s):
        for k in range(features):
            store(trial.terms.spare, (0, k), exp(load(trial.values, responses * features + k)))
        for row in range(len(trial.counts)):
            for j in range(responses):
                _fill_terms(row, j, climbs.smoothing, trial)
            add_stimulus(row, layout, climbs, trial)


@inline
def _fill_terms(row: int, j: int, smoothing: float, trial: Trial) -> None:
    """The slots are the prototype's features, each ln c, and ln bias."""
    terms, features = trial.terms, trial.features.shape[1]
    c, z, squares = terms.spare[0], terms.spare[1], spread(smoothing**2 + 1e-200)
    for k in range(features):
        gap = load(trial.features, (row, k)) - load(trial.values, j * features + k)
        store(z, k, load(c, k) * gap)
        squares += load(z, k) * load(z, k)
    distance = sqrt(squares)
    inverse = 1.0 / distance
    store(
        terms.strength, j, load(trial.values, (len(terms.strength) + 1) * features + j) - distance
    )
    store(terms.slope, (j, 2 * features), spread(1.0))
    for k in range(features):
        store(terms.slope, (j, k), load(c, k) * load(z, k) * inverse)
        store(terms.slope, (j, features + k), -load(z, k) * load(z, k) * inverse)
    for a in range(2 * features):
        for b in range(a + 1):
            product = load(terms.slope, (j, a)) * load(terms.slope, (j, b))
            store(terms.curvature, (j, a, b), product * inverse)
    for k in range(features):
        at = features + k
        add(terms.curvature, (j, k, k), -load(c, k) * load(c, k) * inverse)
        add(terms.curvature, (j, at, k), 2.0 * load(terms.slope, (j, k)))
        add(terms.curvature, (j, at, at), 2.0 * load(terms.slope, (j, at)))


class SimilarityChoice(Likelihood):
    kernel = staticmethod(_kernel)
    rough = ROUGH._replace(smoothing=0.01)
    polish = tuple(FINE._replace(smoothing=size, most_steps=500) for size in (1e-3, 1e-5, 1e-7))

    def arrange(self) -> tuple[list[str], list[list[str]]]:
        features, responses = self.request.features, self.request.responses
        prototypes = [[f"prototype_{k}_{j}" for k in features] for j in responses]
        c, biases = [f"c_{k}" for k in features], [f"bias_{j}" for j in responses]
        slots = [[*row, *c, bias] for row, bias in zip(prototypes, biases, strict=True)]
        return [*(name for row in prototypes for name in row), *c, *biases], slots

    def shared_sets(self) -> tuple[tuple[str, tuple[str, ...]], tuple[str, tuple[str, ...]]]:
        return ("", ()), ("bias", tuple(self.request.responses))

    def _parts(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Views of the prototypes (..., responses, features), the c and the biases."""
        shape = len(self.request.responses), len(self.request.features)
        prototypes, c, biases = np.split(values, [shape[0] * shape[1], -shape[0]], axis=-1)
        return prototypes.reshape(*values.shape[:-1], *shape), c, biases

    def inward(self, values: Floats, centre: Floats, unit: Floats) -> Floats:
        inner = np.tile(values, (len(unit), 1))
        prototypes, c, biases = self._parts(inner)
        prototypes[:] = (prototypes - centre[:, None]) / unit[:, None]
        c[:] = np.log(c * unit).clip(LEAST_LOG, _MOST_LOG_C)
        biases[:] = np.log(biases).clip(LEAST_LOG)
        return inner

    def outward(self, values: Floats, problems: Problems) -> Floats:
        values = values.copy()
        prototypes, c, biases = self._parts(values)
        prototypes[:] = prototypes * problems.unit[:, None] + problems.centre[:, None]
        c[:], biases[:] = np.exp(c) / problems.unit, np.exp(biases)
        return values

    def scattered(self, problems: Problems, count: int) -> Floats:
        values = np.tile(self.normals(count, len(self.names)), (len(problems.low), 1, 1))
        _, c, biases = self._parts(values)
        c[:], biases[:] = 0.3 * c, 0.3 * biases - 2
        return values

    def search(self, problems: Problems) -> Summit:
        """Half the starts put each prototype near the stimuli that drew its response."""
        counts = problems.counts[..., None] + 1e-9
        middles = (counts * problems.features[:, :, None]).sum(axis=1) / counts.sum(axis=1)
        near = 24 if self.is_one_curve else 48
        starts = self.scattered(problems, 2 * near)
        prototypes, c, _ = self._parts(starts)
        reach = np.resize([1, 1.5, 2.5, 0.6], near)[:, None, None]
        prototypes[:, :near] *= np.linspace(0, 1, near)[:, None, None]
        prototypes[:, :near] += reach * middles[:, None]
        prototypes[:, near:] *= reach
        c[:] = 0.5 + 2 * c
        return self.best_of(problems, starts, finalists=3)

    def crossing(self, values: Floats, problems: Problems) -> tuple[Floats, Floats]:
        """The log odds are linear between the prototypes, and level beyond them."""
        prototypes, log_c, biases = self._parts(values)
        first, second = prototypes[..., 0].T
        slope = 2 * np.exp(log_c[:, 0]) * np.sign(second - first)
        shift = (biases[:, 0] - biases[:, 1]) / slope
        is_between = np.abs(shift) < np.abs(second - first) / 2
        boundary = np.where(is_between, (first + second) / 2 + shift, np.nan)
        return boundary, np.where(is_between, slope, np.nan)

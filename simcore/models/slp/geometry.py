"""Where a perceptron's responses win, meet, peak and give up, in any number of dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog

from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.models.slp import respond

DONT_KNOW_THRESHOLD = 3.0
_TOLERANCE = 1e-9
_STARTS, _NEWTON_STEPS = 400, 60

# A linear function of the features: its constant, and then a coefficient for each.
Linear = Floats


class Extremum(NamedTuple):
    """If the weights span fewer dimensions than the features, it lies on a ridge of equals."""

    response: int
    is_maximum: bool
    at: Floats
    probability: float
    is_ridge: bool


@dataclass(frozen=True)
class Perceptron:
    """Row j of `nets` is d_j. Responses are numbered from 0.

    A region is a list of linear functions that are all above 0 within it, none of them redundant.
    An empty list is everywhere, and None is nowhere.
    """

    nets: Floats

    @classmethod
    def of(cls, weights: ArrayLike, biases: ArrayLike) -> "Perceptron":
        """From weights of shape (features, responses), and a bias for each response."""
        rows, last = np.atleast_2d(np.asarray(weights, float)), np.asarray(biases, float)
        if rows.shape[1:] != last.shape or not np.isfinite([*rows, last]).all():
            raise UserError("give finite weights (features, responses) and biases (responses,)")
        return cls(np.vstack([last, rows]).T)

    def average(self, m: int, n: int) -> Linear:
        """(d_m + d_n) / 2, which sets how sharply the two responses are told apart."""
        return np.asarray((self.nets[m] + self.nets[n]) / 2)

    def differential(self, m: int, n: int) -> Linear:
        """(d_m - d_n) / 2. The two responses are equally likely where it is 0: their boundary."""
        return np.asarray((self.nets[m] - self.nets[n]) / 2)

    def region(self, j: int) -> list[Linear] | None:
        """Where response j is the likeliest, alone or beside an identical response."""
        return self._simplified([lead for lead in self._advantages(j, j) if lead.any()])

    def border(self, m: int, n: int) -> list[Linear] | None:
        """The part of the pair's boundary where their regions meet."""
        boundary = self.differential(m, n)
        if not boundary[1:].any() or self.region(m) is None or self.region(n) is None:
            return None
        # A third response that ties along the whole boundary takes none of it away.
        leads = [
            f
            for f in self._advantages(m, n)
            if np.linalg.matrix_rank(np.array([f, boundary]) / self._scales) > 1
        ]
        return self._simplified(leads, boundary)

    def dont_know(self, threshold: float = DONT_KNOW_THRESHOLD) -> list[Linear] | None:
        """Where every d_j exceeds the threshold, so that all responses are about equally likely."""
        return self._simplified(list(self.nets - threshold * np.eye(self.nets.shape[1])[0]))

    def extrema(self) -> list[Extremum]:
        """Local maxima and minima of each probability, by Newton's method from many starts."""
        # In these coordinates a unit step moves the nets by 1, whatever the features' units.
        weights = self.nets[:, 1:] / self._scales[1:]
        axes, lengths, directions = np.linalg.svd(weights, full_matrices=False)
        spanned = lengths > _TOLERANCE * lengths.max()
        axes = axes[:, spanned]
        back = directions[spanned] / lengths[spanned, None] / self._scales[1:]
        if not spanned.any():
            return []
        nets = np.column_stack([self.nets[:, 0], axes])
        spreads = np.geomspace(1, 20, _STARTS)[:, None]
        wanted = spreads * np.random.default_rng(0).normal(size=(_STARTS, len(nets)))
        starts = (wanted - nets[:, 0]) @ axes
        return [
            Extremum(j, is_maximum, place @ back, probability, len(back) < back.shape[1])
            for j in range(len(nets))
            for is_maximum, place, probability in _stationary(nets, j, starts)
        ]

    @property
    def _scales(self) -> Floats:
        """Dividing by these gives every feature a largest weight of 1."""
        largest = np.abs(self.nets[:, 1:]).max(axis=0)
        return np.append(1, np.where(largest > 0, largest, 1))

    def _advantages(self, m: int, n: int) -> list[Linear]:
        return [self.differential(m, k) for k in range(len(self.nets)) if k not in (m, n)]

    def _simplified(self, above: list[Linear], on: Linear | None = None) -> list[Linear] | None:
        def exists(functions: Sequence[Linear]) -> bool:
            return _has_interior([f / self._scales for f in functions], on, self._scales)

        if not exists(above):
            return None
        kept = list(above)
        for place in reversed(range(len(kept))):
            others = kept[:place] + kept[place + 1 :]
            if not exists([*others, -kept[place]]):
                kept = others
        return kept


def _has_interior(above: list[Linear], on: Linear | None, scales: Floats) -> bool:
    """Whether some point has every function above 0. A linear program finds the widest margin."""
    if not above:
        return True
    rows = np.array(above)
    rows /= np.where(rows[:, 1:].any(axis=1), np.abs(rows[:, 1:]).max(axis=1), 1)[:, None]
    equality = {}
    if on is not None:
        plane = on / scales / np.abs(on / scales)[1:].max()
        equality = {"A_eq": [[0, *plane[1:]]], "b_eq": [-plane[0]]}
    best = linprog(
        -np.eye(len(scales))[0],
        A_ub=np.column_stack([np.ones(len(rows)), -rows[:, 1:]]),
        b_ub=rows[:, 0],
        bounds=[(None, 1)] + [(None, None)] * (len(scales) - 1),
        **equality,
    )
    return bool(best.success and -best.fun > _TOLERANCE)


def _stationary(nets: Floats, j: int, starts: Floats) -> list[tuple[bool, Floats, float]]:
    """The distinct maxima and minima of p_j that the starts lead to."""
    w, places = nets[:, 1:], starts
    for _ in range(_NEWTON_STEPS):
        p, s = (values[0] for values in respond(nets[None], places).values())
        q, mean = 1 - s, (p * (1 - s)) @ w
        slope = q[:, j, None] * w[j] - mean  # of ln p_j
        bends = p * q * (s - q) - np.eye(len(w))[j] * s * q
        hessian = np.einsum("nl,la,lb->nab", bends, w, w) + mean[:, :, None] * mean[:, None]
        curvatures, axes = np.linalg.eigh(hessian)
        is_curved = np.abs(curvatures).min(axis=1) > _TOLERANCE
        along = np.einsum("nab,na->nb", axes, slope) / np.where(
            is_curved[:, None], curvatures, np.inf
        )
        size = np.linalg.norm(along, axis=1)
        places = places - np.einsum("nab,nb->na", axes, along) / np.maximum(size, 1)[:, None]
    # On a plateau the steps never shrink, and at a saddle the curvatures differ in sign.
    settled = is_curved & (size < 1e-7) & (curvatures[:, 0] * curvatures[:, -1] > 0)
    found: list[tuple[bool, Floats, float]] = []
    for n in np.flatnonzero(settled):
        if all(np.linalg.norm(places[n] - place) > 1e-4 for _, place, _ in found):
            found.append((bool(curvatures[n, 0] < 0), places[n], float(p[n, j])))
    return found

"""What a choice model declares in order to be fitted, and the climbs that all such models share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.choosing.shares import shares
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.fitting.state import (
    FIXED,
    WIDE,
    Climbs,
    Layout,
    Problems,
    Search,
    Trial,
    workspace,
)
from cogsweep.simcore.lanes import WIDTH, padded
from cogsweep.simcore.parameters import Parameter, Value

# Calls a function on each of some slices, in any order and perhaps at once.
Spread = Callable[[Callable[[slice], None], list[slice]], None]

# Log-likelihoods this close count as the same.
SAME = 0.01
LEAST_LOG = -600.0
# What `Likelihood.reported` adds for one curve, and their columns there.
DERIVED = "boundary", "slope"
BOUNDARY, CURVE = -2, slice(-2, None)
_MOST_FREE = 500
_TERMS_PER_CALL = 3e8  # about a tenth of a second


class Effort(NamedTuple):
    """A climb ends once a step promises less than `tolerance`. `smoothing` rounds off corners."""

    tolerance: float
    most_steps: int
    smoothing: float = 0.0


ROUGH, FINE = Effort(1e-4, 60), Effort(1e-11, 1000)


def one_by_one(work: Callable[[slice], None], pieces: list[slice]) -> None:
    for piece in pieces:
        work(piece)


@dataclass(frozen=True)
class Request:
    """`free` is in addition to the parameters that are usually free."""

    features: Sequence[str]
    responses: Sequence[str]
    parameters: Mapping[str, Parameter]
    fixed: Mapping[str, Value] = field(default_factory=dict)
    free: Sequence[str] = ()
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    seed: int = 0
    spread: Spread = one_by_one


class Summit(NamedTuple):
    """The best end of each problem's climbs."""

    values: Floats
    log_likelihood: Floats
    gain: Floats
    starts: int
    starts_at_best: Ints
    # If logistic regression is a limit of the model: its log-likelihood, boundary and slope.
    limit: Floats | None = None


class Evaluated(NamedTuple):
    values: Floats  # as they were evaluated: within their bounds, and with their sums
    log_likelihood: Floats
    probability: Floats
    information: Floats  # Fisher's


class Likelihood(ABC):
    """One model with some of its parameters free.

    Arrays of `values` have the parameters in the order of `names`, in inner units: those of the
    standardised features, and logarithms where the model says so.
    """

    # The parameters, by the start of their names, that are held unless a candidate frees them.
    usually_fixed: ClassVar[tuple[str, ...]] = ()
    # How many times the stimuli's span a boundary may lie beyond them, and still be believed.
    extrapolates: ClassVar[float] = 0
    has_memory: ClassVar[bool] = False
    polish: ClassVar[tuple[Effort, ...]] = (FINE,)
    rough: ClassVar[Effort] = ROUGH

    def __init__(self, request: Request) -> None:
        self.request = request
        self.names, slots = self.arrange()
        for name in (*request.free, *request.bounds):
            if name not in self.names:
                raise UserError(f"{name} cannot be fitted; give each of its values a candidate")
        self.held = {
            name: float(request.fixed.get(name, request.parameters[name].default))
            for name in self.names
            if name in request.fixed or (name in self.usually_fixed and name not in request.free)
        }
        if wrong := sorted(self.held.keys() & request.bounds.keys()):
            raise UserError(f"{wrong[0]} has bounds but is not free")
        self.held |= self.references()
        sets = [self._share_out(prefix, names) for prefix, names in self.shared_sets()]
        self.shared = {name for names, _ in sets for name in names}
        free = [name for name in self.names if name not in self.held]
        if len(free) > _MOST_FREE:
            raise UserError(f"it has {len(free):,} free parameters, and the limit is {_MOST_FREE}")
        place = {name: a for a, name in enumerate(free)}
        lapses = "lapse" in self.names and self.held.get("lapse") != 0
        self.layout = Layout(
            free=np.array([self.names.index(name) for name in free], np.int64),
            place=np.array([[place.get(name, FIXED) for name in row] for row in slots]),
            lapse=self.names.index("lapse") if lapses else FIXED,
            members=np.array([[name in names for name in free] for names, _ in sets], float),
            sums=np.array([left for _, left in sets]),
        )

    @abstractmethod
    def arrange(self) -> tuple[list[str], list[list[str]]]:
        """The parameters' names, and those that each response's strength depends on."""

    @staticmethod
    @abstractmethod
    def kernel(problems: Problems, layout: Layout, climbs: Climbs, trial: Trial, s: Search) -> None:
        """Run the climbs, as `newton` describes."""

    @abstractmethod
    def inward(self, values: Floats, centre: Floats, unit: Floats) -> Floats:
        """Fixed values or bounds, (parameters,), in each problem's inner units."""

    @abstractmethod
    def outward(self, values: Floats, problems: Problems) -> Floats:
        """Each problem's values in the data's own units."""

    @abstractmethod
    def scattered(self, problems: Problems, count: int) -> Floats:
        """(problems, count, parameters): random values that give moderate probabilities."""

    @abstractmethod
    def search(self, problems: Problems) -> Summit: ...

    @abstractmethod
    def crossing(self, values: Floats, problems: Problems) -> tuple[Floats, Floats]:
        """With one feature and two responses: where the odds are even, and their log's slope."""

    def references(self) -> dict[str, float]:
        """Parameters to hold because only differences from them matter."""
        return {}

    def cautions(self) -> list[str]:
        """What the request does that the user may not expect."""
        return []

    def shared_sets(self) -> tuple[tuple[str, Sequence[str]], tuple[str, Sequence[str]]]:
        """The prefixes and endings of names that sum to 1: a set as it is, and a set in logs."""
        return ("", ()), ("", ())

    def standard(self, centre: Floats, unit: Floats) -> tuple[Floats, Floats]:
        """As much of the features' means and SDs as may be taken out."""
        return centre, unit

    def remembered(self, memory: Floats) -> Floats:
        return memory[:, :, :0]

    def range_of(self, name: str) -> tuple[float, float]:
        if name in self.shared:  # a step may pass 1, as the set is rescaled afterwards
            return 0, math.inf
        parameter = self.request.parameters[name]
        return max(parameter.at_least, parameter.above), parameter.at_most

    @property
    def is_one_curve(self) -> bool:
        """Whether there is one feature and two responses, and so a boundary and a slope."""
        return (len(self.request.features), len(self.request.responses)) == (1, 2)

    def is_constrained(self, name: str) -> bool:
        return name in self.request.fixed or name in self.request.bounds

    def pose(self, features: Floats, counts: Floats, memory: Floats) -> Problems:
        """Standardise data that have the shapes given in `Problems`."""
        least, span = features.min(axis=1), np.ptp(features, axis=1)
        within = (features - least[:, None]) / np.where(span > 0, span, 1)[:, None]
        spread = np.where(span > 0, span * within.std(axis=1), 1)
        centre, unit = self.standard(least + span * within.mean(axis=1), spread)
        memory = self.remembered(memory).copy()
        memory[..., :-1] = (memory[..., :-1] - centre[:, None, None]) / unit[:, None, None]
        limits = [
            (self.held[name],) * 2
            if name in self.held
            else self.request.bounds.get(name, self.range_of(name))
            for name in self.names
        ]
        low, high = (self.inward(side, centre, unit) for side in np.array(limits).T)
        inner = (features - centre[:, None]) / unit[:, None]
        return Problems(
            *map(np.ascontiguousarray, (inner, counts, memory, centre, unit, low, high))
        )

    def best_of(self, problems: Problems, starts: Floats, finalists: int = 1) -> Summit:
        """Climb roughly from each of (problems, starts, parameters), and finely from the best."""
        rows, heights = np.arange(len(starts))[:, None], np.zeros(starts.shape[:2])
        if starts.shape[1] > 1:
            ends = self._climb(problems, starts, self.rough)
            starts = ends.values.reshape(starts.shape)
            heights = ends.log_likelihood.reshape(heights.shape)
        leaders = np.argsort(-heights, axis=1, kind="stable")[:, :finalists]
        values = starts[rows, leaders]
        for effort in self.polish:
            ends = self._climb(problems, values, effort)
            values = ends.values.reshape(values.shape)
        winner = ends.log_likelihood.reshape(leaders.shape).argmax(axis=1)
        best = rows[:, 0] * leaders.shape[1] + winner
        as_high = np.abs(heights - heights[rows, leaders].reshape(-1, 1)[best]) < SAME
        found = ends.values[best], ends.log_likelihood[best], ends.gain[best]
        return Summit(*found, starts.shape[1], as_high.sum(axis=1))

    def evaluate(self, problems: Problems, values: Floats, smoothing: float = 0.0) -> Evaluated:
        found = self._climb(problems, values[:, None], Effort(0.0, 0, smoothing))
        return Evaluated(found.values, found.log_likelihood, found.probability, found.information)

    def reported(self, values: Floats, problems: Problems) -> Floats:
        """The parameters in the data's own units; then, for one curve, its boundary and slope."""
        parameters = self.outward(values, problems)
        for name, value in self.held.items():  # exactly as given, not there and back again
            parameters[:, self.names.index(name)] = value
        if not self.is_one_curve:
            return parameters
        boundary, slope = self.crossing(values, problems)
        centre, unit = problems.centre[:, 0], problems.unit[:, 0]
        return np.column_stack([parameters, centre + unit * boundary, slope / unit])

    def rescaled(self, values: Floats) -> Floats:
        """In place: give each set with a fixed sum that sum."""
        plain, logs = (self.layout.free[row > 0] for row in self.layout.members)
        values[:, plain] *= self.layout.sums[0] / values[:, plain].sum(axis=1, keepdims=True)
        values[:, logs] -= np.log(
            np.exp(values[:, logs]).sum(axis=1, keepdims=True) / self.layout.sums[1]
        )
        return values

    def normals(self, *shape: int) -> Floats:
        """The same for every problem, so that a fit depends on nothing but its own data."""
        return np.random.default_rng([self.request.seed, *shape]).standard_normal(shape)

    def _share_out(self, prefix: str, endings: Sequence[str]) -> tuple[list[str], float]:
        """The free members of a set that sums to 1, and what is left for them."""
        names = [f"{prefix}_{ending}" for ending in endings]
        if wrong := sorted(self.request.bounds.keys() & names):
            raise UserError(f"{wrong[0]} takes no bounds, as the {prefix}_ parameters sum to 1")
        given = {name: np.array([self.held.get(name, math.nan)]) for name in names}
        filled = shares(given, prefix, endings)[:, 0].tolist() if names else []
        free = {n: x for n, x in zip(names, filled, strict=True) if n not in self.held}
        if len(free) > 1 and any(free.values()):
            return list(free), sum(free.values())
        self.held |= free
        return [], 0.0

    def _climb(self, problems: Problems, starts: Floats, effort: Effort) -> Climbs:
        (_, stimuli, responses), places = problems.counts.shape, len(self.layout.free)
        count = starts.shape[0] * starts.shape[1]
        kept = 0 if effort.most_steps else count
        climbs = Climbs(
            np.repeat(np.arange(len(starts)), starts.shape[1]),
            np.array(starts.reshape(count, -1), float, order="C"),
            np.empty(count),
            np.empty(count),
            np.empty((kept, stimuli, responses)),
            np.empty((kept, places, places)),
            *effort,
        )

        def run(piece: slice) -> None:
            some = Climbs(*(part[piece] for part in climbs[:6]), *effort)  # type: ignore
            self.kernel(problems, self.layout, some, *workspace(problems, self.layout))

        terms = stimuli * (30 * responses + places**2 + 4 * problems.memory[0].size)
        size = math.ceil(_TERMS_PER_CALL / (terms * min(effort.most_steps + 1, 30)))
        size = size if stimuli >= WIDE else max(padded(size), WIDTH)
        self.request.spread(run, [slice(at, at + size) for at in range(0, count, size)])
        return climbs

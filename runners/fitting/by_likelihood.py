"""A choice model fitted to responses by maximum likelihood."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa

from cogsweep.runners.fitting import notes
from cogsweep.runners.fitting.output import Crew, Naming
from cogsweep.runners.fitting.responses import Responses
from cogsweep.runners.fitting.spec import CandidateSpec, FitSpec, checked
from cogsweep.simcore.arrays import Array, Floats, Ints
from cogsweep.simcore.block import Labels
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.fitting.diagnosis import Status
from cogsweep.simcore.fitting.estimation import Estimated, estimate, problems_at_once
from cogsweep.simcore.fitting.likelihood import BOUNDARY, DERIVED, Likelihood, Request
from cogsweep.simcore.model import Design, Model

_MOST_FOLDS = 20_000


@dataclass(frozen=True)
class ByLikelihood:
    spec: FitSpec
    naming: Naming
    responses: Responses
    likelihood: Likelihood
    lists_memory: bool

    @cached_property
    def order(self) -> Ints:
        """Groups of one shape are fitted together."""
        return np.lexsort(self.responses.shapes.T)

    def fit(self, groups: Ints, crew: Crew) -> dict[str, pa.Table]:
        model = type(self.likelihood)(replace(self.likelihood.request, spread=crew.spread))
        shapes, pieces = self.responses.shapes[groups], []
        edges = [0, *(np.flatnonzero(np.diff(shapes, axis=0).any(axis=1)) + 1), len(groups)]
        for start, stop in pairwise(edges):
            step = problems_at_once(model, *shapes[start])
            for first in range(start, stop, step):
                pieces.append(self._fit_alike(model, groups[first : min(stop, first + step)], crew))
        return {name: pa.concat_tables(piece[name] for piece in pieces) for name in pieces[0]}

    def _fit_alike(self, model: Likelihood, groups: Ints, crew: Crew) -> dict[str, pa.Table]:
        spec, data = self.spec, self.responses.arrays(groups)
        refits = spec.bootstrap + spec.cross_validate * data[0].shape[1]
        found = estimate(
            model,
            data,
            lambda place: self.naming.generator(groups[place]),
            spec.bootstrap,
            spec.cross_validate,
            lambda count: crew.progressed(count / (refits + 1)),
        )
        if model.is_one_curve and spec.data.log:
            with np.errstate(over="ignore"):
                for values in (found.estimate, found.low, found.high, found.fitted.reached):
                    values[:, BOUNDARY] = np.exp(values[:, BOUNDARY])
                found.fitted.bracket[:] = np.exp(found.fitted.bracket)
        tables = {
            "fits": self._fits(groups, found, data[1], data[2]),
            "estimates": self._estimates(groups, found),
            "predictions": self._predictions(groups, data[1], found.fitted.probability),
        }
        return tables | ({"studied": self._studied(groups)} if self.lists_memory else {})

    @cached_property
    def _names(self) -> list[str]:
        return [*self.likelihood.names, *(DERIVED if self.likelihood.is_one_curve else ())]

    @cached_property
    def _is_free(self) -> Array:
        return np.array([name not in self.likelihood.held for name in self._names])

    def _fits(self, groups: Ints, found: Estimated, counts: Floats, memory: Floats) -> pa.Table:
        fitted = found.fitted
        errors = counts / counts.sum(axis=2, keepdims=True) - fitted.probability
        return self.naming.fits(
            groups,
            counts.sum(axis=(1, 2)),
            fitted.log_likelihood,
            fitted.n_parameters,
            cv_log_likelihood=found.cv_log_likelihood,
            rmse=np.sqrt((errors**2).reshape(len(groups), -1).mean(axis=1)),
            status=fitted.status,
            starts=np.full(len(groups), fitted.summit.starts),
            starts_at_best=fitted.summit.starts_at_best,
            note=self._notes(found, counts, memory),
        )

    def _notes(self, found: Estimated, counts: Floats, memory: Floats) -> Labels:
        fitted, free, responses = found.fitted, self._is_free, self.responses.names
        names = [name for name, is_free in zip(self._names, free, strict=True) if is_free]
        at_bound = np.zeros_like(fitted.is_usable)
        at_bound[:, : fitted.is_at_bound.shape[1]] = fitted.is_at_bound
        tried = f"{fitted.summit.starts} starts, and the best of them taken further"
        general: dict[tuple[int, bytes, bytes], str] = {}
        texts: dict[str, int] = {}
        codes = np.full(len(counts), -1)
        is_curve = self.likelihood.is_one_curve
        has_none = (
            np.isnan(found.estimate[:, BOUNDARY]) & is_curve & (fitted.status <= Status.AT_BOUND)
        )
        for place in np.flatnonzero((fitted.status != Status.OK) | has_none).tolist():
            status, is_bracketed = int(fitted.status[place]), not np.isnan(fitted.bracket[0, place])
            # A bracketed boundary has a sentence of its own.
            told = slice(len(names) - 2 * is_bracketed)
            usable = fitted.is_usable[place, free][told]
            key = status, usable.tobytes(), at_bound[place].tobytes()
            if key not in general:
                general[key] = notes.explain(
                    status, names[told], usable, at_bound[place, free], tried
                )
            text = [
                general[key],
                "The curve does not pass 50% near the stimuli." if has_none[place] else "",
            ]
            if is_bracketed:
                is_mixed = status == Status.SEPARATED and bool(counts[place].all(axis=1).any())
                text.append(notes.explain_bracket(fitted.bracket[:, place], is_mixed))
            if status == Status.SEPARATED:
                text.append(notes.explain_absent(responses, counts[place]))
            if fitted.lacks_memory[place]:
                lacking = notes.listed(responses, memory[place, ..., -1].sum(axis=1) == 0)
                text = [f"This group studied no item of {lacking}, so the model cannot be fitted."]
            codes[place] = texts.setdefault(" ".join(filter(None, text)), len(texts))
        return Labels(codes, list(texts))

    def _estimates(self, groups: Ints, found: Estimated) -> pa.Table:
        """Parameters that were left at their defaults are not listed."""
        model, free = self.likelihood, self._is_free
        unmentioned = set(model.usually_fixed) - model.request.fixed.keys()
        shown = free | np.array([name not in unmentioned for name in self._names])
        columns = {
            "estimate": np.where(free, found.estimate, found.fitted.reached),
            "low": np.where(free, found.low, np.nan),
            "high": np.where(free, found.high, np.nan),
            "reached": found.fitted.reached,
        }
        names = [name for name, is_shown in zip(self._names, shown, strict=True) if is_shown]
        return self.naming.estimates(
            groups, names, free[shown].tolist(), **{n: x[:, shown] for n, x in columns.items()}
        )

    def _predictions(self, groups: Ints, counts: Floats, probability: Floats) -> pa.Table:
        owner, place, response = np.indices(counts.shape).reshape(3, -1)
        stimuli = self.responses.tested.stimulus[self.responses.tested_rows(groups)]
        n = counts.sum(axis=2)[owner, place]
        columns = {
            "response": Labels(response, self.responses.names),
            "count": counts.ravel().astype(np.int64),
            "n": n.astype(np.int64),
            "observed": counts.ravel() / n,
            "predicted": probability.ravel(),
        }
        return self.naming.table(groups, owner, self._describe(stimuli[owner, place]) | columns)

    def _studied(self, groups: Ints) -> pa.Table:
        owner, category, rows = (
            cells if self.likelihood.has_memory else cells[:0]
            for cells in self.responses.studied_cells(groups)
        )
        columns = {
            "category": Labels(category, self.responses.names),
            "strength": self.responses.studied.amounts[rows, category],
        }
        stimuli = self._describe(self.responses.studied.stimulus[rows])
        return self.naming.table(groups, owner, stimuli | columns)

    def _describe(self, stimuli: Ints) -> dict[str, Array | Labels]:
        distinct, which = np.unique(stimuli, return_inverse=True)
        labels = self.responses.stimulus_labels
        values = dict(zip(self.spec.data.features, self.responses.values[stimuli].T, strict=True))
        return {**{name: Labels(which, x[distinct]) for name, x in labels.items()}, **values}


def likelihood_of(model: Model) -> type[Likelihood]:
    if model.likelihood is None:
        raise UserError(
            f"{model.name} is fitted to means, not to responses; give [data] a measure, such as "
            f'measure = "{model.measures[0].name}"'
        )
    return model.likelihood


def by_likelihood(
    spec: FitSpec,
    naming: Naming,
    model: Model,
    candidate: CandidateSpec,
    responses: Responses,
    lists_memory: bool,
) -> tuple[ByLikelihood, CandidateSpec]:
    if spec.cross_validate and responses.shapes[:, 0].max() > _MOST_FOLDS:
        raise UserError(f"cross_validate is limited to {_MOST_FOLDS:,} stimuli in a group")
    placeholders = {"feature": spec.data.features, "response": responses.names}
    parameters = model.parameters_for(Design(placeholders=placeholders))
    del parameters["trials"]
    candidate = checked(candidate, parameters)
    bounds = {name: (low, high) for name, (low, high) in candidate.bounds.items()}
    request = Request(
        spec.data.features,
        responses.names,
        parameters,
        candidate.fixed,
        candidate.free,
        bounds,
        spec.seed,
    )
    likelihood = likelihood_of(model)(request)
    return ByLikelihood(spec, naming, responses, likelihood, lists_memory), candidate

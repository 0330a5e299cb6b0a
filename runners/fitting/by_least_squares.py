"""Any model fitted to condition means by least squares, from its declaration alone."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from cogsweep.runners.fitting import notes
from cogsweep.runners.fitting.means import Means
from cogsweep.runners.fitting.output import Crew, Naming
from cogsweep.runners.fitting.predictions import Predictions
from cogsweep.runners.fitting.space import axis_for
from cogsweep.runners.fitting.spec import CandidateSpec, FitSpec, checked
from cogsweep.runners.study import Study
from cogsweep.simcore.arrays import Floats, Ints
from cogsweep.simcore.block import Labels
from cogsweep.simcore.errors import UserError, unknown
from cogsweep.simcore.fitting.diagnosis import Status
from cogsweep.simcore.fitting.estimation import percentiles
from cogsweep.simcore.fitting.likelihood import one_by_one

if TYPE_CHECKING:
    from cogsweep.runners.fitting.least_squares import Problem, Solution

_MOST_FREE = 20
_OFF_SCALE = 20


@dataclass(frozen=True)
class ByLeastSquares:
    spec: FitSpec
    naming: Naming
    means: Means
    predictions: Predictions

    @property
    def order(self) -> Ints:
        return np.arange(len(self.means))

    def fit(self, groups: Ints, crew: Crew) -> dict[str, pa.Table]:
        pieces = [self._fit_one(group, crew) for group in groups.tolist()]
        return {name: pa.concat_tables(piece[name] for piece in pieces) for name in pieces[0]}

    def _fit_one(self, group: int, crew: Crew) -> dict[str, pa.Table]:
        from cogsweep.runners.fitting.least_squares import Problem  # SciPy is slow to import

        rows, axes = self.means.rows_of(group), self.predictions.axes
        predict = partial(self.predictions.at, crew=crew)
        problem = Problem(axes, predict, self.means.condition[rows], self.means.mean[rows])
        solutions = problem.solve(self.spec.seed)
        solution = solutions[0]
        status, is_usable, is_at_bound = problem.diagnose(solution)
        predicted = problem.predicted(solution.position[None])[0]
        sizes = np.abs([predicted, problem.targets]).mean(axis=1)
        is_off_scale = sizes.max() > _OFF_SCALE * sizes.min() > 0
        if is_off_scale:
            status, is_usable = max(status, Status.UNIDENTIFIED), np.zeros_like(is_usable)
        reached = problem.numbers(solution.position[None])
        low, high, cv_rmse = self._resample(group, problem, solution, predicted, status, crew)

        n, squares = len(predicted), float(((predicted - problem.targets) ** 2).sum())
        # A perfect fit is perfect only to within rounding.
        variance = np.maximum(squares / n, (1e-15 * np.abs(problem.targets).max()) ** 2 + 1e-300)
        names, groups = [axis.parameter.name for axis in axes], np.array([group])
        note = self._note(status, names, is_usable, is_at_bound, reached[0], np.isnan(squares))
        if is_off_scale:
            note = f"The model's means are about {sizes[0]:.3g}, and the data's {sizes[1]:.3g}."
            note += " Are the units the same?"
        if rivals := problem.rivals(solutions):
            values = zip(axes, problem.numbers(rivals[0].position[None])[0], strict=True)
            listed = ", ".join(f"{axis.parameter.name} = {axis.text(x)}" for axis, x in values)
            note = (
                f"{note} Another fit is as good: {listed}. Choose between them with bounds.".strip()
            )
            status = max(status, Status.UNIDENTIFIED)
        at_best = sum(problem.distance(x.position, solution.position) < 0.05 for x in solutions)
        fits = self.naming.fits(
            groups,
            np.array([n]),
            np.array([-n / 2 * (np.log(2 * np.pi * variance) + 1)]),
            np.array([len(axes)]),
            cv_log_likelihood=np.array([np.nan]),
            rmse=np.sqrt([squares / n]),
            cv_rmse=np.array([cv_rmse]),
            status=np.array([status]),
            starts=np.array([len(solutions)]),
            starts_at_best=np.array([at_best]),
            note=Labels(np.array([0 if note else -1]), [note]),
        )
        columns = {"estimate": reached, "low": low, "high": high}
        columns = {name: np.where(is_usable, x, np.nan) for name, x in columns.items()}
        estimates = self.naming.estimates(
            groups, names, [True] * len(axes), **columns, reached=reached
        )
        conditions = self.predictions.study.conditions
        described: dict[str, Any] = {
            name: Labels(problem.conditions, conditions.labels(name)) for name in conditions.by
        }
        described |= {"n": self.means.n[rows], "observed": problem.targets, "predicted": predicted}
        predictions = self.naming.table(groups, np.zeros(n, np.int64), described)
        return {"fits": fits, "estimates": estimates, "predictions": predictions}

    def _resample(
        self,
        group: int,
        problem: "Problem",
        solution: "Solution",
        predicted: Floats,
        status: Status,
        crew: Crew,
    ) -> tuple[Floats, Floats, float]:
        """The intervals, and the error in predicting each condition from a fit to the others."""
        count, n = self.spec.bootstrap, len(predicted)
        folds = n if self.spec.cross_validate and n > 1 else 0
        low, high = np.full((2, 1, len(problem.axes)), np.nan)
        if status == Status.NOT_CONVERGED:
            return low, high, np.nan
        errors = self.means.standard_error[self.means.rows_of(group)]
        noise = self.naming.generator(group).standard_normal((count, n)) * errors
        alone = replace(
            problem, predict=partial(self.predictions.at, crew=Crew(one_by_one, 1, crew.progressed))
        )
        refits = [replace(alone, targets=targets) for targets in predicted + noise]
        for kept in ~np.eye(n, dtype=bool)[:folds] if folds else ():
            refits.append(
                replace(alone, conditions=problem.conditions[kept], targets=problem.targets[kept])
            )
        positions = np.empty((len(refits), len(problem.axes)))

        def refit(piece: slice) -> None:
            positions[piece] = [each.refine(solution.position).position for each in refits[piece]]
            crew.progressed(len(refits[piece]) / (len(refits) + 1))

        crew.spread(refit, [slice(start, start + 8) for start in range(0, len(refits), 8)])
        if count:
            low, high = percentiles(problem.numbers(positions[:count])[None])
        if not folds:
            return low, high, np.nan
        misses = np.diag(problem.predicted(positions[count:])) - problem.targets
        return low, high, float(np.sqrt(np.mean(misses**2)))

    def _note(
        self,
        status: Status,
        names: list[str],
        usable: Any,
        at_bound: Any,
        at: Floats,
        is_null: bool,
    ) -> str:
        if is_null:
            return f"Nowhere did the model give {self.predictions.measure} in every condition."
        note = notes.explain(
            status, names, usable, at_bound, "differential evolution and a simplex"
        )
        for axis, is_bound, number in zip(self.predictions.axes, at_bound, at, strict=True):
            if is_bound:
                note += f" {axis.parameter.name} was searched from {axis.low:g} to {axis.high:g}."
            if axis.options:
                note += f" {axis.parameter.name} {number:.0f} is {axis.text(number)}."
        return note.strip()


def predictions_of(
    spec: FitSpec, study: Study, candidate: CandidateSpec
) -> tuple[Predictions, CandidateSpec]:
    measure, measures = spec.data.measure or "", [m.name for m in study.numeric_measures]
    if measure not in measures:
        raise UserError(
            f"{study.model.name} has no such mean: {unknown('measure', measure, measures)}"
        )
    parameters = study.model.parameters_for(study.design)
    if "free" not in candidate.model_fields_set:
        raise UserError('list the parameters to fit, as in free = ["c"]; or free = [] for none')
    candidate = checked(candidate, parameters)
    if wrong := sorted(candidate.bounds.keys() - candidate.free):
        raise UserError(f"{wrong[0]} has bounds but is not free")
    if len(candidate.free) > _MOST_FREE:
        raise UserError(f"it has {len(candidate.free)} free parameters; the limit is {_MOST_FREE}")
    held = {name: x for name, x in study.grid.fixed.items() if name not in candidate.free}
    study.model.levels_for(study.design, held)  # refuses to free what counts the conditions
    for name in candidate.free:
        if parameters[name].kind is str and not parameters[name].choices:
            raise UserError(f"{name} cannot be fitted; give each of its values a candidate")
    axes = [axis_for(parameters[name], candidate.bounds.get(name)) for name in candidate.free]
    return Predictions(study, measure, axes), candidate

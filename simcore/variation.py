"""Individual differences: each participant's own value of a parameter, around the point's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cogsweep.simcore.arrays import Array, Floats
from cogsweep.simcore.block import Block, Outputs
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.model import Model, quietly
from cogsweep.simcore.outputs import PARTICIPANT_AXIS, conformed, joined, unpaired
from cogsweep.simcore.parameters import Parameter

# A uniform distribution with an SD of 1 reaches this far on either side.
_REACH = math.sqrt(3)


@dataclass(frozen=True)
class Variation:
    """For "lognormal", `sd` is that of the logarithm and the point's value is the median."""

    parameter: Parameter
    distribution: str
    sd: float

    @property
    def column(self) -> str:
        return f"{self.parameter.name}_drawn"

    def check(self, centres: Array) -> None:
        name = self.parameter.name
        if self.parameter.kind not in (int, float):
            raise UserError(f"{name} is not a number, so it cannot vary")
        if np.isnan(centres).any():
            raise UserError(f"{name} needs a value to vary around; give it one at every point")
        if self.distribution == "lognormal" and ((centres < 0).any() or not centres.any()):
            raise UserError(f"a lognormal {name} needs a value above 0; give one, or use normal")

    def draw(self, block: Block) -> Array:
        """(participants, points), from the distribution cut off at the parameter's range.

        A participant has the same quantile at every point, so points stay paired.
        """
        from scipy.special import ndtr, ndtri

        parameter, half = self.parameter, 0.5 * (self.parameter.kind is int)
        least = max(parameter.at_least, np.nextafter(parameter.above, math.inf))
        least = math.ceil(least) if half and least > -(2**53) else least
        centres, which = np.unique(block.points[parameter.name], return_inverse=True)
        ends = np.array([[least - half], [parameter.at_most + half]])
        in_logs, sd = self.distribution == "lognormal", max(self.sd, 1e-300)
        with np.errstate(all="ignore"):
            gaps = np.nan_to_num(np.log(ends.clip(0) / centres)) if in_logs else ends - centres
            scores: Floats = gaps / sd
            is_flat = self.distribution == "uniform"
            low, high = (0.5 + scores / (2 * _REACH)).clip(0, 1) if is_flat else ndtr(scores)
            quantile = low + (high - low) * block.uniforms(f"vary {parameter.name}")[:, 0]
            quantile = quantile.clip(2.0**-54, 1 - 2.0**-53)
            shift = self.sd * (_REACH * (2 * quantile - 1) if is_flat else ndtri(quantile))
            drawn = centres * np.exp(shift) if in_logs else centres + shift
        drawn = np.clip(drawn.round() if half else drawn, least, parameter.at_most)
        return np.asarray(drawn.astype(parameter.kind)[:, which])


def run_block(
    model: Model, block: Block, conditions: int, variations: Sequence[Variation] = ()
) -> Outputs:
    """A block's outputs, and each drawn value as (participants, points) under its column's name."""
    if not variations:
        return conformed(model, block, conditions)
    participants, points = block.shape
    drawn = {variation: variation.draw(block) for variation in variations}
    cells = {name: np.tile(values, participants) for name, values in block.points.items()}
    cells |= {variation.parameter.name: values.ravel() for variation, values in drawn.items()}
    with quietly():
        model.check(cells, block.data)
        for table in model.tables_named(block.record):
            table.check(cells, block.data)
    if model.can_pair:
        outputs = conformed(model, replace(block, points=cells, is_paired=True), conditions)
        outputs = unpaired(outputs, block.shape)
    else:
        alone = (
            replace(
                block,
                points={name: x[who * points : (who + 1) * points] for name, x in cells.items()},
                participants=block.participants[who : who + 1],
            )
            for who in range(participants)
        )
        outputs = joined([conformed(model, each, conditions) for each in alone], PARTICIPANT_AXIS)
    return {**outputs, **{variation.column: values for variation, values in drawn.items()}}

"""Checks what a model returns against its declaration, and joins the outputs of several blocks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cogsweep.simcore.arrays import Array
from cogsweep.simcore.block import Block, Labels, Outputs, Rows
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.model import Column, Model

PARTICIPANT_AXIS, POINT_AXIS = 0, 1


class DeclarationError(UserError):
    """A fault in a model as a whole, which no other point would escape."""


def conformed(model: Model, block: Block, conditions: int) -> Outputs:
    """Run a block. In a measure, an axis of length 1 stands for every participant or point."""
    given, shape = model.simulate(block), (*block.shape, conditions)
    outputs: dict[str, Array | Labels | Rows] = {}
    for name in (*(measure.name for measure in model.measures), *block.record):
        if not isinstance(given, Mapping) or name not in given:
            raise DeclarationError(f"{model.name}'s simulate must return a dict that has {name!r}")
        if name in block.record:
            outputs[name] = _checked_rows(model, name, given[name], shape)
            continue
        output: Any = given[name]
        if np.ma.isMaskedArray(output):
            output = np.ma.filled(output.astype(float), np.nan)
        values = np.asarray(output.codes if isinstance(output, Labels) else output)
        _check_kind(model, next(m for m in model.measures if m.name == name), output, values)
        if values.shape != shape:
            sizes = zip(values.shape[:2], shape, strict=False)
            if values.shape[2:] != shape[2:] or any(size not in (1, full) for size, full in sizes):
                raise DeclarationError(
                    f"{model.name}'s {name} has the shape {values.shape}, and must be "
                    f"(participants, points, conditions), here {shape}"
                )
            values = np.broadcast_to(values, shape)
        outputs[name] = output._replace(codes=values) if isinstance(output, Labels) else values
    return outputs


def _check_kind(model: Model, measure: Column, output: Any, values: Array) -> None:
    is_text = isinstance(output, Labels) or values.dtype.kind in "OUS"
    if is_text != (measure.kind is str):
        needs = (
            "text" if measure.kind is str else "numbers, with NaN for none; for text, use kind=str"
        )
        raise DeclarationError(f"{model.name}'s {measure.name} must be {needs}")
    if (
        measure.kind is bool
        and values.dtype != bool
        and ((values != 0) & (values != 1) & (values == values)).any()
    ):
        raise DeclarationError(f"{model.name}'s {measure.name} must be true or false, or 1 or 0")


def _checked_rows(model: Model, name: str, rows: Any, shape: tuple[int, ...]) -> Rows:
    if not isinstance(rows, Rows):
        raise DeclarationError(f"{model.name}'s simulate must return {name} as Rows")
    for axis, places, size in zip(rows._fields, rows[:3], shape, strict=False):
        if places is not None and len(places) and not 0 <= places.min() <= places.max() < size:
            raise DeclarationError(f"{model.name}'s {name}: {axis} counts from 0 within the block")
    return rows


def joined(pieces: Sequence[Outputs], axis: int) -> Outputs:
    """The outputs of blocks that lie side by side, along participants or along points."""
    if len(pieces) == 1:
        return pieces[0]
    lengths = [_shape(piece)[axis] for piece in pieces]
    starts, outputs = np.cumsum(lengths) - lengths, {}
    for name, first in pieces[0].items():
        parts: list[Any] = [piece[name] for piece in pieces]
        if not isinstance(first, Rows):
            outputs[name] = _concatenated(parts, axis)
            continue
        places = [
            np.concatenate(
                [rows[at] + start * (at == axis) for rows, start in zip(parts, starts, strict=True)]
            )
            for at in (PARTICIPANT_AXIS, POINT_AXIS)
        ]
        condition = (
            None if first.condition is None else np.concatenate([r.condition for r in parts])
        )
        columns = {n: _concatenated([rows.columns[n] for rows in parts], 0) for n in first.columns}
        outputs[name] = Rows(places[0], places[1], condition, columns)
    return outputs


def unpaired(outputs: Outputs, shape: tuple[int, int]) -> Outputs:
    """A paired block's outputs, laid out again as (participants, points)."""

    def one(output: Array | Labels | Rows) -> Array | Labels | Rows:
        if isinstance(output, Rows):
            participant, point = np.divmod(output.point, shape[1])
            return output._replace(participant=participant, point=point)
        if isinstance(output, Labels):
            return output._replace(codes=output.codes.reshape(*shape, -1))
        return output.reshape(*shape, -1)

    return {name: one(output) for name, output in outputs.items()}


def _shape(outputs: Outputs) -> tuple[int, ...]:
    first: Any = next(iter(outputs.values()))
    return tuple((first.codes if isinstance(first, Labels) else first).shape)


def _concatenated(parts: list[Any], axis: int) -> Any:
    first = parts[0]
    if all(isinstance(part, Labels) and part.labels is first.labels for part in parts):
        return Labels(np.concatenate([part.codes for part in parts], axis), first.labels)
    return np.concatenate([x.decode() if isinstance(x, Labels) else x for x in parts], axis)

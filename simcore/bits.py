"""Processor instructions on 64-bit words that Numba does not expose. For compiled code only."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

ONE = np.uint64(1)


def _count_ones(_: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, values: builder.ctpop(values[0])


def _lowest_one(_: Any, word: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(word), emit


def _multiply_wide(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(value, wide) for value in values))
        halves = [builder.lshr(product, wide(64)), product]
        words = [builder.trunc(half, ir.IntType(64)) for half in halves]
        return context.make_tuple(builder, signature.return_type, words)

    return types.UniTuple(types.uint64, 2)(types.uint64, types.uint64), emit


# The number of set bits.
count_ones: Callable[[Any], int] = intrinsic(_count_ones)
# The position of the lowest set bit.
lowest_one: Callable[[Any], int] = intrinsic(_lowest_one)
# The high and low halves of the 128-bit product.
multiply_wide: Callable[[Any, Any], tuple[np.uint64, np.uint64]] = intrinsic(_multiply_wide)

"""Vectors of `WIDTH` numbers, which kernels use like single numbers.

Inside a kernel, `load` and `spread` give a value of type `Lanes`. Arithmetic, comparisons and bit
operations apply to each lane, and plain numbers may be mixed in, as with NumPy arrays. Each
operation becomes one LLVM vector instruction, so speed does not hang on the auto-vectoriser, and
every lane passes through the same instructions, so a result cannot depend on its lane.

The functions here exist only in compiled code. Nothing checks bounds: size arrays with `padded`.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable

from cogsweep.simcore.arrays import Array

WIDTH = 16

Lanes = Array
Index = Any  # an integer, or a tuple of them
Named = TypeVar("Named")


@register_jitable  # type: ignore[untyped-decorator]
def padded(count: int) -> int:
    """The count, rounded up to a whole number of vectors."""
    return -(-count // WIDTH) * WIDTH


def load(array: Array, index: Index) -> Lanes:
    """The WIDTH elements that start at an index. Trailing axes that are left out count as 0."""
    raise NotImplementedError


def load_named(kind: Callable[..., Named], rows: Array) -> Named:
    """A named tuple of the given kind, with a row of the array in each field."""
    raise NotImplementedError


def store(array: Array, index: Index, values: Lanes) -> None:
    """The reverse of `load`."""
    raise NotImplementedError


def spread(value: Any) -> Lanes:
    """The same number in every lane."""
    raise NotImplementedError


def where(condition: Lanes, chosen: Lanes | float, otherwise: Lanes | float) -> Lanes:
    raise NotImplementedError


def pick(values: Lanes, positions: Lanes) -> Lanes:
    """For each position, the lane of `values` at that position modulo WIDTH."""
    raise NotImplementedError


def sqrt(values: Lanes) -> Lanes:
    raise NotImplementedError


def reinterpret(values: Lanes) -> Lanes:
    """The same bits, as unsigned integers if they were floats, and as floats if not."""
    raise NotImplementedError


def true_lanes(condition: Lanes) -> int:
    """An integer whose bit i is set if the condition holds in lane i."""
    raise NotImplementedError


def lanes_of(bits: int) -> Lanes:
    """The reverse of `true_lanes`."""
    raise NotImplementedError


def total(values: Lanes) -> float:
    """The sum of the lanes, always added in the same order."""
    raise NotImplementedError


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


_FLOATS, _WORDS, _MASK = map(_LanesType, (types.float64, types.uint64, types.boolean))
_INT32 = ir.IntType(32)


def _common(*operands: Any) -> Any:
    """The type in which an operation on these operands is done; None if none of them is Lanes."""
    kinds = {operand for operand in operands if isinstance(operand, _LanesType)}
    usable = all(isinstance(x, _LanesType | types.Number | types.Boolean) for x in operands)
    return kinds.pop() if len(kinds) == 1 and usable else None


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(order))(order))


def _widen(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    if given == wanted:
        return value
    element = context.cast(builder, value, given, wanted.dtype)
    empty = context.get_value_type(wanted)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, element, _INT32(0)), [0] * WIDTH)


def _define_operator(function: Any, emitters: dict[Any, Any], result: Any = None) -> None:
    def typer(left: Any, right: Any) -> Any:
        kind = _common(left, right)
        return (result or kind) if kind in emitters else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _common(*signature.args)
        operands = zip(values, signature.args, strict=True)
        return emitters[kind](builder, *(_widen(context, builder, *x, kind) for x in operands))

    type_callable(function)(lambda context: typer)
    for other in (types.Number, types.Boolean):
        lower_builtin(function, _LanesType, other)(lower)
        lower_builtin(function, other, _LanesType)(lower)
    lower_builtin(function, _LanesType, _LanesType)(lower)


def _comparison(symbol: str) -> dict[Any, Any]:
    return {
        _FLOATS: lambda builder, x, y: builder.fcmp_ordered(symbol, x, y),
        _WORDS: lambda builder, x, y: builder.icmp_unsigned(symbol, x, y),
    }


def _extreme(symbol: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, x, y: builder.select(builder.fcmp_ordered(symbol, x, y), x, y)


_B = ir.IRBuilder
for _name, _emitters in {
    "add": {_FLOATS: _B.fadd, _WORDS: _B.add},
    "sub": {_FLOATS: _B.fsub, _WORDS: _B.sub},
    "mul": {_FLOATS: _B.fmul, _WORDS: _B.mul},
    "truediv": {_FLOATS: _B.fdiv},
    "lshift": {_WORDS: _B.shl},
    "rshift": {_WORDS: _B.lshr},
    "and": {_WORDS: _B.and_, _MASK: _B.and_},
    "or": {_WORDS: _B.or_, _MASK: _B.or_},
    "xor": {_WORDS: _B.xor, _MASK: _B.xor},
}.items():
    _define_operator(getattr(operator, f"__{_name}__"), _emitters)
    _define_operator(getattr(operator, f"__i{_name}__"), _emitters)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), _MASK)


def maximum(x: Lanes | float, y: Lanes | float) -> Lanes:
    raise NotImplementedError


def minimum(x: Lanes | float, y: Lanes | float) -> Lanes:
    raise NotImplementedError


_define_operator(maximum, {_FLOATS: _extreme(">")})
_define_operator(minimum, {_FLOATS: _extreme("<")})


def _define_unary(function: Any, results: dict[Any, Any], emit: Callable[[Any, Any], Any]) -> None:
    type_callable(function)(lambda context: lambda values: results.get(values))
    lower_builtin(function, _LanesType)(lambda _, builder, __, values: emit(builder, values[0]))


def _llvm(name: str) -> Callable[[Any, Any], Any]:
    def emit(builder: Any, x: Any) -> Any:
        signature = ir.FunctionType(x.type, [x.type])
        function = f"llvm.{name}.v{WIDTH}f64"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, function), [x]
        )

    return emit


def _emit_total(builder: Any, x: Any) -> Any:
    while (half := x.type.count // 2) > 0:
        x = builder.fadd(*(_shuffle(builder, x, [*range(at, at + half)]) for at in (0, half)))
    return builder.extract_element(x, _INT32(0))


def _emit_reinterpret(builder: Any, x: Any) -> Any:
    element = ir.IntType(64) if x.type.element == ir.DoubleType() else ir.DoubleType()
    return builder.bitcast(x, ir.VectorType(element, WIDTH))


def _emit_true_lanes(builder: Any, x: Any) -> Any:
    return builder.zext(builder.bitcast(x, ir.IntType(WIDTH)), ir.IntType(64))


_define_unary(operator.neg, {_FLOATS: _FLOATS}, _B.fneg)
_define_unary(operator.invert, {_MASK: _MASK, _WORDS: _WORDS}, _B.not_)
_define_unary(abs, {_FLOATS: _FLOATS}, _llvm("fabs"))
_define_unary(sqrt, {_FLOATS: _FLOATS}, _llvm("sqrt"))
_define_unary(reinterpret, {_FLOATS: _WORDS, _WORDS: _FLOATS}, _emit_reinterpret)
_define_unary(true_lanes, {_MASK: types.int64}, _emit_true_lanes)
_define_unary(total, {_FLOATS: types.float64}, _emit_total)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, index = signature.args[:2]
    if isinstance(index, types.BaseTuple):
        given = zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True)
    else:
        given = zip([values[1]], [index], strict=True)
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    indices += [context.get_constant(types.intp, 0)] * (array.ndim - len(indices))
    structure = context.make_array(array)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, array, structure, indices)
    return builder.bitcast(pointer, context.get_value_type(_LanesType(array.dtype)).as_pointer())


def _row_type(array: Any) -> Any:
    return _LanesType(array.dtype) if array.layout == "C" else None


def _lower_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values), align=8)


def _named_type(kind: Any, rows: Any) -> Any:
    return types.NamedUniTuple(
        _row_type(rows), len(kind.instance_class._fields), kind.instance_class
    )


def _lower_load_named(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    named, row = signature.return_type, types.none(signature.args[1], types.intp)
    numbers = (context.get_constant(types.intp, number) for number in range(len(named)))
    fields = [_lower_load(context, builder, row, (values[1], number)) for number in numbers]
    return context.make_tuple(builder, named, fields)


def _lower_lanes_of(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    bits = context.cast(builder, values[0], signature.args[0], types.uint64)
    return builder.bitcast(builder.trunc(bits, ir.IntType(WIDTH)), context.get_value_type(_MASK))


def _lower_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    # Vectors that spill from the registers then start on a cache line. llvmlite writes a function's
    # stack alignment only beside another attribute.
    builder.function.attributes.alignstack = 64
    builder.function.attributes.add("nounwind")
    builder.store(values[2], _address(context, builder, signature, values), align=8)
    return context.get_dummy_value()


def _lower_spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _widen(context, builder, values[0], signature.args[0], signature.return_type)


def _lower_where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    options = zip(values[1:], signature.args[1:], strict=True)
    widened = (_widen(context, builder, *option, signature.return_type) for option in options)
    return builder.select(values[0], *widened)


def _lower_pick(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    picked = values[0]
    positions = builder.and_(values[1], values[1].type([WIDTH - 1] * WIDTH))
    for lane in map(_INT32, range(WIDTH)):
        element = builder.extract_element(values[0], builder.extract_element(positions, lane))
        picked = builder.insert_element(picked, element, lane)
    return picked


for _function, _typer, _lower in (
    (load, lambda array, index: _row_type(array), _lower_load),
    (store, lambda array, index, x: types.none if x == _row_type(array) else None, _lower_store),
    (spread, lambda x: _FLOATS if isinstance(x, types.Float) else _WORDS, _lower_spread),
    (load_named, _named_type, _lower_load_named),
    (lanes_of, lambda bits: _MASK, _lower_lanes_of),
    (pick, lambda values, positions: values, _lower_pick),
    (where, lambda condition, x, y: _common(x, y) or _FLOATS, _lower_where),
):
    type_callable(_function)(lambda context, typer=_typer: typer)
    lower_builtin(_function, types.VarArg(types.Any))(_lower)

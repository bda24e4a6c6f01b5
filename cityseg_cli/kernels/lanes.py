"""Vectors of float32 for Numba, which LLVM maps to whatever registers the processor has.

A count of lanes must be a power of two, or LLVM falls back to scalars.
Offsets count floats from the start of a contiguous array and are not checked.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_ROUNDER = 1.5 * 2**23  # adding it rounds a float32, and leaves the integer in the lowest bits
_EXP2 = 0.00966637, 0.05592198, 0.24022349, 0.69312105, 1.0  # a polynomial through Chebyshev's points of -0.5 to 0.5


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(name=f"float32x{count}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.FloatType(), lanes.count))


def address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, kind: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())


def call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


def broadcast(builder: Any, scalar: Any, vector: Any) -> Any:
    first = builder.insert_element(ir.Constant(vector, None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), vector.count), None))


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, offset: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (data, at, _), vector = arguments, context.get_value_type(signature.return_type)
        return builder.load(address(context, builder, signature.args[0], data, at, vector), align=4, typ=vector)

    return Lanes(count.literal_value)(array, types.intp, count), build


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data, at, vector = arguments
        builder.store(vector, address(context, builder, signature.args[0], data, at, vector.type), align=4)

    return types.void(array, types.intp, lanes), build


@intrinsic
def store_bytes(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Round numbers from 0 to 255, and store four in each word."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data, at, vector = arguments
        words, small = (ir.VectorType(ir.IntType(bits), lanes.count) for bits in (32, 8))
        rounded = builder.bitcast(builder.fadd(vector, vector.type(_ROUNDER), flags=["contract"]), words)
        builder.store(builder.trunc(rounded, small), address(context, builder, array, data, at, small), align=4)

    return types.void(array, types.intp, lanes), build


@intrinsic(prefer_literal=True)
def fill(typing: Any, scalar: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return broadcast(builder, arguments[0], context.get_value_type(signature.return_type))

    return Lanes(count.literal_value)(types.float32, count), build


@intrinsic
def as_pairs(typing: Any, first: Any, second: Any) -> Any:
    """In each lane, both numbers cut down to bf16."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = arguments[0].type.count
        halves = [builder.bitcast(lanes, ir.VectorType(ir.IntType(16), 2 * count)) for lanes in arguments]
        upper = [2 * (lane + side * count) + 1 for lane in range(count) for side in (0, 1)]
        mask = ir.Constant(ir.VectorType(ir.IntType(32), 2 * count), upper)
        return builder.bitcast(builder.shuffle_vector(*halves, mask), arguments[0].type)

    return first(first, second), build


@intrinsic
def where_above(typing: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
    """chosen where left > right, else otherwise"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return left(left, right, chosen, otherwise), build


@intrinsic
def add_up(typing: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{lanes.count}f32"
        return call(builder, name, ir.FloatType(), ir.FloatType()(-0.0), arguments[0], fastmath=["reassoc"])

    return types.float32(lanes), build


@intrinsic
def largest(typing: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(
            builder, f"llvm.vector.reduce.fmax.v{lanes.count}f32", ir.FloatType(), *arguments, fastmath=["nnan"]
        )

    return types.float32(lanes), build


@intrinsic
def maximum(typing: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return left(left, right), build


@intrinsic
def exp2(typing: Any, lanes: Any) -> Any:
    """Two to the power of numbers up to 0, to 1 part in 250,000. Those under -80 count as -80."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats, words = arguments[0].type, ir.VectorType(ir.IntType(32), lanes.count)
        power = builder.select(builder.fcmp_ordered(">", arguments[0], floats(-80.0)), arguments[0], floats(-80.0))
        whole = builder.fadd(power, floats(_ROUNDER))
        rest, result = builder.fsub(power, builder.fsub(whole, floats(_ROUNDER))), floats(_EXP2[0])
        for term in _EXP2[1:]:
            result = builder.fadd(builder.fmul(result, rest, flags=["contract"]), floats(term), flags=["contract"])
        exponent = builder.shl(builder.bitcast(whole, words), words(23))
        return builder.bitcast(builder.add(builder.bitcast(result, words), exponent), floats)

    return lanes(lanes), build


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return left(left, right), build

    overload(symbol, strict=False)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Lanes) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

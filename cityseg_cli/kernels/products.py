"""The one inner loop of every matrix product on the CPU: six rows of sums that stay in registers.

Numba's own vectoriser does not keep such a tile in registers, and a convolution's speed depends on that.
The factors are words of 32 bits, whose type says what each holds:

- float32: one number.
- uint32: two bf16 numbers, if the processor `HAS_BF16`.
- int32: four bytes, if it `HAS_BYTES`, and after each row of `a` and column of `b` a float32 scale. See `quantised`.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from cityseg_cli.kernels.lanes import address, broadcast, call

ROWS = 6
_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
HAS_BF16, HAS_BYTES = "+avx512bf16" in _FEATURES, "+avx2" in _FEATURES
_WIDE = "+avx512bw" in _FEATURES  # smaller registers hold only 16 columns of sums
_LANES = 16 if _WIDE else 8
HAS_VNNI = ("+avx512vnni" if _WIDE else "+avxvnni") in _FEATURES
_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), _LANES), ir.VectorType(ir.IntType(32), _LANES)
_HALVES, _BYTES = ir.VectorType(ir.IntType(16), 2 * _LANES), ir.VectorType(ir.IntType(8), 4 * _LANES)


def _add_in_pairs(builder: Any, left: Any, right: Any, kind: Any) -> Any:
    """Multiply bytes or halves, and add each pair of products into a lane that is twice as wide."""
    if kind is _BYTES:
        name, result = "avx512.pmaddubs.w.512" if _WIDE else "avx2.pmadd.ub.sw", _HALVES
    else:
        name, result = "avx512.pmaddw.d.512" if _WIDE else "avx2.pmadd.wd", _WORDS
    return call(builder, f"llvm.x86.{name}", result, builder.bitcast(left, kind), builder.bitcast(right, kind))


def _add_product(builder: Any, word: Any, total: Any, left: Any, right: Any) -> Any:
    if word == types.float32:
        return builder.fadd(builder.fmul(left, right, flags=["contract"]), total, flags=["contract"])
    left, right = builder.bitcast(left, _WORDS), builder.bitcast(right, _WORDS)
    if word == types.uint32:
        return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", _FLOATS, total, left, right)
    if HAS_VNNI:
        return call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * _LANES}", _WORDS, total, left, right)
    return builder.add(total, _add_in_pairs(builder, left, right, _BYTES))


def _as_floats(builder: Any, total: Any) -> Any:
    return builder.sitofp(total if HAS_VNNI else _add_in_pairs(builder, total, _HALVES(1), _HALVES), _FLOATS)


@intrinsic(prefer_literal=True)
def _tile(typing: Any, out: Any, targets: Any, a: Any, sources: Any, b: Any, walk: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def at(argument: int, kind: Any, *offsets: Any) -> Any:
            offset = reduce(builder.add, offsets)
            return address(context, builder, signature.args[argument], arguments[argument], offset, kind)

        def load(place: Any, kind: Any = _FLOATS) -> Any:
            return builder.load(place, align=4, typ=kind)

        def factors(k: Any) -> Any:
            """For each of the sums, in order, its left and right factor at this depth."""
            along_a, along_b = builder.mul(k, a_step), builder.mul(k, b_step)
            rights = [load(at(4, _FLOATS, b_start, along_b, more)) for more in columns]
            for source in cgutils.unpack_tuple(builder, arguments[3]):
                left = broadcast(builder, load(at(2, ir.FloatType(), source, along_a), ir.FloatType()), _FLOATS)
                yield from ((left, right) for right in rights)

        depth, a_step, b_start, b_step, column = cgutils.unpack_tuple(builder, arguments[5])
        columns = [builder.add(column, column.type(more)) for more in range(0, count.literal_value, _LANES)]
        places = [at(0, _FLOATS, row, more) for row in cgutils.unpack_tuple(builder, arguments[1]) for more in columns]
        if scaled := a.dtype == types.int32:
            depth = builder.sub(depth, depth.type(1))
        zero = (_WORDS if HAS_VNNI else _HALVES)(None)
        sums = [cgutils.alloca_once_value(builder, zero if scaled else load(place)) for place in places]
        with cgutils.for_range(builder, depth) as loop:
            for total, pair in zip(sums, factors(loop.index), strict=True):
                builder.store(_add_product(builder, a.dtype, builder.load(total), *pair), total)
        results = list(map(builder.load, sums))
        if scaled:
            results = [
                _add_product(builder, types.float32, load(place), _as_floats(builder, total), builder.fmul(*scales))
                for place, total, scales in zip(places, results, factors(depth), strict=True)
            ]
        for place, result in zip(places, results, strict=True):
            builder.store(result, place, align=4)

    return types.void(out, targets, a, sources, b, walk, count), build


@njit(inline="always")
def six_from(first: int, end: int) -> Any:
    """The next rows for `add_products`. The last is repeated if there are too few."""
    last = end - 1
    return (
        first,
        min(first + 1, last),
        min(first + 2, last),
        min(first + 3, last),
        min(first + 4, last),
        min(first + 5, last),
    )


@njit(inline="always")
def starts_of(rows: Any, width: int) -> Any:
    a, b, c, d, e, f = rows
    return a * width, b * width, c * width, d * width, e * width, f * width


@njit(inline="always")
def add_products(out: Any, targets: Any, a: Any, sources: Any, b: Any, walk: Any) -> None:
    """With `walk` as (depth, step, start): for each of the six rows r, and each k below depth, add
    `a[sources[r] + k * step]` times the k-th row of `b` from `start` to the row of `out` at `targets[r]`.

    Offsets count words and are not checked. A row may be repeated: it then stores the same sum twice.
    """
    depth, a_step, b_start = walk
    width = out.shape[-1]
    if _WIDE and width % 48 == 0:
        for column in range(0, width, 48):
            _tile(out, targets, a, sources, b, (depth, a_step, b_start, width, column), 48)
    elif _WIDE and width % 64 == 0:
        for column in range(0, width, 64):
            _tile(out, targets, a, sources, b, (depth, a_step, b_start, width, column), 64)
    elif _WIDE and width % 32 == 0:
        for column in range(0, width, 32):
            _tile(out, targets, a, sources, b, (depth, a_step, b_start, width, column), 32)
    else:
        for column in range(0, width, 16):
            _tile(out, targets, a, sources, b, (depth, a_step, b_start, width, column), 16)

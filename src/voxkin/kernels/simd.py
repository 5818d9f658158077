"""The vector operations that kernels are written in.

Callers leave out `builder`, and give an array and an index tuple for each pointer:
`store(sums, (k, 0), fma(load(rows, (t, 0)), weight, total))`. Nothing checks bounds. Loads,
sums and comparisons serve integers too, so a kernel is compiled for whatever its arrays hold.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from voxkin.kernels.compiler import inline
from voxkin.kernels.vector import BLOCK, LANES, Vector, VectorType, broadcast, operation, shuffle

LOWEST = -1e30  # stands in for −∞, and survives being multiplied by zero
_LN2 = math.log(2)
ROUNDER = 1.5 * 2**23  # adding it leaves no bits for a fraction

operation(overloads=operator.add)(
    lambda builder, a, b: (builder.add if _is_whole(a) else builder.fadd)(a, b)
)
operation(overloads=operator.sub)(lambda builder, a, b: builder.fsub(a, b))
operation(overloads=operator.mul)(lambda builder, a, b: builder.fmul(a, b))
operation(overloads=operator.truediv)(lambda builder, a, b: builder.fdiv(a, b))


def _is_whole(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _read(builder: Any, pointer: Any, lanes: int) -> Any:
    kind = ir.VectorType(pointer.type.pointee, lanes)
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=4)


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    name = f"llvm.{name}.v{kind.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), vectors)


def _integers(vector: Any, value: int) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), vector.type.count), value)


def _square(builder: Any, pointer: Any, stride: Any) -> list[Any]:
    """Pointers to LANES rows that lie `stride` elements apart."""
    return [builder.gep(pointer, [builder.mul(stride, stride.type(row))]) for row in range(LANES)]


def _unzip(builder: Any, vectors: list[Any]) -> list[list[Any]]:
    """The even lanes of each two neighbours, and their odd lanes."""
    pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
    return [[shuffle(builder, *two, [*range(i, 2 * LANES, 2)]) for two in pairs] for i in (0, 1)]


@operation(VectorType(LANES))
def load(builder: Any, pointer: Any) -> Any:
    """LANES elements, from `array[index]` on."""
    return _read(builder, pointer, LANES)


@operation(lambda array: VectorType(BLOCK, array.dtype))
def load_block(builder: Any, pointer: Any) -> Any:
    """BLOCK elements, from `array[index]` on."""
    return _read(builder, pointer, BLOCK)


@operation(lambda array: array.dtype)
def item(builder: Any, pointer: Any) -> Any:
    """`array[index]` without the test for a negative index."""
    return builder.load(pointer)


@operation(lambda array: VectorType(BLOCK, array.dtype))
def item_block(builder: Any, pointer: Any) -> Any:
    """`array[index]` in each of BLOCK lanes."""
    return broadcast(builder, builder.load(pointer), BLOCK)


@operation(types.void)
def store(builder: Any, pointer: Any, vector: Any) -> None:
    """Write a vector from `array[index]` on."""
    builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=4)


@operation(VectorType(LANES))
def splat(builder: Any, scalar: Any) -> Any:
    """A scalar in each of LANES lanes."""
    return broadcast(builder, scalar, LANES)


@operation(VectorType(BLOCK))
def splat_block(builder: Any, scalar: Any) -> Any:
    """A scalar in each of BLOCK lanes."""
    return broadcast(builder, scalar, BLOCK)


@operation()
def zeros_like(builder: Any, vector: Any) -> Any:
    """0 in each lane."""
    return ir.Constant(vector.type, None)


@operation()
def lowest_like(builder: Any, vector: Any) -> Any:
    """`LOWEST`, or the least integer, in each lane."""
    return ir.Constant(vector.type, -(2**31) if _is_whole(vector) else LOWEST)


@operation()
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c."""
    return _call(builder, "fmuladd", a, b, c)


@operation()
def negated(builder: Any, vector: Any) -> Any:
    """−x, which a multiply-add takes at no cost."""
    return builder.fneg(vector)


@operation()
def sqrt(builder: Any, vector: Any) -> Any:
    """The square root of each lane."""
    return _call(builder, "sqrt", vector)


@operation()
def if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` where a > b, and `otherwise` elsewhere."""
    compare = builder.icmp_signed if _is_whole(a) else builder.fcmp_ordered
    return builder.select(compare(">", a, b), then, otherwise)


@operation()
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """The greater in each lane."""
    return if_greater(builder, a, b, a, b)


@operation()
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """The lesser in each lane."""
    return if_greater(builder, b, a, a, b)


@operation(types.int64)
def greater_bits(builder: Any, a: Any, b: Any) -> Any:
    """An integer with bit i set where lane i of `a` is the greater."""
    bits = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(a.type.count))
    return builder.zext(bits, ir.IntType(64))


@operation(types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """The index of the lowest bit that is set, of which there must be one."""
    return builder.cttz(bits, ir.IntType(1)(1))


@operation(types.void)
def prefetch(builder: Any, pointer: Any) -> None:
    """Start fetching a cache line. The address need not be valid."""
    read, all_levels, data = map(ir.IntType(32), (0, 3, 1))
    arguments = [builder.bitcast(pointer, cgutils.voidptr_t), read, all_levels, data]
    signature = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
    builder.call(
        cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0"), arguments
    )


@operation(types.void)
def transpose(builder: Any, source: Any, stride: Any, target: Any, target_stride: Any) -> None:
    """Copy a square of LANES × LANES elements, rows to columns."""
    vectors = [_read(builder, row, LANES) for row in _square(builder, source, stride)]
    # Each round exchanges one bit of the row with that of the column, in one instruction a row.
    for bit in (1 << n for n in range(LANES.bit_length() - 1)):
        kept = [lane + (LANES - bit) * bool(lane & bit) for lane in range(LANES)]
        for row in (row for row in range(LANES) if not row & bit):
            two = vectors[row], vectors[row + bit]
            vectors[row] = shuffle(builder, *two, kept)
            vectors[row + bit] = shuffle(builder, *two, [lane + bit for lane in kept])
    for row, vector in zip(_square(builder, target, target_stride), vectors, strict=True):
        store(builder, row, vector)


@operation(VectorType(LANES))
def row_sums(builder: Any, square: Any) -> Any:
    """Lane i is the sum of row i of a LANES × LANES array."""
    vectors = [
        _read(builder, row, LANES) for row in _square(builder, square, ir.IntType(64)(LANES))
    ]
    while len(vectors) > 1:
        vectors = list(map(builder.fadd, *_unzip(builder, vectors), strict=True))
    return vectors[0]


@operation()
def _times_power_of_two(builder: Any, x: Any, rounded: Any) -> Any:
    """x·2ⁿ, given n + ROUNDER, whose lowest bits are n: they are added to x's exponent."""
    shift = _integers(x, 23)
    bits, n = builder.bitcast(x, shift.type), builder.bitcast(rounded, shift.type)
    return builder.bitcast(builder.add(bits, builder.shl(n, shift)), x.type)


@operation()
def _whole(builder: Any, rounded: Any) -> Any:
    """n, given n + ROUNDER. In floats, the compiler would cancel the addition and the rounding."""
    offset = _integers(rounded, int(np.float32(ROUNDER).view(np.int32)))
    return builder.sitofp(builder.sub(builder.bitcast(rounded, offset.type), offset), rounded.type)


@operation()
def _exponent(builder: Any, positive: Any) -> Any:
    """⌊log₂ x⌋."""
    bias = _integers(positive, 127)
    field = builder.lshr(builder.bitcast(positive, bias.type), _integers(positive, 23))
    return builder.sitofp(builder.sub(field, bias), positive.type)


@inline
def exp(x: Vector) -> Vector:
    """eˣ for x ≤ 0, to about 4e-6. It stops at e⁻⁶⁰, so that no product is denormal."""
    power = maximum(x, -60.0) * (1 / _LN2)
    rounded = power + ROUNDER
    r = power - _whole(rounded)
    series = fma(fma(fma(0.00960041, r, 0.05591698), r, 0.24023719), r, 0.69312198)  # fits 2ʳ on ±½
    return _times_power_of_two(fma(series, r, 1.0), rounded)


@inline
def log(x: Vector) -> Vector:
    """ln x for normal, positive x: with x = m·2ⁿ, it is n·ln 2 + 2·artanh((m − 1) / (m + 1))."""
    whole = _exponent(x * math.sqrt(2))
    mantissa = _times_power_of_two(x, ROUNDER - whole)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    square = s * s
    return fma(whole, _LN2, s * fma(fma(fma(square, 2 / 7, 2 / 5), square, 2 / 3), square, 2.0))

"""Vector operations on small integers that are packed into lanes of 32 bits."""

import operator
from itertools import batched
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from voxkin.kernels.vector import FEATURES, LANES, VectorType, operation, shuffle

# x86's multiply-adds of pairs of int16 and of bytes, and the feature that brings both.
_SHORTS, _BYTES, _FEATURE = {
    4: ("sse2.pmadd.wd", "ssse3.pmadd.ub.sw.128", "+ssse3"),
    8: ("avx2.pmadd.wd", "avx2.pmadd.ub.sw", "+avx2"),
    16: ("avx512.pmaddw.d.512", "avx512.pmaddubs.w.512", "+avx512bw"),
}[LANES]
IS_NATIVE = _FEATURE in FEATURES  # or else they work, but are slower than floats

operation(overloads=operator.and_)(lambda builder, a, b: builder.and_(a, b))


def _split(builder: Any, vector: Any, bits: int) -> Any:
    """The same bits, as integers of another size."""
    count = vector.type.count * getattr(vector.type.element, "width", 32) // bits
    return builder.bitcast(vector, ir.VectorType(ir.IntType(bits), count))


def _pair_products(builder: Any, a: Any, b: Any, bits: int) -> Any:
    """Multiply integers of so many bits, and add each two neighbours. Bytes of `a` are unsigned."""
    a, b = _split(builder, a, bits), _split(builder, b, bits)
    count, size, wide = a.type.count, LANES * 32 // bits, ir.IntType(2 * bits)
    if not IS_NATIVE:
        kind, widen = ir.VectorType(wide, count), builder.zext if bits == 8 else builder.sext
        products = builder.mul(widen(a, kind), builder.sext(b, kind))
        halves = (shuffle(builder, products, products, [*range(n, count, 2)]) for n in (0, 1))
        return builder.add(*halves)
    register, name = ir.VectorType(a.type.element, size), _BYTES if bits == 8 else _SHORTS
    signature = ir.FunctionType(ir.VectorType(wide, size // 2), [register, register])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.{name}")
    parts = [
        builder.call(function, [shuffle(builder, it, it, list(lanes)) for it in (a, b)])
        for lanes in batched(range(count), size, strict=True)
    ]
    while len(parts) > 1:
        whole = [*range(2 * parts[0].type.count)]
        parts = [shuffle(builder, *two, whole) for two in batched(parts, 2, strict=True)]
    return parts[0]


@operation()
def fma_shorts(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """c plus the dot product of the two int16 in each lane of a with those of b."""
    return builder.add(_pair_products(builder, a, b, 16), c)


@operation()
def fma_bytes(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Each int16 of c plus the dot product of two uint8 of a with two int8 of b. Sums wrap."""
    sums = builder.add(_pair_products(builder, a, b, 8), _split(builder, c, 16))
    return builder.bitcast(sums, c.type)


@operation(lambda vector: VectorType(vector.lanes, types.int32))
def pack(builder: Any, *rounded: Any) -> Any:
    """Two or four vectors of n + ROUNDER, whose lowest bits are n, side by side in each lane."""
    bits, lanes = 32 // len(rounded), [_split(builder, each, 32) for each in rounded]
    result = ir.Constant(kind := lanes[0].type, None)
    for place, each in enumerate(lanes):
        field = builder.and_(each, ir.Constant(kind, 2**bits - 1))
        result = builder.or_(result, builder.shl(field, ir.Constant(kind, place * bits)))
    return result


@operation(lambda vector: VectorType(vector.lanes))
def to_float(builder: Any, vector: Any) -> Any:
    """Integers of 32 bits as floats."""
    return builder.sitofp(vector, VectorType(vector.type.count).llvm)

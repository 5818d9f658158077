"""A Numba type for a vector of float32 or int32, as wide as the processor's registers."""

import math
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, config, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from voxkin.arrays import Array

type Vector = Any  # exists only inside compiled code

_TARGET = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
FEATURES = set(_TARGET.split(","))
LANES = 16 if "+avx512f" in FEATURES else 8 if "+avx" in FEATURES else 4
# A block spans several registers. Four blocks of sums must fit in half of the register file.
BLOCK = LANES * (4 if FEATURES & {"+avx512f", "+neon"} else 2)
WIDE = 5 * LANES  # floats that a kernel keeps in registers together; rows of sums are multiples


def round_up(count: int, multiple: int = LANES) -> int:
    """The least multiple that is at least `count`."""
    return -(-count // multiple) * multiple


def aligned(*shape: int, dtype: Any = np.float32) -> Array:
    """Zeros of 32 bits that start on a cache line: a load across two lines costs double."""
    size = math.prod(shape)
    memory = np.zeros(size + 16, dtype)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


def padded(matrix: Array, rows: int = 1) -> Array:
    """An aligned copy with whole vectors in each row, and a multiple of `rows` rows."""
    copy = aligned(round_up(len(matrix), rows), round_up(matrix.shape[1]))
    copy[: len(matrix), : matrix.shape[1]] = matrix
    return copy


def packed(array: Array) -> Array:
    """The one layout that kernels are compiled for: contiguous, writable float32."""
    return np.require(array, np.float32, ["C", "W"])


class VectorType(types.Type):  # type: ignore[misc]
    """Numba's type for a vector."""

    def __init__(self, lanes: int, element: Any = types.float32) -> None:
        super().__init__(f"{element}x{lanes}")
        self.lanes, self.element = lanes, element
        scalar = ir.FloatType() if element == types.float32 else ir.IntType(32)
        self.llvm = ir.VectorType(scalar, lanes)


register_model(VectorType)(lambda manager, of: models.PrimitiveModel(manager, of, of.llvm))


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    """The chosen lanes of two vectors laid end to end."""
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(first, second, order)


def broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    """A scalar in every lane."""
    blank = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return shuffle(builder, first, blank, [0] * lanes)


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """An array and its index become a pointer; beside a vector, numbers are broadcast."""
    vector = next((kind for kind in kinds if isinstance(kind, VectorType)), None)
    operands, arguments = [], zip(kinds, values, strict=True)
    for kind, value in arguments:
        if isinstance(kind, types.Array):
            index_kind, index = next(arguments)
            index = context.cast(builder, index, index_kind, types.UniTuple(types.intp, kind.ndim))
            array = context.make_array(kind)(context, builder, value)
            indices = cgutils.unpack_tuple(builder, index)
            value = cgutils.get_item_pointer(context, builder, kind, array, indices)
        elif vector and isinstance(kind, types.Number):
            element = context.cast(builder, value, kind, vector.element)
            value = broadcast(builder, element, vector.lanes)
        elif isinstance(kind, types.Float):
            value = context.cast(builder, value, kind, types.float32)
        operands.append(value)
    return operands


def operation(returns: Any = None, *, overloads: Any = None) -> Callable[[Any], Any]:
    """Turn `emit(builder, *operands)` into a function, or an operator, for compiled code.

    It returns the type `returns`, or what that function makes of its first argument's type, or else
    the type of its vector argument.
    """

    def register(emit: Any) -> Any:
        def generic(template: Any, kinds: Any, keywords: Any) -> Any:
            vector = next((kind for kind in kinds if isinstance(kind, VectorType)), None)
            result = vector if returns is None else returns
            result = returns(kinds[0]) if isinstance(returns, FunctionType) else result
            return None if result is None else result(*map(types.unliteral, kinds))

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            result = emit(builder, *_operands(context, builder, signature.args, values))
            return context.get_dummy_value() if returns is types.void else result

        key = overloads or emit
        template = type("Typing", (AbstractTemplate,), {"key": key, "generic": generic})
        infer_global(key, types.Function(template))
        if overloads is None:
            lower_builtin(emit, types.VarArg(types.Any))(lower)
        else:
            for kinds in (VectorType,) * 2, (VectorType, types.Number), (types.Number, VectorType):
                lower_builtin(overloads, *kinds)(lower)
        return emit

    return register

"""Loops over packed bits."""

from typing import Any

from numba.core import types

from voxkin.arrays import Array
from voxkin.kernels.compiler import kernel
from voxkin.kernels.vector import operation


@operation(types.int64)
def _count_ones(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


@kernel
def hamming_distances(words: Array, rows: Array, query: Array, distances: Array) -> None:
    """For each of `rows`, how many bits of that row of `words` differ from the query's."""
    for place in range(len(rows)):
        row, total = words[rows[place]], 0
        for column in range(len(query)):
            total += _count_ones(row[column] ^ query[column])
        distances[place] = total


@kernel
def look_up_planes(planes: Array, levels: Array, values: Array) -> None:
    """The level of each 3-bit code. `planes` is (3, bytes), lowest bit first, from `packbits`."""
    for byte in range(planes.shape[1]):
        low, middle, high = planes[0, byte], planes[1, byte], planes[2, byte]
        for bit in range(8):
            code = (low >> bit & 1) | (middle >> bit & 1) << 1 | (high >> bit & 1) << 2
            values[8 * byte + 7 - bit] = levels[code]

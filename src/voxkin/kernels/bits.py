"""Distances between strings of bits."""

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

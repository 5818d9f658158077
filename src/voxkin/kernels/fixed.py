"""A mixture's table in fixed point, which a processor multiplies at twice the rate of floats.

Terms and weights become int16, two to a lane, and their products add up in int32.
"""

from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.integers import IS_NATIVE
from voxkin.kernels.vector import aligned, round_up

_SHORT, _LONG = 2**15 - 1, 2**31 - 1
_ROOM = 0.98  # of either range; the rest is for rounding


class FixedTable(NamedTuple):
    """The score z·w is `unit` times the sum of a bias and of the products of the pairs."""

    weights: Array  # (components, 1 + pairs) int32
    scales: Array  # of each term of z but the first: from floats to integers
    limits: Array  # of the same terms: the greatest square for which nothing overflows
    unit: float


NONE = FixedTable(aligned(0, 0, dtype=np.int32), aligned(0), aligned(0), 0.0)


def fixed_table(table: Array, typical: Array, ranges: Array, tolerance: float) -> FixedTable:
    """For terms of z with these sizes. It is `NONE` if a score's error would pass `tolerance`."""
    if not IS_NATIVE:
        return NONE
    weights, biases = table[:, 1:], table[:, 0]
    sizes = abs(weights)
    largest, usual = (
        sizes.max(axis=0) + 1e-30,
        np.ones(len(sizes), "f") @ sizes / len(sizes) + 1e-30,
    )
    # The finest unit at which neither a score nor any term or weight can overflow.
    reach = float((sizes @ ranges.astype("f") + abs(biases)).max())
    unit = max(reach / _LONG, float((largest * ranges).max()) / _SHORT**2 / _ROOM) / _ROOM
    # Rounding a term costs as its weight is large, and the other way round, so they share the bits.
    least, most = largest / unit / _SHORT, _ROOM * _SHORT / (ranges + 1e-30)
    scales = np.sqrt(usual / (typical + 1e-30) / unit).clip(least, most).astype(np.float32)
    error = np.linalg.norm([usual / scales, typical * scales * unit]) / 12**0.5
    if not error <= tolerance:
        return NONE
    whole = paired(np.rint(biases / unit), np.rint(weights * (1 / (scales * np.float32(unit)))))
    odd = (0, len(scales) % 2)
    return FixedTable(
        whole,
        np.pad(scales, odd),
        np.pad(ranges**2, odd, constant_values=1e37).astype(np.float32),
        unit,
    )


def paired(biases: Array, weights: Array) -> Array:
    """Whole numbers in the layout of `FixedTable.weights`. Rows of padding never win."""
    table = aligned(round_up(len(weights), 4), 1 + (weights.shape[1] + 1) // 2, dtype=np.int32)
    table[:, 0] = -_LONG
    table[: len(weights), 0] = biases
    table.view(np.int16)[: len(weights), 2 : 2 + weights.shape[1]] = weights
    return table

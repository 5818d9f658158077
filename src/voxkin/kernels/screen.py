"""Screening a codebook in bytes, for the two centroids that may be nearest to each frame.

Bytes multiply at four times the rate of floats. They are too coarse to pick the nearest centroid,
but it is nearly always one of their best two, which are then scored exactly.
"""

from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.blocks import Workspace, fetch_ahead, four_scores
from voxkin.kernels.compiler import inline
from voxkin.kernels.integers import IS_NATIVE, fma_bytes, fma_shorts, pack, to_float
from voxkin.kernels.simd import (
    ROUNDER,
    fma,
    greater_bits,
    item,
    item_block,
    load,
    load_block,
    lowest_like,
    maximum,
    minimum,
    row_sums,
    splat,
    splat_block,
    store,
)
from voxkin.kernels.vector import BLOCK, LANES, Vector, aligned, round_up

_PLACES = 1 << 13  # a key is a score times this, plus its centroid's place
_WEIGHT, _TERM = 63, 127  # the largest of each: two products then fit in an int16
_REACH = 9  # of the frames' range, in the centroids' root mean square
_FINENESS = 0.04  # the coarsest step, as a share of the distance between neighbouring centroids
_LEAST_SIZE = 32  # of a codebook that is worth screening


class Screen(NamedTuple):
    """A codebook about its centre. Frames become x·scale + offset, within ±127, plus 128."""

    weights: Array  # (centroids, 1 + quads): what takes out the 128, and then int8 by fours
    biases: Array  # (centroids,), as keys
    offsets: Array
    scale: float
    limit: float  # of the squared length of such a frame: past it, a sum could overflow


NO_SCREEN = Screen(aligned(0, 0, dtype=np.int32), aligned(0, dtype=np.int32), aligned(0), 0.0, 0.0)


def screen_of(means: Array) -> Screen:
    """`NO_SCREEN` if bytes would be no quicker, or too coarse for these centroids."""
    size, dims = means.shape
    if not IS_NATIVE or not _LEAST_SIZE <= size <= _PLACES:
        return NO_SCREEN
    center = np.full(size, 1 / size) @ means
    variances = np.einsum("kd,kd->d", centered := means - center, centered) / size + 1e-30
    steps = float(abs(centered).max()) / _WEIGHT, _REACH * float(variances.mean()) ** 0.5 / _TERM
    spread_over = variances.sum() ** 2 / (variances @ variances)  # dimensions
    if (
        not 0
        < min(steps)
        <= max(steps)
        < _FINENESS * variances.sum() ** 0.5 * size ** (-1 / spread_over)
    ):
        return NO_SCREEN
    whole = np.zeros((size, round_up(dims, 4)), np.float32)
    np.rint(centered * (1 / steps[0]), out=whole[:, :dims], casting="unsafe")
    halves = np.eye(2, dtype=np.float32)[np.arange(whole.shape[1]) // 2 % 2]  # each int16's terms
    squares = (whole * whole) @ halves
    weights = aligned(round_up(size, 4), 1 + whole.shape[1] // 4, dtype=np.int32)
    weights.view(np.int16)[:size, :2] = (whole @ halves * -128).astype(np.int32)
    weights.view(np.int8)[:size, 4:] = whole
    # x·c − ‖c‖²/2, in units of both steps.
    biases = np.rint(squares.sum(axis=1) * (-steps[0] / steps[1] / 2))
    if biases.min() < -(2**17):
        return NO_SCREEN
    keys = np.full(len(weights), -(2**31), np.int32)
    keys[:size] = biases.astype(np.int32) * _PLACES + np.arange(size)
    offsets = np.zeros(whole.shape[1], np.float32)
    offsets[:dims] = center / -steps[1]
    longest = (
        32767 / float(squares.max()) ** 0.5 - dims**0.5
    )  # by Cauchy and Schwarz, less rounding
    return Screen(weights, keys, offsets, 1 / steps[1], min(longest, 4 * _TERM) ** 2)


@inline
def _byte(work: Workspace, screen: Screen, d: int, length: Vector) -> tuple[Vector, Vector]:
    scale = screen.scale * (d + 1 < work.scored)  # the last lane may have terms to spare
    x = fma(load_block(work.columns, (1 + d, 0)), scale, item(screen.offsets, (d,)))
    return minimum(maximum(x, -_TERM), _TERM) + (ROUNDER + 128), fma(x, x, length)


@inline
def to_bytes(work: Workspace, screen: Screen, quads: Array) -> bool:
    """Fill `quads` from the block, unless there is no screen or some frame is out of its range."""
    length = splat_block(0.0)
    for d in range(0, len(screen.offsets), 4):
        p, length = _byte(work, screen, d, length)
        q, length = _byte(work, screen, d + 1, length)
        r, length = _byte(work, screen, d + 2, length)
        s, length = _byte(work, screen, d + 3, length)
        store(quads, (1 + d // 4, 0), pack(p, q, r, s))
    return len(screen.offsets) > 0 and not greater_bits(length, screen.limit)


@inline
def _ranked(sums: Vector, bias: Vector, first: Vector, second: Vector) -> tuple[Vector, Vector]:
    key = fma_shorts(sums, _PLACES << 16 | _PLACES, bias)  # it adds the two halves, too
    return maximum(key, first), maximum(minimum(key, first), second)


@inline
def best_two(screen: Screen, quads: Array, frames: Array, start: int, keys: Array) -> None:
    """Fill the (2, BLOCK) `keys`."""
    first = second = lowest_like(load_block(quads, (0, 0)))
    for k in range(0, len(screen.weights), 4):
        fetch_ahead(frames, start, k)
        a, b, c, d = four_scores(screen.weights, k, quads, len(quads), fma_bytes)
        first, second = _ranked(a, item_block(screen.biases, (k,)), first, second)
        first, second = _ranked(b, item_block(screen.biases, (k + 1,)), first, second)
        first, second = _ranked(c, item_block(screen.biases, (k + 2,)), first, second)
        first, second = _ranked(d, item_block(screen.biases, (k + 3,)), first, second)
    store(keys, (0, 0), first)
    store(keys, (1, 0), second)


@inline
def rescore(work: Workspace, keys: Array, scratch: Array) -> None:
    """Put the places of the two in the first rows of `work.scores`, and then their exact scores."""
    for first in range(0, BLOCK, LANES):
        for t in range(LANES):
            j, k = (
                item(keys, (0, first + t)) & _PLACES - 1,
                item(keys, (1, first + t)) & _PLACES - 1,
            )
            one = two = splat(0.0)
            for d in range(0, work.weights.shape[1], LANES):
                z = load(work.rows, (first + t, d))
                one, two = (
                    fma(z, load(work.weights, (j, d)), one),
                    fma(z, load(work.weights, (k, d)), two),
                )
            store(scratch, (t, 0), one)
            store(scratch, (LANES + t, 0), two)
        store(work.scores, (2, first), row_sums(scratch, (0, 0)))
        store(work.scores, (3, first), row_sums(scratch, (LANES, 0)))
    store(work.scores, (0, 0), to_float(load_block(keys, (0, 0)) & _PLACES - 1))
    store(work.scores, (1, 0), to_float(load_block(keys, (1, 0)) & _PLACES - 1))

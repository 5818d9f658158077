"""Operations along the time axis of a recording's features."""

from functools import cache
from statistics import NormalDist

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.compiler import kernel
from voxkin.kernels.simd import fma, if_greater, item, load, splat, store
from voxkin.kernels.vector import LANES, aligned, packed, padded, round_up


def with_deltas(tracks: Array, orders: int, reach: int) -> Array:
    """Stack `orders` rounds of regression slopes under `tracks`, which is (dims, frames)."""
    dims, count = tracks.shape
    stack = np.empty(((orders + 1) * dims, round_up(count + 2 * reach) + LANES), np.float32)
    stack[:dims, reach : reach + count] = tracks
    _deltas(stack, dims, count, reach)
    return stack[:, reach : reach + count]


def warp(frames: Array, window: int) -> Array:
    """Φ⁻¹((rank − ½) / N) of each value among the N frames around it, with mid-ranks for ties."""
    size, warped = min(window, len(frames)), np.empty(frames.shape, np.float32)
    _warp(padded(frames), size, _quantiles(size), aligned(round_up(frames.shape[1])), warped)
    return warped


@cache
def _quantiles(size: int) -> Array:
    return packed(np.array([NormalDist().inv_cdf(i / (2 * size)) for i in range(1, 2 * size)]))


@kernel
def _deltas(stack: Array, dims: int, count: int, reach: int) -> None:
    scale = 3 / (reach * (reach + 1) * (2 * reach + 1))  # 1 / 2Σn²
    for row in range(len(stack) - dims):
        for n in range(reach):  # the first and the last frame repeat
            stack[row, n] = stack[row, reach]
            stack[row, reach + count + n] = stack[row, reach + count - 1]
        for t in range(reach, reach + count, LANES):
            slope = splat(0.0)
            for n in range(1, reach + 1):
                slope = fma(load(stack, (row, t + n)) - load(stack, (row, t - n)), n, slope)
            store(stack, (row + dims, t), slope * scale)


@kernel
def _warp(frames: Array, size: int, quantiles: Array, ranks: Array, warped: Array) -> None:
    for t in range(len(frames)):
        first = min(max(t - size // 2, 0), len(frames) - size)
        for d in range(0, frames.shape[1], LANES):
            x = load(frames, (t, d))
            below = above = splat(0.0)
            for other in range(first, first + size):
                y = load(frames, (other, d))
                below = below + if_greater(x, y, 1, 0)
                above = above + if_greater(y, x, 1, 0)
            store(ranks, (d,), below - above + (size - 1))  # twice the mid-rank, from 0
        for d in range(warped.shape[1]):
            warped[t, d] = item(quantiles, (int(ranks[d]),))

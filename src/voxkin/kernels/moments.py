"""Weighted sums of pair products: CMLLR's matrices, and the polynomial expansion."""

from functools import cache

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.blocks import four_products
from voxkin.kernels.compiler import kernel
from voxkin.kernels.simd import fma, item, load, load_block, splat_block, store
from voxkin.kernels.sums import Sums, flush, new_sums
from voxkin.kernels.vector import BLOCK, LANES, aligned, packed, round_up

_CHUNK = 64  # frames whose pair products stay in the cache


def pair_moments(weights: Array, frames: Array) -> Array:
    """Σₜ weights[t, m] · frames[t, i] · frames[t, j], as (m, pairs in `np.tril_indices` order)."""
    count, dims = weights.shape[1], frames.shape[1]
    pairs = dims * (dims + 1) // 2
    sums = new_sums(round_up(count, 4), round_up(pairs, BLOCK))
    scratch = aligned(len(sums.total), _CHUNK), aligned(_CHUNK, sums.total.shape[1] + LANES)
    _pair_moments(packed(weights), packed(frames), aligned(round_up(dims)), *scratch, sums)
    return sums.total[:count, :pairs]


def symmetric(triangles: Array, size: int) -> Array:
    """Whole matrices from their lower triangles, along the last axis."""
    return triangles.take(_triangle_places(size), axis=-1)


@cache
def _triangle_places(size: int) -> Array:
    rows, columns = np.indices((size, size))
    high = np.maximum(rows, columns)
    places: Array = high * (high + 1) // 2 + np.minimum(rows, columns)
    return places


@kernel
def _pair_moments(
    weights: Array, frames: Array, frame: Array, left: Array, products: Array, sums: Sums
) -> None:
    recent, zero = sums.recent, splat_block(0.0)
    for start in range(0, len(frames), _CHUNK):
        count = min(_CHUNK, len(frames) - start)
        for t in range(count):
            for m in range(weights.shape[1]):
                left[m, t] = item(weights, (start + t, m))
            for i in range(frames.shape[1]):
                frame[i] = item(frames, (start + t, i))
            for i in range(frames.shape[1]):
                for j in range(0, i + 1, LANES):  # the next i overwrites what runs past j = i
                    product = load(frame, (j,)) * item(frame, (i,))
                    store(products, (t, i * (i + 1) // 2 + j), product)
        for p in range(0, recent.shape[1], BLOCK):
            for m in range(0, len(recent), 4):
                a, b, c, d = four_products(
                    left, m, products, p, 0, count, (zero, zero, zero, zero), fma
                )
                store(recent, (m, p), load_block(recent, (m, p)) + a)
                store(recent, (m + 1, p), load_block(recent, (m + 1, p)) + b)
                store(recent, (m + 2, p), load_block(recent, (m + 2, p)) + c)
                store(recent, (m + 3, p), load_block(recent, (m + 3, p)) + d)
        flush(sums, start + count, len(frames))

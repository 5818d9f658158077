"""The steps that the mixture kernels share: a block of frames, scored against every component.

A frame x is expanded to z = [1, x] or [1, x, x²], and a component is a row w of weights, so that
its score is z·w: a log-density for a Gaussian, and ‖x‖² − ‖x − c‖² for a centroid.
"""

from typing import Any, NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.compiler import inline
from voxkin.kernels.fixed import NONE, FixedTable
from voxkin.kernels.integers import fma_shorts, pack, to_float
from voxkin.kernels.simd import (
    LOWEST,
    ROUNDER,
    fma,
    greater_bits,
    item,
    item_block,
    load,
    load_block,
    maximum,
    prefetch,
    splat_block,
    store,
    transpose,
)
from voxkin.kernels.vector import BLOCK, LANES, WIDE, Vector, aligned, padded, round_up

type _Four = tuple[Vector, Vector, Vector, Vector]


class Workspace(NamedTuple):
    """The buffers for scoring one block of frames, where z is [1, x] or [1, x, x²]."""

    weights: Array  # (components, terms), both padded
    scored: int  # the terms that have weights
    terms: int  # the length of z
    rows: Array  # (BLOCK, terms): z, a frame to a row
    columns: Array  # (terms, BLOCK): z, a frame to a lane
    scores: Array  # (components, BLOCK)
    fixed: FixedTable  # the weights again, if they may be used in fixed point
    pairs: Array  # `columns` for those


def workspace(frames: Array, weights: Array, fixed: FixedTable = NONE, terms: int = 0) -> Workspace:
    """Buffers for these frames and this mixture's table. z has at least so many `terms`."""
    scored, dims = weights.shape[1], frames.shape[1]
    if scored not in (1 + dims, 1 + 2 * dims):
        raise ValueError(f"frames of {dims} dimensions do not fit this mixture")
    table = padded(weights, rows=4)
    table[len(weights) :, 0] = LOWEST
    rows = aligned(BLOCK, round_up(terms := max(terms, scored), WIDE))
    rows[:, 0] = 1
    columns, scores = aligned(rows.shape[1] + 3, BLOCK), aligned(len(table), BLOCK)
    pairs = aligned(fixed.weights.shape[1], BLOCK, dtype=np.int32)
    return Workspace(table, scored, terms, rows, columns, scores, fixed, pairs)


@inline
def expand(frames: Array, start: int, work: Workspace) -> int:
    """Fill the workspace from frame `start` on, and return how many frames there were."""
    count, dims = min(BLOCK, len(frames) - start), frames.shape[1]
    rows, squares = work.rows, work.terms > 1 + dims
    for t in range(count):
        if dims < LANES:
            for d in range(dims):
                rows[t, 1 + d] = frames[start + t, d]
                if squares:
                    rows[t, 1 + dims + d] = rows[t, 1 + d] * rows[t, 1 + d]
            continue
        for step in range(0, dims, LANES):
            d = min(step, dims - LANES)  # the last vector overlaps the one before
            x = load(frames, (start + t, d))
            store(rows, (t, 1 + d), x)
            if squares:
                store(rows, (t, 1 + dims + d), x * x)
    for t in range(0, count, LANES):
        for d in range(0, 1 + dims, LANES):
            transpose(rows, (t, d), rows.shape[1], work.columns, (d, t), BLOCK)
    for d in range(1, work.scored - dims):
        x = load_block(work.columns, (d, 0))
        store(work.columns, (dims + d, 0), x * x)
    return count


@inline
def quantize(work: Workspace) -> bool:
    """Fill `work.pairs`, unless there is no fixed-point table or some frame is out of its range."""
    scales, limits, excess = work.fixed.scales, work.fixed.limits, splat_block(0.0)
    for d in range(0, len(scales), 2):
        x, y = load_block(work.columns, (1 + d, 0)), load_block(work.columns, (2 + d, 0))
        scale = item(scales, (d + 1,))  # 0 for a last term that only fills its pair
        pairs = pack(fma(x, item(scales, (d,)), ROUNDER), fma(y, scale, ROUNDER))
        store(work.pairs, (1 + d // 2, 0), pairs)
        beyond = maximum(fma(x, x, -item(limits, (d,))), fma(y, y, -item(limits, (d + 1,))))
        excess = maximum(beyond, excess)
    return len(scales) > 0 and not greater_bits(excess, 0.0)


@inline
def four_products(
    left: Array, row: int, right: Array, column: int, first: int, last: int, sums: _Four, step: Any
) -> _Four:
    """sums + left[row:][:4, first:last] @ right[first:last, column:][:, :BLOCK], in registers."""
    a, b, c, d = sums
    for i in range(first, last):
        x = load_block(right, (i, column))
        a = step(x, item(left, (row, i)), a)
        b = step(x, item(left, (row + 1, i)), b)
        c = step(x, item(left, (row + 2, i)), c)
        d = step(x, item(left, (row + 3, i)), d)
    return a, b, c, d


@inline
def four_scores(weights: Array, k: int, columns: Array, terms: int, step: Any) -> _Four:
    """Those of components k to k + 3, by the multiply-add `step` that suits the arrays."""
    a, b = item_block(weights, (k, 0)), item_block(weights, (k + 1, 0))
    c, d = item_block(weights, (k + 2, 0)), item_block(weights, (k + 3, 0))
    return four_products(weights, k, columns, 0, 1, terms, (a, b, c, d), step)


@inline
def fetch_ahead(frames: Array, start: int, k: int) -> None:
    """Spread the next block's loads over the first steps of this block's arithmetic."""
    if k < BLOCK:
        for i in range(0, 4 * frames.shape[1], 16):
            prefetch(frames, (start + BLOCK + k, i))


@inline
def score_block(frames: Array, start: int, work: Workspace) -> Vector:
    """Fill `work.scores`, and return each frame's best."""
    best, is_fixed, unit = splat_block(LOWEST), quantize(work), work.fixed.unit
    for k in range(0, len(work.weights), 4):
        fetch_ahead(frames, start, k)
        if is_fixed:
            p, q, r, s = four_scores(work.fixed.weights, k, work.pairs, len(work.pairs), fma_shorts)
            a, b = to_float(p) * unit, to_float(q) * unit
            c, d = to_float(r) * unit, to_float(s) * unit
        else:
            a, b, c, d = four_scores(work.weights, k, work.columns, work.scored, fma)
        store(work.scores, (k, 0), a)
        store(work.scores, (k + 1, 0), b)
        store(work.scores, (k + 2, 0), c)
        store(work.scores, (k + 3, 0), d)
        best = maximum(maximum(maximum(a, b), maximum(c, d)), best)
    return best


@inline
def add_row(target: Array, row: int, weight: float, source: Array, source_row: int) -> None:
    """target[row] += weight · source[source_row], over the target's width."""
    for d in range(0, target.shape[1], LANES):
        store(target, (row, d), fma(load(source, (source_row, d)), weight, load(target, (row, d))))

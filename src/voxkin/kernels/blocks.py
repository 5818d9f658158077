"""The steps that the mixture kernels share: a block of frames, scored against every component.

A frame x is expanded to z = [1, x] or [1, x, x²], and a component is a row w of weights, so that
its score is z·w: a log-density for a Gaussian, and ‖x‖² − ‖x − c‖² for a centroid.
"""

from typing import NamedTuple

from voxkin.arrays import Array
from voxkin.kernels.compiler import inline
from voxkin.kernels.simd import (
    LOWEST,
    fma,
    item,
    load,
    load_block,
    maximum,
    prefetch,
    splat_block,
    store,
    transpose,
)
from voxkin.kernels.vector import BLOCK, LANES, Vector, aligned, padded, round_up


class Workspace(NamedTuple):
    """The buffers for scoring one block of frames, where z is [1, x] or [1, x, x²]."""

    weights: Array  # (components, terms), both padded
    terms: int  # the length of z
    rows: Array  # (BLOCK, terms): z, a frame to a row
    columns: Array  # (terms, BLOCK): z, a frame to a lane
    scores: Array  # (components, BLOCK)


def workspace(frames: Array, weights: Array) -> Workspace:
    """Buffers for these frames and this mixture's table."""
    terms, dims = weights.shape[1], frames.shape[1]
    if terms not in (1 + dims, 1 + 2 * dims):
        raise ValueError(f"frames of {dims} dimensions do not fit this mixture")
    table = padded(weights, rows=4)
    table[len(weights) :, 0] = LOWEST
    rows = aligned(BLOCK, round_up(terms))
    rows[:, 0] = 1
    return Workspace(table, terms, rows, aligned(*rows.shape[::-1]), aligned(len(table), BLOCK))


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
        for d in range(0, rows.shape[1], LANES):
            transpose(rows, (t, d), rows.shape[1], work.columns, (d, t), BLOCK)
    return count


@inline
def four_products(
    left: Array, row: int, right: Array, column: int, depth: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """left[row : row + 4, :depth] @ right[:depth, column : column + BLOCK], kept in registers."""
    a = b = c = d = splat_block(0.0)
    for i in range(depth):
        x = load_block(right, (i, column))
        a = fma(x, item(left, (row, i)), a)
        b = fma(x, item(left, (row + 1, i)), b)
        c = fma(x, item(left, (row + 2, i)), c)
        d = fma(x, item(left, (row + 3, i)), d)
    return a, b, c, d


@inline
def fetch_ahead(frames: Array, start: int, k: int) -> None:
    """Spread the next block's loads over the first steps of this block's arithmetic."""
    if k < BLOCK:
        for i in range(0, 4 * frames.shape[1], 16):
            prefetch(frames, (start + BLOCK + k, i))


@inline
def score_block(frames: Array, start: int, work: Workspace) -> Vector:
    """Fill `work.scores`, and return each frame's best."""
    best = splat_block(LOWEST)
    for k in range(0, len(work.weights), 4):
        fetch_ahead(frames, start, k)
        a, b, c, d = four_products(work.weights, k, work.columns, 0, work.terms)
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

"""Hard assignment: each frame belongs to its best component."""

from typing import Any

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.blocks import Workspace, add_row, expand, fetch_ahead, four_scores, workspace
from voxkin.kernels.compiler import inline, kernel
from voxkin.kernels.integers import fma_shorts
from voxkin.kernels.screen import NO_SCREEN, Screen, best_two, rescore, to_bytes
from voxkin.kernels.simd import (
    fma,
    if_greater,
    item,
    load_block,
    lowest_like,
    maximum,
    store,
    zeros_like,
)
from voxkin.kernels.sums import Sums, flush, new_sums
from voxkin.kernels.vector import BLOCK, LANES, Vector, aligned, packed, round_up


def assign(
    frames: Array, weights: Array, terms: int = 0, screen: Screen = NO_SCREEN
) -> tuple[Array, Array, Array]:
    """Each frame's best component and its score, and each component's sums of z[:terms]."""
    work = workspace(frames, weights, terms=terms)
    found = np.empty((2, round_up(len(frames), BLOCK)), np.float32)
    sums = new_sums(len(work.weights), terms)
    quads, keys = (aligned(n, BLOCK, dtype=np.int32) for n in (screen.weights.shape[1], 2))
    _assign(packed(frames), work, screen, quads, keys, aligned(2 * LANES, LANES), found, sums)
    best, scores = found[:, : len(frames)]
    return best.astype(np.intp), scores, sums.total[: len(weights), :terms]


def assign_integers(frames: Array, weights: Array, size: int) -> tuple[Array, Array]:
    """As `assign`, wholly in integers: each frame's best score, and the int64 sums of [1, x].

    `frames` are int16, and `weights` are `paired` for so many components.
    """
    count, dims = frames.shape
    rows = np.zeros((round_up(count, BLOCK), 2 * weights.shape[1]), np.int16)
    rows[:count, 2 : 2 + dims] = frames
    found, sums = np.empty((2, len(rows)), np.int32), np.zeros((size, 1 + dims), np.int64)
    columns = aligned(weights.shape[1], BLOCK, dtype=np.int32)
    _assign_integers(rows, rows.view(np.int32), count, weights, columns, found, sums)
    return found[1, :count], sums


@inline
def _best(
    weights: Array, columns: Array, terms: int, step: Any, frames: Array, start: int
) -> tuple[Vector, Vector]:
    """The first of the best components for each frame of a block, and its score."""
    kind = load_block(columns, (0, 0))
    winner, best = zeros_like(kind), lowest_like(kind)
    for k in range(0, len(weights), 4):
        fetch_ahead(frames, start, k)
        a, b, c, d = four_scores(weights, k, columns, terms, step)
        front, back = maximum(b, a), maximum(d, c)
        offset = if_greater(back, front, if_greater(d, c, 3, 2), if_greater(b, a, 1, 0))
        score = maximum(back, front)
        winner = if_greater(score, best, offset + k, winner)
        best = maximum(score, best)
    return winner, best


@kernel
def _assign(
    frames: Array,
    work: Workspace,
    screen: Screen,
    quads: Array,
    keys: Array,
    scratch: Array,
    found: Array,
    sums: Sums,
) -> None:
    for start in range(0, len(frames), BLOCK):
        count = expand(frames, start, work)
        if to_bytes(work, screen, quads):
            best_two(screen, quads, frames, start, keys)
            rescore(work, keys, scratch)
            one, two = load_block(work.scores, (2, 0)), load_block(work.scores, (3, 0))
            winner = if_greater(
                two, one, load_block(work.scores, (1, 0)), load_block(work.scores, (0, 0))
            )
            best = maximum(two, one)
        else:
            winner, best = _best(work.weights, work.columns, work.scored, fma, frames, start)
        store(found, (0, start), winner)
        store(found, (1, start), best)
        for t in range(count):
            add_row(sums.recent, int(item(found, (0, start + t))), 1.0, work.rows, t)
        flush(sums, start + count, len(frames))


@kernel
def _assign_integers(
    rows: Array, pairs: Array, count: int, weights: Array, columns: Array, found: Array, sums: Array
) -> None:
    for start in range(0, len(rows), BLOCK):
        for t in range(BLOCK):
            for i in range(len(columns)):
                columns[i, t] = item(pairs, (start + t, i))
        winner, best = _best(weights, columns, len(columns), fma_shorts, pairs, start)
        store(found, (0, start), winner)
        store(found, (1, start), best)
        for t in range(start, min(start + BLOCK, count)):
            total = sums[item(found, (0, t))]
            total[0] += 1
            for d in range(1, len(total)):
                total[d] += item(rows, (t, 1 + d))

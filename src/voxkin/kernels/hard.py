"""Hard assignment: each frame belongs to its best component."""

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.blocks import Workspace, add_row, expand, fetch_ahead, four_products, workspace
from voxkin.kernels.compiler import kernel
from voxkin.kernels.simd import LOWEST, if_greater, maximum, splat_block, store
from voxkin.kernels.sums import Sums, flush, new_sums
from voxkin.kernels.vector import BLOCK, packed, round_up


def assign(frames: Array, weights: Array, terms: int = 0) -> tuple[Array, Array, Array]:
    """Each frame's best component and its score, and each component's sums of z[:terms]."""
    dims = frames.shape[1]
    work = workspace(frames, weights)
    if terms > work.terms:  # squares are summed, but not scored
        work = workspace(frames, np.pad(weights, ((0, 0), (0, dims))))
    found = np.empty((2, round_up(len(frames), BLOCK)), np.float32)
    sums = new_sums(len(work.weights), terms)
    _assign(packed(frames), work, weights.shape[1], found, sums)
    best, scores = found[:, : len(frames)]
    return best.astype(np.intp), scores, sums.total[: len(weights), :terms]


@kernel
def _assign(frames: Array, work: Workspace, scored: int, found: Array, sums: Sums) -> None:
    for start in range(0, len(frames), BLOCK):
        count = expand(frames, start, work)
        best, winner = splat_block(LOWEST), splat_block(0.0)
        for k in range(0, len(work.weights), 4):
            fetch_ahead(frames, start, k)
            a, b, c, d = four_products(work.weights, k, work.columns, 0, scored)
            front, back = maximum(b, a), maximum(d, c)
            offset = if_greater(back, front, if_greater(d, c, 3, 2), if_greater(b, a, 1, 0))
            score = maximum(back, front)
            winner = if_greater(score, best, offset + k, winner)
            best = maximum(score, best)
        store(found, (0, start), winner)
        store(found, (1, start), best)
        for t in range(count):
            add_row(sums.recent, int(found[0, start + t]), 1.0, work.rows, t)
        flush(sums, start + count, len(frames))

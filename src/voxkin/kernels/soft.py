"""Soft assignment: each frame is shared among the components by their posteriors."""

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.blocks import Workspace, add_row, expand, score_block, workspace
from voxkin.kernels.compiler import kernel
from voxkin.kernels.simd import (
    exp,
    greater_bits,
    item,
    load_block,
    log,
    lowest_bit,
    splat_block,
    store,
)
from voxkin.kernels.sums import Sums, flush, new_sums
from voxkin.kernels.vector import BLOCK, aligned, packed, round_up

_NEGLIGIBLE = 1e-5  # of a frame's best posterior; smaller ones are left out of sums


def share(frames: Array, weights: Array, terms: int = 0) -> tuple[Array, Array]:
    """Each frame's log-likelihood, and each component's Σₜ γₜₖ zₜ[:terms]."""
    sums = new_sums(round_up(len(weights), 4), terms)
    return _run(frames, weights, sums, aligned(0, 0)), sums.total[: len(weights), :terms]


def expected_weights(frames: Array, weights: Array) -> Array:
    """Each frame's Σₖ γₜₖ wₖ."""
    expected = aligned(len(frames), round_up(weights.shape[1]))
    _run(frames, weights, new_sums(0, 0), expected)
    return expected[:, : weights.shape[1]]


def _run(frames: Array, weights: Array, sums: Sums, expected: Array) -> Array:
    likelihoods = np.empty(round_up(len(frames), BLOCK), np.float32)
    _share(packed(frames), workspace(frames, weights), aligned(BLOCK), likelihoods, sums, expected)
    return likelihoods[: len(frames)]


@kernel
def _share(
    frames: Array, work: Workspace, scales: Array, likelihoods: Array, sums: Sums, expected: Array
) -> None:
    densities = work.scores
    for start in range(0, len(frames), BLOCK):
        count = expand(frames, start, work)
        best, total = score_block(work), splat_block(0.0)
        for k in range(len(densities)):
            density = exp(load_block(work.scores, (k, 0)) - best)
            store(densities, (k, 0), density)
            total = total + density
        store(likelihoods, (start,), best + log(total))
        store(scales, (0,), 1.0 / total)
        if sums.total.size + expected.size == 0:
            continue
        present = -1 if count == BLOCK else (1 << count) - 1
        for k in range(len(densities)):
            bits = greater_bits(load_block(densities, (k, 0)), _NEGLIGIBLE) & present
            while bits:
                t = lowest_bit(bits)
                bits &= bits - 1
                posterior = item(densities, (k, t)) * item(scales, (t,))
                add_row(sums.recent, k, posterior, work.rows, t)
                add_row(expected, start + t, posterior, work.weights, k)
        flush(sums, start + count, len(frames))

"""Soft assignment: each frame is shared among the components by their posteriors."""

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.blocks import Workspace, add_row, expand, score_block, workspace
from voxkin.kernels.compiler import inline, kernel
from voxkin.kernels.simd import (
    exp,
    fma,
    greater_bits,
    item,
    load,
    load_block,
    log,
    lowest_bit,
    splat_block,
    store,
)
from voxkin.kernels.sums import Sums, flush, new_sums
from voxkin.kernels.vector import BLOCK, LANES, aligned, packed, round_up

# Posteriors under this share of a frame's best are left out of sums. On speech that is nineteen in
# twenty of 512 components, and 0.04% of the mass.
_NEGLIGIBLE = 1e-4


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
    work = workspace(frames, weights)
    likelihoods = np.empty(round_up(len(frames), BLOCK), np.float32)
    active = np.empty((len(work.weights), 2), np.int64)
    _share(packed(frames), work, aligned(BLOCK), active, likelihoods, sums, expected)
    return likelihoods[: len(frames)]


@inline
def _add_frames(sums: Array, k: int, frames: int, work: Workspace, scales: Array) -> None:
    """Add the frames whose bits are set to component k's sums, five registers at a time."""
    last, z = sums.shape[1] - LANES, work.rows
    for i in range(0, sums.shape[1], 5 * LANES):
        j, m = min(i + LANES, last), min(i + 2 * LANES, last)  # past the end, repeat the last
        n, o = min(i + 3 * LANES, last), min(i + 4 * LANES, last)
        a, b, c = load(sums, (k, i)), load(sums, (k, j)), load(sums, (k, m))
        d, e, bits = load(sums, (k, n)), load(sums, (k, o)), frames
        while bits:
            t = lowest_bit(bits)
            posterior = item(work.scores, (k, t)) * item(scales, (t,))
            bits &= bits - 1
            a, b = fma(load(z, (t, i)), posterior, a), fma(load(z, (t, j)), posterior, b)
            c, d = fma(load(z, (t, m)), posterior, c), fma(load(z, (t, n)), posterior, d)
            e = fma(load(z, (t, o)), posterior, e)
        store(sums, (k, i), a)
        store(sums, (k, j), b)
        store(sums, (k, m), c)
        store(sums, (k, n), d)
        store(sums, (k, o), e)


@kernel
def _share(
    frames: Array,
    work: Workspace,
    scales: Array,
    active: Array,  # the components that matter in a block, each with the bits of its frames
    likelihoods: Array,
    sums: Sums,
    expected: Array,
) -> None:
    for start in range(0, len(frames), BLOCK):
        count = expand(frames, start, work)
        best, total, listed = score_block(frames, start, work), splat_block(0.0), 0
        present = -1 if count == BLOCK else (1 << count) - 1
        for k in range(len(work.scores)):
            density = exp(load_block(work.scores, (k, 0)) - best)
            store(work.scores, (k, 0), density)
            total = total + density
            bits = greater_bits(density, _NEGLIGIBLE) & present
            active[listed, 0], active[listed, 1] = k, bits
            listed += bits != 0  # a branch here would be mispredicted half of the time
        store(likelihoods, (start,), best + log(total))
        store(scales, (0,), 1.0 / total)
        for n in range(listed):
            k, bits = active[n, 0], active[n, 1]
            _add_frames(sums.recent, k, bits, work, scales)
            while bits and expected.size:
                t = lowest_bit(bits)
                bits &= bits - 1
                add_row(expected, start + t, work.scores[k, t] * scales[t], work.weights, k)
        flush(sums, start + count, len(frames))

"""Soft assignment: each frame is shared among the components by their posteriors."""

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.blocks import Workspace, add_row, expand, score_block, workspace
from voxkin.kernels.compiler import inline, kernel
from voxkin.kernels.fixed import NONE, FixedTable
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
from voxkin.kernels.vector import BLOCK, LANES, WIDE, Vector, aligned, packed, round_up

# Posteriors under this share of a frame's best are left out of sums. On speech that is nineteen in
# twenty of 512 components, and 0.04% of the mass.
_NEGLIGIBLE = 1e-4
type _Wide = tuple[Vector, Vector, Vector, Vector, Vector]


def share(
    frames: Array, weights: Array, terms: int = 0, fixed: FixedTable = NONE
) -> tuple[Array, Array]:
    """Each frame's log-likelihood, and each component's Σₜ γₜₖ zₜ[:terms]."""
    sums = new_sums(round_up(len(weights), 4), round_up(terms, WIDE))
    return _run(frames, weights, fixed, sums, aligned(0, 0)), sums.total[: len(weights), :terms]


def expected_weights(frames: Array, weights: Array, fixed: FixedTable = NONE) -> Array:
    """Each frame's Σₖ γₜₖ wₖ."""
    expected = aligned(len(frames), round_up(weights.shape[1]))
    _run(frames, weights, fixed, new_sums(0, 0), expected)
    return expected[:, : weights.shape[1]]


def _run(frames: Array, weights: Array, fixed: FixedTable, sums: Sums, expected: Array) -> Array:
    work = workspace(frames, weights, fixed)
    likelihoods = np.empty(round_up(len(frames), BLOCK), np.float32)
    active = np.empty((len(work.weights), 2), np.int64)
    _share(packed(frames), work, aligned(BLOCK), active, likelihoods, sums, expected)
    return likelihoods[: len(frames)]


@inline
def _load(rows: Array, n: int, i: int) -> _Wide:
    a, b, c = load(rows, (n, i)), load(rows, (n, i + LANES)), load(rows, (n, i + 2 * LANES))
    return a, b, c, load(rows, (n, i + 3 * LANES)), load(rows, (n, i + 4 * LANES))


@inline
def _store(rows: Array, n: int, i: int, wide: _Wide) -> None:
    for part in range(5):
        store(rows, (n, i + part * LANES), wide[part])


@inline
def _fma(z: _Wide, w: float, s: _Wide) -> _Wide:
    a, b, c = fma(z[0], w, s[0]), fma(z[1], w, s[1]), fma(z[2], w, s[2])
    return a, b, c, fma(z[3], w, s[3]), fma(z[4], w, s[4])


@inline
def _add_frames(sums: Array, k: int, frames: int, work: Workspace, scales: Array) -> None:
    """Add the frames whose bits are set to component k's sums, up to ten registers at a time."""
    for i in range(0, sums.shape[1], 2 * WIDE):
        j = min(i + WIDE, sums.shape[1] - WIDE)
        first, second, bits = _load(sums, k, i), _load(sums, k, j), frames
        while bits:
            t = lowest_bit(bits)
            posterior = item(work.scores, (k, t)) * item(scales, (t,))
            bits &= bits - 1
            first = _fma(_load(work.rows, t, i), posterior, first)
            if j > i:
                second = _fma(_load(work.rows, t, j), posterior, second)
        _store(sums, k, j, second)
        _store(sums, k, i, first)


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
                posterior = item(work.scores, (k, t)) * item(scales, (t,))
                add_row(expected, start + t, posterior, work.weights, k)
        flush(sums, start + count, len(frames))

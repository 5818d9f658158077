"""From samples to filter-bank energies, with a frame in each lane of the FFT."""

from functools import cache
from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.compiler import inline, kernel
from voxkin.kernels.framing import cut_frames
from voxkin.kernels.simd import fma, item, load, splat, store
from voxkin.kernels.vector import LANES, aligned, packed, round_up


class _Fourier(NamedTuple):
    """A real FFT of n points, as a complex one of n/2 whose parts lie in alternate rows."""

    slots: Array  # (n,): the row that each sample starts in, in bit-reversed order
    twiddles: Array  # (n/2, 2): the cosine and sine of −2πk/n


def band_energies(
    samples: Array, window: Array, hop: int, filters: Array, preemphasis: float, remove_dc: bool
) -> Array:
    """(bands + 1, frames): each filter's share of the power spectrum, then the raw energy.

    `filters` is (bands, n/2) for an FFT of n points: the Nyquist bin has no weight.
    """
    count = max(0, (len(samples) - len(window)) // hop + 1)
    bins, used = filters.shape[1], filters > 0
    edges = np.stack([used.argmax(axis=1), bins - used[:, ::-1].argmax(axis=1)], axis=1)
    energies = np.empty((len(filters) + 1, round_up(count)), np.float32)
    columns = aligned(round_up(max(len(window), bins)), LANES)
    scratch = aligned(LANES * hop + len(columns)), columns, aligned(2 * bins, LANES)
    shaping = packed(window), float(preemphasis), float(remove_dc)
    bank = _fourier(2 * bins), packed(filters), edges
    _band_energies(packed(samples), hop, *shaping, *bank, *scratch, energies)
    return energies[:, :count]


@cache
def _fourier(points: int) -> _Fourier:
    order = np.zeros(1, np.intp)
    while len(order) < points // 2:
        order = np.concatenate([2 * order, 2 * order + 1])
    angles = -2 * np.pi * np.arange(points // 2) / points
    twiddles = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return _Fourier((2 * order[:, None] + [0, 1]).ravel(), packed(twiddles))


@inline
def _butterflies(data: Array, twiddles: Array) -> None:
    gap = 2
    while gap < len(data):
        step = len(data) // gap
        for j in range(gap // 2):
            cos, sin = item(twiddles, (j * step, 0)), item(twiddles, (j * step, 1))
            for a in range(2 * j, len(data), 2 * gap):
                re, im = load(data, (a, 0)), load(data, (a + 1, 0))
                x, y = load(data, (a + gap, 0)), load(data, (a + gap + 1, 0))
                turned_re, turned_im = fma(x, cos, y * -sin), fma(x, sin, y * cos)
                store(data, (a, 0), re + turned_re)
                store(data, (a + 1, 0), im + turned_im)
                store(data, (a + gap, 0), re - turned_re)
                store(data, (a + gap + 1, 0), im - turned_im)
        gap *= 2


@inline
def _power(data: Array, twiddles: Array, power: Array) -> None:
    """|Xₖ|², where 2Xₖ = (Zₖ + Z*₋ₖ) − i·wᵏ(Zₖ − Z*₋ₖ)."""
    for k in range(len(twiddles)):
        mirror = -2 * k & (len(data) - 1)
        a, b = load(data, (2 * k, 0)), load(data, (2 * k + 1, 0))
        c, d = load(data, (mirror, 0)), load(data, (mirror + 1, 0))
        cos, sin = item(twiddles, (k, 0)), item(twiddles, (k, 1))
        re = fma(b + d, cos, fma(a - c, sin, a + c))
        im = fma(b + d, sin, fma(c - a, cos, b - d))
        store(power, (k, 0), fma(re, re, im * im) * 0.25)


@kernel
def _band_energies(
    samples: Array,
    hop: int,
    window: Array,
    preemphasis: float,
    remove_dc: float,
    fourier: _Fourier,
    filters: Array,
    edges: Array,
    span: Array,
    columns: Array,
    data: Array,
    energies: Array,
) -> None:
    for start in range(0, energies.shape[1], LANES):
        cut_frames(samples, start * hop, hop, span, columns)
        offset = energy = splat(0.0)
        for i in range(len(window)):
            offset = offset + load(columns, (i, 0))
        offset = offset * (remove_dc / len(window))
        previous = load(columns, (0, 0)) - offset
        for i in range(len(window)):
            x = load(columns, (i, 0)) - offset
            energy = fma(x, x, energy)
            store(data, (fourier.slots[i], 0), fma(previous, -preemphasis, x) * window[i])
            previous = x
        for i in range(len(window), len(data)):
            store(data, (fourier.slots[i], 0), splat(0.0))
        _butterflies(data, fourier.twiddles)
        _power(data, fourier.twiddles, columns)
        for band in range(len(filters)):
            total = splat(0.0)
            for k in range(edges[band, 0], edges[band, 1]):
                total = fma(load(columns, (k, 0)), item(filters, (band, k)), total)
            store(energies, (band, start), total)
        store(energies, (len(filters), start), energy)

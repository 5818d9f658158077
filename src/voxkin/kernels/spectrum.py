"""From samples to filter-bank energies, with a frame in each lane of the FFT."""

from functools import cache
from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.compiler import inline, kernel
from voxkin.kernels.framing import cut_frames
from voxkin.kernels.simd import fma, item, load, negated, splat, store
from voxkin.kernels.vector import LANES, Vector, aligned, packed, round_up

type _Pair = tuple[Vector, Vector, Vector, Vector]  # of complex numbers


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
def _butterfly(re: Vector, im: Vector, x: Vector, y: Vector, cos: float, sin: float) -> _Pair:
    """u + wv and u − wv, with u = re + i·im and v = x + i·y. The second is 2u less the first."""
    upper_re, upper_im = fma(y, -sin, fma(x, cos, re)), fma(y, cos, fma(x, sin, im))
    return upper_re, upper_im, fma(re, 2.0, negated(upper_re)), fma(im, 2.0, negated(upper_im))


@inline
def _butterflies(data: Array, twiddles: Array) -> None:
    """Two rounds at a time, which halves the loads and stores. An odd one comes first."""
    gap = 2
    if len(data) & 0x55555555:  # a power of four
        for a in range(0, len(data), 4):
            re, im, x, y = (
                load(data, (a, 0)),
                load(data, (a + 1, 0)),
                load(data, (a + 2, 0)),
                load(data, (a + 3, 0)),
            )
            _put(data, a, 2, (re + x, im + y, re - x, im - y))
        gap = 4
    while gap < len(data):
        step = len(data) // gap
        for j in range(gap // 2):
            cos, sin = item(twiddles, (j * step, 0)), item(twiddles, (j * step, 1))
            half_cos, half_sin = (
                item(twiddles, (j * step // 2, 0)),
                item(twiddles, (j * step // 2, 1)),
            )
            for a in range(2 * j, len(data), 4 * gap):
                p, q, r, s = _turned(data, a, gap, cos, sin)
                t, u, v, w = _turned(data, a + 2 * gap, gap, cos, sin)
                _put(data, a, 2 * gap, _butterfly(p, q, t, u, half_cos, half_sin))
                _put(data, a + gap, 2 * gap, _butterfly(r, s, v, w, half_sin, -half_cos))
        gap *= 4


@inline
def _turned(data: Array, a: int, gap: int, cos: float, sin: float) -> _Pair:
    re, im = load(data, (a, 0)), load(data, (a + 1, 0))
    return _butterfly(re, im, load(data, (a + gap, 0)), load(data, (a + gap + 1, 0)), cos, sin)


@inline
def _put(data: Array, a: int, gap: int, pair: _Pair) -> None:
    store(data, (a, 0), pair[0])
    store(data, (a + 1, 0), pair[1])
    store(data, (a + gap, 0), pair[2])
    store(data, (a + gap + 1, 0), pair[3])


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


@inline
def _sum(columns: Array, count: int) -> Vector:
    a = b = c = splat(0.0)
    for i in range(count):
        a, b, c = b, c, a + load(columns, (i, 0))  # sums in turn do not wait for each other
    return a + b + c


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
        offset = _sum(columns, len(window) * (remove_dc > 0)) * (1 / len(window))
        energy = other = splat(0.0)
        previous = load(columns, (0, 0)) - offset
        for i in range(len(window)):
            x = load(columns, (i, 0)) - offset
            energy, other = other, fma(x, x, energy)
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
        store(energies, (len(filters), start), energy + other)

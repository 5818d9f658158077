"""How periodic each frame is, and with what period, by normalised cross-correlation."""

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.compiler import inline, kernel
from voxkin.kernels.framing import copy_span, cut_frames
from voxkin.kernels.simd import fma, if_greater, load, maximum, row_sums, splat, sqrt, store
from voxkin.kernels.vector import LANES, aligned, packed, padded, round_up

_OCTAVE_COST = 0.003  # per sample of lag: a multiple of the period fits nearly as well as it does


def decimate(samples: Array, taps: Array, factor: int) -> Array:
    """Every `factor`-th sample of the signal correlated with `taps`, centred on that sample."""
    count = -(-len(samples) // factor)
    result, weights = np.empty(round_up(count), np.float32), padded(taps[None])[0]
    scratch = aligned(LANES * factor + len(weights)), aligned(LANES, LANES)
    _decimate(packed(samples), weights, len(taps) // 2, factor, *scratch, result)
    return result[:count]


def correlation_peaks(
    samples: Array, first: int, hop: int, count: int, window: int, lags: range
) -> Array:
    """(3, count): the best peak's height and fractional lag, and the window's energy.

    Frame t compares the `window` samples from `first + t·hop` on with those a lag later.
    """
    tried = round_up(len(lags) + 2, 8)  # a neighbour on each side tells a peak from a slope
    peaks = np.empty((3, round_up(count)), np.float32)
    columns = aligned(round_up(window + lags.start + tried), LANES)
    scratch = aligned(LANES * hop + len(columns)), columns, aligned(tried, LANES)
    _peaks(packed(samples), first, hop, window, lags.start - 1, len(lags), *scratch, peaks)
    return peaks[:, :count]


@kernel
def _decimate(
    samples: Array, taps: Array, delay: int, factor: int, span: Array, square: Array, result: Array
) -> None:
    for start in range(0, len(result), LANES):
        source, first = samples, start * factor - delay
        if not 0 <= first <= len(samples) - len(span):
            copy_span(samples, first, span)
            source, first = span, 0
        for lane in range(0, LANES, 2):
            one = two = splat(0.0)
            for i in range(0, len(taps), LANES):
                at = first + lane * factor + i
                one = fma(load(source, (at,)), load(taps, (i,)), one)
                two = fma(load(source, (at + factor,)), load(taps, (i,)), two)
            store(square, (lane, 0), one)
            store(square, (lane + 1, 0), two)
        store(result, (start,), row_sums(square, (0, 0)))


@inline
def _correlate(columns: Array, window: int, shortest: int, curve: Array) -> None:
    """Eight lags at a time keep both multipliers busy. Half of them slide through registers."""
    for n in range(0, len(curve), 8):
        lag = shortest + n
        a = b = c = d = e = f = g = h = splat(0.0)
        p, q, r = load(columns, (lag, 0)), load(columns, (lag + 1, 0)), load(columns, (lag + 2, 0))
        for i in range(window):
            x, s = load(columns, (i, 0)), load(columns, (i + lag + 3, 0))
            a, b, c, d = fma(x, p, a), fma(x, q, b), fma(x, r, c), fma(x, s, d)
            e, f = (
                fma(x, load(columns, (i + lag + 4, 0)), e),
                fma(x, load(columns, (i + lag + 5, 0)), f),
            )
            g, h = (
                fma(x, load(columns, (i + lag + 6, 0)), g),
                fma(x, load(columns, (i + lag + 7, 0)), h),
            )
            p, q, r = q, r, s
        for place, total in enumerate((a, b, c, d, e, f, g, h)):
            store(curve, (n + place, 0), total)


@kernel
def _peaks(
    samples: Array,
    first: int,
    hop: int,
    window: int,
    shortest: int,
    lags: int,
    span: Array,
    columns: Array,
    curve: Array,
    peaks: Array,
) -> None:
    for start in range(0, peaks.shape[1], LANES):
        cut_frames(samples, first + start * hop, hop, span, columns)
        _correlate(columns, window, shortest, curve)
        energy = lagged = splat(0.0)
        for i in range(window):
            x, y = load(columns, (i, 0)), load(columns, (i + shortest, 0))
            energy, lagged = fma(x, x, energy), fma(y, y, lagged)
        for n in range(lags + 2):
            norm = sqrt(energy) * sqrt(maximum(lagged, energy * 1e-3))
            store(curve, (n, 0), load(curve, (n, 0)) / maximum(norm, 1e-30))
            x, y = load(columns, (shortest + n, 0)), load(columns, (shortest + n + window, 0))
            lagged = lagged + (y * y - x * x)
        merit = height = period = splat(0.0)
        for n in range(1, lags + 1):
            left, mid, right = load(curve, (n - 1, 0)), load(curve, (n, 0)), load(curve, (n + 1, 0))
            shift = (right - left) / maximum(mid * 4 - (left + right) * 2, 1e-9)  # of a parabola
            top = if_greater(mid, maximum(left, right), fma(shift, (right - left) * 0.25, mid), 0)
            score = top * (1 - _OCTAVE_COST * n)
            height = if_greater(score, merit, top, height)
            period = if_greater(score, merit, shift + (shortest + n), period)
            merit = maximum(score, merit)
        store(peaks, (0, start), height)
        store(peaks, (1, start), period)
        store(peaks, (2, start), energy)

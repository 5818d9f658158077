"""Finding mains hum, and taking it out.

Hum repeats from one cycle of the mains to the next, so its waveform is an average of nearby cycles.
Pauses weigh most in that average. A notch filter would instead ring with the speech, and so mark
every voice alike.
"""

import numpy as np
import soxr

from voxkin.arrays import Array
from voxkin.audio.signal import Audio

_MAINS_HERTZ = np.add.outer([50, 60], np.linspace(-0.6, 0.6, 121)).ravel()
_HARMONICS = np.arange(1, 21)  # that tell the frequency
_COMMON_PERIOD = 0.1  # seconds: whole cycles of both 50 and 60 Hz
_LEAST_SHARE = 0.05  # of the power
_PROBE_SECONDS = 8
_SPANS = 7, 15, 31, 61, 101  # cycles that are averaged, in each round of following the drift
_QUICKEST = 21  # cycles, that the phase is followed over
_SIGNIFICANT = 5  # times the variance of its estimate: the least power of a harmonic
_LEAKAGE = 3e-5  # of the hum's power: a harmonic under it may be a drifting neighbour's skirt
_NEARBY = 3  # cycles, over which the speech's power is judged


def may_hum(audio: Audio) -> bool:
    """A quick test: whether some of the power repeats after one and after two common periods."""
    samples, lag = audio.samples, round(_COMMON_PERIOD * audio.rate)
    if len(samples) < audio.rate:
        return False
    offset = float(samples.mean()) ** 2
    power, *repeated = (
        float(samples[gap:] @ samples[: len(samples) - gap]) / (len(samples) - gap) - offset
        for gap in (0, lag, 2 * lag)
    )
    return min(repeated) > _LEAST_SHARE * power > 0


def without_hum(audio: Audio) -> Audio:
    """Less all that repeats with the mains, whose frequency may drift."""
    hertz = _mains_frequency(audio)
    cycle = round(audio.rate / hertz)
    samples = soxr.resample(audio.samples, audio.rate, cycle * hertz)  # whole samples in a cycle
    cycles = samples[: len(samples) // cycle * cycle].reshape(-1, cycle)
    # Two more cycles cover the samples that were left over.
    hum = np.pad(np.fft.irfft(_held(np.fft.rfft(cycles)), cycle), ((0, 2), (0, 0)), "edge")
    restored = soxr.resample(hum.ravel(), cycle * hertz, audio.rate)
    return Audio(audio.samples - restored[: len(audio.samples)], audio.rate)


def _mains_frequency(audio: Audio) -> float:
    size = min(len(audio.samples), _PROBE_SECONDS * audio.rate)
    probes = audio.samples[: len(audio.samples) // size * size].reshape(-1, size)
    power = (abs(np.fft.rfft(probes[:: 1 + len(probes) // 4] * np.hanning(size))) ** 2).sum(axis=0)
    peaks = np.log1p(power / (_running(power, 30 * size // audio.rate) + 1e-30))  # within 30 Hz
    bins = np.outer(_MAINS_HERTZ, _HARMONICS) * size / audio.rate
    return float(_MAINS_HERTZ[np.interp(bins, np.arange(len(power)), peaks).sum(axis=1).argmax()])


def _held(spectra: Array) -> Array:
    """The part of (cycles, harmonics) that is steady, but for one drifting phase."""
    orders = np.arange(spectra.shape[1], dtype=np.float32)
    phase = np.zeros(len(spectra))
    weights: Array = np.ones(spectra.shape, np.float32)
    for span in _SPANS:
        angles = (phase % (2 * np.pi)).astype(np.float32)[:, None] * orders
        turn = np.cos(angles) + 1j * np.sin(angles)
        aligned = spectra * turn.conj()
        precision = _running(weights, span)
        held = _running(aligned * weights, span) / precision
        rest = _running(abs(aligned - held) ** 2, _NEARBY) / 2
        weights = 1 / (rest + rest.mean() * 1e-9 + 1e-30)
        precision = _running(weights, span)
        held *= ((abs(held) ** 2 * precision).mean(axis=0) > _SIGNIFICANT) & (orders > 0)
        # What the hum turns by from cycle to cycle, and then what is left in each.
        phase[1:] += _turning(held[1:], held[:-1], precision[1:], span).cumsum()
        phase += _turning(aligned, held, weights, _QUICKEST)
    hum: Array = held * turn
    return hum


def _turning(turned: Array, held: Array, weights: Array, span: int) -> Array:
    """The small angle of the fundamental that fits best: harmonic k turns k times as far."""
    orders = np.arange(held.shape[1], dtype=np.float32)
    leaked = _LEAKAGE * (abs(held) ** 2).sum(axis=1, keepdims=True)
    weights = weights / (1 + weights * leaked)
    torque = _running((turned * held.conj()).imag * weights @ orders, span)
    angles: Array = torque / (_running(abs(held) ** 2 * weights @ orders**2, span) + 1e-30)
    return angles


def _running(rows: Array, span: int) -> Array:
    from scipy.ndimage import convolve1d

    sums: Array = convolve1d(rows, np.hanning(span + 2)[1:-1], axis=0, mode="constant")
    return sums

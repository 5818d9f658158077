"""Telling wideband speech from a telephone call that was saved at a higher rate."""

import numpy as np

from voxkin.arrays import Array, quantile
from voxkin.audio.signal import Audio

_BIN_HERTZ = 31.25  # frames of 32 ms
_FRAMES = 128
_LOW, _HIGH = slice(10, 109), slice(147, 224)  # 0.3–3.4 kHz and 4.6–7 kHz
_MIRRORED = slice(109, 32, -1)  # what folds onto _HIGH about 4 kHz

# Levels are of the high band's peaks against the low band's. Wideband speech is near -17 dB.
_FAINT_DB = -54
_STRONG_DB = -28  # between the two, what is up there may be rounding or a codec's noise
_STEADY_DB = 8
_TRACKING = 0.85
_IMAGED = 0.5


def is_wideband(audio: Audio) -> bool:
    """Whether there is speech above 4.6 kHz, as against nothing, steady noise or aliases."""
    if audio.rate < 14_000:
        return False
    frames = _loud_frames(audio.samples, round(audio.rate / _BIN_HERTZ))
    if not len(frames):
        return False
    bins = np.fft.rfft(frames * np.blackman(frames.shape[1]))[:, : _HIGH.stop]
    spectra = bins.real**2 + bins.imag**2
    spectra += spectra.max() * 1e-14
    low, high = (10 * np.log10(spectra[:, band].sum(axis=1)) for band in (_LOW, _HIGH))
    floor, peak = quantile(high, 0.1), quantile(high, 0.97)
    level = peak - quantile(low, 0.9)
    if level < _FAINT_DB:
        return False
    # Noise is steady, or follows the vowels. Fricatives do neither.
    if level < _STRONG_DB and (peak - floor < _STEADY_DB or _likeness(low, high) > _TRACKING):
        return False
    # A cheap resampler fills the high band with a mirror image of the low band's fine structure.
    brightest = np.log(spectra[high >= quantile(high, 0.75)])
    return _likeness(np.diff(brightest[:, _HIGH]), np.diff(brightest[:, _MIRRORED])) < _IMAGED


def upper_edge(audio: Audio) -> float:
    """The highest frequency, in hertz, with a mean power that is not faint beside the speech's."""
    frames = _loud_frames(audio.samples, size := round(audio.rate / _BIN_HERTZ))
    if not len(frames):
        return 0.0
    powers = np.mean(abs(np.fft.rfft(frames * np.blackman(size))) ** 2, axis=0)
    heard = np.flatnonzero(powers >= powers[_LOW].mean() * 10 ** (_FAINT_DB / 10))
    return float(heard[-1] * audio.rate / size)


def _loud_frames(samples: Array, size: int) -> Array:
    """An even spread of the frames that are neither near silence nor clipped, less their means."""
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    powers = frames[:, :: size // 32 | 1].var(axis=1, dtype=np.float64)
    if not powers.any():
        return frames[:0]
    loud = np.flatnonzero(powers > quantile(powers[powers > 0], 0.95) * 1e-3)
    chosen = frames[loud[:: -(-len(loud) // _FRAMES)]]
    centres = chosen.mean(axis=1, keepdims=True)
    peaks = np.abs(chosen - quantile(centres.ravel(), 0.5)).max(axis=1)
    chosen -= centres
    intact = peaks < 0.8 * peaks.max()  # clipping spreads power over all frequencies
    return chosen[intact] if intact.mean() > 0.25 else chosen


def _likeness(first: Array, second: Array) -> float:
    """The correlation, or 0 where one of the two is constant."""
    first, second = first - first.mean(), second - second.mean()
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-30))

"""Whether a sound is speech, judged without its pitch.

A whispered, creaky or monotonous voice has no pitch that drifts, and a very clean one repeats as
exactly as an instrument does. Their mouths still move: the spectrum is broad and changes in several
independent ways, no partial is held as a note is, and the level rises and falls between pauses.
"""

import numpy as np

from voxkin.arrays import Array, quantile
from voxkin.audio.signal import Audio
from voxkin.frontend.cepstra import DECIBELS, Spectrum, static_features

_PARTIALS = Spectrum(
    "fbank", bands=128, scale="linear", low_hz=150, high_hz=2200, window_ms=64, floor_db=45
)
_ENVELOPE_BANDS = 15  # of those: wider than the gap between a voice's harmonics
_STEADYING = 5  # frames that are averaged, since noise flickers
_SYLLABLE, _NOTE = 10, 12  # frames
_LOUD_DB, _ABOVE_FLOOR_DB, _PAUSE_DB = 25, 6, 15
_FEWEST = 3  # pairs of loud frames a syllable apart
# In the order of `_measures`: the medians of ordinary speech, and the least share that passes.
_TYPICAL = np.array([5.2, 6.0, 11.4, 0.88, 0.15, 0.61])
_LEAST = np.array([0.5, 0.3, 0.15, 0.65, 0.63, 0.3])
_LEAST_TOGETHER = 0.69  # their geometric mean


def articulated(audio: Audio, bands: Array) -> Array:
    """The loud frames, if together they behave like speech. `bands` is (bands, frames), in dB."""
    partials = static_features(audio, _PARTIALS)[1:] * DECIBELS
    loud = np.zeros(bands.shape[1], bool)
    if (count := min(bands.shape[1], partials.shape[1])) <= _NOTE:
        return loud
    steady = _averaged(bands[:, :count].T, _STEADYING).T
    level = 10 * np.log10((10 ** (steady.astype(np.float64) / 10)).sum(axis=0))
    floor, peak = quantile(level, 0.1), quantile(level, 0.97)
    found = level > max(peak - _LOUD_DB, floor + min(_ABOVE_FLOOR_DB, (peak - floor) / 2))
    if _both(found, _SYLLABLE).sum() >= _FEWEST:
        measures = _measures(steady - steady.mean(axis=0), level - peak, partials[:, :count], found)
        shares = np.clip(measures / _TYPICAL, 0, 1)
        if (shares > _LEAST).all() and shares.prod() ** (1 / len(shares)) > _LEAST_TOGETHER:
            loud[:count] = found
    return loud


def _measures(shapes: Array, level: Array, partials: Array, loud: Array) -> Array:
    """The spectrum's third axis, flux, swing, renewal of partials, breadth, and share of pauses."""
    third_axis = abs(np.linalg.eigvalsh(np.cov(shapes[:, loud]))[-3]) ** 0.5
    moves = shapes[:, _SYLLABLE:] - shapes[:, :-_SYLLABLE]
    flux = quantile((moves**2).mean(axis=0)[_both(loud, _SYLLABLE)], 0.5) ** 0.5
    rises = abs(level[_SYLLABLE:] - level[:-_SYLLABLE])
    swing = quantile(rises[loud[_SYLLABLE:] | loud[:-_SYLLABLE]], 0.5)
    ripples = partials - _averaged(partials, _ENVELOPE_BANDS)
    ripples /= np.linalg.norm(ripples, axis=0) + 1e-9
    held = np.einsum("bt,bt->t", ripples[:, _NOTE:], ripples[:, :-_NOTE])[_both(loud, _NOTE)]
    renewal = 1 - held.sum() / (len(held) + _FEWEST)
    breadth = 1 / (quantile(shapes.std(axis=0)[loud], 0.5) + 1e-3)
    return np.array([third_axis, flux, swing, renewal, breadth, np.mean(level < -_PAUSE_DB)])


def _both(flags: Array, gap: int) -> Array:
    both: Array = flags[gap:] & flags[:-gap]
    return both


def _averaged(rows: Array, width: int) -> Array:
    """Each row as the mean of the `width` rows around it."""
    mirrored = np.pad(rows, ((width // 2, width // 2), (0, 0)), "symmetric")
    sums: Array = sum((mirrored[n : n + len(rows)] for n in range(1, width)), mirrored[: len(rows)])
    return sums / width

"""Telling ordinary stereo from a call with a person on each side.

Microphones that hear one talker keep about the same difference in level, whatever their gain,
polarity or delay. In a call it swings with the turns, even through crosstalk and echo.
"""

from collections.abc import Iterable

import numpy as np

from voxkin.arrays import Array
from voxkin.errors import AudioError

_FRAME_SECONDS = 0.05
_BAND = slice(10, 150)  # 200–3,000 Hz: above hum, and below where microphones differ most
_SMOOTHING = np.hanning(11)[1:-1] / 5  # spans a room's delays and most of its reverberation
_EVIDENCE = 10  # frames: more than a click is smeared over
_ACTIVE_DB = 10  # speech rises at least this far above its own floor
_SILENT_DB = 40  # a side this far below the other holds nobody
_LOUD_DB = 15  # frames this near a side's peak are its own speech
_SWING_DB = 15
_IN_STEP = 0.3  # people who talk over each other swing little, but their syllables do not line up


def choose_channel(blocks: Iterable[Array], rate: int) -> int:
    """The strongest channel that has speech. Mixing would cancel inverted or delayed sides."""
    powers = _frame_powers(blocks, rate)
    if powers.shape[1] < 2 * _EVIDENCE:
        return int(powers.sum(axis=1).argmax())
    levels = np.array([_decibels(np.convolve(side, _SMOOTHING, "same")) for side in powers])
    peaks = np.sort(levels)[:, -_EVIDENCE]
    floors = _decibels(np.array([np.quantile(p[p > 0], 0.05) if p.any() else 0 for p in powers]))
    active = peaks > np.maximum(floors + _ACTIVE_DB, peaks.max() - _SILENT_DB)
    best = int(np.where(active, peaks, peaks - 1000).argmax())
    loud = levels >= np.maximum(peaks - _LOUD_DB, floors + _ACTIVE_DB)[:, None]
    envelopes = np.sqrt(powers)
    for other in np.flatnonzero(active):
        lead = np.sort((levels[best] - levels[other])[loud[best] | loud[other]])
        rare = _EVIDENCE // 2 - 1 + len(lead) // 200
        swing = lead[-1 - rare] - lead[rare]
        if swing > _SWING_DB or np.corrcoef(envelopes[best], envelopes[other])[0, 1] < _IN_STEP:
            raise AudioError("holds two people, one on each channel", code="two_channels")
    return best


def _frame_powers(blocks: Iterable[Array], rate: int) -> Array:
    """(channels, frames) powers in the band of speech. Sums of neighbours first lower the rate."""
    step = max(1, rate // 8000)
    size = round(rate / step * _FRAME_SECONDS)
    powers, rest, window = [], None, np.hanning(size).astype(np.float32)
    for block in blocks:
        held = block if rest is None else np.concatenate([rest, block])
        count, channels = len(held) // (size * step), held.shape[1]
        used, rest = held[: count * size * step], held[count * size * step :].copy()
        summing = np.tile(np.eye(channels, dtype=np.float32), step)
        frames = (summing @ used.reshape(-1, step * channels).T).reshape(channels, count, size)
        spectra = np.fft.rfft(frames * window)[..., _BAND].astype(np.complex128)
        powers.append((spectra.real**2 + spectra.imag**2).sum(axis=2))
    return np.hstack(powers) if powers else np.zeros((1, 0))


def _decibels(power: Array) -> Array:
    return np.asarray(10 * np.log10(power + 1e-30))

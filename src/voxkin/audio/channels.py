"""Telling ordinary stereo from a call with a person on each side.

Microphones that hear one talker keep about the same difference in level, whatever their gain,
polarity or delay. In a call it swings with the turns, even through crosstalk and echo.
"""

from collections.abc import Iterable

import numpy as np

from voxkin.arrays import Array
from voxkin.errors import AudioError

_FRAME_SECONDS = 0.05
_SMOOTHING = np.hanning(11)[1:-1] / 5  # spans a room's delays and most of its reverberation
_EVIDENCE = 10  # frames: more than a click is smeared over
_ACTIVE_DB = 10  # speech rises at least this far above its own floor
_SILENT_DB = 35  # a side this far below the other holds nobody
_LOUD_DB = 15  # frames this near a side's peak are its own speech
_SWING_DB = 15


def choose_channel(blocks: Iterable[Array], rate: int) -> int:
    """The strongest channel that has speech. Mixing would cancel inverted or delayed sides."""
    powers = _frame_powers(blocks, round(rate * _FRAME_SECONDS))
    if powers.shape[1] < 2 * _EVIDENCE:
        return int(powers.sum(axis=1).argmax())
    levels = np.array([_decibels(np.convolve(side, _SMOOTHING, "same")) for side in powers])
    peaks = np.sort(levels)[:, -_EVIDENCE]
    floors = [np.quantile(side[side > 0], 0.05) if side.any() else 0 for side in powers]
    active = peaks > np.maximum(_decibels(np.array(floors)) + _ACTIVE_DB, peaks.max() - _SILENT_DB)
    best = int(np.where(active, peaks, peaks - 1000).argmax())
    loud = levels > peaks[:, None] - _LOUD_DB
    for other in np.flatnonzero(active):
        lead = np.sort((levels[best] - levels[other])[loud[best] | loud[other]])
        rare = min(_EVIDENCE // 2 + len(lead) // 200, len(lead) // 2)
        if lead[-1 - rare] - lead[rare] > _SWING_DB:
            raise AudioError(
                "holds two people, one on each channel; "
                "choose one with --channel, or by adding :A or :B to the name"
            )
    return best


def _frame_powers(blocks: Iterable[Array], size: int) -> Array:
    """(channels, frames) powers of the first difference, which is deaf to offsets and hum."""
    powers, rest = [], None
    for block in blocks:
        sides = block.T if rest is None else np.hstack([rest, block.T])
        count = sides.shape[1] // size
        slopes = np.diff(
            np.ascontiguousarray(sides[:, : count * size]).reshape(len(sides), count, size)
        )
        rest = sides[:, count * size :].copy()
        if count:
            powers.append(np.einsum("cfn,cfn->cf", slopes, slopes))
    return np.hstack(powers, dtype=np.float64) if powers else np.zeros((1, 0))


def _decibels(power: Array) -> Array:
    return np.asarray(10 * np.log10(power + 1e-30))

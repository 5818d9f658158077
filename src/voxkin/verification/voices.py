"""Noticing two voices on one channel, so that a conversation is not enrolled as one person."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxkin.audio.signal import Audio
from voxkin.scorers.pairs import Pairs
from voxkin.scores.calibration import Calibration
from voxkin.systems.member import Band
from voxkin.verification.gallery import Gallery
from voxkin.verification.voiceprint import Voiceprint, analyze

TWO_VOICES = 0.0  # the log ratio under which two parts of one recording are different people
_WINDOW_SECONDS = 2
_MAX_WINDOWS = 60
_MIN_WINDOWS = 6
_UNCLEAR = 0.5  # the share of windows nearest the divide, which may hold a change of turn


def unity(audio: Audio, bands: Sequence[Band], calibrations: Mapping[str, Calibration]) -> float:
    """The log ratio between the two most unlike parts of a recording; ∞ if there is no telling."""
    size = _WINDOW_SECONDS * audio.rate
    if len(audio.samples) < size or not calibrations:
        return np.inf
    windows = sliding_window_view(audio.samples, size)[
        :: max(size // 2, len(audio.samples) // _MAX_WINDOWS)
    ]
    voiceprints = [
        analyze(Audio(window, audio.rate), bands, "either", against=[bands[-1].rate])
        for window in windows
    ]
    band = Voiceprint.merge([Voiceprint(each.heard, {}) for each in voiceprints]).band
    spoken = [n for n, each in enumerate(voiceprints) if each.band == band and not each.reason]
    if (count := len(spoken)) < _MIN_WINDOWS:
        return np.inf
    voiceprints = [voiceprints[n] for n in spoken]
    scores = Gallery(bands, voiceprints).score(voiceprints, Pairs.all(count, count)).fused({})
    likeness, itself = scores.reshape(count, count), np.eye(count, dtype=bool)
    likeness[itself] = likeness[~itself].max()
    centering = itself - 1 / count
    leaning = np.linalg.eigh(centering @ (likeness + likeness.T) @ centering)[1][:, -1]
    parts = []
    for side in leaning, -leaning:
        clear = side >= np.quantile(side[side >= 0], _UNCLEAR, method="lower")
        parts.append(analyze(Audio(windows[spoken][clear].ravel(), audio.rate), bands, "either"))
    return float(Gallery(bands, parts[:1]).score(parts[1:], Pairs.all(1, 1)).fused(calibrations)[0])

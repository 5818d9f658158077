"""Noticing two voices on one channel, so that a conversation is not enrolled as one person."""

from collections.abc import Mapping, Sequence

import numpy as np

from voxkin.arrays import Array, quantile
from voxkin.audio.signal import Audio
from voxkin.frontend.speech import Speech
from voxkin.frontend.voicing import Detection
from voxkin.scorers.pairs import Pairs
from voxkin.scores.calibration import Calibration
from voxkin.systems.member import Band
from voxkin.verification.gallery import Gallery
from voxkin.verification.voiceprint import Voiceprint, analyze

TWO_VOICES = -1.0  # the log ratio under which two parts of one recording are different people
_MAX_WINDOWS = 90  # of one second
_MIN_WINDOWS = 8
_UNCLEAR = 0.3  # the share of each side that lies nearest the divide, and may hold both voices
_SOUGHT = 24  # over the number of windows: how much seeking a difference lowers one voice's ratio
_APART = np.log(1.4)  # pitches this far apart suggest a second way to divide
_USUAL_GAP, _PER_GAP = 0.2, 7  # in log pitch between the sides: a wider one is evidence in itself


def unity(audio: Audio, bands: Sequence[Band], calibrations: Mapping[str, Calibration]) -> float:
    """The log ratio between the two most unlike parts of a recording; ∞ if there is no telling."""
    windows = audio.samples[: len(audio.samples) // audio.rate * audio.rate].reshape(-1, audio.rate)
    windows = windows[:: 1 + len(windows) // _MAX_WINDOWS]
    whole = analyze(Audio(windows.ravel(), audio.rate), bands, "test", against=[bands[-1].rate])
    if whole.reason or not calibrations:
        return np.inf
    band = next(band for band in bands if band.rate == whole.band)
    spoken, voiceprints, pitches = [], [], []
    for window in windows:
        speech = Speech(Audio(window, audio.rate), band.rate)
        if speech.seconds > 0.5 and (trace := band.trace(speech, speech.seconds, "either")):
            spoken.append(window)
            voiceprints.append(Voiceprint(whole.heard, {band.rate: trace}))
            pitches.append(quantile(speech.voicing.pitch[speech.voicing.voiced(Detection())], 0.5))
    if len(spoken) < _MIN_WINDOWS:
        return np.inf
    leanings = [(_main_axis(Gallery(bands, voiceprints), voiceprints), _SOUGHT / len(spoken))]
    low, high = np.quantile(np.log(pitches), [0.2, 0.8])
    if high - low > _APART:
        height = np.log(pitches) - (low + high) / 2
        gap = height[_clear(height)].min() - height[_clear(-height)].max()
        leanings.append((height, -_PER_GAP * max(gap - _USUAL_GAP, 0)))
    ratios = []
    for leaning, allowance in leanings:
        sides = (np.array(spoken)[_clear(side)].ravel() for side in (leaning, -leaning))
        one, other = (analyze(Audio(side, audio.rate), bands, "either") for side in sides)
        scored = Gallery(bands, [one]).score([other], Pairs.all(1, 1))
        ratios.append(scored.fused(calibrations)[0] + allowance)
    return float(min(ratios))


def _main_axis(gallery: Gallery, voiceprints: Sequence[Voiceprint]) -> Array:
    """Each window's place along the direction that explains most of their scores."""
    count, itself = len(voiceprints), np.eye(len(voiceprints), dtype=bool)
    likeness = gallery.score(voiceprints, Pairs.all(count, count)).fused({}).reshape(count, count)
    likeness[itself] = likeness[~itself].mean()
    centering = itself - 1 / count
    axis: Array = np.linalg.eigh(centering @ (likeness + likeness.T) @ centering)[1][:, -1]
    return axis


def _clear(leaning: Array) -> Array:
    clear: Array = leaning >= quantile(leaning[leaning >= 0], _UNCLEAR)
    return clear

"""Noticing two voices on one channel, so that a conversation is not enrolled as one person."""

from collections.abc import Sequence

import numpy as np

from voxkin.arrays import Array, quantile
from voxkin.audio.signal import Audio
from voxkin.backend.pairs import Pairs
from voxkin.frontend.speech import Speech
from voxkin.frontend.voicing import VadSettings
from voxkin.model.gallery import Gallery
from voxkin.model.model import Model
from voxkin.model.voiceprint import Voiceprint, reduce_piece


def has_two_voices(model: Model, audio: Audio) -> bool:
    """Whether the two most unlike parts of a recording are different people, by the model."""
    rules = model.rules.two_voices
    windows = audio.samples[: len(audio.samples) // audio.rate * audio.rate].reshape(-1, audio.rate)
    windows = windows[:: 1 + len(windows) // rules.max_windows]
    joined = Audio(windows.ravel(), audio.rate)
    whole = reduce_piece(joined, model.bands, "test", against=[model.bands[-1].kind])
    if model.rules.why_unusable(whole) or not model.calibrations:
        return False
    band = next(band for band in model.bands if band.kind is whole.kind)
    spoken, voiceprints, pitches = [], [], []
    for window in windows:
        speech = Speech(Audio(window, audio.rate), band.kind.rate)
        if speech.seconds > 0.5 and (found := band.statistics(speech, speech.seconds, "either")):
            spoken.append(window)
            voiceprints.append(Voiceprint(whole.speech, {band.kind: found}))
            pitches.append(
                quantile(speech.voicing.pitch[speech.voicing.voiced(VadSettings())], 0.5)
            )
    if len(spoken) < rules.min_windows:
        return False

    def clearly(side: Array) -> Array:
        clear: Array = side >= quantile(side[side >= 0], rules.unclear_share)
        return clear

    # Each way to divide the windows: their signed places, and what to add to the parts' ratio.
    divisions = [(_main_axis(model, voiceprints), rules.search_allowance / len(spoken))]
    low, high = np.quantile(np.log(pitches), [0.2, 0.8])
    if high - low > np.log(rules.pitch_ratio):
        height = np.log(pitches) - (low + high) / 2
        gap = height[clearly(height)].min() - height[clearly(-height)].max()
        divisions.append((height, -rules.per_pitch_gap * max(gap - rules.usual_pitch_gap, 0)))
    for places, allowance in divisions:
        sides = (np.array(spoken)[clearly(side)].ravel() for side in (places, -places))
        one, other = (reduce_piece(Audio(it, audio.rate), model.bands, "either") for it in sides)
        scored = Gallery(model, [one]).score([other], Pairs.all(1, 1))
        if scored.fused(model.calibrations)[0] + allowance < rules.threshold:
            return True
    return False


def _main_axis(model: Model, voiceprints: Sequence[Voiceprint]) -> Array:
    """Each window's place along the direction that explains most of their scores."""
    count, itself = len(voiceprints), np.eye(len(voiceprints), dtype=bool)
    scored = Gallery(model, voiceprints).score(voiceprints, Pairs.all(count, count))
    likeness = scored.fused({}).reshape(count, count)
    likeness[itself] = likeness[~itself].mean()
    centering = itself - 1 / count
    axis: Array = np.linalg.eigh(centering @ (likeness + likeness.T) @ centering)[1][:, -1]
    return axis

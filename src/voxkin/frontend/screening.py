"""Whether periodic sound is speech. Hum, tones, sirens and simple music are periodic too.

Speech never holds still: its pitch drifts, its level swings with the syllables, and its vowels
move the spectrum in several independent ways, and no two periods are quite alike. Each of the
others lacks some of that.
"""

import numpy as np

from voxkin.arrays import Array
from voxkin.audio.signal import Audio
from voxkin.frontend.articulation import articulated
from voxkin.frontend.cepstra import DECIBELS, Spectrum, static_features
from voxkin.frontend.voicing import VadSettings, Voicing, nearby
from voxkin.kernels.movement import movements

_SPECTRUM = Spectrum("fbank", bands=8, low_hz=200, high_hz=3600, floor_db=45)
_STRETCH = 500  # voiced frames that are judged together
# In the order of `movements`: the medians of training speech, and the least share that passes.
_TYPICAL = np.array([0.04, 7.0, 4.0, 4.5, 0.1])
_LEAST = np.array([0.18, 0.28, 0.28, 0.3, 0.25])
_LEAST_TOGETHER = 0.55  # their geometric mean


def screen(audio: Audio, voicing: Voicing) -> Array:
    """For each frame, whether the stretch around it behaves like speech.

    Where none does, the voice may be one whose pitch says too little, so its articulation decides.
    """
    tracks = static_features(audio, _SPECTRUM) * DECIBELS
    passed, count = np.zeros(len(voicing.level), bool), min(tracks.shape[1], len(voicing.level))
    voiced = voicing.voiced(VadSettings())[:count]
    times = np.flatnonzero(voiced)
    stretches = max(1, round(len(times) / _STRETCH))
    edges = np.array([0, *times[len(times) * np.arange(1, stretches) // stretches], count])
    rows = voicing.level[:count], np.log(voicing.pitch[:count]), voicing.periodicity[:count]
    shares = (movements(np.array([voiced, *rows]), tracks[:, :count], edges) / _TYPICAL).clip(0, 1)
    verdicts = np.zeros(stretches + 2, bool)
    verdicts[1:-1] = (shares > _LEAST).all(axis=1) & (shares.prod(axis=1) ** 0.2 > _LEAST_TOGETHER)
    if stretches > 3:  # in long music, a lone stretch may pass by chance
        verdicts[1:-1] &= verdicts[:-2] | verdicts[2:]
    passed[:count] = np.repeat(verdicts[1:-1], np.diff(edges))
    if len(times) and not passed.any():
        passed[:count] = nearby(articulated(audio, tracks[1:, :count]), VadSettings().hangover) > 0
    return passed

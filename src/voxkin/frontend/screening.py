"""Whether periodic sound is speech. Hum, tones, sirens and simple music are periodic too.

Speech never holds still: its pitch drifts, its level swings with the syllables, and its vowels
move the spectrum in several independent ways, and no two periods are quite alike. Each of the
others lacks some of that.
"""

from itertools import pairwise

import numpy as np

from voxkin.arrays import Array
from voxkin.audio.signal import Audio
from voxkin.frontend.cepstra import Spectrum, static_features
from voxkin.frontend.voicing import Detection, Voicing, quantile

_SPECTRUM = Spectrum("fbank", bands=8, low_hz=200, high_hz=3600, floor_db=45)
_STRETCH = 500  # voiced frames that are judged together
_FEWEST = 20
_STEP = 6  # frames between the two ends of a movement
_DB = 10 / np.log(10)
# In the order of `_movements`: the medians of training speech, and the least share that passes.
_TYPICAL = np.array([0.04, 7.0, 4.0, 4.5, 0.1])
_LEAST = np.array([0.18, 0.28, 0.28, 0.3, 0.25])
_LEAST_TOGETHER = 0.55  # their geometric mean


def screen(audio: Audio, voicing: Voicing) -> Array:
    """For each frame, whether the stretch around it behaves like speech."""
    tracks = static_features(audio, _SPECTRUM)
    passed, count = np.zeros(len(voicing.level), bool), min(tracks.shape[1], len(voicing.level))
    voiced = voicing.voiced(Detection())[:count]
    times = np.flatnonzero(voiced)
    stretches = max(1, round(len(times) / _STRETCH))
    edges = [0, *times[len(times) * np.arange(1, stretches) // stretches], count]
    verdicts = np.zeros(stretches + 2, bool)
    for n, (start, end) in enumerate(pairwise(edges), 1):
        shares = np.minimum(_movements(voicing, voiced, tracks, slice(start, end)) / _TYPICAL, 1)
        verdicts[n] = (shares > _LEAST).all() and shares.prod() ** 0.2 > _LEAST_TOGETHER
    if stretches > 3:  # in long music, a lone stretch may pass by chance
        verdicts[1:-1] &= verdicts[:-2] | verdicts[2:]
    passed[:count] = np.repeat(verdicts[1:-1], np.diff(edges))
    return passed


def _movements(voicing: Voicing, voiced: Array, tracks: Array, span: slice) -> Array:
    """The log pitch's drift; in dB the swing, the flux and the third axis; and the roughness."""
    voiced, level, pitch = voiced[span], voicing.level[span], np.log(voicing.pitch[span])
    if np.count_nonzero(voiced) < _FEWEST:
        return np.zeros(len(_TYPICAL))
    loud = voiced & (level > quantile(level[voiced], 0.9) - 20)
    joined = np.cumsum(loud & (abs(np.diff(pitch, prepend=0)) < 0.06))  # not a change of note
    starts = np.flatnonzero(loud[:-_STEP] & (joined[_STEP:] - joined[:-_STEP] == _STEP))
    if not len(starts):
        return np.zeros(len(_TYPICAL))
    energy, shape = tracks[0, span] * _DB, tracks[1:, span] * _DB
    shape -= shape.mean(axis=0)
    shape[:, 2:-2] = (shape[:, :-4] + shape[:, 2:-2] + shape[:, 4:]) / 3  # noise flickers
    vowels = shape[:, loud] - shape[:, loud].mean(axis=1, keepdims=True)
    drift = abs(pitch[starts + _STEP] - pitch[starts])
    swing = abs(energy[10:] - energy[:-10])[loud[10:] | loud[:-10]]
    flux = np.square(shape[:, starts + _STEP] - shape[:, starts]).mean(axis=0) ** 0.5
    roughness = 1 - quantile(voicing.periodicity[span][loud], 0.25)
    third = abs(np.linalg.eigvalsh(vowels @ vowels.T / vowels.shape[1])[-3]) ** 0.5
    return np.array([*(quantile(each, 0.5) for each in (drift, swing, flux)), third, roughness])

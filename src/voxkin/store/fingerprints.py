"""An audio fingerprint, which knows a recording again after re-encoding, a gain or a cut.

As in Haitsma and Kalker (2002), a bit says whether the slope between two neighbouring bands rises
or falls with time. It takes 50 bytes a second, far too few to hear anything by.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxkin.arrays import Array, quantile
from voxkin.audio.signal import Audio
from voxkin.frontend.cepstra import DECIBELS, Spectrum, static_features
from voxkin.frontend.inputs import TELEPHONE

# Stores keep these bits, so the next four constants cannot change.
_SPECTRUM = Spectrum("fbank", bands=17, low_hz=300, high_hz=2000, window_ms=64)
_BITS = 16
_STEP = 4  # frames between the words that are kept, and between the two that a word compares
_LOUD_DB = 25  # under the peak; a quieter frame's bits would be the codec's, so its word is 0

_STRETCH = 150  # loud frames of a test that are sought together
_MOST_STRETCHES = 8
# Agreeing less disagreeing bits, as a share of all. Saying the same words again gives up to 0.23,
# and a GSM line leaves over 0.55.
_SAME_SOUND = 0.35
_MOST_NEW = 0.25  # of the stretches, in a test that is a replay all the same

NONE = np.zeros(0, "<u2")


def fingerprint(audio: Audio) -> Array:
    """A word of 16 bits for every frame."""
    bands = static_features(audio.at(TELEPHONE.rate), _SPECTRUM)[1:]
    if bands.shape[1] <= _STEP:
        return NONE
    slopes, level = np.diff(bands, axis=0), bands.max(axis=0) * DECIBELS
    found: Array = (1 << np.arange(_BITS)) @ (slopes[:, _STEP:] > slopes[:, :-_STEP])
    loud = level > quantile(level, 0.95) - _LOUD_DB
    return np.where(loud[_STEP:] & loud[:-_STEP], found, 0).astype(NONE.dtype)


def thinned(fingerprint: Array) -> Array:
    """What is kept of a recording. A test keeps every frame, so that any cut lines up."""
    return fingerprint[::_STEP]


def is_within(test: Array, kept: Sequence[Array]) -> bool:
    """Whether most of a test's sound is in the recordings whose thinned fingerprints were kept."""
    loud, held = np.flatnonzero(test), np.concatenate([NONE, *kept])
    if len(loud) < _STEP or not len(held):
        return False
    stretches = np.array_split(loud, max(len(loud) // _STRETCH, 1))
    stretches = stretches[:: math.ceil(len(stretches) / _MOST_STRETCHES)]
    new = 0
    for frames in stretches:
        least = _SAME_SOUND * max(_STRETCH / len(frames), 1) ** 0.5  # fewer bits agree by chance
        phases = (frames[frames % _STEP == phase] for phase in range(_STEP))
        new += not any(_agreement(test, each, held) > least for each in phases if len(each))
        if new > _MOST_NEW * len(stretches):
            return False
    return True


def _agreement(test: Array, frames: Array, held: Array) -> float:
    """At the best of all alignments."""
    places = (frames - frames[0]) // _STEP
    shifted = sliding_window_view(np.pad(held, places[-1]), len(held) + places[-1])[places]
    errors = np.bitwise_count(shifted ^ test[frames, None]).sum(axis=0, dtype=np.uint16)
    return 1 - 2 * int(errors.min()) / (_BITS * len(frames))

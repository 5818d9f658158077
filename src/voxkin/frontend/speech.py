"""A piece of a recording at a model's rate, with the analysis that all its front ends share."""

import numpy as np

from voxkin.arrays import Array
from voxkin.audio.signal import Audio
from voxkin.frontend.voicing import Voicing


class Speech:
    def __init__(self, audio: Audio, rate: int) -> None:
        self.audio = Audio(_trimmed(audio.samples), audio.rate).at(rate)
        self._voicing: Voicing | None = None

    @property
    def voicing(self) -> Voicing:
        if self._voicing is None:  # `cached_property` would hold one lock for all threads
            self._voicing = Voicing.of(self.audio)
        return self._voicing


def _trimmed(samples: Array) -> Array:
    """Without digital silence at the ends, so that padding does not shift the frames."""
    first = _constant_run(samples)
    return samples[first : len(samples) - _constant_run(samples[first:][::-1])]


def _constant_run(samples: Array) -> int:
    """The length of the run of equal samples at the start; zeros count even if there is one."""
    for start in range(0, len(samples), 4096):
        if (moved := np.flatnonzero(samples[start : start + 4096] != samples[0])).size:
            run = start + int(moved[0])
            return run if run > 1 or samples[0] == 0 else 0
    return len(samples)

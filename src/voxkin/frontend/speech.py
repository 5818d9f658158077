"""A piece of a recording at a model's rate, with the analysis that all its front ends share."""

from collections.abc import Callable
from operator import call

import numpy as np

from voxkin.arrays import Array
from voxkin.audio.signal import Audio
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.screening import screen
from voxkin.frontend.voicing import Detection, Voicing


class Speech:
    def __init__(
        self, audio: Audio, rate: int, recall: Callable[[Callable[[], Array]], Array] = call
    ) -> None:
        """`recall` may spare the analysis, by keeping its result."""
        self.audio = Audio(_trimmed(audio.samples), audio.rate).at(rate)
        *tracks, screened = recall(self._analyze)
        self.voicing, self._screened = Voicing(*tracks), screened > 0
        self._detected: dict[Detection, Array] = {}
        self.seconds = int(self.detected(Detection()).sum()) / FRAME_RATE  # of speech

    def detected(self, settings: Detection) -> Array:
        """For each frame, whether it is speech."""
        if settings.detector == "none":
            return np.ones(len(self._screened), bool)
        if settings not in self._detected:
            self._detected[settings] = self.voicing.speech(settings) & self._screened
        return self._detected[settings]

    def _analyze(self) -> Array:
        voicing = Voicing.of(self.audio)
        return np.array([*vars(voicing).values(), screen(self.audio, voicing)], np.float32)


def _trimmed(samples: Array) -> Array:
    """Without digital silence at the ends, so that padding does not shift the frames."""
    for _ in range(2):  # padding, then the recording's own silence, which may have an offset
        samples = samples[_constant_run(samples) :]
        samples = samples[: len(samples) - _constant_run(samples[::-1])]
    return samples


def _constant_run(samples: Array) -> int:
    """The length of the run of equal samples at the start; zeros count even if there is one."""
    for start in range(0, len(samples), 4096):
        if (moved := np.flatnonzero(samples[start : start + 4096] != samples[0])).size:
            run = start + int(moved[0])
            return run if run > 1 or samples[0] == 0 else 0
    return len(samples)

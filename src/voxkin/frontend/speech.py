"""A piece of a recording at a model's rate, with the analysis that all its front ends share."""

from collections.abc import Callable
from functools import cached_property
from operator import call

import numpy as np

from voxkin.arrays import Array
from voxkin.audio.hum import may_hum, without_hum
from voxkin.audio.signal import Audio
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.screening import screen
from voxkin.frontend.voicing import VadSettings, Voicing

_HIDDEN = 1.1  # hum hides speech if so many times as much is found without it
_RESIDUE = 3e-4  # of the hum's power: taking it out may leave this much of it behind


class Speech:
    """Audio with its voicing analysed. `seconds` is the amount of speech that it holds."""

    def __init__(
        self, audio: Audio, rate: int, cached: Callable[[Callable[[], Array]], Array] = call
    ) -> None:
        """`cached` may spare the analysis, by keeping its result."""
        first, last = _unpadded(audio.samples)
        self.audio = Audio(audio.samples[first:last], audio.rate).at(rate)
        self._start = first / audio.rate
        *tracks, screened, dehummed = cached(self._analyze)
        if dehummed.any():
            self.audio = self._without_hum
        self.voicing, self._screened = Voicing(*tracks), screened > 0
        self._detected: dict[VadSettings, Array] = {}
        self.seconds = int(self.detected(VadSettings()).sum()) / FRAME_RATE  # of speech

    def detected(self, settings: VadSettings) -> Array:
        """For each frame, whether it is speech."""
        if settings.detector == "none":
            return np.ones(len(self._screened), bool)
        if settings not in self._detected:
            self._detected[settings] = self.voicing.speech(settings) & self._screened
        return self._detected[settings]

    def at(self, rate: int) -> Speech:
        """The same speech at another sampling rate."""
        if rate == self.audio.rate:
            return self
        other = Speech(self.audio, rate)
        other._start += self._start
        return other

    def times(self, settings: VadSettings = VadSettings()) -> Array:
        """When each frame of speech starts, in seconds of the audio that was given."""
        return self._start + np.flatnonzero(self.detected(settings)) / FRAME_RATE

    @cached_property
    def _without_hum(self) -> Audio:
        return without_hum(self.audio)

    def _analyze(self) -> Array:
        """Hum is taken out where it hides speech or is louder than all else, and otherwise kept."""
        plain = _analysis(self.audio, dehummed=False)
        if not may_hum(self.audio):
            return plain
        hum = np.var(self.audio.samples - self._without_hum.samples)
        if (rest := np.var(self._without_hum.samples)) < _RESIDUE * hum:
            return plain
        cleaned = _analysis(self._without_hum, dehummed=True)
        return cleaned if hum > rest or _frames(cleaned) > _HIDDEN * _frames(plain) else plain


def _analysis(audio: Audio, *, dehummed: bool) -> Array:
    """(5, frames): the tracks of `Voicing`, the screening's verdict, and `dehummed`."""
    voicing = Voicing.of(audio)
    screened = screen(audio, voicing)
    return np.array([*vars(voicing).values(), screened, np.full(len(screened), dehummed)], "f4")


def _frames(analysis: Array) -> int:
    *tracks, screened, _ = analysis
    return int(screened[Voicing(*tracks).speech(VadSettings())].sum())


def _unpadded(samples: Array) -> tuple[int, int]:
    """The span without digital silence at its ends, so that padding does not shift the frames."""
    first, last = 0, len(samples)
    for _ in range(2):  # padding, then the recording's own silence, which may have an offset
        first += _constant_run(samples[first:last])
        last -= _constant_run(samples[first:last][::-1])
    return first, last


def _constant_run(samples: Array) -> int:
    """The length of the run of equal samples at the start; zeros count even if there is one."""
    for start in range(0, len(samples), 4096):
        if (moved := np.flatnonzero(samples[start : start + 4096] != samples[0])).size:
            run = start + int(moved[0])
            return run if run > 1 or samples[0] == 0 else 0
    return len(samples)

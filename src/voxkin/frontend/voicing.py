"""Voice activity from periodicity: speech is where the signal repeats at a human pitch."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from voxkin.arrays import Array, quantile
from voxkin.audio.signal import Audio
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.kernels.periodicity import correlation_peaks, decimate
from voxkin.settings import Amount, Fraction, Rounds, Settings

_RATE = 4000  # the first few harmonics carry the pitch, and every telephone passes them
_WINDOW = 100
_LAGS = range(_RATE // 450, _RATE // 60 + 1)
_SHORTEST_RUN = 3  # frames; noise looks periodic now and then, but not for long


class VadSettings(Settings, frozen=True):
    """Voice activity detection.

    Attributes
    ----------
    detector
        How speech is found. With none, every frame is kept.
    periodicity
        The least normalised correlation of a voiced frame.
    range_db
        How far under the loud voiced frames a voiced frame may be.
    hangover
        How many frames are kept on each side of voicing, for the consonants.
    """

    detector: Literal["periodicity", "none"] = "periodicity"
    periodicity: Fraction = 0.55
    range_db: Amount = 35.0
    hangover: Rounds = 8


@dataclass(frozen=True)
class Voicing:
    """One value for each frame."""

    periodicity: Array  # the normalised correlation one period apart
    pitch: Array  # Hz; meaningless where the periodicity is low
    level: Array  # dB, from 250 to 1,100 Hz

    @classmethod
    def of(cls, audio: Audio) -> Voicing:
        """Track the pitch of some audio."""
        low = decimate(audio.samples, _band_pass(audio.rate), audio.rate // _RATE)
        hop = _RATE // FRAME_RATE
        height, lag, energy = correlation_peaks(
            low, -hop // 4, hop, len(low) // hop, _WINDOW, _LAGS
        )
        pitch = _RATE / np.maximum(lag, _LAGS.start)
        return cls(height, pitch, 10 * np.log10(energy / _WINDOW + 1e-30))

    def voiced(self, settings: VadSettings) -> Array:
        """Whether each frame is periodic and loud enough."""
        voiced = _lasting(self.periodicity > settings.periodicity)
        if voiced.any():
            voiced &= self.level > quantile(self.level[voiced], 0.9) - settings.range_db
        return voiced

    def speech(self, settings: VadSettings) -> Array:
        """Whether each frame is voiced, or near one that is."""
        return nearby(self.voiced(settings), settings.hangover) > 0


def nearby(flags: Array, reach: int) -> Array:
    """How many flags are set within `reach` frames of each frame."""
    counts = np.concatenate([np.zeros(reach + 1, bool), flags, np.zeros(reach, bool)]).cumsum()
    found: Array = counts[2 * reach + 1 :] - counts[: len(flags)]
    return found


def _lasting(flags: Array) -> Array:
    reach = _SHORTEST_RUN // 2
    return nearby(nearby(flags, reach) == _SHORTEST_RUN, reach) > 0


@cache
def _band_pass(rate: int) -> Array:
    """A 4 ms low-pass less a 4 ms average, which takes out DC, rumble and most mains hum."""
    half = rate // 500
    window = np.hanning(2 * half + 1)[1:-1]
    low_pass = window * np.sinc(2 * 1100 / rate * np.arange(1 - half, half))
    taps: Array = low_pass / low_pass.sum() - window / window.sum()
    return taps

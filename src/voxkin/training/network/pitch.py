"""A change of pitch alone: the audio is played faster or slower, and its formants are put back.

A speaker with seconds of speech has one pitch, which would otherwise be the easiest way to know
them. Between real sessions it moves by several percent.
"""

from functools import cache

import numpy as np

from voxkin.arrays import Array
from voxkin.frontend.cepstra import Spectrum, band_centres
from voxkin.frontend.inputs import WIDEBAND

_STEP, _MOST_STEPS = 0.025, 8
_DETAIL_HZ = 170  # the envelope holds nothing finer, so harmonics up to 340 Hz apart stay put


def pitch_factor(spread: float, random: np.random.Generator) -> float:
    """One of a few factors around 1, whose deviation is about `spread`."""
    steps = round(random.normal(0, spread) / _STEP) if spread else 0
    return 1 + _STEP * max(-_MOST_STEPS, min(steps, _MOST_STEPS))


@cache
def formant_restoring(spectrum: Spectrum, factor: float) -> Array:
    """The matrix that moves the envelope of log filter banks back, after playing at `factor`."""
    centres = band_centres(spectrum, WIDEBAND.rate)
    widths = np.gradient(centres)

    def envelope_at(hertz: Array) -> Array:
        distances = (hertz[:, None] - centres) / np.maximum(_DETAIL_HZ, 1.1 * widths)[:, None]
        weights: Array = np.sinc(distances) * np.exp(-(distances**2) / 6) * widths
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    moved = envelope_at(np.clip(centres * factor, centres[0], centres[-1]))
    matrix: Array = np.eye(len(centres)) + moved - envelope_at(centres)
    return matrix.astype(np.float32)

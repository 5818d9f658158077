"""Discounting a match where two recordings share a channel or a text.

Either makes any two voices score alike, and a calibration allows only for what its own data held.
The more two recordings' conditions agree, the higher impostors score, so that much is taken off.
"""

from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.algebra import paired_dots
from voxkin.settings import Settings

CHANNEL, WORDS = 0, 1  # the first two parts of a condition


class Conditions(NamedTuple):
    """Recordings' conditions, in parts. Each part has a row for each recording."""

    parts: list[Array]  # the channel, the words at unit length, and then any others
    traits: Array  # (recordings, parts + 1): each part's squared length, and then the consistency

    def agreement(self, other: Conditions, pairs: tuple[Array, Array]) -> Array:
        """(pairs, parts): the inner products of each part."""
        sides = zip(self.parts, other.parts, strict=True)
        return np.column_stack([paired_dots(mine, theirs, *pairs) for mine, theirs in sides])


class RawConditions(NamedTuple):
    """Recordings' conditions, before they are set against those of a calibration's data."""

    channel: Array
    words: Array
    others: list[Array]
    consistency: Array

    def centered(self, mean: Array | None) -> Conditions:
        """`mean` is that of the calibration data's channel and words, side by side."""
        usual = (0, 0) if mean is None else np.split(mean, [self.channel.shape[1]])
        words = self.words - usual[1]
        words /= np.linalg.norm(words, axis=1, keepdims=True) + 1e-30
        parts = [self.channel - usual[0], words, *self.others]
        squares = (np.einsum("nd,nd->n", each, each) for each in parts)
        return Conditions(parts, np.column_stack([*squares, self.consistency]))


class ConditionDiscount(Settings, frozen=True):
    """Each pair is for [the channel, the words]. All were chosen on development speech."""

    by_chance: tuple[float, float] = (0.08, 0.05)  # the agreement of unrelated recordings
    by_voice: tuple[float, float] = (0.037, 0.03)  # what one voice adds, per deviation of score
    slopes: tuple[float, float] = (14.0, 15.0)
    knee: float = 0.45  # past this excess, more agreement in the channel adds less and less
    steady_seconds: float = 30.0  # from here, a vector holds more of its channel than of its words
    kept_llr: float = 1.5  # by a discounted match: too little to accept, but the order survives

    def __call__(self, agreement: Array, scores: Array, seconds: Array) -> Array:
        """How much of each score may not come from the voices, in impostors' deviations."""
        explained = self.by_chance + np.outer(scores.clip(0), self.by_voice)
        excess = np.maximum(agreement[:, [CHANNEL, WORDS]] - explained, 0)
        steadiness = (seconds / (seconds + self.steady_seconds)).prod(axis=1) ** 0.4
        channel = steadiness * np.log1p(excess[:, CHANNEL] / self.knee)
        total: Array = np.column_stack([channel, excess[:, WORDS]]) @ self.slopes
        return total

"""Caution where two recordings share a channel or a text.

Either makes any two voices score alike, and calibration allows only for what its own data held.
The more two recordings' contexts agree, the higher impostors score, so that much is taken off.
"""

from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.algebra import paired_dots

# Each pair is for [the channel, the words]. Chosen on development speech, as it is and altered.
_BY_CHANCE = np.array([0.08, 0.05])  # the agreement that unrelated recordings reach anyway
_BY_VOICE = np.array([0.037, 0.03])  # and what one voice adds, for each deviation of its score
_SLOPES = np.array([14.0, 15.0])
_KNEE = 0.45  # past this excess, more agreement in the channel adds less and less
_STEADY_SECONDS = 30  # of speech, from which a vector holds more of its channel than of its words


class Contexts(NamedTuple):
    """A row for each recording."""

    channel: Array
    words: Array  # of unit length

    @classmethod
    def of(cls, rows: Array, channel_axes: int) -> "Contexts":
        """`rows` are contexts less the calibration data's mean."""
        channel, words = np.hsplit(rows, [channel_axes])
        return cls(channel.copy(), words / (np.linalg.norm(words, axis=1, keepdims=True) + 1e-30))

    def agreement(self, other: "Contexts", pairs: tuple[Array, Array]) -> Array:
        """(pairs, 2)."""
        sides = zip(self, other, strict=True)
        return np.column_stack([paired_dots(mine, theirs, *pairs) for mine, theirs in sides])


def discount(agreement: Array, scores: Array, seconds: Array) -> Array:
    """How much of each score may not come from the voices. Both are in impostors' deviations."""
    excess = np.maximum(agreement - _BY_CHANCE - np.outer(scores.clip(0), _BY_VOICE), 0)
    steadiness = (seconds / (seconds + _STEADY_SECONDS)).prod(axis=1) ** 0.4
    channel = steadiness * np.log1p(excess[:, 0] / _KNEE)
    total: Array = np.column_stack([channel, excess[:, 1]]) @ _SLOPES
    return total

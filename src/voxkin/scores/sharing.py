"""Caution where two recordings share a channel or a text.

Either makes any two voices score alike, and calibration allows only for what its own data held.
The more two recordings' contexts agree, the higher impostors score, so that much is taken off.
"""

from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.algebra import paired_dots

# Each pair is for [the channel, the words]. Chosen on development speech, as it is and altered.
_BY_CHANCE = np.array([0.1, 0.05])  # the agreement that unrelated recordings reach anyway
_BY_VOICE = np.array([0.03, 0.02])  # and what one voice adds, for each deviation of its score
_SLOPES = np.array([27.0, 12.0])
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
    steadiness = np.sqrt((seconds / (seconds + _STEADY_SECONDS)).prod(axis=1))
    total: Array = np.column_stack([steadiness * np.log1p(excess[:, 0]), excess[:, 1]]) @ _SLOPES
    return total

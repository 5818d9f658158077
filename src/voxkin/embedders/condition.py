"""A recording's condition: its channel and its words, with as little as can be of the voice."""

import numpy as np

from voxkin.arrays import Array
from voxkin.embedders.base import Embedder
from voxkin.mixtures.gmm import DiagonalGmm

_LAGS = 2, 5, 10  # frames
_SYLLABLE = np.arange(0, 31, 6)
_COARSE = 4  # the energy and three cepstra tell sounds apart better than they do voices


def syllables(frames: Array) -> Array:
    """The outline of each 0.3 s, from every second frame."""
    starts = np.arange(0, max(len(frames) - _SYLLABLE[-1], 1), 2)[:, None]
    outlines = frames[:, :_COARSE].take(starts + _SYLLABLE, axis=0, mode="clip")
    return outlines.reshape(len(starts), -1)


class ConditionFeatures(Embedder, frozen=True):
    """Statistics of frames that hold the normalised energy and cepstra, and then their deltas."""

    outlines: DiagonalGmm  # of `syllables`

    def __call__(self, frames: Array) -> Array:
        """The deltas' correlations, the cepstra's dynamics, and a histogram of syllables."""
        statics, deltas = np.hsplit(frames, 2)
        counts = self.outlines.statistics(syllables(frames)).counts[:, 0]
        return np.concatenate([_correlations(deltas), *_dynamics(statics), counts / counts.sum()])


class ConditionEmbedder(ConditionFeatures, frozen=True):
    """Those statistics along the axes where channels differ, and then where texts do."""

    center: Array
    channel: Array  # (the statistics before the histogram, axes)
    words: Array  # (outlines, axes)

    def __call__(self, frames: Array) -> Array:
        """The channel's coordinates, and then those of the words."""
        centered = (super().__call__(frames) - self.center).astype(np.float32)
        channel, words = np.split(centered, [len(self.channel)])
        return np.concatenate([channel @ self.channel, words @ self.words])


def _correlations(deltas: Array) -> Array:
    """Their matrix logarithm. Bands that are cut off, or masked by noise, show as small axes."""
    values, axes = np.linalg.eigh(deltas.T @ deltas / len(deltas))
    triangle: Array = ((axes * np.log(values + 0.01)) @ axes.T)[np.tri(len(axes), dtype=bool)]
    return triangle


def _dynamics(statics: Array) -> list[Array]:
    """How fast each track moves, and whether more in onsets or in loud frames: rooms smear both."""
    found = []
    for lag in _LAGS:
        moves = statics[lag::2] - statics[:-lag:2]
        weights = np.tanh([moves[:, 0], statics[lag::2, 0]])
        moves *= moves
        total = moves.sum(axis=0) + 1e-3
        found += [np.log(total / max(len(moves), 1)), *(weights @ moves / total)]
    return found

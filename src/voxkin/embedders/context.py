"""What a recording says of its channel and its words, and as little as can be of its speaker."""

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.embedders.scatter import Labelled
from voxkin.mixtures.gmm import DiagonalGmm

_LAGS = 2, 5, 10  # frames
_SYLLABLE = np.arange(0, 31, 6)
_COARSE = 4  # the energy and three cepstra tell sounds apart better than they do voices


def syllables(frames: Array) -> Array:
    """The outline of each 0.3 s, from every second frame."""
    starts = np.arange(0, max(len(frames) - _SYLLABLE[-1], 1), 2)[:, None]
    outlines = frames[:, :_COARSE].take(starts + _SYLLABLE, axis=0, mode="clip")
    return outlines.reshape(len(starts), -1)


class Description(Part, frozen=True):
    """Of normalised frames that hold the energy and cepstra, and then their deltas."""

    outlines: DiagonalGmm  # of `syllables`

    def __call__(self, frames: Array) -> Array:
        statics, deltas = np.hsplit(frames, 2)
        counts = self.outlines.statistics(syllables(frames)).counts[:, 0]
        return np.concatenate([_correlations(deltas), *_dynamics(statics), counts / counts.sum()])


class Context(Part, frozen=True):
    """A description along axes where channels differ, and then along those where texts do."""

    description: Description
    center: Array
    channel: Array  # (the description's dimensions before the outlines', axes)
    words: Array  # (outlines, axes)

    @classmethod
    def fit(cls, description: Description, data: Labelled, cepstra: int) -> "Context":
        """`data` holds the descriptions of segments and of their altered copies."""
        center = data.vectors[data.conditions == 0].mean(axis=0)
        edges = [cepstra * (cepstra + 1) // 2, len(center) - len(description.outlines.means)]
        *parts, outlines = map(data.mapped, np.hsplit(data.vectors - center, edges))
        first, second = map(_channel_axes, parts)
        blank = np.zeros((len(first), second.shape[1])), np.zeros((len(second), first.shape[1]))
        channel = np.block([[first, blank[0]], [blank[1], second]]) / 2**0.5
        return cls(description, center, channel.astype("f4"), _word_axes(outlines).astype("f4"))

    def __call__(self, frames: Array) -> Array:
        centered = (self.description(frames) - self.center).astype(np.float32)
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


def _channel_axes(data: Labelled) -> Array:
    """Where copies vary more than originals, weighted by the root of the excess."""
    within = _scatter(data.vectors[data.conditions == 0])
    within += np.diag(0.1 * within.diagonal() + 1e-9)
    ratios, axes = _contrast(_scatter(data.vectors[data.conditions > 0]), within)
    half = len(ratios) // 2
    weights = np.sqrt(ratios[-half:] - ratios[-half - 1] + 1e-9)
    weighted: Array = axes[:, -half:] * np.sqrt(weights / weights.sum())
    return weighted


def _word_axes(data: Labelled) -> Array:
    """Whitened over texts, without the quarter in which sessions differ most."""
    residuals = data.word_residuals().astype(np.float64)
    words, sessions = residuals.T @ residuals, _scatter(data.session_means()[0])
    ridge = np.eye(len(words)) * (sessions.diagonal().mean() + 1e-12)
    ratios, axes = _contrast(words + 0.02 * ridge, sessions + 0.2 * ridge)
    whitened: Array = (axes / np.sqrt(ratios * len(ratios)))[:, len(ratios) // 4 :]
    return whitened


def _scatter(rows: Array) -> Array:
    scatter: Array = rows.T.astype(np.float64) @ rows / max(len(rows), 1)
    return scatter


def _contrast(scatter: Array, unit: Array) -> tuple[Array, Array]:
    """The rising variances of `scatter`, along axes where those of `unit` are 1."""
    from scipy.linalg import eigh

    ratios, axes = eigh(scatter, unit)
    return ratios, axes

"""Sorting a recording's windows by speaker: splits in two, refined by a Bayesian HMM.

The HMM is VBx (Landini et al., 2022). A speaker's windows are √Φ·y plus unit noise, with y drawn
from a standard normal distribution. VBx alone must be told how readily to add a speaker, and that
depends on the length. So each split is judged by a logistic regression instead.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.markov import smooth
from voxkin.settings import Settings

WINDOW_FRAMES = 150  # of speech
_ROUNDS, _SETTLED = 8, 0.02


class Windows(NamedTuple):
    """Overlapping windows of speech, on axes where one speaker's have unit variance."""

    views: list[Array]  # (windows, dims), from the cepstra and then, if it was run, the network
    between: list[Array]  # Φ of each view
    embeddings: Array | None  # the network's own
    pauses: Array  # whether one lies between each window's middle and that of the one before
    overlap: float  # how many windows hold each frame

    def where(self, chosen: Array) -> Windows:
        """Some of them, in order."""
        embeddings = None if self.embeddings is None else self.embeddings[chosen]
        pauses = self.pauses[chosen] | (np.diff(chosen, prepend=-1) > 1)
        views = [each[chosen] for each in self.views]
        return Windows(views, self.between, embeddings, pauses, self.overlap)


class Split(NamedTuple):
    """A way to divide some windows in two."""

    evidence: float  # the log odds that the sides are different people
    sides: tuple[Array, Array]  # indices
    cues: Array


class Clustering(Settings, frozen=True):
    """`recipes/diarizer.py` fits the weights."""

    weights: tuple[float, ...]  # of a split's cues
    second: float = 0.5  # the evidence that a second person needs
    further: float = 0.0  # and any after that
    most: int = 20  # people
    acoustic_scale: float = 1.5  # VBx's Fa, for windows that do not overlap
    changes: tuple[float, float] = (0.24, 0.6)  # the chance in a window's length; with a pause
    view_weights: tuple[float, float] = (1.0, 0.5)
    most_counted: float = 25  # window lengths on a side: past that, no noise is left to average

    def __call__(self, windows: Windows, least: int = 1, most: int | None = None) -> Array:
        """(windows, people): the posteriors, after as many splits as the evidence supports."""
        posteriors = np.ones((len(windows.pauses), 1))
        while (count := posteriors.shape[1]) < (most or max(self.most, least)):
            labels = posteriors.argmax(axis=1)
            split = max(self.splits(windows, labels), key=lambda it: it.evidence, default=None)
            needed = -np.inf if count < least else self.second if count == 1 else self.further
            if split is None or split.evidence < needed:
                break
            labels[split.sides[1]] = count
            posteriors = np.eye(count + 1)[labels]
            refined = self._resegmented(windows, posteriors)
            posteriors = refined if len(np.unique(refined.argmax(axis=1))) > count else posteriors
        return posteriors

    def splits(self, windows: Windows, labels: Array) -> Iterator[Split]:
        """The best way to divide each cluster that is long enough."""
        for label in np.unique(labels):
            members = np.flatnonzero(labels == label)
            found, own = [], windows.where(members)
            for side in self._first_guesses(own) if len(members) > 2.3 * own.overlap else ():
                side = self._resegmented(own, np.eye(2)[side.astype(int)]).argmax(axis=1) > 0
                if min(side.sum(), (~side).sum()) >= own.overlap:
                    cues = self._cues(own, side)
                    sides = members[~side], members[side]
                    found.append(Split(float(cues @ self.weights), sides, cues))
            if found:
                yield max(found, key=lambda each: each.evidence)

    def _first_guesses(self, windows: Windows) -> Iterator[Array]:
        """Along the main axis of the windows, and that of their running mean, which turns move."""
        vectors = self._joined(windows.views, 1)
        vectors -= vectors.mean(axis=0)
        sums, reach = vectors.cumsum(axis=0), round(2 * windows.overlap)
        for spread in vectors, sums[reach:] - sums[:-reach]:
            yield vectors @ np.linalg.eigh(spread.T @ spread)[1][:, -1] > 0

    def _resegmented(self, windows: Windows, posteriors: Array) -> Array:
        between, vectors = self._joined(windows.between, 2), self._joined(windows.views, 1)
        vectors = (vectors - vectors.mean(axis=0)) * np.sqrt(between)
        scale, count = self.acoustic_scale / windows.overlap, posteriors.shape[1]
        stay = 1 - np.take(self.changes, windows.pauses) / windows.overlap
        for _ in range(_ROUNDS):
            variances = 1 / (1 + scale * np.outer(posteriors.sum(axis=0), between))  # of each y
            means = scale * variances * (posteriors.T @ vectors)
            scores = scale * (vectors @ means.T - (variances + means**2) @ between / 2)
            likelihoods = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -40))
            earlier, posteriors = posteriors, np.empty_like(likelihoods)
            smooth(likelihoods, stay, np.full(count, 1 / count), posteriors, np.empty(count))
            if abs(posteriors - earlier).max() < _SETTLED:
                break
        return posteriors

    def _joined(self, parts: Sequence[Array], power: int) -> Array:
        weighted = zip(parts, self.view_weights, strict=False)
        return np.hstack([each * weight**power for each, weight in weighted], dtype=np.float64)

    def _cues(self, windows: Windows, side: Array) -> Array:
        """How far apart the two sides' means are, against their spread and their lengths."""
        lengths = np.array([(~side).sum(), side.sum()]) / windows.overlap
        counted = np.minimum(lengths, self.most_counted)
        noise = (1 / (counted + 0.6)).sum()
        cues = [1, np.log(noise), noise, np.log(counted.sum())]
        for view in windows.views:
            means = np.array([view[~side].mean(axis=0), view[side].mean(axis=0)])
            scatter = ((view - means[side.astype(int)]) ** 2).mean(axis=1).sum() / windows.overlap
            distance = np.log(((means[0] - means[1]) ** 2).mean() + 1e-3)
            cues += [distance, distance * noise, np.log((scatter + 2) / lengths.sum())]
        if windows.embeddings is not None:
            one, other = (windows.embeddings[each].mean(axis=0) for each in (~side, side))
            cues.append(one @ other / np.sqrt((one @ one) * (other @ other) + 1e-30))
        return np.array(cues)

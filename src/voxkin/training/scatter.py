"""How labelled vectors vary within and between speakers."""

from dataclasses import dataclass

import numpy as np

from voxkin.arrays import Array

_MAX_RESIDUALS = 4000  # of each kind: ample for a few hundred directions


@dataclass(frozen=True)
class LabelledVectors:
    """Vectors of training segments. Each label is a number, and each lies within the one above."""

    vectors: Array  # (n, dims) float32
    speakers: Array
    sessions: Array
    segments: Array  # altered copies share their original's
    augmentations: Array  # which one a copy went through; 0 for an original

    def mapped(self, vectors: Array) -> LabelledVectors:
        """Other vectors with the same labels."""
        return LabelledVectors(
            vectors, self.speakers, self.sessions, self.segments, self.augmentations
        )

    def session_means(self) -> tuple[Array, Array]:
        """The mean of each session's unaltered vectors, and that session's speaker."""
        clean = np.flatnonzero(self.augmentations == 0)
        firsts = clean[np.unique(self.sessions[clean], return_index=True)[1]]
        return group_means(self.vectors, self.sessions, clean)[0], self.speakers[firsts]

    def word_residuals(self) -> Array:
        """Rows R, with RᵀR the covariance of segments within a session."""
        return _residuals(self.vectors, self.sessions, np.flatnonzero(self.augmentations == 0))

    def nuisance(self) -> Array:
        """Rows R, with RᵀR the within-speaker covariance.

        Words, simulated channels and real sessions each get their own unbiased estimate. Pooling
        them would drown the few real changes of session, which matter most.
        """
        means, owners = self.session_means()
        sessions = _residuals(means, owners, np.arange(len(means)))
        return np.concatenate([self.word_residuals(), self._channel_shifts(), sessions])

    def _channel_shifts(self) -> Array:
        """The mean move from original to copy, for each augmentation."""
        originals = np.full(self.segments.max() + 1, -1)
        clean = np.flatnonzero(self.augmentations == 0)
        originals[self.segments[clean]] = clean
        copies = np.flatnonzero((self.augmentations > 0) & (originals[self.segments] >= 0))
        moves = self.vectors[copies] - self.vectors[originals[self.segments[copies]]]
        shifts: Array = group_means(moves, self.augmentations[copies], np.arange(len(copies)))[0]
        shifts /= max(len(shifts), 1) ** 0.5
        return shifts


def group_means(vectors: Array, labels: Array, rows: Array) -> tuple[Array, Array, Array]:
    """Over the chosen rows: each label's mean and size, and each row's place among them."""
    from scipy.sparse import csr_array

    _, places, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    shares = (1 / sizes[places]).astype(vectors.dtype)
    averaging = csr_array((shares, (places, rows)), shape=(len(sizes), len(vectors)))
    return averaging @ vectors, sizes, places


def _residuals(vectors: Array, labels: Array, rows: Array) -> Array:
    means, sizes, places = group_means(vectors, labels, rows)
    grouped = np.flatnonzero(sizes[places] > 1)
    kept = np.random.default_rng(0).permutation(grouped)[:_MAX_RESIDUALS]
    size = sizes[places[kept]]
    residuals: Array = vectors[rows[kept]] - means[places[kept]]
    residuals *= np.sqrt(size / (size - 1) / len(kept))[:, None]
    return residuals

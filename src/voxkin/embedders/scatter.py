"""How labelled vectors vary within and between speakers."""

from dataclasses import dataclass

import numpy as np

from voxkin.arrays import Array

_MAX_RESIDUALS = 4000  # of each kind: ample for a few hundred directions


@dataclass(frozen=True)
class Labelled:
    """Vectors of training segments. Each label is a number, and each lies within the one above."""

    vectors: Array  # (n, dims) float32
    speakers: Array
    sessions: Array
    segments: Array  # altered copies share their original's
    conditions: Array  # that a copy was altered by; 0 for an original

    def mapped(self, vectors: Array) -> "Labelled":
        return Labelled(vectors, self.speakers, self.sessions, self.segments, self.conditions)

    def session_means(self) -> tuple[Array, Array]:
        """The mean of each session's unaltered vectors, and that session's speaker."""
        clean = np.flatnonzero(self.conditions == 0)
        firsts = clean[np.unique(self.sessions[clean], return_index=True)[1]]
        return group_means(self.vectors, self.sessions, clean)[0], self.speakers[firsts]

    def word_residuals(self) -> Array:
        """Rows R, with RᵀR the covariance of segments within a session."""
        return _residuals(self.vectors, self.sessions, np.flatnonzero(self.conditions == 0))

    def nuisance(self) -> Array:
        """Rows R, with RᵀR the within-speaker covariance.

        Words, simulated channels and real sessions each get their own unbiased estimate. Pooling
        them would drown the few real changes of session, which matter most.
        """
        means, owners = self.session_means()
        sessions = _residuals(means, owners, np.arange(len(means)))
        return np.concatenate([self.word_residuals(), self._channel_shifts(), sessions])

    def _channel_shifts(self) -> Array:
        """The mean move from original to copy, for each condition."""
        originals = np.full(self.segments.max() + 1, -1)
        clean = np.flatnonzero(self.conditions == 0)
        originals[self.segments[clean]] = clean
        copies = np.flatnonzero((self.conditions > 0) & (originals[self.segments] >= 0))
        moves = self.vectors[copies] - self.vectors[originals[self.segments[copies]]]
        shifts: Array = group_means(moves, self.conditions[copies], np.arange(len(copies)))[0]
        shifts /= max(len(shifts), 1) ** 0.5
        return shifts


def group_means(vectors: Array, labels: Array, rows: Array) -> tuple[Array, Array, Array]:
    """Over the chosen rows: each label's mean and size, and each row's place among them."""
    from scipy.sparse import csr_array

    _, places, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    shares = (1 / sizes[places]).astype(vectors.dtype)
    averaging = csr_array((shares, (places, rows)), shape=(len(sizes), len(vectors)))
    return averaging @ vectors, sizes, places


def leading_directions(rows: Array, rank: int) -> tuple[Array, Array]:
    """The largest eigenvalues of RᵀR and their vectors, as rows, by subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((rows.shape[1], rank + 20), np.float32)
    for _ in range(4):
        basis = rows.T @ (rows @ basis)
        values, rotation = np.linalg.eigh(basis.T.astype(np.float64) @ basis)
        real = values > values[-1] * 1e-10
        basis = basis @ (rotation[:, real] / np.sqrt(values[real])).astype(np.float32)
    projected = rows @ basis
    values, rotation = np.linalg.eigh(projected.T @ projected)
    return values[::-1][:rank], (basis @ rotation).T[::-1][:rank]


def _residuals(vectors: Array, labels: Array, rows: Array) -> Array:
    means, sizes, places = group_means(vectors, labels, rows)
    grouped = np.flatnonzero(sizes[places] > 1)
    kept = np.random.default_rng(0).permutation(grouped)[:_MAX_RESIDUALS]
    size = sizes[places[kept]]
    residuals: Array = vectors[rows[kept]] - means[places[kept]]
    residuals *= np.sqrt(size / (size - 1) / len(kept))[:, None]
    return residuals

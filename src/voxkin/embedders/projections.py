"""Fitted maps of vectors, which any embedder can be followed by. Each takes (n, dims)."""

from functools import cached_property
from typing import TypeAlias

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.embedders.scatter import Labelled, group_means, leading_directions


class UnitLength(Part, frozen=True, tag="unit"):
    def __call__(self, vectors: Array) -> Array:
        unit: Array = vectors * (np.einsum("nd,nd->n", vectors, vectors)[:, None] + 1e-30) ** -0.5
        return unit


class Rescale(Part, frozen=True, tag="rescale"):
    center: Array
    scales: Array

    @classmethod
    def centering(cls, data: Labelled) -> "Rescale":
        return cls(data.session_means()[0].mean(axis=0), np.ones(1, np.float32))

    @classmethod
    def min_max(cls, vectors: Array) -> "Rescale":
        """Into ±1/√D. The paper's ±1/D is the same hard-margin machine, with scores near −1."""
        low, high = vectors.min(axis=0), vectors.max(axis=0)
        spans = np.maximum(high - low, 1e-2 * np.median(high - low) + 1e-30)
        return cls((low + high) / 2, 2 / spans / len(spans) ** 0.5)

    def __call__(self, vectors: Array) -> Array:
        scaled: Array = vectors - self.center
        scaled *= self.scales
        return scaled


class Nap(Part, frozen=True, tag="nap"):
    """Nuisance attribute projection: shrink the directions in which one speaker varies most."""

    directions: Array  # (rank, dims) float16, orthonormal
    removed: Array  # (rank,): the share of each that goes

    @classmethod
    def fit(cls, data: Labelled, rank: int, softness: float, total: float) -> "Nap":
        """Softness 0 removes them outright; 1 whitens them down to the last one's variance.

        `total` counts that share of the scatter between all sessions as nuisance too. Most of it
        is microphone and accent, and speakers with one session can show it in no other way.
        """
        sessions = data.session_means()[0]
        spread = (sessions - sessions.mean(axis=0)) * (total / len(sessions)) ** 0.5
        rows = np.concatenate([data.nuisance(), spread]) if total else data.nuisance()
        values, directions = leading_directions(rows, rank)
        kept = (values[-1] / values) ** (0.5 / softness) if softness else np.zeros_like(values)
        return cls(directions.astype(np.float16), 1 - kept)

    def __call__(self, vectors: Array) -> Array:
        cleaned: Array = vectors - (vectors @ self._wide.T * self.removed) @ self._wide
        return cleaned

    @cached_property
    def _wide(self) -> Array:
        return self.directions.astype(np.float32)


class Linear(Part, frozen=True, tag="linear"):
    matrix: Array  # (dims, new dims)

    @classmethod
    def whitening(cls, data: Labelled, shrinkage: float, dimensions: int = 0) -> "Linear":
        """Within-class whitening; with `dimensions`, LDA."""
        axes = discriminant_axes(data, shrinkage)[0]
        return cls(axes[:, : dimensions or None].astype(np.float32))

    def __call__(self, vectors: Array) -> Array:
        mapped: Array = vectors @ self.matrix
        return mapped


class KernelPca(Part, frozen=True, tag="kernel-pca"):
    """With the kernel u + u², where u is the dot product, scaled to about 1. Of full rank."""

    support: Array  # (impostors, dims), divided by their mean squared length
    row_means: Array  # of the impostors' kernel matrix
    axes: Array  # (impostors, impostors − 1)

    @classmethod
    def fit(cls, vectors: Array) -> "KernelPca":
        support = vectors / np.float32(np.vdot(vectors, vectors) / len(vectors))
        kernel = _kernel(vectors, support).astype(np.float64)
        means = kernel.mean(axis=0)
        values, axes = np.linalg.eigh(kernel - means - means[:, None] + means.mean())
        real = values > values[-1] * 1e-6  # centring leaves one direction empty
        axes = axes[:, real] / np.sqrt(values[real])
        return cls(support, means.astype(np.float32), axes.astype(np.float32))

    def __call__(self, vectors: Array) -> Array:
        # The axes are orthogonal to a constant, so the other two centring terms vanish.
        components: Array = (_kernel(vectors, self.support) - self.row_means) @ self.axes
        return components


Projection: TypeAlias = UnitLength | Rescale | Nap | Linear | KernelPca


def discriminant_axes(data: Labelled, shrinkage: float) -> tuple[Array, Array]:
    """Axes along which one speaker's variance is 1, and the variance between speakers on each.

    `shrinkage` moves the within-speaker covariance towards a sphere of the same size.
    """
    residuals = data.nuisance().astype(np.float64)
    values, axes = np.linalg.eigh(residuals.T @ residuals)
    axes /= np.sqrt((1 - shrinkage) * values + max(shrinkage, 1e-6) * values.mean())
    means = group_means(data.vectors, data.speakers, np.arange(len(data.vectors)))[0] @ axes
    means -= means.mean(axis=0)
    between, rotation = np.linalg.eigh(means.T @ means / len(means))
    return (axes @ rotation)[:, ::-1], np.maximum(between[::-1], 0)


def _kernel(vectors: Array, support: Array) -> Array:
    u: Array = vectors @ support.T
    u += u * u
    return u

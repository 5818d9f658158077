"""Fitted maps of vectors, which any embedder can be followed by. Each takes (n, dims)."""

from functools import cached_property

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Component


class UnitLength(Component, frozen=True, tag="unit"):
    """Length normalisation."""

    def __call__(self, vectors: Array) -> Array:
        """x / ‖x‖."""
        unit: Array = vectors * (np.einsum("nd,nd->n", vectors, vectors)[:, None] + 1e-30) ** -0.5
        return unit


class Rescale(Component, frozen=True, tag="rescale"):
    """A shift, and then a scale for each dimension."""

    center: Array
    scales: Array

    def __call__(self, vectors: Array) -> Array:
        """(x − center)·scales."""
        scaled: Array = vectors - self.center
        scaled *= self.scales
        return scaled


class Nap(Component, frozen=True, tag="nap"):
    """Nuisance attribute projection: shrink the directions in which one speaker varies most."""

    directions: Array  # (rank, dims) float16, orthonormal
    removed: Array  # (rank,): the share of each that goes

    def __call__(self, vectors: Array) -> Array:
        """x less the removed share of its part along each direction."""
        cleaned: Array = vectors - (self.coordinates(vectors) * self.removed) @ self._wide
        return cleaned

    def coordinates(self, vectors: Array) -> Array:
        """(n, rank): x along each direction."""
        along: Array = vectors @ self._wide.T
        return along

    @cached_property
    def _wide(self) -> Array:
        return self.directions.astype(np.float32)


class Linear(Component, frozen=True, tag="linear"):
    """A matrix, as whitening and LDA give."""

    matrix: Array  # (dims, new dims)

    def __call__(self, vectors: Array) -> Array:
        """x·matrix."""
        mapped: Array = vectors @ self.matrix
        return mapped


class KernelPca(Component, frozen=True, tag="kernel-pca"):
    """With a polynomial kernel of u, the dot product scaled to about 1. Of full rank."""

    support: Array  # (impostors, dims), divided by their mean squared length
    row_means: Array  # of the impostors' kernel matrix
    axes: Array  # (impostors, impostors − 1)
    kernel: tuple[float, ...] = (1, 1)  # the weights of u, u² and so on

    def __call__(self, vectors: Array) -> Array:
        """The coordinates on the kernel's principal axes."""
        # The axes are orthogonal to a constant, so the other two centring terms vanish.
        kernel = polynomial_kernel(vectors, self.support, self.kernel)
        components: Array = (kernel - self.row_means) @ self.axes
        return components


type Projection = UnitLength | Rescale | Nap | Linear | KernelPca


def polynomial_kernel(vectors: Array, support: Array, weights: tuple[float, ...]) -> Array:
    """Σ wₙuⁿ from n = 1, for every pair of a vector and a support vector."""
    u: Array = vectors @ support.T
    total = weights[-1] * u
    for weight in weights[-2::-1]:
        total += weight
        total *= u
    return total

"""Small linear algebra that BLAS has no call for."""

import math

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.compiler import inline, kernel
from voxkin.kernels.simd import fma, item, load, store
from voxkin.kernels.vector import LANES, aligned, packed, round_up


def paired_dots(left: Array, right: Array, left_rows: Array, right_rows: Array) -> Array:
    """left[i] · right[j] for each listed pair of rows."""
    dots = np.empty(len(left_rows))
    indices = left_rows.astype(np.intp), right_rows.astype(np.intp)
    _paired_dots(packed(left), packed(right), *indices, dots)
    return dots


def sweep_rows(
    transform: Array, inverse_g: Array, linear: Array, frames: float, sweeps: int
) -> Array:
    """Maximise β·ln|det A| + Σᵢ (wᵢ·kᵢ − ½ wᵢᵀGᵢwᵢ) over the rows wᵢ of W = [A, b], in turn."""
    transform = np.array(transform, np.float64, order="C")
    size, width = transform.shape
    cofactors = np.zeros((size, width))  # row i is p: column i of A⁻¹, then 0 for the offset
    cofactors[:, :size] = np.linalg.inv(transform[:, :size]).T
    pull = np.matmul(inverse_g, linear[:, :, None])[:, :, 0].copy()  # Gᵢ⁻¹kᵢ
    scratch = np.empty((2, width))
    _sweep_rows(transform, cofactors, inverse_g, pull, float(frames), sweeps, scratch)
    return transform


def gaussian_moments(precisions: Array, linear: Array) -> tuple[Array, Array]:
    """For each row, the mean m = (I + P)⁻¹b and E[wwᵀ] = (I + P)⁻¹ + mmᵀ, in P's place.

    Symmetric matrices are rows of their lower triangles.
    """
    moments, means, size = packed(precisions), np.array(linear, np.float32), linear.shape[1] + 1
    _gaussian_moments(moments, means, aligned(size, round_up(size)), aligned(round_up(size)))
    return means, moments


@inline
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _paired_dots(left: Array, right: Array, rows: Array, right_rows: Array, dots: Array) -> None:
    for n in range(len(dots)):
        dots[n] = _dot(left[rows[n]], right[right_rows[n]])


@kernel
def _gaussian_moments(triangles: Array, means: Array, square: Array, column: Array) -> None:
    """The sweep operator takes [[A, ·], [b, ·]] to [[−A⁻¹, ·], [A⁻¹b, ·]]."""
    size = means.shape[1]
    for n in range(len(means)):
        for i in range(size):
            for j in range(square.shape[1]):
                square[i, j] = item(triangles, (n, i * (i + 1) // 2 + j)) if j <= i else 0
            square[i, i] += 1
            square[size, i] = means[n, i]
        for k in range(size):
            for i in range(size + 1):
                column[i] = item(square, (max(i, k), min(i, k)))
            scale = 1 / column[k]
            for i in range(size + 1):
                factor = -scale * item(column, (i,))
                for j in range(0, i + 1, LANES):
                    store(square, (i, j), fma(load(column, (j,)), factor, load(square, (i, j))))
            for i in range(size + 1):
                square[max(i, k), min(i, k)] = scale * item(column, (i,))
            square[k, k] = -scale
        for i in range(size):
            means[n, i], row = square[size, i], triangles[n, i * (i + 1) // 2 :]
            for j in range(i + 1):
                row[j] = square[size, i] * square[size, j] - square[i, j]


@kernel
def _sweep_rows(
    transform: Array,
    cofactors: Array,
    inverse_g: Array,
    pull: Array,
    frames: float,
    sweeps: int,
    scratch: Array,
) -> None:
    size, width = transform.shape
    push, change = scratch[0], scratch[1]
    for _ in range(sweeps):
        for i in range(size):
            p = cofactors[i]
            for j in range(width):
                push[j] = _dot(inverse_g[i, j], p)
            e1, e2 = _dot(p, push), _dot(p, pull[i])
            alpha = 2 * frames / (e2 + math.copysign(math.sqrt(e2 * e2 + 4 * e1 * frames), e2))
            for j in range(width):
                updated = alpha * push[j] + pull[i, j]
                change[j] = updated - transform[i, j]
                transform[i, j] = updated
            # Sherman–Morrison keeps A⁻¹ current.
            scale = 1 / (1 + _dot(change, p))
            for j in range(width):
                push[j] = p[j] * scale
            for other in range(size):
                overlap = _dot(change, cofactors[other])
                for j in range(width):
                    cofactors[other, j] -= overlap * push[j]

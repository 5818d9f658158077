"""Total variability (Dehak et al., 2011): a recording's means are µ + σ·Tw, with w ~ N(0, I)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.kernels.moments import symmetric
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.settings import Rounds, Settings, Size


class IvectorSettings(Settings, frozen=True):
    dimensions: Size = 200
    factor_iterations: Rounds = 5


def centered_statistics(gmm: DiagonalGmm, frames: Array) -> Array:
    """(components, 1 + dims): n, then (f − nµ) / σ."""
    statistics = gmm.statistics(frames)
    centered = (statistics.first - statistics.counts * gmm.means) * gmm.variances**-0.5
    return np.hstack([statistics.counts, centered], dtype=np.float32)


class IvectorExtractor(Part, frozen=True, tag="ivector"):
    gmm: DiagonalGmm
    loadings: Array  # T: (components, dims, rank)

    def __call__(self, frames: Array) -> Array:
        precisions, linear = self.posterior(centered_statistics(self.gmm, frames)[None])
        return np.linalg.solve(precisions[0], linear[0])

    def posterior(self, statistics: Array) -> tuple[Array, Array]:
        """Each w's precision I + Σₖ nₖTₖᵀTₖ, and that precision times its mean."""
        loadings, grams = self._unpacked
        rank = loadings.shape[1]
        precisions = symmetric(np.ascontiguousarray(statistics[:, :, 0]) @ grams, rank)
        precisions[:, range(rank), range(rank)] += 1
        return precisions, statistics[:, :, 1:].reshape(len(statistics), -1) @ loadings

    @cached_property
    def _unpacked(self) -> tuple[Array, Array]:
        loadings = self.loadings.astype(np.float32, copy=False)
        lower = np.tri(loadings.shape[2], dtype=bool)
        grams = np.array([(block.T @ block)[lower] for block in loadings])
        return loadings.reshape(-1, loadings.shape[2]), grams


@dataclass(frozen=True)
class _Expectations:
    segments: int
    prior: Array  # Σ E[wwᵀ], as a triangle
    second: Array  # (components, triangle): Σ nₖ·E[wwᵀ]
    cross: Array  # (components · dims, rank): Σ f·E[w]ᵀ

    def __add__(self, other: "_Expectations") -> "_Expectations":
        sums = self.prior + other.prior, self.second + other.second, self.cross + other.cross
        return _Expectations(self.segments + other.segments, *sums)


def train_extractor(
    gmm: DiagonalGmm, shards: Sequence[Callable[[], Array]], settings: IvectorSettings, seed: int
) -> IvectorExtractor:
    """EM, over shards that each load the centred statistics of some segments."""
    shape = (*gmm.means.shape, min(settings.dimensions, gmm.means.size))
    loadings = 0.01 * np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in parallel.steps(settings.factor_iterations, "Total variability"):
        extractor = IvectorExtractor(gmm, loadings)
        loadings = _maximize(parallel.total(partial(_expect, extractor), shards), shape)
    return IvectorExtractor(gmm, loadings.astype(np.float16))


def _expect(extractor: IvectorExtractor, shard: Callable[[], Array]) -> _Expectations:
    statistics = shard()
    precisions, linear = extractor.posterior(statistics)
    lower = np.tri(linear.shape[1], dtype=bool)
    means, moments = np.empty_like(linear), np.empty((len(linear), lower.sum()), np.float32)
    for n, precision in enumerate(precisions):
        covariance = np.linalg.inv(precision)
        means[n] = covariance @ linear[n]
        moments[n] = (covariance + np.outer(means[n], means[n]))[lower]
    second = np.ascontiguousarray(statistics[:, :, 0].T) @ moments
    cross = statistics[:, :, 1:].reshape(len(means), -1).T @ means
    return _Expectations(len(means), moments.sum(axis=0, dtype=np.float64), second, cross)


def _maximize(seen: _Expectations, shape: tuple[int, ...]) -> Array:
    rank = shape[-1]
    # Minimum divergence: folding the spread of w into T makes a few iterations enough.
    spread = np.linalg.cholesky(symmetric(seen.prior / seen.segments, rank))
    rows = list(zip(seen.second, seen.cross.reshape(shape), strict=True))
    solved = parallel.each(partial(_solve_components, spread), parallel.batches(rows, 32))
    return np.concatenate(list(solved), dtype=np.float32)


def _solve_components(spread: Array, rows: Sequence[tuple[Array, Array]]) -> Array:
    ridge = 1e-3 * np.eye(len(spread))
    solved = [np.linalg.solve(symmetric(a, len(spread)) + ridge, cross.T).T for a, cross in rows]
    return np.array(solved) @ spread

"""Total variability (Dehak et al., 2011): a recording's means are µ + σ·Tw, with w ~ N(0, I)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.kernels.algebra import gaussian_moments
from voxkin.kernels.moments import symmetric
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.settings import Rounds, Settings, Size

_AT_ONCE = 4  # shards: with fewer, writing their sums costs more than computing them


class IvectorSettings(Settings, frozen=True):
    dimensions: Size = 200
    factor_iterations: Rounds = 5


def centered_statistics(gmm: DiagonalGmm, frames: Array) -> Array:
    """Each component's n, and then each one's (f − nµ) / σ."""
    statistics = gmm.statistics(frames)
    centered = (statistics.first - statistics.counts * gmm.means) * gmm.variances**-0.5
    return np.concatenate([statistics.counts, centered], axis=None, dtype=np.float32)


def _unstacked(statistics: Array, components: int) -> list[Array]:
    return np.hsplit(statistics, [components])


class IvectorExtractor(Part, frozen=True, tag="ivector"):
    gmm: DiagonalGmm
    loadings: Array  # T: (components, dims, rank)

    def __call__(self, frames: Array) -> Array:
        return self.means(centered_statistics(self.gmm, frames)[None]).ravel()

    def means(self, statistics: Array) -> Array:
        """The i-vectors of many segments, at a fraction of the cost of each alone."""
        return self.posterior(statistics)[0]

    def posterior(self, statistics: Array) -> tuple[Array, Array]:
        """Each E[w], and E[wwᵀ] as a triangle. The precision of w is I + Σₖ nₖTₖᵀTₖ."""
        loadings, grams = self._unpacked
        counts, first = _unstacked(statistics, len(grams))
        return gaussian_moments(counts @ grams, first @ loadings)

    @cached_property
    def _unpacked(self) -> tuple[Array, Array]:
        loadings = self.loadings.astype(np.float32, copy=False)
        lower = np.tri(loadings.shape[2], dtype=bool)
        grams = np.array([(block.T @ block)[lower] for block in loadings])
        return loadings.reshape(-1, loadings.shape[2]), grams


@dataclass
class _Expectations:
    segments: int
    prior: Array  # Σ E[wwᵀ], as a triangle
    second: Array  # (components, triangle): Σ nₖ·E[wwᵀ]
    cross: Array  # (components · dims, rank): Σ f·E[w]ᵀ

    def absorb(self, other: "_Expectations") -> "_Expectations":
        """In place: these sums run to tens of megabytes."""
        for name in vars(self):
            vars(self)[name] += vars(other)[name]
        return self


def train_extractor(
    gmm: DiagonalGmm, shards: Sequence[Callable[[], Array]], settings: IvectorSettings, seed: int
) -> IvectorExtractor:
    """EM, over shards that each load the centred statistics of some segments."""
    shape = (*gmm.means.shape, min(settings.dimensions, gmm.means.size))
    loadings = 0.01 * np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in parallel.steps(settings.factor_iterations, "Total variability"):
        extractor = IvectorExtractor(gmm, loadings)
        seen = parallel.each(partial(_expect, extractor), parallel.batches(shards, _AT_ONCE))
        loadings = _maximize(reduce(_Expectations.absorb, seen), shape)
    return IvectorExtractor(gmm, loadings.astype(np.float16))


def _expect(extractor: IvectorExtractor, shards: Sequence[Callable[[], Array]]) -> _Expectations:
    statistics = np.concatenate([shard() for shard in shards])
    means, moments = extractor.posterior(statistics)
    counts, first = _unstacked(statistics, len(extractor.loadings))
    second, cross = counts.T @ moments, first.T @ means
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

"""Training the i-vector extractor by EM with minimum divergence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.embedders.ivector import IvectorExtractor, split_statistics
from voxkin.frontend.frames import AnyFrontEnd
from voxkin.kernels.moments import symmetric
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.settings import Rounds, Settings, Size

_AT_ONCE = 4  # shards: with fewer, writing their sums costs more than computing them


class IvectorSettings(Settings, frozen=True):
    """The total-variability model.

    Attributes
    ----------
    dimensions
        The length of an i-vector.
    factor_iterations
        The number of EM iterations that train the extractor.
    """

    dimensions: Size = 200
    factor_iterations: Rounds = 5


@dataclass
class _Expectations:
    segments: int
    prior: Array  # Σ E[wwᵀ], as a triangle
    second: Array  # (components, triangle): Σ nₖ·E[wwᵀ]
    cross: Array  # (components · dims, rank): Σ f·E[w]ᵀ

    def absorb(self, other: _Expectations) -> _Expectations:
        """In place: these sums run to tens of megabytes."""
        for name in vars(self):
            vars(self)[name] += vars(other)[name]
        return self


def train_extractor(
    frontend: AnyFrontEnd,
    gmm: DiagonalGmm,
    shards: Sequence[Callable[[], Array]],
    settings: IvectorSettings,
    seed: int,
) -> IvectorExtractor:
    """EM, over shards that each load the centred statistics of some segments."""
    shape = (*gmm.means.shape, min(settings.dimensions, gmm.means.size))
    loadings = 0.01 * np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in parallel.steps(settings.factor_iterations, "Total variability"):
        extractor = IvectorExtractor(frontend, gmm, loadings)
        seen = parallel.each(partial(_expect, extractor), parallel.batches(shards, _AT_ONCE))
        loadings = _maximize(reduce(_Expectations.absorb, seen), shape)
    return IvectorExtractor(frontend, gmm, loadings.astype(np.float16))


def _expect(extractor: IvectorExtractor, shards: Sequence[Callable[[], Array]]) -> _Expectations:
    statistics = np.concatenate([shard() for shard in shards])
    means, moments = extractor.posterior(statistics)
    counts, first = split_statistics(statistics, len(extractor.loadings))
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

"""Total variability (Dehak et al., 2011): a recording's means are µ + σ·Tw, with w ~ N(0, I)."""

from functools import cached_property

import numpy as np

from voxkin.arrays import Array
from voxkin.embedders.base import Embedder
from voxkin.kernels.algebra import gaussian_moments
from voxkin.mixtures.gmm import DiagonalGmm


def centered_statistics(gmm: DiagonalGmm, frames: Array, fixed_point: bool = False) -> Array:
    """Each component's n, and then each one's (f − nµ) / σ."""
    statistics = gmm.statistics(frames, fixed_point=fixed_point)
    centered = (statistics.first - statistics.counts * gmm.means) * gmm.variances**-0.5
    return np.concatenate([statistics.counts, centered], axis=None, dtype=np.float32)


def split_statistics(statistics: Array, components: int) -> list[Array]:
    """Rows of `centered_statistics`, as the counts and the first-order sums."""
    return np.hsplit(statistics, [components])


class IvectorExtractor(Embedder, frozen=True, tag="ivector"):
    """The posterior mean of the latent vector w."""

    gmm: DiagonalGmm
    loadings: Array  # T: (components, dims, rank)
    fixed_point: bool = False

    def __call__(self, frames: Array) -> Array:
        """The i-vector."""
        return self.means(centered_statistics(self.gmm, frames, self.fixed_point)[None]).ravel()

    def means(self, statistics: Array) -> Array:
        """The i-vectors of many segments, at a fraction of the cost of each alone."""
        return self.posterior(statistics)[0]

    def posterior(self, statistics: Array) -> tuple[Array, Array]:
        """Each E[w], and E[wwᵀ] as a triangle. The precision of w is I + Σₖ nₖTₖᵀTₖ."""
        loadings, grams = self._unpacked
        counts, first = split_statistics(statistics, len(grams))
        return gaussian_moments(counts @ grams, first @ loadings)

    @cached_property
    def _unpacked(self) -> tuple[Array, Array]:
        loadings = self.loadings.astype(np.float32, copy=False)
        lower = np.tri(loadings.shape[2], dtype=bool)
        grams = np.array([(block.T @ block)[lower] for block in loadings])
        return loadings.reshape(-1, loadings.shape[2]), grams

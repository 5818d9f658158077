"""The GLDS expansion: every monomial of the frames up to the third degree, averaged."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.kernels.moments import pair_moments
from voxkin.mixtures.cmllr import with_ones
from voxkin.mixtures.training import Shard


def monomial_sums(frames: Array) -> Array:
    """Σₜ zᵢzⱼzₖ for i ≥ j ≥ k, with z = [x, 1]. The last one, 1·1·1, counts the frames."""
    z = with_ones(frames)
    return pair_moments(z, z)[_distinct(z.shape[1])]


class Polynomial(Part, frozen=True, tag="polynomial"):
    scales: Array  # 1 / each monomial's deviation over background frames

    @classmethod
    def train(cls, shards: Sequence[Shard]) -> "Polynomial":
        sums = parallel.total(_sums_and_squares, shards, "Monomial variances")
        mean, square = sums[:, :-1] / sums[0, -1]
        return cls((np.maximum(square - mean**2, 1e-8) ** -0.5).astype(np.float32))

    def __call__(self, frames: Array) -> Array:
        vector: Array = monomial_sums(frames)[:-1] / len(frames) * self.scales
        return vector


def _sums_and_squares(shard: Shard) -> Array:
    frames = shard()
    return np.stack([monomial_sums(frames), monomial_sums(frames * frames)])


@cache
def _distinct(size: int) -> Array:
    mask: Array = np.arange(size)[:, None] >= np.tril_indices(size)[0]
    return mask

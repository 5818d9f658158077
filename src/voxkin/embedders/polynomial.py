"""The GLDS expansion: every monomial of the frames up to the third degree, averaged."""

from functools import cache

import numpy as np

from voxkin.arrays import Array
from voxkin.embedders.base import Embedder
from voxkin.kernels.moments import pair_moments
from voxkin.mixtures.cmllr import with_ones


def monomial_sums(frames: Array) -> Array:
    """Σₜ zᵢzⱼzₖ for i ≥ j ≥ k, with z = [x, 1]. The last one, 1·1·1, counts the frames."""
    z = with_ones(frames)
    return pair_moments(z, z)[_distinct(z.shape[1])]


class Polynomial(Embedder, frozen=True, tag="polynomial"):
    """The mean of each monomial over the frames, in units of its deviation."""

    scales: Array  # 1 / each monomial's deviation over background frames

    def __call__(self, frames: Array) -> Array:
        """The scaled means."""
        vector: Array = monomial_sums(frames)[:-1] / len(frames) * self.scales
        return vector


@cache
def _distinct(size: int) -> Array:
    mask: Array = np.arange(size)[:, None] >= np.tril_indices(size)[0]
    return mask

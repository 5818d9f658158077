"""The Gaussian mixture with diagonal covariances."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.kernels import soft
from voxkin.mixtures.statistics import Statistics


class DiagonalGmm(Part, frozen=True, tag="gmm"):
    weights: Array  # (components,)
    means: Array  # (components, dims)
    variances: Array  # (components, dims)

    @classmethod
    def merge(cls, mixtures: Sequence["DiagonalGmm"]) -> "DiagonalGmm":
        """All the components of several mixtures, each mixture with an equal share."""
        return cls(
            np.concatenate([gmm.weights for gmm in mixtures]) / len(mixtures),
            np.concatenate([gmm.means for gmm in mixtures]),
            np.concatenate([gmm.variances for gmm in mixtures]),
        )

    @cached_property
    def table(self) -> Array:
        """Rows w with w·[1, x, x²] = ln(weight · density)."""
        linear = self.means / self.variances
        spread = (linear * self.means + np.log(2 * np.pi * self.variances)).sum(axis=1)
        columns = [np.log(self.weights) - spread / 2, linear, -0.5 / self.variances]
        return np.column_stack(columns).astype(np.float32)

    def scores(self, frames: Array) -> Array:
        """Each frame's log-likelihood."""
        return soft.share(frames, self.table)[0]

    def statistics(self, frames: Array, *, squares: bool = False) -> Statistics:
        dims = frames.shape[1]
        likelihoods, sums = soft.share(frames, self.table, 1 + (1 + squares) * dims)
        return Statistics(sums, dims, float(likelihoods.sum(dtype=np.float64)))

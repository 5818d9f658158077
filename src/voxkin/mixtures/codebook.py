"""The centroid model: a mixture that gives each frame wholly to its nearest component."""

from functools import cached_property

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.kernels import hard
from voxkin.mixtures.statistics import Statistics


class Codebook(Component, frozen=True, tag="codebook"):
    """Centroids, as k-means gives them."""

    means: Array  # (components, dims)

    @cached_property
    def table(self) -> Array:
        """Rows w with w·[1, x] = ‖x‖² − ‖x − c‖²."""
        norms = np.einsum("kd,kd->k", self.means, self.means)
        return np.column_stack([-norms, 2 * self.means]).astype(np.float32)

    def scores(self, frames: Array) -> Array:
        """‖x‖² less each frame's squared error. The ‖x‖² cancels between two codebooks."""
        return hard.assign(frames, self.table)[1]

    def statistics(self, frames: Array, *, squares: bool = False) -> Statistics:
        """The count and the sum of the frames nearest each centroid; with `squares`, theirs too."""
        dims = frames.shape[1]
        _, scores, sums = hard.assign(frames, self.table, 1 + (1 + squares) * dims)
        return Statistics(sums, dims, float(scores.sum(dtype=np.float64)))

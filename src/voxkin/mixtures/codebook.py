"""The centroid model: a mixture that gives each frame wholly to its nearest component."""

from functools import cached_property

import numpy as np
from msgspec.structs import force_setattr

from voxkin.arguments import explained
from voxkin.arrays import Array, as_array, as_frames
from voxkin.artifact import Component
from voxkin.kernels import hard
from voxkin.kernels.screen import NO_SCREEN, Screen, screen_of
from voxkin.mixtures.statistics import Statistics


@explained
class Codebook(Component, frozen=True, tag="codebook"):
    """Centroids, as k-means gives them.

    Attributes
    ----------
    means : array
        (components, dims).
    """

    means: Array

    def __post_init__(self) -> None:
        force_setattr(self, "means", as_array(self.means))

    @cached_property
    def table(self) -> Array:
        """Rows w with w·[1, x] = ‖x‖² − ‖x − c‖²."""
        norms = np.einsum("kd,kd->k", self.means, self.means)
        return np.column_stack([-norms, 2 * self.means]).astype(np.float32)

    @cached_property
    def screen(self) -> Screen:
        """The centroids in bytes, for a quick search."""
        return screen_of(self.means)

    def scores(self, frames: Array) -> Array:
        """Compute ‖x‖² less each frame's squared error. The ‖x‖² cancels between two codebooks.

        Parameters
        ----------
        frames : array
            (frames, dims).

        Returns
        -------
        array
            (frames,).
        """
        return hard.assign(as_frames(frames), self.table)[1]

    def statistics(
        self, frames: Array, *, squares: bool = False, fixed_point: bool = False
    ) -> Statistics:
        """Count and sum the frames that are nearest to each centroid.

        Parameters
        ----------
        frames : array
            (frames, dims).
        squares : bool
            Sum the squares of the frames too.
        fixed_point : bool
            Search in integers, which is quicker and nearly the same.

        Returns
        -------
        Statistics
            Its `counts`, `first` and `second` have a row for each centroid. Statistics add.
        """
        dims = (frames := as_frames(frames)).shape[1]
        screen = self.screen if fixed_point else NO_SCREEN
        _, scores, sums = hard.assign(frames, self.table, 1 + (1 + squares) * dims, screen)
        return Statistics(sums, dims, float(scores.sum(dtype=np.float64)))

"""The Gaussian mixture with diagonal covariances."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import force_setattr

from voxkin.arguments import explained
from voxkin.arrays import Array, as_array, as_frames
from voxkin.artifact import Component
from voxkin.kernels import soft
from voxkin.mixtures.statistics import Statistics


@explained
class DiagonalGmm(Component, frozen=True, tag="gmm"):
    """A Gaussian mixture with diagonal covariances.

    Attributes
    ----------
    weights : array
        (components,), adding up to 1.
    means, variances : array
        (components, dims).
    """

    weights: Array
    means: Array
    variances: Array

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            force_setattr(self, name, as_array(getattr(self, name)))

    @classmethod
    def merge(cls, mixtures: Sequence[DiagonalGmm]) -> DiagonalGmm:
        """Join the components of several mixtures, giving each mixture an equal share.

        Parameters
        ----------
        mixtures : sequence of DiagonalGmm
            All of the same dimensions.

        Returns
        -------
        DiagonalGmm
        """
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
        """Compute the log-likelihood of each frame.

        Parameters
        ----------
        frames : array
            (frames, dims).

        Returns
        -------
        array
            (frames,).
        """
        return soft.share(as_frames(frames), self.table)[0]

    def statistics(self, frames: Array, *, squares: bool = False) -> Statistics:
        """Compute the Baum-Welch statistics of some frames.

        Parameters
        ----------
        frames : array
            (frames, dims).
        squares : bool
            Sum the squares of the frames too.

        Returns
        -------
        Statistics
            Its `counts`, `first` and `second` have a row for each component. Statistics add.
        """
        dims = (frames := as_frames(frames)).shape[1]
        likelihoods, sums = soft.share(frames, self.table, 1 + (1 + squares) * dims)
        return Statistics(sums, dims, float(likelihoods.sum(dtype=np.float64)))

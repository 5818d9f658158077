"""The Gaussian mixture with diagonal covariances."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import force_setattr

from voxkin.arguments import explained
from voxkin.arrays import Array, as_array, as_frames
from voxkin.artifact import Component
from voxkin.kernels import soft
from voxkin.kernels.fixed import NONE, FixedTable, fixed_table
from voxkin.mixtures.statistics import Statistics

_DEVIATIONS = 4.5
_TOLERANCE = 0.05  # of a log-likelihood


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

    @cached_property
    def fixed(self) -> FixedTable:
        """The table in fixed point, for frames that lie within some deviations of a mean."""
        squares = self.weights @ (self.means**2 + self.variances)
        ranges = (abs(self.means) + _DEVIATIONS * np.sqrt(self.variances)).max(axis=0)
        sizes = np.r_[squares**0.5, squares * 3**0.5], np.r_[ranges, ranges**2]
        return fixed_table(self.table, *sizes, _TOLERANCE)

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

    def statistics(
        self, frames: Array, *, squares: bool = False, fixed_point: bool = False
    ) -> Statistics:
        """Compute the Baum-Welch statistics of some frames.

        Parameters
        ----------
        frames : array
            (frames, dims).
        squares : bool
            Sum the squares of the frames too.
        fixed_point : bool
            Search in 16-bit integers, which is quicker and nearly the same.

        Returns
        -------
        Statistics
            Its `counts`, `first` and `second` have a row for each component. Statistics add.
        """
        dims = (frames := as_frames(frames)).shape[1]
        fixed = self.fixed if fixed_point else NONE
        likelihoods, sums = soft.share(frames, self.table, 1 + (1 + squares) * dims, fixed)
        return Statistics(sums, dims, float(likelihoods.sum(dtype=np.float64)))

"""A recording's (C)MLLR transform as its vector."""

from typing import Literal

from voxkin.arrays import Array
from voxkin.embedders.base import Embedder
from voxkin.mixtures.cmllr import Transform, TransformSettings, estimate_cmllr
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.mllr import estimate_mllr
from voxkin.settings import Settings


class Stacking(Settings, frozen=True):
    """Which coefficients make up the vector.

    Attributes
    ----------
    stacked
        CMLLR's feature transform or its model transform, or MLLR's transform of the means.
    offset
        Include the transform's offset as well as its matrix.
    """

    stacked: Literal["features", "model", "mllr"] = "model"
    offset: bool = True


class StackedTransform(Embedder, frozen=True, tag="transform"):
    """The free coefficients of the transform that adapts a GMM, less the identity."""

    gmm: DiagonalGmm
    estimation: TransformSettings
    stacking: Stacking

    def __call__(self, frames: Array) -> Array:
        """Estimate the transform, and stack it."""
        estimate = estimate_mllr if self.stacking.stacked == "mllr" else estimate_cmllr
        transform = estimate(self.gmm, frames, self.estimation)
        if self.stacking.stacked == "model":
            transform = transform.inverse()
        free = self.estimation.mask(frames.shape[1])
        free[:, -1] = self.stacking.offset
        change: Array = (transform.matrix - Transform.identity(frames.shape[1]).matrix)[free]
        return change
